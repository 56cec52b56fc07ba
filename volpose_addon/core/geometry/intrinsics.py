"""Real cameras, in OpenCV's convention: X right, Y down, Z ahead, and the first pixel's middle at (0, 0)."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from ..model.arrays import Floats, Indices

INVERSE_TOLERANCE = 0.02  # pixels
_CONVERGED = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 200, 1e-4)


@dataclass(frozen=True)
class Lens:
    width: int
    height: int
    matrix: Floats  # (3, 3)
    distortion: Floats  # (8,): k1, k2, p1, p2, k3, k4, k5, k6

    @property
    def focal(self) -> float:
        return float(self.matrix[0, 0])

    def project(self, points: Floats) -> Floats:
        """(..., 3) points as (..., 2) columns and rows, in the points' own precision."""
        k1, k2, p1, p2, k3, k4, k5, k6 = self.distortion.tolist()
        (fx, _, cx), (_, fy, cy), _ = self.matrix.tolist()
        x, y = points[..., 0] / points[..., 2], points[..., 1] / points[..., 2]
        r2 = x * x + y * y
        gain = (1 + r2 * (k1 + r2 * (k2 + r2 * k3))) / (1 + r2 * (k4 + r2 * (k5 + r2 * k6))) + 2 * (p1 * y + p2 * x)
        return np.stack([fx * (x * gain + p2 * r2) + cx, fy * (y * gain + p1 * r2) + cy], axis=-1)

    def rays(self, pixels: Floats) -> Floats:
        """(n, 2) pixels as (n, 3) points at a depth of 1; NaN where the model has no inverse."""
        given = np.asarray(pixels, float)[:, None]
        flat = cv2.undistortPointsIter(given, self.matrix, self.distortion, np.eye(3), np.eye(3), _CONVERGED)[:, 0]
        rays = np.column_stack([flat, np.ones(len(flat))])
        with np.errstate(all="ignore"):
            rays[~(np.abs(self.project(rays) - pixels) < INVERSE_TOLERANCE).all(axis=1)] = np.nan
        return rays

    @cached_property
    def grid(self) -> Floats:
        """(height, width, 3): every pixel's ray."""
        pixels = np.indices((self.width, self.height), float).T.reshape(-1, 2)
        return self.rays(pixels).astype(np.float32).reshape(self.height, self.width, 3)

    @cached_property
    def _widest(self) -> float:
        """The squared slope at which the model turns back, and would fold what lies beyond into the picture."""
        slopes = np.linspace(0, 3, 600)
        reach = self.project(np.column_stack([slopes, np.zeros(600), np.ones(600)]))[:, 0]
        return float(slopes[np.argmax(np.diff(reach, append=-np.inf) <= 0)] ** 2)

    def pixel_indices(self, points: Floats) -> Indices:
        """For (n, 3) points, the nearest pixel's place in the flattened picture, or -1 outside it."""
        with np.errstate(all="ignore"):
            column, row = np.rint(self.project(points)).T
            x, y, z = points.T
            seen = (z > 0) & (x * x + y * y < self._widest * z * z)
            seen &= (column >= 0) & (column < self.width) & (row >= 0) & (row < self.height)
            return np.where(seen, row.astype(np.int32) * self.width + column.astype(np.int32), -1)
