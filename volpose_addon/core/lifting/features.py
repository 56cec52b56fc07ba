"""Corners of a picture, and where they have gone in another: Shi and Tomasi's features, by Lucas and Kanade's flow."""

from dataclasses import dataclass

import cv2
import numpy as np

from ..model.arrays import Bytes, Floats, Mask

SIDE = 640  # pixels along a picture's longer side, once it is shrunk
SPACING, MOST = 14, 300  # pixels between corners, and their number
WINDOW, LEVELS = 15, 3  # pixels, and halvings of the picture
LEAST_CORRELATION = 0.7
BORDER = 6  # pixels
_PATCH = np.indices((7, 7), np.float32).T.reshape(-1, 2) * 2 - 6
_LOGARITHM = np.rint(97 * np.log1p(np.arange(256) / 20)).astype(np.uint8)


@dataclass(frozen=True)
class FeatureImage:
    grey: Bytes
    detail: Bytes  # without the light's level, so that a change of exposure moves nothing

    @classmethod
    def of(cls, picture: Bytes) -> "FeatureImage":
        grey = cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)
        if (shrink := SIDE / max(grey.shape)) < 1:
            grey = cv2.resize(grey, None, fx=shrink, fy=shrink, interpolation=cv2.INTER_AREA)
        grey = cv2.GaussianBlur(grey, (5, 5), 0)
        logarithm = cv2.LUT(grey, _LOGARITHM)
        detail = cv2.addWeighted(logarithm, 1.5, cv2.blur(logarithm, (41, 41)), -1.5, 128)
        return cls(np.asarray(grey, np.uint8), np.asarray(detail, np.uint8))

    @property
    def size(self) -> Floats:
        return np.array(self.grey.shape[::-1], float)

    def holds(self, points: Floats) -> Mask:
        return np.asarray(((points >= BORDER) & (points < self.size - BORDER)).all(axis=1))

    def corners(self, least: float) -> Floats:
        """(n, 2), the best of each square of a grid, so that a busy part of the picture does not take them all.

        `least` bounds the smaller eigenvalue of their gradients, in squared grey levels a pixel.
        """
        contrast = cv2.cornerMinEigenVal(self.grey, 5) * (255 / 2) ** 2
        rows, columns = np.nonzero((contrast >= least) & (contrast == cv2.dilate(contrast, np.ones((5, 5)))))
        points = np.column_stack([columns, rows])[np.argsort(-contrast[rows, columns])].astype(np.float32)
        points = points[self.holds(points)]
        spacing = SPACING
        while len(best := np.unique(points // spacing @ [1, SIDE], return_index=True)[1]) > MOST:
            spacing += 4
        return points[best]

    def shift_to(self, other: "FeatureImage") -> Floats:
        """(2,) pixels, for the picture as a whole, by phase correlation. It reaches further than the flow does."""
        first, second = (cv2.pyrDown(each.detail).astype(np.float32) - 128 for each in (self, other))
        window = cv2.createHanningWindow(first.shape[::-1], cv2.CV_32F)
        return 2 * np.array(cv2.phaseCorrelate(first, second, window)[0])

    def flow(self, points: Floats, other: "FeatureImage", guesses: Floats) -> tuple[Floats, Mask]:
        """Where (n, 2) points are in another picture, and which of them still look the same there."""
        found, status, _ = cv2.calcOpticalFlowPyrLK(
            self.detail,
            other.detail,
            points.astype(np.float32),
            guesses.astype(np.float32),
            winSize=(WINDOW, WINDOW),
            maxLevel=LEVELS,
            flags=cv2.OPTFLOW_USE_INITIAL_FLOW,
        )
        places = np.asarray(found, np.float32)
        correlations = np.sum(patches(self.detail, points) * patches(other.detail, places), axis=1)
        return places, (status[:, 0] == 1) & (correlations >= LEAST_CORRELATION)


def patches(picture: Bytes, points: Floats) -> Floats:
    """(n, samples) round (n, 2) points of the shrunk picture. The product of two is their correlation."""
    places = ((points[:, None] + _PATCH + 0.5) * max(max(picture.shape) / SIDE, 1) - 0.5).astype(np.float32)
    samples = cv2.remap(picture, places[..., 0], places[..., 1], cv2.INTER_LINEAR).astype(np.float32)
    samples = samples[..., 1] if samples.ndim == 3 else samples
    samples = samples - samples.mean(axis=1, keepdims=True)
    return samples / (np.linalg.norm(samples, axis=1, keepdims=True) + 1e-6)
