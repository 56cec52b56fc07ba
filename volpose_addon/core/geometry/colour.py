"""Telling people apart by the colours that they wear."""

import cv2
import numpy as np

from ..model.arrays import Bytes, Floats

_LAB_WEIGHTS = np.array([0.5, 1, 1], np.float32)  # light and shade change lightness more than hue


def lab_colours(colours: Bytes | Floats) -> Floats:
    """(..., 3) RGB from 0 to 255 as CIELAB, scaled so that distances say how unlike two cloths are."""
    rgb = np.clip(colours, 0, 255).astype(np.float32).reshape(-1, 1, 3) / np.float32(255)
    return np.asarray(cv2.cvtColor(rgb, cv2.COLOR_RGB2Lab) if len(rgb) else rgb).reshape(colours.shape) * _LAB_WEIGHTS
