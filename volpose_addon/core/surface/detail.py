"""Where a character is looked at most closely, and so gets more cells, triangles and texels: the face and hands."""

from dataclasses import dataclass

import numpy as np

from ..model.arrays import Floats
from ..model.rotations import unit
from ..model.skeleton import FRONT, SIDES, UP, Joints
from ..skinning.proxy_body import body_size

# Metres on an adult.
HAND_MIDDLE, HAND_RADIUS = 0.09, 0.125  # from the wrist, and round that
FACE_MIDDLE, FACE_RADIUS = 0.05 * FRONT + 0.02 * UP, 0.11  # from the head's joint, and round that
FADE = 0.04


@dataclass(frozen=True)
class Focus:
    centre: Floats  # (3,)
    radius: float
    fineness: int  # how many times finer than the rest of the body its shape is held


def foci(joints: Joints) -> list[Focus]:
    size, head = body_size(joints), joints.names.index("head")
    found = [Focus(joints.positions[head] + joints.rotations[head] @ FACE_MIDDLE * size, FACE_RADIUS * size, 2)]
    for wrist in (joints.names.index(f"{side}_wrist") for side in SIDES):
        along = unit(joints.tails[wrist] - joints.positions[wrist])
        found.append(Focus(joints.positions[wrist] + HAND_MIDDLE * size * along, HAND_RADIUS * size, 3))
    return found


def closeness(points: Floats, joints: Joints) -> Floats:
    """(points,): one on the face and hands, fading to zero on the rest."""
    fade, points = FADE * body_size(joints), points.astype(np.float32, copy=False)
    beyond = [np.linalg.norm(points - np.float32(each.centre), axis=1) - each.radius for each in foci(joints)]
    return np.clip(0.5 - np.min(beyond, axis=0) / fade, 0, 1).astype(np.float32)
