"""Articulated ICP from one frame to the next: no network, and a few steps."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial.transform import Rotation

from ..body_fit.fit_metrics import PART
from ..body_fit.hands import hand_prior
from ..body_fit.landmarks import BODY
from ..body_model.joint_limits import ANCESTORS
from ..body_model.pose import Pose
from ..body_model.solver import FreeParameters, PointConstraint, advanced, balanced_solve, equations, scale_change
from ..body_model.template import JOINT
from ..geometry.point_cloud import Cloud
from ..model.arrays import Floats
from .colour_edges import brightness
from .icp_term import IcpTerm
from .subject_model import SubjectModel

FREE = FreeParameters(BODY)
# A round's points, its tolerance and surface error in metres, the movement in metres that ends it, and its most steps.
Rounds = Sequence[tuple[int, float, float, float, int]]
FOLLOWING = ((700, 0.07, 0.0004, 0.028, 5), (1500, 0.025, 0.0003, 0.01, 5))  # from a rough guess to a near one
SETTLING = ((2000, 0.02, 0.00012, 0.015, 3), (5000, 0.02, 0.00012, 0.015, 2))  # from a near guess to the best one
FEWEST_FOR_EDGES = 2000  # points. The rounds with fewer are so far off that a busy pattern would hold them there.
DENSER = 4  # times as many points of the skin as of the frame. A sparser skin is faceted, and a limb catches on it.
STEADINESS = np.radians(9)  # how far an angle that the surface leaves open may stray from the guess
LEAST_SPREAD = np.radians(11)  # a take shows more of a joint's play than one scan can
KINK = np.radians(4)  # how far one bone of the spine turns otherwise than the rest
_SPINE = slice(1, 4)
_UPPER = ANCESTORS[:, JOINT["chest"]] > 0
_ARMS = ANCESTORS[:, [JOINT["left_clavicle"], JOINT["right_clavicle"]]]
# How much of its last step each angle repeats. A limb is too round to stop a twist that overshoots.
MOMENTUM = np.array([0, 0.8, 0.8])
NEAR, APART = 0.015, 0.035  # metres from the skin


@dataclass(frozen=True)
class FrameFit:
    """A pose, and how well it fits one frame."""

    pose: Pose
    distance: float  # metres: the mean from the frame's points to the skin
    off_share: float  # from 0 to 1: the share of the points that are off the skin
    upper_off_share: float  # the same above the waist, where no skirt or coat tails swing
    arm_off_shares: Floats  # (sides,): the same for each arm, with its shoulder
    stray_share: float  # the share that are far from it
    shares: Floats  # (bones,): the share that lie on each bone's part
    growth: float  # the logarithm of the scale by which the skin would fit the frame better

    @property
    def misfit(self) -> float:
        return self.off_share + 2 * self.stray_share


def align_model(
    model: SubjectModel, pose: Pose, frame: Cloud, size: float, rounds: Rounds, pins: Sequence[PointConstraint] = ()
) -> FrameFit:
    """Each round lasts until the body has stopped moving."""
    usual, spread = hand_prior(pose)
    spread = np.maximum(spread, LEAST_SPREAD)
    usual[_SPINE], spread[_SPINE] = pose.angles[_SPINE].mean(axis=0), KINK
    steady, firm = STEADINESS**-2, spread**-2
    prior = (steady * pose.angles + firm * usual) / (steady + firm), (steady + firm) ** -0.5
    weights = model.rigidity * model.point_information
    levels = None if frame.colours is None else brightness(frame.colours)
    for count, tolerance, error, settled, most_steps in rounds:
        edges = model.edges if count >= FEWEST_FOR_EDGES else None
        term = IcpTerm(
            model.leading(DENSER * count), weights, frame.points[:count], tolerance, error, size, edges, levels
        )
        for _ in range(most_steps):
            matches, linearised = term.match(pose)
            hessian, gradient = equations(pose, [linearised, *pins], FREE, *prior)
            before, pose = pose, advanced(pose, FREE, -balanced_solve(hessian, gradient))
            if np.linalg.norm(pose.joints - before.joints, axis=1)[: len(BODY)].max() < settled * size:
                break
    parts, distances = PART[term.skin.bones][matches.partners], matches.distances / size
    shares = np.bincount(parts, distances < NEAR, len(PART))[PART] / len(parts)
    off, upper = distances**2 / (distances**2 + NEAR**2), _UPPER[parts]
    arms = _ARMS.take(parts, axis=0)
    offs = (
        float(off.mean()),
        float(off[upper].sum() / max(upper.sum(), 1)),
        off @ arms / np.maximum(arms.sum(axis=0), 1),
        float(np.mean(distances > APART)),
    )
    return FrameFit(pose, float(matches.distances.mean()), *offs, shares, scale_change(hessian, gradient, FREE))


def extrapolate(before: Pose, last: Pose, ratio: float) -> Pose:
    """Where the body would be after `ratio` times its last step."""
    turn = Rotation.from_matrix(last.heading @ before.heading.T).as_rotvec()
    place, heading = last.place + ratio * (last.place - before.place), Rotation.from_rotvec(ratio * turn).as_matrix()
    angles = last.angles + MOMENTUM * ratio * (last.angles - before.angles)
    return replace(last, place=place, heading=heading @ last.heading, angles=angles)
