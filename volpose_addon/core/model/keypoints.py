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
    "pelvis": (0, -0.029, 0.037),
    "neck": (0, 0.007, 0.013),
    "head": (0, -0.031, -0.058),
    "shoulder": (-0.004, -0.008, -0.021),
    "elbow": (-0.002, -0.012, -0.001),
    "wrist": (-0.014, -0.007, 0.002),
    "hip": (0.001, -0.019, 0.003),
    "knee": (-0.001, 0.007, -0.011),
    "ankle": (0.002, -0.004, -0.016),
}


def side_axes(name: str) -> Floats:
    """As rows: outwards, forwards and upwards in a T-pose."""
    return np.array([-LEFT if name.startswith("right") else LEFT, FRONT, UP])


def both(*names: str) -> list[int]:
    """The places in KEYPOINTS of the left and then the right of each name."""
    return [KEYPOINTS.index(f"{side}_{name}") for name in names for side in SIDES]
