"""Places near a mesh, projected onto its faces."""

import numpy as np
from scipy.spatial import KDTree

from ..model.arrays import Floats, Indices
from .half_edges import opposite_half_edges

STEPS = 6  # from face to face, at most


class MeshProjector:
    """Starts at the nearest face's middle and walks downhill. The sides of a thin part are told by their normals."""

    def __init__(self, points: Floats, faces: Indices, normals: Floats, thickness: float) -> None:
        self.points, self.faces, self.lift = points.astype(np.float32, copy=False), faces, np.float32(thickness)
        self.neighbours = (opposite_half_edges(faces) // 3).reshape(-1, 3)
        lifted = self.points + self.lift * normals
        middles = np.zeros((len(faces), 3))
        for corner in faces.T:
            middles += lifted.take(corner, axis=0)
        middles /= 3
        self.tree = KDTree(middles, 24, balanced_tree=False, compact_nodes=False)

    def project(self, places: Floats, normals: Floats) -> tuple[Indices, Floats]:
        """Each place's face, and its (n, 3) barycentric coordinates there."""
        faces = self.tree.query(places + self.lift * normals, eps=0.3)[1]
        found, weights, gaps = faces.copy(), np.empty((len(faces), 3), np.float32), np.full(len(faces), np.inf)
        walking = np.arange(len(faces))
        for _ in range(STEPS):
            origin, first, second = (self.points.take(corner, axis=0) for corner in self.faces.take(faces, axis=0).T)
            first, second, offsets = first - origin, second - origin, places.take(walking, axis=0) - origin
            pairs = (first, first), (first, second), (second, second), (offsets, first), (offsets, second)
            a, b, c, d, e = (np.einsum("nc,nc->n", *pair) for pair in pairs)
            along = np.array([c * d - b * e, a * e - b * d]) / (np.abs(a * c - b * b) + 1e-6 * a * c + 1e-30)
            free = np.vstack([1 - along[0] - along[1], along])
            held = np.maximum(free, 0)
            held /= held.sum(axis=0)
            offsets -= held[1, :, None] * first + held[2, :, None] * second
            squares = np.einsum("nc,nc->n", offsets, offsets)
            better = np.flatnonzero(squares < gaps[walking])
            own = walking[better]
            found[own], weights[own], gaps[own] = faces[better], held.T[better], squares[better]
            beyond = np.flatnonzero(free.min(axis=0) < -1e-3)
            walking, faces = walking[beyond], self.neighbours[faces[beyond], (free[:, beyond].argmin(axis=0) + 1) % 3]
            walking, faces = walking[faces >= 0], faces[faces >= 0]
        return found, weights
