"""The places on a body that a 2D pose detector reports."""

import numpy as np

from .skeleton import SIDES, opposite

_SIDED = ("ear", "shoulder", "elbow", "wrist", "knuckles", "hip", "knee", "ankle", "heel", "toe")
KEYPOINTS = ("nose", *(f"{side}_{name}" for name in _SIDED for side in SIDES))
OPPOSITE = np.array([KEYPOINTS.index(opposite(name)) for name in KEYPOINTS])


def both(*names: str) -> list[int]:
    """The places in KEYPOINTS of the left and then the right of each name."""
    return [KEYPOINTS.index(f"{side}_{name}") for name in names for side in SIDES]
