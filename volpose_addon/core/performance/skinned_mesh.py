"""A skin through a take: where the skeleton alone puts it, and what is left over, taken back to the rest pose."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from ..geometry.half_edges import area_normals
from ..model.arrays import Floats, Indices
from ..model.kinematics import transform
from ..model.rotations import unit

DAMPING = 0.02  # where a folded joint squashes the skin to less than this, the rest pose is not bent to undo it


@dataclass(frozen=True)
class SkinnedMesh:
    points: Floats  # (vertices, 3), at rest
    faces: Indices  # (faces, 3)
    weights: sparse.csr_array  # (vertices, bones); each row sums to one
    moves: Floats  # (frames, bones, 3, 4): from the rest pose to each frame's

    def blend(self, index: int) -> Floats:
        """(vertices, 3, 4)"""
        return (self.weights @ self.moves[index].reshape(-1, 12)).reshape(-1, 3, 4)

    def posed(self, index: int, offsets: Floats | float = 0.0) -> Floats:
        return transform(self.blend(index), self.points + offsets)

    @cached_property
    def _corners(self) -> sparse.csr_array:
        """(vertices, faces)"""
        owners = np.repeat(np.arange(len(self.faces)), 3)
        shape = len(self.points), len(self.faces)
        return sparse.csr_array((np.ones(len(owners), np.float32), (self.faces.ravel(), owners)), shape)

    @cached_property
    def areas(self) -> Floats:
        """(vertices,): each one's share of the surface at rest."""
        return self._corners @ np.linalg.norm(area_normals(self.points, self.faces), axis=1) / 6 + np.float32(1e-12)

    def normals(self, points: Floats) -> Floats:
        return unit(self._corners @ area_normals(points, self.faces) * np.float32(1e6))


def unskinned(blend: Floats, shifts: Floats) -> Floats:
    """The (n, 3) offsets at rest that (n, 3, 4) transforms turn into these shifts, by damped least squares."""
    x, y, z = np.ascontiguousarray(blend[..., :3].transpose(2, 1, 0))
    pairs = (x, x), (x, y), (x, z), (y, y), (y, z), (z, z)
    a, b, c, d, e, f = (np.einsum("cn,cn->n", *pair) for pair in pairs)
    a, d, f = (each + np.float32(DAMPING**2) for each in (a, d, f))
    u, v, w = (np.einsum("cn,nc->n", column, shifts) for column in (x, y, z))
    aa, ab, ac, bb, bc, cc = d * f - e * e, c * e - b * f, b * e - c * d, a * f - c * c, b * c - a * e, a * d - b * b
    solved = np.column_stack([aa * u + ab * v + ac * w, ab * u + bb * v + bc * w, ac * u + bc * v + cc * w])
    return solved / (a * aa + b * ab + c * ac)[:, None]
