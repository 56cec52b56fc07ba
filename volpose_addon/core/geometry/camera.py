"""Orthographic cameras, as Blender defines them."""

from dataclasses import dataclass

import numpy as np

from ..model.arrays import Floats


@dataclass(frozen=True)
class Camera:
    """Pixel (0, 0) is the top left corner of the picture, so the first pixel's middle is (0.5, 0.5)."""

    position: Floats  # (3,), the middle of the picture, just outside the scan
    axes: Floats  # (3, 3), columns: right, up and back; the camera looks along -back
    pixel: float  # metres
    width: int  # pixels
    height: int

    def project(self, points: Floats) -> Floats:
        """(..., 3) points as column, row and depth, all in pixels."""
        linear = (self.axes * (np.array([1, -1, -1]) / self.pixel)).astype(points.dtype)
        shift = np.array([self.width / 2, self.height / 2, 0]) - self.position @ linear
        return points @ linear + shift.astype(points.dtype)

    def unproject(self, pixels: Floats) -> Floats:
        """(..., 2) columns and rows as points on the picture's plane, where their rays start."""
        across = (pixels - [self.width / 2, self.height / 2]) * [self.pixel, -self.pixel]
        return self.position + across @ self.axes[:, :2].T

    @property
    def direction(self) -> Floats:
        return -self.axes[:, 2]


def axes_towards(back: Floats, up: Floats) -> Floats:
    """The axes of a camera that stands along `back`, as upright along `up` as it can be."""
    right = np.cross(up, back)
    axes = np.column_stack([right, np.cross(back, right), back])
    return axes / np.linalg.norm(axes, axis=0)


def framing(points: Floats, back: Floats, up: Floats, pixel: float, margin: float) -> Camera:
    """The camera on one face of the points' bounding box, with as many pixels as that face needs."""
    axes = axes_towards(back, up)
    local = axes.T @ points.T
    low, high = local.min(axis=1) - margin, local.max(axis=1) + margin
    width, height = np.ceil((high - low)[:2] / pixel).astype(int)
    return Camera(axes @ np.append((low + high)[:2] / 2, high[2]), axes, pixel, int(width), int(height))
