"""Elbows. A straight arm does not show which way it will bend, so a fit or a track can have it half turned over."""

from dataclasses import replace

import numpy as np

from ..body_model.joint_limits import AXES, HIGHEST, LOWEST
from ..body_model.pose import Pose
from ..body_model.template import JOINT
from ..model.arrays import Floats, Indices
from ..model.skeleton import SIDES

ARMS = [[JOINT[f"{side}_{name}"] for name in ("shoulder", "elbow", "wrist")] for side in SIDES]
ELBOWS = [elbow for _, elbow, _ in ARMS]
FORCED = np.radians(5)  # past its limits, for an elbow that may be bending about the wrong axis
STRAINED = np.radians(3)  # the same, for one that does so in frame after frame
STRAIGHT, NEARLY_STRAIGHT = np.radians([15, 30])
WOUND, UNWINDING = np.radians([90, 70])  # a shoulder's twist, and by how much less it may really be
PLAIN = np.radians([25, 60])  # the bends that show the axis, and still leave the arm's two halves apart
LASTING = 0.9  # the quantile over the frames, which passes over a few that were lost
SLACK = np.radians(8)  # by which a frame may be further from those bends than the best one is


def rehinged(pose: Pose) -> Pose | None:
    """The same joints, with each upper arm twisted until its elbow bends as elbows do. None if neither is forced."""
    forced = np.flatnonzero(_excess(pose.angles) > FORCED)
    for side in forced:
        (along, across, _), swing = AXES[ELBOWS[side]], pose.swings[ELBOWS[side]]
        twist = np.arctan2(np.cross(across, swing) @ along, across @ swing)
        pose = _twisted(pose, side, twist, np.array([np.linalg.norm(swing), 0]))
    return pose if len(forced) else None


def unwound(pose: Pose, side: int) -> Pose | None:
    """A straight arm twisted back, if its shoulder is at its limit: the clavicle would else be turned to help."""
    (twist, _, _), elbow = pose.angles[ARMS[side][:2]]
    if abs(twist) < WOUND or elbow[1] > NEARLY_STRAIGHT:
        return None
    return _twisted(pose, side, -np.sign(twist) * UNWINDING, elbow[1:])


def _twisted(pose: Pose, side: int, twist: float, bend: Floats) -> Pose:
    """With the hand turned as it was. A forearm takes half of its hand's twist."""
    (shoulder, elbow, wrist), angles = ARMS[side], pose.angles.copy()
    angles[shoulder, 0] = _wrapped(angles[shoulder, 0] + twist)
    angles[elbow] = _wrapped(angles[[elbow, wrist], 0].sum() - twist) / 2, *bend
    return replace(pose, angles=angles).turned_to({wrist: pose.rotations[wrist]})


def is_off_hinge(angles: Floats, bound: Floats) -> bool:
    """Whether an elbow that was `bound` straight keeps going past its limits, in (frames, bones, 3) poses."""
    is_strained = np.quantile(_excess(angles), LASTING, axis=0) > STRAINED
    return bool((is_strained & (bound[ELBOWS, 1] < STRAIGHT)).any())


def showing_hinges(angles: Floats) -> Indices:
    """The poses in which both elbows come nearest to being plainly bent."""
    bends = np.linalg.norm(angles[:, ELBOWS, 1:], axis=2)
    misses = np.abs(bends - bends.clip(*PLAIN)).max(axis=1)
    return np.flatnonzero(misses <= misses.min() + SLACK)


def _excess(angles: Floats) -> Floats:
    """(..., sides): how far each elbow goes backwards or sideways past its limits."""
    bends, leans = angles[..., ELBOWS, 1], angles[..., ELBOWS, 2]
    return np.maximum(LOWEST[ELBOWS, 1] - bends, np.abs(leans) - HIGHEST[ELBOWS, 2])


def _wrapped(angle: float) -> float:
    return (angle + np.pi) % (2 * np.pi) - np.pi
