"""How far each lifted joint is likely to be from the truth, and the confidence that follows."""

import numpy as np
from scipy.ndimage import uniform_filter1d

from ..body_model.joint_limits import HIERARCHY
from ..model.arrays import Floats
from ..model.skeleton import ALL_JOINTS, confidence_from_error
from .data_terms import ray_residuals, relative_residuals
from .keypoints import Observations
from .kinematic_model import BONES
from .normal_equations import State

LEAST_ERROR = 0.01  # metres
UNSEEN_ERROR = 0.06  # metres, for a joint that the picture does not show


def joint_confidence(state: State, observed: Observations) -> Floats:
    """(frames, ALL_JOINTS), from how plainly each keypoint was seen and how far the body has ended up from it."""
    points = state.body.posed(state.pose)[:, BONES:]
    aside = np.linalg.norm(ray_residuals(points, observed, observed.to_own_camera(state.pose.place)[:, 2]), axis=2)
    apart = np.linalg.norm(relative_residuals(points, observed, state.gain), axis=2)
    # The frames round a short gap say where the joint was.
    unseen = UNSEEN_ERROR * (1 - uniform_filter1d(observed.ray_weights, 5, axis=0)) ** 2
    errors = np.linalg.norm([0.6 * aside, 0.1 * apart, unseen], axis=0)
    by_joint = np.full((len(points), len(ALL_JOINTS)), UNSEEN_ERROR)
    trunk = errors[:, observed.columns("left_hip", "right_hip", "left_shoulder", "right_shoulder")].mean(axis=1)
    for joint, name in enumerate(ALL_JOINTS[:BONES]):
        if own := observed.columns(name) or np.flatnonzero(state.body.carriers == joint).tolist():
            by_joint[:, joint] = errors[:, own].mean(axis=1)
        elif name.endswith("toe"):
            by_joint[:, joint] = np.hypot(by_joint[:, HIERARCHY[joint]], 0.02)
        elif not name.endswith(("elbow", "wrist", "knee", "ankle")):
            by_joint[:, joint] = np.hypot(trunk, 0.015)
    return confidence_from_error(np.hypot(by_joint, LEAST_ERROR))
