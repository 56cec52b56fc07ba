"""A texture as the bytes of a JPEG file."""

import cv2
import numpy as np

from ..core.model.arrays import Bytes

QUALITY = 92


def jpeg_file(image: Bytes) -> bytes:
    """Of sRGB pixels, bottom row first."""
    pixels = cv2.cvtColor(np.ascontiguousarray(image[::-1]), cv2.COLOR_RGB2BGR)
    return cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, QUALITY])[1].tobytes()
