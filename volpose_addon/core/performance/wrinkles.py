"""What a deformation graph is too coarse for: heights along the normals. Lengths are in metres on an adult."""

import numpy as np

from ..geometry.conjugate_gradients import conjugate_gradients
from ..geometry.half_edges import area_normals
from ..geometry.laplacian import adjacency, averaging, edge_lengths, mesh_edges
from ..geometry.nearest import NearestPoint
from ..model.arrays import Floats, Indices, Mask
from ..model.rotations import unit
from .oriented_points import OrientedPoints, dots
from .skinned_mesh import SkinnedMesh

REACH = 0.012  # from the graph's surface: a point this far off is half trusted
OUT = 0.1  # of that trust is taken off, which leaves none beyond 1.7 times the reach
KEPT, ANCHOR = 0.7, 0.003  # of the last frame's heights, as a first guess; and their pull to zero, beside a match's
STIFFNESS, EDGE, SHORT_EDGE = 0.017, 0.015, 30  # of an edge of that length, and the most times it for a shorter one
NOISE = 0.0008  # of a cloud, which doubles the stiffness
HAND_STIFFNESS, HAND_ANCHOR = 5.0, 0.5  # fingers would crumple onto a mitten, or onto a few sparse points
EVENING = 2  # steps over which the normals are blurred, so that neighbours do not cross as they move along them
SAG = 0.001  # the most by which a vertex stands off the capture, for its faces to lie on it
FACE_DOWN = -0.3  # the sum of a face's cosines with the frame at its corners, under which it has folded over
STEPS, UNTANGLING = 12, 6  # of conjugate gradients, and of flattening such folds


class Wrinkles:
    def __init__(self, skin: SkinnedMesh, scanned: Floats, on_hands: Floats, size: float, noise: float) -> None:
        edges, count = mesh_edges(skin.faces), len(scanned)
        shortness = np.square(size * EDGE / (edge_lengths(scanned, edges) + 1e-9)).clip(0, SHORT_EDGE)
        times = np.maximum(1 + (noise / size / NOISE) ** 2, HAND_STIFFNESS * on_hands[edges].mean(axis=1))
        self._links = adjacency(count, edges, STIFFNESS * shortness * times).astype(np.float32)
        self._held = (np.ravel(self._links.sum(axis=1)) + ANCHOR + HAND_ANCHOR * on_hands).astype(np.float32)
        self._sag = _sag(OrientedPoints(scanned, skin.normals(scanned)), edges).clip(-size * SAG, size * SAG)
        self._around, self._may_fold = averaging(count, edges).astype(np.float32), on_hands < 0.5
        self._faces, self._reach = skin.faces, size * REACH

    def fit(
        self, model: OrientedPoints, frame: OrientedPoints, tree: NearestPoint, before: Floats
    ) -> tuple[Floats, Floats, Mask]:
        """The model's points on the frame, their heights, and which of them the frame shows."""
        normals, start, reach = model.normals, KEPT * before, self._reach
        for _ in range(EVENING):
            normals = unit(normals + 2 * (self._around @ normals))
        gaps, found = tree.query(model.points + start[:, None] * normals, 0.3)
        near = frame.where(found)
        cosines = dots(near.normals, normals)
        wanted = dots(near.points - model.points, near.normals + normals / 2) / np.maximum(cosines + 0.5, 0.5)
        # Judged by the height too, or hidden skin would creep out to the capture over some frames.
        far = np.square(np.square(np.maximum(gaps, np.abs(wanted)) / reach))
        weights = ((2 * cosines - 0.4).clip(0, 1) * (1 / (1 + far) - OUT).clip(0)).astype(np.float32)
        diagonal, right = weights + self._held, weights * (wanted + self._sag)
        heights = conjugate_gradients(
            lambda h: diagonal * h - self._links @ h, right, start, lambda r: r / diagonal, STEPS
        )
        points = self._untangled(model.points + heights[:, None] * normals, near.normals * (gaps < reach)[:, None])
        return points, heights, weights > 0.5

    def _untangled(self, points: Floats, facing: Floats) -> Floats:
        """A wrinkle that has gone leaves its overhang lying face down. That is drawn out flat."""
        normals, is_folded = (
            unit(area_normals(points, self._faces) * np.float32(1e6)),
            np.zeros(len(points), np.float32),
        )
        cosines = np.sum([dots(normals, facing.take(corner, axis=0)) for corner in self._faces.T], axis=0)
        is_folded[self._faces[cosines < FACE_DOWN]] = 1
        shares = np.maximum(is_folded, self._around @ is_folded) * self._may_fold
        own = np.flatnonzero(shares)
        around, shares = self._around[own], 0.7 * shares[own, None]
        for _ in range(UNTANGLING):
            points[own] += shares * (around @ points - points[own])
        return points


def _sag(vertices: OrientedPoints, edges: Indices) -> Floats:
    """(vertices,): how far the flat faces round each lie inside the curved surface, on average."""
    first, second = (vertices.where(ends) for ends in edges.T)
    sags, count = dots(first.points - second.points, first.normals - second.normals) / 8, len(vertices.points)
    sums = np.bincount(edges.ravel(), sags.repeat(2), count)
    return (sums / np.maximum(np.bincount(edges.ravel(), minlength=count), 1)).astype(np.float32)
