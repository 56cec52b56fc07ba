"""A first pose for every frame and a first ground, straight from the keypoints."""

import numpy as np

from ..body_model.joint_limits import USUAL
from ..body_model.pose import Pose, angles_of
from ..body_model.template import JOINT
from ..geometry.smoothing import smooth
from ..model.arrays import Floats
from ..model.rotations import swing, turn
from ..model.skeleton import FRONT, LEFT, SIDES, UP
from ..triangulation.keypoints_to_joints import hinged
from .keypoints import Ground, Observations, centred
from .kinematic_model import BONES, KinematicModel
from .ray_method import ANKLE_HEIGHT, STEADY, hip_depths

LEVEL = np.array([0.0, -1.0, 0.0])  # up, for a camera that is held level
_CALM = 0.2  # seconds: quicker wobbles in a keypoint's depth are left for the solve to find
_SPINE = [JOINT[name] for name in ("spine", "chest", "upper_chest")]


def first_places(observed: Observations, size: float) -> Floats:
    """(frames, names, 3): each keypoint on its ray, at the depth that a pose enlarged by `size` suggests."""
    offsets = size * (observed.relative - observed.middle("hip"))
    hips = size * np.exp(smooth(np.log(hip_depths(observed)), observed.times, STEADY))
    on_rays = observed.rays * (hips[:, None, None] + smooth(offsets[..., 2:], observed.times, _CALM))
    weights = observed.ray_weights[..., None]
    return np.where(weights > 0, on_rays, on_rays - centred(on_rays - offsets, weights))


def first_pose(names: tuple[str, ...], places: Floats, body: KinematicModel) -> Pose:
    """The body that reaches for (frames, names, 3) places."""
    at = dict(zip(names, places.swapaxes(0, 1), strict=True))
    spine = at["left_shoulder"] + at["right_shoulder"] - at["left_hip"] - at["right_hip"]
    shoulders, hips = (at[f"left_{name}"] - at[f"right_{name}"] for name in ("shoulder", "hip"))
    chest, pelvis = turn((UP, LEFT), (spine, shoulders)), turn((UP, LEFT), (spine, hips + 0.3 * shoulders))
    angles = np.tile(USUAL[:BONES], (len(places), 1, 1))
    angles[:, _SPINE] = angles_of(_SPINE[0], pelvis.swapaxes(1, 2) @ chest)[:, None] / len(_SPINE)
    for side, outwards in zip(SIDES, (LEFT, -LEFT), strict=True):
        limbs = (
            (("shoulder", "elbow", "wrist"), chest, outwards, FRONT),
            (("hip", "knee", "ankle"), pelvis, -UP, -FRONT),
        )
        for kinds, trunk, along, folds in limbs:
            root, hinge, end = (f"{side}_{kind}" for kind in kinds)
            if hinge not in at:
                continue
            first = at[hinge] - at[root]
            resting = swing(trunk @ along, first) @ trunk @ folds
            upper, lower = hinged(along, folds, first, at[end] - at[hinge] if end in at else first, 2 * resting)
            angles[:, JOINT[root]] = angles_of(JOINT[root], trunk.swapaxes(1, 2) @ upper)
            angles[:, JOINT[hinge]] = angles_of(JOINT[hinge], upper.swapaxes(1, 2) @ lower)
    between = (body.rest[JOINT["left_hip"]] + body.rest[JOINT["right_hip"]]) / 2
    place = (at["left_hip"] + at["right_hip"]) / 2 - pelvis @ between
    return Pose(place, pelvis, angles).within_limits()


def first_ground(points: Floats, size: float) -> Ground:
    """Under the feet, of a person who on the whole keeps their weight over them."""
    ankles = points[:, [JOINT["left_ankle"], JOINT["right_ankle"]]]
    standing = (points[:, JOINT["spine"]] - ankles.mean(axis=1)).mean(axis=0)
    upright = np.clip(standing @ LEVEL / size - 0.5, 0, 0.4) / 0.4
    up = LEVEL + 2 * upright * standing
    up /= np.linalg.norm(up)
    return Ground(up, float(ANKLE_HEIGHT * size - np.median((points[:, :BONES] @ up).min(axis=1))))
