"""The connectivity of (faces, 3) triangles. Half-edge `3 * face + k` runs from that corner to the face's next."""

from collections.abc import Sequence

import numpy as np

from ..model.arrays import Floats, Indices
from ..model.rotations import unit
from .graphs import connected_components

BLOCK = 200_000  # faces at a time, which bounds the memory


def next_corner(corners: Indices) -> Indices:
    return corners + np.where(corners % 3 == 2, -2, 1).astype(corners.dtype)


def edge_keys(first: Indices, second: Indices) -> Indices:
    """One number for each pair of vertices, in either order."""
    return np.minimum(first, second).astype(np.int64) << 32 | np.maximum(first, second)


def opposite_half_edges(faces: Indices) -> Indices:
    """(3 * faces,): each one's twin, or -1 on a border and where the surface is no oriented manifold."""
    starts, ends, twins = faces.ravel(), faces[:, [1, 2, 0]].ravel(), np.full(faces.size, -1, np.int32)
    count = len(faces) // (3 * BLOCK) + 1
    blocks = (np.minimum(starts, ends) % count).astype(np.uint16)  # twins fall in the same one
    for own in (np.flatnonzero(blocks == block) for block in range(count)):
        keys = edge_keys(starts[own], ends[own])
        order = np.argsort(keys)
        keys, own = keys[order], own[order]
        same = np.concatenate([[False], keys[1:] == keys[:-1], [False]])
        pairs = np.flatnonzero(same[1:-1] & ~same[:-2] & ~same[2:])
        first, second = own[pairs], own[pairs + 1]
        opposed = starts[first] != starts[second]
        twins[first[opposed]], twins[second[opposed]] = second[opposed], first[opposed]
    return twins


def corner_fans(twins: Indices) -> Indices:
    """(faces, 3): a number that the corners round a vertex share, up to the half-edges that have no twin."""
    joined = np.flatnonzero(twins >= 0).astype(np.int32)
    return connected_components(len(twins), np.column_stack([joined, next_corner(twins[joined])])).reshape(-1, 3)


def area_normals(points: Floats, faces: Indices) -> Floats:
    """(faces, 3), each twice as long as its face's area."""
    first = points.take(faces[:, 0], axis=0)
    return np.cross(points.take(faces[:, 1], axis=0) - first, points.take(faces[:, 2], axis=0) - first)


def smooth_normals(points: Floats, faces: Indices) -> Floats:
    """(points, 3). Each face counts by its angle, as in Blender, so that a normal map is read as it was baked."""
    sums = np.zeros((3, len(points)), np.float32)
    for block in np.array_split(faces, len(faces) // BLOCK + 1):
        normals = area_normals(points, block)
        areas, normals = np.linalg.norm(normals, axis=1), unit(normals * np.float32(1e6))
        for own, ahead, behind in (np.roll(block, -k, axis=1).T for k in range(3)):
            here = points.take(own, axis=0)
            cosines = np.einsum("nc,nc->n", points.take(ahead, 0) - here, points.take(behind, 0) - here)
            for total, values in zip(sums, np.arctan2(areas, cosines) * normals.T, strict=True):
                np.add.at(total, own, values.astype(np.float32))
    return np.ascontiguousarray(unit(sums.T))


def compacted(faces: Indices, count: int) -> tuple[Indices, Indices]:
    """Those of `count` vertices that the faces use, and the faces in their numbers."""
    used = np.zeros(count, bool)
    used[faces] = True
    return np.flatnonzero(used), (np.cumsum(used, dtype=np.int32) - 1)[faces]


def shared_corners(vertices: Indices, values: Sequence[np.ndarray]) -> Indices:
    """For each corner, one that stands for all that have its vertex and the same row of each of the values."""
    firsts = np.empty(int(vertices.max()) + 1, np.int32)
    firsts[vertices] = np.arange(len(vertices), dtype=np.int32)
    shared, is_odd = firsts[vertices], np.zeros(len(vertices), bool)
    columns = [column for each in values for column in each.reshape(len(vertices), -1).T]
    for column in columns:
        is_odd |= column != column[shared]
    odd = np.flatnonzero(is_odd)
    odd = odd[np.lexsort([column[odd] for column in (*columns, vertices)])]
    is_new = np.ones(len(odd), bool)
    is_new[1:] = np.any([column[odd[1:]] != column[odd[:-1]] for column in (*columns, vertices)], axis=0)
    shared[odd] = odd[is_new][np.cumsum(is_new) - 1]
    return shared
