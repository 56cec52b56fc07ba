"""Forward kinematics and linear blend skinning, for any skeleton."""

from functools import cache

import numpy as np

from .arrays import Floats


@cache
def ancestor_matrix(parents: tuple[int, ...]) -> Floats:
    """(bones, bones): 1 where the column is the row's bone or one of its ancestors. Parents come first."""
    table = np.eye(len(parents), dtype=np.float32)
    for bone in range(1, len(parents)):
        table[bone] += table[parents[bone]]
    return table


def forward_kinematics(parents: tuple[int, ...], linear: Floats, rest: Floats) -> Floats:
    """Where the joints go, relative to the root, when each bone has its (..., bones, 3, 3) map in the world.

    `rest` is (bones, 3, n), so that several skeletons can be posed alike; so is the result, after any leading axes.
    """
    above = list(parents[1:])
    steps = linear[..., above, :, :] @ (rest[1:] - rest[above])
    moved = ancestor_matrix(parents)[:, 1:] @ steps.reshape(*steps.shape[:-2], rest[0].size)
    return moved.reshape(*moved.shape[:-1], *rest.shape[1:])


def blend_bones(weights: Floats, linear: Floats, before: Floats, after: Floats) -> Floats:
    """(n, 3, 4) transforms of points with (n, bones) weights, as the bones' heads move and they turn."""
    shifts = after - np.einsum("bij,bj->bi", linear, before)
    bones = np.concatenate([linear, shifts[..., None]], axis=2).reshape(-1, 12)
    return (weights @ bones.astype(weights.dtype)).reshape(-1, 3, 4)


def rotate(blend: Floats, vectors: Floats) -> Floats:
    return np.einsum("nij,nj->ni", blend[..., :3], vectors)


def transform(blend: Floats, points: Floats) -> Floats:
    return rotate(blend, points) + blend[..., 3]
