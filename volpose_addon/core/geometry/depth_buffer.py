"""Points rasterised into a depth buffer."""

import cv2
import numpy as np

from ..model.arrays import Floats, Indices
from .camera import Camera

_INDICES = 2**24  # a depth and a point's index share one number, so that the nearest wins with both
_DEPTH_STEPS = 32  # to a pixel
_EMPTY = 2.0**52
SEE_THROUGH = 0.04  # metres: a pixel this far behind its neighbours shows the far side through a gap


def nearest_points(points: Floats, camera: Camera, spacing: float) -> tuple[Indices, Floats]:
    """Each pixel's nearest point (or -1) and its depth in pixels, with gaps between points closed."""
    column, row, depth = camera.project(points).T
    seen = np.flatnonzero((column >= 0) & (column < camera.width) & (row >= 0) & (row < camera.height) & (depth > 0))
    pixels = row[seen].astype(np.intp) * camera.width + column[seen].astype(np.intp)
    keys = np.full(camera.height * camera.width, _EMPTY)
    np.minimum.at(keys, pixels, np.floor(depth[seen] * _DEPTH_STEPS).astype(float) * _INDICES + seen)
    image = keys.reshape(camera.height, camera.width)
    side = max(2, round(1.8 * spacing / camera.pixel))
    kernel = np.ones((side, side), np.uint8)
    spread = cv2.erode(image, kernel, anchor=(side // 2, side // 2))
    closed = cv2.dilate(spread, kernel, anchor=((side - 1) // 2, (side - 1) // 2))
    gap = image - closed > min(SEE_THROUGH / camera.pixel, 4 * side) * _DEPTH_STEPS * _INDICES
    filled = np.where(gap, closed, image).astype(np.int64)
    empty = filled >= _EMPTY
    depths = (filled // _INDICES).astype(np.float32) / _DEPTH_STEPS
    return np.where(empty, -1, filled & (_INDICES - 1)), np.where(empty, np.float32(np.inf), depths)
