"""The square of a picture that a network looks at."""

from dataclasses import dataclass

import cv2
import numpy as np

from ..model.arrays import Bytes, Floats
from .shading import BACKGROUND


@dataclass(frozen=True)
class Roi:
    centre: Floats  # (2,), column and row
    size: float  # pixels
    angle: float  # radians clockwise from the picture's up to the region's

    @classmethod
    def whole(cls, picture: Bytes) -> "Roi":
        height, width = picture.shape[:2]
        return cls(np.array([width, height]) / 2, max(width, height), 0.0)

    def to_picture(self, points: Floats, side: int) -> Floats:
        """(n, 2) places in a crop of `side` pixels, as places in the picture."""
        cos, sin = np.cos(self.angle), np.sin(self.angle)
        return (points / side - 0.5) * self.size @ np.array([[cos, sin], [-sin, cos]]) + self.centre

    def crop(self, picture: Bytes, side: int) -> Floats:
        """(1, side, side, 3), from 0 to 1."""
        # OpenCV counts from the middle of the first pixel, and the cameras from its corner.
        origin, right, down = self.to_picture(np.array([[0.5, 0.5], [1.5, 0.5], [0.5, 1.5]]), side) - 0.5
        matrix = np.column_stack([right - origin, down - origin, origin])
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        crop = cv2.warpAffine(picture, matrix, (side, side), flags=flags, borderValue=BACKGROUND)
        return crop[None].astype(np.float32) * np.float32(1 / 255)
