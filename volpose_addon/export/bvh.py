"""BVH: a skeleton and its motion, with Y up and the character facing Z."""

import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from ..core.model.arrays import Floats
from ..formats.atomic import atomic_path

_Y_UP = np.array([[1.0, 0, 0], [0, 0, 1], [0, -1, 0]])


def write_bvh(
    path: Path, names: Sequence[str], parents: Sequence[int], ends: Floats, root: Floats, turns: Floats, fps: float
) -> None:
    """`ends` is (bones, head and tail, 3) at rest, with Z up. The first bone is the root.

    For every frame, `root` is its head, and `turns` is (bones, 3, 3): each bone's turn in the world, away from rest.
    """
    heads, tails = (ends @ _Y_UP.T).swapaxes(0, 1)
    order: list[int] = []

    def lines(bone: int, indent: str) -> Iterator[str]:
        order.append(bone)
        yield f"{indent}{'JOINT' if bone else 'ROOT'} {'_'.join(names[bone].split())}"
        yield f"{indent}{{"
        yield f"{indent}\t{_offset(heads[bone] - heads[max(parents[bone], 0)])}"
        moves = "3" if bone else "6 Xposition Yposition Zposition"
        yield f"{indent}\tCHANNELS {moves} Zrotation Xrotation Yrotation"
        children = [child for child, parent in enumerate(parents) if parent == bone]
        for child in children:
            yield from lines(child, indent + "\t")
        if not children:
            yield from (
                f"{indent}\t{line}" for line in ("End Site", "{", f"\t{_offset(tails[bone] - heads[bone])}", "}")
            )
        yield f"{indent}}}"

    header = ["HIERARCHY", *lines(0, ""), "MOTION", f"Frames: {len(root)}", f"Frame Time: {1 / fps:.9f}"]
    local = turns.copy()
    local[:, 1:] = turns[:, list(parents[1:])].swapaxes(2, 3) @ turns[:, 1:]
    with warnings.catch_warnings(action="ignore"):  # at gimbal lock the angles are still right
        angles = Rotation.from_matrix((_Y_UP @ local[:, order] @ _Y_UP.T).reshape(-1, 3, 3)).as_euler("ZXY")
    table = np.hstack([root @ _Y_UP.T, np.degrees(np.unwrap(angles.reshape(len(root), -1), axis=0))])
    with atomic_path(path) as temporary:
        np.savetxt(temporary, table, "%.5f", header="\n".join(header), comments="", encoding="utf-8")


def _offset(step: Floats) -> str:
    return "OFFSET {:.6f} {:.6f} {:.6f}".format(*step)
