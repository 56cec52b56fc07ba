"""Spheres through points."""

from dataclasses import dataclass

import numpy as np

from ..model.arrays import Floats

HYPOTHESES = 600


@dataclass(frozen=True)
class Sphere:
    centre: Floats  # (3,)
    radius: float

    def heights(self, points: Floats) -> Floats:
        """Signed distances, positive outside."""
        return np.linalg.norm(points - self.centre, axis=1) - self.radius


def fibonacci_directions(count: int) -> Floats:
    """(count, 3), spread evenly."""
    rise, angles = 1 - (2 * np.arange(count) + 1) / count, np.arange(count) * np.pi * (3 - np.sqrt(5))
    return np.column_stack([np.sqrt(1 - rise**2) * np.cos(angles), np.sqrt(1 - rise**2) * np.sin(angles), rise])


def fit_sphere(points: Floats) -> Sphere:
    """The algebraic least-squares sphere through (n, 3) points."""
    middle = points.mean(axis=0, dtype=float)
    design = np.column_stack([2 * (points - middle), np.ones(len(points))])
    solution = np.linalg.lstsq(design, np.square(points - middle).sum(axis=1), rcond=None)[0]
    return Sphere(middle + solution[:3], float(np.sqrt(solution[3] + solution[:3] @ solution[:3])))


def ransac_sphere(points: Floats, radii: tuple[float, float], tolerance: float) -> Sphere | None:
    """The one, with a radius in the range, that most of some hundreds of points lie on."""
    corners = points[np.random.default_rng(0).integers(len(points), size=(HYPOTHESES, 4))].astype(float)
    spans = corners[:, 1:] - corners[:, :1]
    is_solid = np.abs(np.linalg.det(spans)) > 1e-9
    offsets = np.linalg.solve(2 * spans[is_solid], np.square(spans[is_solid]).sum(axis=2, keepdims=True))[..., 0]
    centres, found = corners[is_solid, 0] + offsets, np.linalg.norm(offsets, axis=1)
    fits = (found > radii[0]) & (found < radii[1])
    if not fits.any():
        return None
    centres, found = centres[fits], found[fits]
    inliers = np.abs(np.linalg.norm(points - centres[:, None], axis=2) - found[:, None]) < tolerance
    # Any large sphere meets more points by chance.
    best = (inliers.sum(axis=1) / np.sqrt(found)).argmax()
    return fit_sphere(points[inliers[best]])
