"""A ball in the hands is no part of them, and fingers that were fitted to it would grow round it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.spatial import KDTree

from ..body_model.pose import Pose
from ..body_model.template import JOINT, template
from ..geometry.spheres import Sphere
from ..model.arrays import Floats, Mask
from ..model.skeleton import HUMAN, SIDES, Joints
from ..scan.balls import ROUND, find_ball
from ..scan.outer_surface import OuterSurface


def with_plain_hands(pose: Pose) -> Pose:
    """Of the usual size and on straight wrists, whatever they had swollen into."""
    shape, angles = pose.shape.copy(), pose.angles.copy()
    shape[template().modes("size_hand", "layer_hand")] = angles[[JOINT[f"{side}_wrist"] for side in SIDES], 1:] = 0
    return replace(pose, shape=shape, angles=angles)


def held_balls(outer: OuterSurface, pose: Pose) -> tuple[Sphere, ...]:
    """One that is held in both hands may come twice."""
    pose = with_plain_hands(pose)
    joints = Joints(HUMAN, pose.joints, pose.skinned(template().tails), pose.rotations, np.ones(len(JOINT)))
    gaps = KDTree(pose.skinned(template().body)).query(outer.points)[0]
    palms = joints.tails[[JOINT[f"{side}_wrist"] for side in SIDES]]
    return tuple(ball for palm in palms if (ball := find_ball(outer.points, gaps, palm, joints)))


def clear_of(balls: Sequence[Sphere], points: Floats) -> Mask:
    return np.all([np.ones(len(points), bool), *(ball.heights(points) > ROUND for ball in balls)], axis=0)
