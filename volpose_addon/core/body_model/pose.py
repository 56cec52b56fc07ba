"""A body's shape and pose, its forward kinematics, and linear blend skinning."""

from dataclasses import dataclass, field, replace
from functools import cache, cached_property

import numpy as np
from scipy.spatial.transform import Rotation

from ..model.arrays import Floats, Indices
from ..model.kinematics import blend_bones, forward_kinematics, rotate, transform
from ..model.rotations import swing, unit
from .caricature import LEAST, PREFIX
from .joint_limits import ANCESTORS, AXES, HIERARCHY, HIGHEST, LOWEST, PARENTS, USUAL
from .template import BindPose, Skin, template


@cache
def _generations(count: int) -> list[Indices]:
    depths = ANCESTORS[:count].sum(axis=1)
    return [np.flatnonzero(depth == depths) for depth in np.unique(depths)[1:]]


def angles_of(bone: int, local: Floats) -> Floats:
    """(..., 3): a bone's twist, bend and lean, from its (..., 3, 3) turn in its parent's frame."""
    along = AXES[bone, 0]
    swung = swing(along, local @ along)
    parts = np.array([swung.swapaxes(-1, -2) @ local, swung])
    return Rotation.from_matrix(parts.reshape(-1, 3, 3)).as_rotvec().reshape(parts.shape[:-1]).sum(0) @ AXES[bone].T


@dataclass(frozen=True)
class PosedSkin:
    skin: Skin
    blend: Floats  # (n, 3, 4): each point's transform from the bound stance
    points: Floats

    def normals(self, chosen: Indices | None = None) -> Floats:
        chosen = np.arange(len(self.points)) if chosen is None else chosen
        return unit(rotate(self.blend.take(chosen, axis=0), self.skin.normals.take(chosen, axis=0)))


@dataclass(frozen=True)
class Pose:
    """For `rotations` alone, the place, heading and angles may have a leading axis of frames, and omit the fingers."""

    place: Floats  # (3,), of the pelvis
    heading: Floats  # (3, 3), the pelvis's turn away from the T-pose
    angles: Floats  # (bones, 3): twist, bend and lean, in radians; the pelvis's are zero
    scale: float = 1.0
    shape: Floats = field(default_factory=lambda: np.zeros(0))  # (modes,), in standard deviations
    bind_pose: BindPose = field(default_factory=template)

    @classmethod
    def usual(cls) -> "Pose":
        return cls(np.zeros(3), np.eye(3), USUAL.copy(), 1.0, np.zeros(len(template().mode_names)))

    @cached_property
    def swings(self) -> Floats:
        """(bones, 3): bend and lean as one rotation vector, in the parent's frame."""
        return np.einsum("...ba,bac->...bc", self.angles[..., 1:], AXES[: self.angles.shape[-2], 1:])

    @cached_property
    def rotations(self) -> Floats:
        """(bones, 3, 3): each bone's turn away from the T-pose."""
        count = self.angles.shape[-2]
        vectors = np.array([self.swings, self.angles[..., :1] * AXES[:count, 0]])
        swings, twists = Rotation.from_rotvec(vectors.reshape(-1, 3)).as_matrix().reshape(*vectors.shape, 3)
        rotations = swings @ twists
        by_bone = rotations.swapaxes(0, -3)
        by_bone[0] = self.heading
        for bones in _generations(count):
            by_bone[bones] = by_bone[PARENTS[bones]] @ by_bone[bones]
        return rotations

    @cached_property
    def linear(self) -> Floats:
        """(bones, 3, 3): from the bound stance, with the scale."""
        return self.rotations @ self.bind_pose.to_t_pose * self.scale

    @cached_property
    def bound_joints(self) -> Floats:
        return self.shaped(self.bind_pose.joints)

    @cached_property
    def joints(self) -> Floats:
        """(bones, 3)"""
        return self.place + forward_kinematics(HIERARCHY, self.linear, self.bound_joints[..., None])[..., 0]

    def shaped(self, skin: Skin) -> Floats:
        if not len(self.shape):
            return skin.points
        shifts = skin.modes.reshape(-1, len(self.shape)) @ self.shape.astype(np.float32)
        return skin.points + shifts.reshape(-1, 3)

    def blend(self, skin: Skin) -> Floats:
        """(n, 3, 4): each point's transform from the bound stance."""
        return blend_bones(skin.weights, self.linear, self.bound_joints, self.joints)

    def posed(self, skin: Skin) -> PosedSkin:
        blend = self.blend(skin)
        return PosedSkin(skin, blend, transform(blend, self.shaped(skin)))

    def skinned(self, skin: Skin) -> Floats:
        return self.posed(skin).points

    @property
    def is_caricature(self) -> bool:
        return bool(self.shape[template().modes(PREFIX)].any())

    def within_sizes(self) -> "Pose":
        """No part of a caricature shrinks to nothing."""
        shape, modes = self.shape.copy(), template().modes(PREFIX)
        shape[modes] = np.maximum(shape[modes], LEAST)
        return replace(self, shape=shape)

    def within_limits(self) -> "Pose":
        count = self.angles.shape[-2]
        return replace(self, angles=np.clip(self.angles, LOWEST[:count], HIGHEST[:count]))

    def scaled(self, factor: float, shift: Floats) -> "Pose":
        """In a space that is scaled about the origin, then shifted."""
        return replace(self, place=self.place * factor + shift, scale=self.scale * factor)

    def turned_to(self, rotations: dict[int, Floats]) -> "Pose":
        """With some bones given their (3, 3) turns from the T-pose; the rest keep their angles."""
        pose = replace(self, heading=rotations.get(0, self.heading))
        for bone in sorted(rotations.keys() - {0}):
            angles = pose.angles.copy()
            angles[bone] = angles_of(bone, pose.rotations[PARENTS[bone]].T @ rotations[bone])
            pose = replace(pose, angles=angles)
        return pose
