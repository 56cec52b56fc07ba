"""A surface's offsets from its skeleton as morph targets: principal components, a stretch of the take at a time."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from ..model.arrays import Floats, Indices
from ..model.kinematics import transform
from .skinned_mesh import SkinnedMesh, unskinned

MOST_ACTIVE = 64  # targets at once. A stretch that needs more is halved.
LONGEST = 256  # frames in a stretch
MOST_VALUES = 30_000_000  # in a stretch, which bounds the memory of a dense mesh
SLIDING = 0.3  # what an error along the surface counts, beside one across it
HEAD_SHARE = 1 / 3  # of the tolerance, which holds on the head
FEW, FEW_SHARE = 10, 0.5  # so few targets cost little, and are spent until the error is that share of the tolerance
WORST_FRAME = 2.0  # times the tolerance


@dataclass(frozen=True)
class Morphs:
    """Of one stretch. The first target is wholly on throughout."""

    rows: Indices  # (frames,), of the take's
    targets: Floats  # (targets, vertices, 3), at rest
    weights: Floats  # (frames, targets), from 0 to 1, since many importers clamp them

    def offsets(self, index: int) -> Floats:
        """(vertices, 3), on its frame of that index."""
        return np.tensordot(self.weights[index], self.targets, 1)


def compressed(
    read: Callable[[Indices], Floats], rows: Indices, skin: SkinnedMesh, on_head: Floats, tolerance: float, noise: float
) -> Iterator[Morphs]:
    """`read` gives the (frames, vertices, 3) offsets of some rows, and `on_head` is each vertex's share in the head.

    The tolerance is a root mean square by area, beyond the frames' own `noise`, which would only flicker.
    """
    normals, longest = skin.normals(skin.points), np.clip(MOST_VALUES // skin.points.size, MOST_ACTIVE, LONGEST)
    head, left = np.flatnonzero(on_head), np.array_split(rows, -(-len(rows) // longest))
    while left:
        offsets = read(own := left.pop(0))
        offsets -= (mean := offsets.mean(axis=0))
        curves = _components(offsets, skin.areas, normals, np.hypot(tolerance, noise))
        shapes = np.tensordot(curves.T, offsets, 1)
        # The head's own targets are zero elsewhere, which files store in a fraction of the room.
        rest = (offsets[:, head] - np.tensordot(curves, shapes[:, head], 1)) * on_head[head, None]
        finer = _components(rest, skin.areas[head], normals[head], np.hypot(HEAD_SHARE * tolerance, noise))
        if curves.shape[1] + finer.shape[1] >= MOST_ACTIVE:
            left[:0] = np.array_split(own, 2)
            continue
        shapes = np.pad(shapes, ((0, finer.shape[1]), (0, 0), (0, 0)))
        shapes[curves.shape[1] :, head], curves = np.tensordot(finer.T, rest, 1), np.hstack([curves, finer])
        low, span = curves.min(axis=0), np.ptp(curves, axis=0)
        targets = np.concatenate([[mean + np.tensordot(low, shapes, 1)], span[:, None, None] * shapes])
        yield Morphs(own, targets, np.column_stack([np.ones(len(own), np.float32), (curves - low) / span]))


def _components(offsets: Floats, areas: Floats, normals: Floats, tolerance: float) -> Floats:
    """As few orthonormal (frames, components) curves as the tolerance needs."""
    weights = np.sqrt(areas / areas.sum(), dtype=np.float32)[:, None]
    across = np.einsum("fvc,vc->fv", offsets, weights * normals)
    every_way = (offsets * weights).reshape(len(offsets), normals.size)
    gram = (1 - SLIDING**2) * (across @ across.T) + SLIDING**2 * (every_way @ every_way.T)
    variances, curves = np.linalg.eigh(gram.astype(float))
    lost = np.cumsum(np.square(curves) * variances.clip(0), axis=1) / tolerance**2  # by frame, as more are left out
    limits = np.where(np.arange(len(curves))[::-1] < FEW, FEW_SHARE**2, 1)
    is_spared = (lost.mean(axis=0) <= limits) & (lost.max(axis=0) <= WORST_FRAME**2)
    return curves[:, is_spared.sum() :][:, ::-1].astype(np.float32)


def rebound(stretches: Sequence[Morphs], before: SkinnedMesh, after: SkinnedMesh) -> list[Floats]:
    """The targets with which the same weights give the same surface, on a skin that has been bound again."""
    return [_rebound(morphs, before, after) for morphs in stretches]


def _rebound(morphs: Morphs, before: SkinnedMesh, after: SkinnedMesh) -> Floats:
    targets, solver = np.zeros_like(morphs.targets), np.linalg.pinv(morphs.weights.astype(float)).astype(np.float32)
    for block in np.array_split(np.arange(len(morphs.rows)), len(morphs.rows) // 32 + 1):
        offsets = np.tensordot(morphs.weights[block], morphs.targets, 1)
        for own, row in zip(offsets, morphs.rows[block].tolist(), strict=True):
            blend = after.blend(row)
            own[:] = unskinned(blend, before.posed(row, own) - transform(blend, after.points))
        targets += np.tensordot(solver[:, block], offsets, 1)
    return targets
