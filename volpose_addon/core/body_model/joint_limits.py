"""How each joint turns: its axes, its usual angles and its limits.

A joint has three angles. It twists about its own bone; it bends (the trunk and arms forwards, the legs
backwards); and it leans (the trunk to its left, arms and fingers down, legs outwards).
"""

import numpy as np

from ..model.arrays import Floats
from ..model.kinematics import ancestor_matrix
from ..model.skeleton import ALL_JOINTS, FINGERS, HUMAN, kind_of

HIERARCHY = HUMAN.parents
PARENTS = np.array(HIERARCHY)
ANCESTORS = ancestor_matrix(HIERARCHY)
_Angle = tuple[float, float, float, float]  # degrees: usual, spread, lowest, highest
_SPINE = ((0, 7, -25, 25), (0, 9, -25, 40), (0, 7, -25, 25))
_STIFF = (0, 2, -10, 10)
_ANGLES: dict[str, tuple[_Angle, _Angle, _Angle]] = {
    "pelvis": ((0, 1e4, -1e4, 1e4),) * 3,
    "spine": _SPINE,
    "chest": _SPINE,
    "upper_chest": _SPINE,
    "neck": ((0, 15, -45, 45), (0, 15, -45, 45), (0, 12, -35, 35)),
    "head": ((0, 20, -55, 55), (0, 18, -50, 45), (0, 12, -35, 35)),
    "clavicle": ((0, 3, -30, 30), (0, 9, -35, 40), (0, 9, -55, 25)),
    "shoulder": ((0, 35, -110, 100), (20, 70, -70, 150), (40, 80, -110, 125)),
    "elbow": ((0, 25, -95, 85), (30, 80, -10, 155), (0, 3, -25, 25)),
    "wrist": ((0, 25, -95, 85), (0, 15, -55, 50), (0, 30, -105, 95)),
    "hip": ((0, 20, -55, 110), (-15, 60, -145, 50), (3, 30, -40, 90)),
    "knee": ((0, 8, -30, 30), (20, 80, -12, 160), (0, 3, -15, 15)),
    "ankle": ((0, 15, -40, 40), (0, 25, -45, 70), (0, 12, -35, 35)),
    "toe": (_STIFF, (0, 8, -60, 20), _STIFF),
    "thumb_1": ((0, 10, -30, 30), (0, 20, -45, 40), (0, 20, -40, 50)),
    "thumb_2": (_STIFF, (-10, 20, -70, 20), (0, 12, -30, 40)),
    "thumb_3": (_STIFF, (-10, 20, -80, 25), (0, 10, -30, 40)),
}
for _finger in FINGERS[1:]:
    _ANGLES[f"{_finger}_1"] = (_STIFF, (0, 9, -30, 30), (15, 30, -30, 95))
    _ANGLES[f"{_finger}_2"] = (_STIFF, _STIFF, (20, 30, -8, 110))
    _ANGLES[f"{_finger}_3"] = (_STIFF, _STIFF, (15, 20, -8, 85))
# Each (joints, 3), in radians.
USUAL, SPREAD, LOWEST, HIGHEST = np.radians([_ANGLES[kind_of(name)] for name in ALL_JOINTS]).transpose(2, 0, 1)


def _axes(name: str) -> Floats:
    kind = kind_of(name)
    if kind == name:
        rows = np.array([[0, 0, 1.0], [1, 0, 0], [0, 1, 0]])
    elif kind in ("hip", "knee", "ankle", "toe"):
        rows = np.array([[0, 0, 1.0], [1, 0, 0], [0, -1, 0]])
    elif kind.startswith("thumb"):
        rows = np.array([[0.6, -0.8, 0], [0, 0, -1], [0.8, 0.6, 0]])
    else:
        rows = np.array([[1.0, 0, 0], [0, 0, -1], [0, 1, 0]])
    # A mirror leaves a turn about X as it is, and reverses the others.
    return rows * [1, -1, -1] if name.startswith("right") else rows


AXES = np.array([_axes(name) for name in ALL_JOINTS])  # (joints, angle, 3), in a T-pose
