"""Where a character is looked at most closely, and so gets more cells, triangles and texels: the face and hands."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from ..model.arrays import Floats
from ..model.rotations import unit
from ..model.skeleton import FINGER_JOINTS, FRONT, SIDES, UP, Joints, kind_of
from ..skinning.proxy_body import body_size

# Metres on an adult.
HAND_MIDDLE, HAND_RADIUS = 0.09, 0.125  # from the wrist, and round that
FACE_MIDDLE, FACE_RADIUS = 0.05 * FRONT + 0.02 * UP, 0.11  # from the head's joint, and round that
FADE = 0.04
# The radius within which a joint's skin lies, and how much it needs a ring: a limb has vertices to spare.
KNUCKLE, HINGES = (0.018, 1.0), {"elbow": (0.08, 0.15), "knee": (0.1, 0.15)}
RING = 0.5  # of that radius, each way along the limb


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


def at_hinges(points: Floats, joints: Joints) -> Floats:
    """(points,): up to one on the ring round each knuckle, elbow and knee, which a straight limb needs to bend."""
    size, found = body_size(joints), np.zeros(len(points), np.float32)
    tree = KDTree(points, 256, balanced_tree=False, compact_nodes=False)
    for name, head, tail in zip(joints.names, joints.positions, joints.tails, strict=True):
        if hinge := KNUCKLE if name in FINGER_JOINTS else HINGES.get(kind_of(name)):
            radius, need = size * hinge[0], hinge[1]
            near = np.array(tree.query_ball_point(head, radius, return_sorted=False), int)
            along = np.abs((points[near] - head) @ unit(tail - head))
            found[near] = np.maximum(found[near], need * (1 - along / (RING * radius)))
    return found
