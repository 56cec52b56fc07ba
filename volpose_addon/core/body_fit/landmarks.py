"""Landmarks: the places on a body that the views find. They give a first pose, and keep the fit near it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from ..body_model.pose import Pose
from ..body_model.solver import FreeParameters, PointConstraint, step
from ..body_model.template import JOINT, Skin, template
from ..model.arrays import Floats
from ..model.corrections import Corrections
from ..model.keypoints import KEYPOINTS
from ..model.skeleton import BODY_JOINTS, PAPER_JOINTS, SIDES, kind_of, opposite
from ..triangulation.corrections import facing, swaps_for
from ..triangulation.keypoints_to_joints import bone_rotations, regress_joints

BODY = range(len(BODY_JOINTS))
LANDMARK_NAMES = (*KEYPOINTS, "pelvis", "neck", "head")
LANDMARK = {name: index for index, name in enumerate(LANDMARK_NAMES)}
# From tools/fit_confidence.py. Metres along each axis between an inlier landmark and its place on the body.
_ERRORS = {"pelvis": 0.1, "neck": 0.03, "head": 0.02, "shoulder": 0.018, "elbow": 0.016, "wrist": 0.013, "hip": 0.022}
_ERRORS |= {"knee": 0.016, "ankle": 0.016, "nose": 0.018, "ear": 0.016, "knuckles": 0.025, "heel": 0.03, "toe": 0.03}
ERRORS = np.array([_ERRORS[kind_of(name)] for name in LANDMARK_NAMES])
_OPPOSITE = np.array([LANDMARK[opposite(name)] for name in LANDMARK_NAMES])
_PAPER = [LANDMARK[name] for name in PAPER_JOINTS]
LANDMARK_REACH = 3.0  # standard deviations


@cache
def landmark_skin() -> Skin:
    """The template's points for LANDMARK_NAMES."""
    body, joints = template().body, template().joints

    def near(joint: str, offset: tuple[float, float, float]) -> Skin:
        place = joints.points[JOINT[joint]] + offset
        found = body[[int(np.linalg.norm(body.points - place, axis=1).argmin())]]
        return replace(found, points=place[None].astype(np.float32))

    found = {name: joints[[JOINT[name]]] for name in PAPER_JOINTS} | {"nose": near("head", (0, -0.1, 0.03))}
    for side, sign in zip(SIDES, (1, -1), strict=True):
        found[f"{side}_ear"] = near("head", (sign * 0.048, -0.02, 0.05))
        found[f"{side}_knuckles"] = joints[[JOINT[f"{side}_middle_1"]]]
        found[f"{side}_heel"] = near(f"{side}_ankle", (-sign * 0.007, 0.035, -0.048))
        found[f"{side}_toe"] = near(f"{side}_toe", (-sign * 0.007, -0.03, -0.008))
    return sum((found[name] for name in LANDMARK_NAMES[1:]), found[LANDMARK_NAMES[0]])


@dataclass(frozen=True)
class Landmarks3D:
    places: Floats  # (LANDMARK_NAMES, 3)
    errors: Floats  # (LANDMARK_NAMES,), metres

    @classmethod
    def from_joints(cls, keypoints: Floats, positions: Floats, confidence: Floats) -> "Landmarks3D":
        """From the geometric method's joints and the network's other keypoints."""
        places, errors = np.vstack([keypoints, positions[:3]]), ERRORS.copy()
        places[_PAPER] = positions
        errors[_PAPER] *= np.maximum(0.7 / (confidence + 0.05), 1)
        return cls(places, errors)

    @classmethod
    def from_keypoints(cls, keypoints: Floats) -> "Landmarks3D":
        """From triangulated keypoints alone."""
        return cls.from_joints(keypoints, regress_joints(keypoints), np.full(len(PAPER_JOINTS), 0.4))

    @classmethod
    def of(cls, pose: Pose) -> "Landmarks3D":
        """Loose landmarks where a body already is."""
        return cls(pose.skinned(landmark_skin()).astype(float), 2 * ERRORS)

    @property
    def constraint(self) -> PointConstraint:
        return PointConstraint(landmark_skin(), self.places, self.errors, LANDMARK_REACH)

    def corrected(self, corrections: Corrections) -> "Landmarks3D":
        swaps = np.append(swaps_for(corrections), [False] * 3)
        order = np.where(swaps, _OPPOSITE, np.arange(len(LANDMARK_NAMES)))
        return Landmarks3D(facing(self.places[order], corrections.flip_front), self.errors[order])

    def moved(self, places: Mapping[str, Floats], forget: Iterable[str] = ()) -> "Landmarks3D":
        """With some landmarks put elsewhere, and others left with no weight."""
        moved = Landmarks3D(self.places.copy(), self.errors.copy())
        moved.errors[[LANDMARK[name] for name in forget]] = 1.0
        for name in places.keys() & LANDMARK.keys():
            moved.places[LANDMARK[name]], moved.errors[LANDMARK[name]] = places[name], ERRORS[LANDMARK[name]]
        return moved

    def bone_rotations(self) -> dict[int, Floats]:
        rotations = {JOINT[name]: turn for name, turn in bone_rotations(self.places[: len(KEYPOINTS)]).items()}
        rotations[JOINT["chest"]] = rotations.pop(JOINT["neck"])
        return rotations

    def first_pose(self) -> Pose:
        """The body that reaches for the landmarks, before it has met the surface."""
        pose = replace(Pose.usual(), place=self.places[LANDMARK["pelvis"]])
        pose = pose.turned_to(self.bone_rotations()).within_limits()
        for _ in range(3):
            pose = step(pose, [self.constraint], FreeParameters(BODY, template().modes("size"), scale=True))
        return pose
