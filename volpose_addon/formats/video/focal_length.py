"""The lens that footage names in its own metadata, as a focal length in millimetres on a full-frame camera."""

from contextlib import suppress

import numpy as np

from ...core.geometry.intrinsics import Lens
from .container import open_container
from .video import Footage

PHONE_LENS = 28.0  # a main camera, with the crop that steadies its video
FULL_FRAME = 36.0  # millimetres along the longer side
PLAUSIBLE = (8.0, 1200.0)
_APPLE_TAG = "com.apple.quicktime.camera.focal_length.35mm_equivalent"


def stated_focal_length(footage: Footage) -> float | None:
    with suppress(ValueError, TypeError, OSError):
        length = float(_in_picture(footage) if footage.files else _in_video(footage))
        return length if PLAUSIBLE[0] <= length <= PLAUSIBLE[1] else None
    return None


def _in_picture(footage: Footage) -> float:
    from PIL import ExifTags, Image

    with Image.open(footage.path) as picture:
        return picture.getexif().get_ifd(ExifTags.IFD.Exif).get(ExifTags.Base.FocalLengthIn35mmFilm, 0)


def _in_video(footage: Footage) -> str:
    with open_container(footage.path) as container:
        return (container.metadata | container.streams.video[0].metadata).get(_APPLE_TAG, "0")


def full_frame_lens(millimetres: float, width: int, height: int) -> Lens:
    focal = millimetres / FULL_FRAME * max(width, height)
    matrix = np.array([[focal, 0, (width - 1) / 2], [0, focal, (height - 1) / 2], [0, 0, 1]])
    return Lens(width, height, matrix, np.zeros(8))
