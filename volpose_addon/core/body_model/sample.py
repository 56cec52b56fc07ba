"""The built-in sample: the body template in mid stride, in painted clothes."""

from dataclasses import replace

import numpy as np

from ..model.skeleton import ALL_JOINTS, kind_of
from ..model.surface import Surface
from .pose import Pose
from .template import JOINT, template_mesh

# Degrees of twist, bend and lean.
_STRIDE = {
    "chest": (6, 0, 0),
    "head": (10, 0, 0),
    "left_shoulder": (0, -5, 62),
    "left_elbow": (0, 25, 0),
    "right_shoulder": (-15, 20, 48),
    "right_elbow": (0, 65, 0),
    "left_hip": (0, -22, 5),
    "left_knee": (0, 18, 0),
    "left_ankle": (0, 4, -5),
    "right_hip": (0, 8, 5),
    "right_knee": (0, 8, 0),
    "right_ankle": (0, -14, -5),
}
_SKIN, _HAIR, _SHIRT, _TROUSERS, _SHOES = (205, 155, 125), (60, 42, 32), (200, 85, 55), (55, 75, 115), (50, 48, 48)
_CLOTHES = dict.fromkeys(("spine", "chest", "upper_chest", "clavicle", "shoulder"), _SHIRT)
_CLOTHES |= dict.fromkeys(("pelvis", "hip", "knee"), _TROUSERS) | dict.fromkeys(("ankle", "toe"), _SHOES)


def sample_pose() -> Pose:
    """The sample's pose, standing on the ground."""
    pose = Pose.usual()
    pose.angles[[JOINT[name] for name in _STRIDE]] = np.radians(list(_STRIDE.values()))
    return replace(pose, place=np.array([0, 0, -pose.skinned(template_mesh()[0])[:, 2].min()]))


def sample_figure(pose: Pose | None = None) -> Surface:
    """A coloured mesh, in metres with Z up."""
    skin, faces = template_mesh()
    palette = np.array([_CLOTHES.get(kind_of(name), _SKIN) for name in ALL_JOINTS], np.uint8)
    colours = palette[skin.bones]
    _, backwards, height = (skin.points - skin.points[skin.points[:, 2].argmax()]).T
    colours[(skin.bones == JOINT["head"]) & (height > -0.105 - 0.75 * backwards)] = _HAIR
    return Surface((pose or sample_pose()).skinned(skin), colours, faces)
