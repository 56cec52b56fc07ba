"""The places on a body that a 2D pose detector reports."""

import numpy as np

from .arrays import Floats
from .skeleton import FRONT, LEFT, SIDES, UP, opposite

_SIDED = ("ear", "shoulder", "elbow", "wrist", "knuckles", "hip", "knee", "ankle", "heel", "toe")
KEYPOINTS = ("nose", *(f"{side}_{name}" for name in _SIDED for side in SIDES))
OPPOSITE = np.array([KEYPOINTS.index(opposite(name)) for name in KEYPOINTS])
MIDPOINT_OF = {"pelvis": "hip", "neck": "shoulder", "head": "ear"}  # joints that lie between a pair of keypoints
# From tools/fit_offsets.py. Metres along `side_axes`, from where the network marks a joint to where rigs have it.
OFFSETS = {
    "pelvis": (0, -0.025, 0.04),
    "neck": (0, 0.005, 0.02),
    "head": (0, -0.015, -0.055),
    "shoulder": (-0.005, -0.006, -0.021),
    "elbow": (0, -0.009, 0.006),
    "wrist": (-0.012, -0.007, -0.004),
    "hip": (-0.008, 0.002, -0.005),
    "knee": (-0.002, 0.009, -0.008),
    "ankle": (0, -0.007, -0.023),
}


def side_axes(name: str) -> Floats:
    """As rows: outwards, forwards and upwards in a T-pose."""
    return np.array([-LEFT if name.startswith("right") else LEFT, FRONT, UP])


def both(*names: str) -> list[int]:
    """The places in KEYPOINTS of the left and then the right of each name."""
    return [KEYPOINTS.index(f"{side}_{name}") for name in names for side in SIDES]
