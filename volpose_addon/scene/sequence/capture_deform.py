"""Editing the capture itself: each frame is weighted and taken to rest, so that the armature brings it back bent."""

from dataclasses import dataclass, replace

import bpy
import numpy as np
from mathutils import Matrix

from ...core.geometry.transforms import moved
from ...core.model.arrays import Floats
from ...core.model.errors import VolPoseError
from ...core.model.kinematics import transform
from ...core.model.motion import Motion
from ...core.model.skeleton import Joints
from ...core.skinning.reposing import INFLUENCES, borrowed_weights
from ...core.skinning.rest_pose import blend_between, sharpen_weights, unposed
from ...core.skinning.twist import TWISTS
from ...core.skinning.weights import Weights
from .. import attributes, characters
from ..character.bones import extra_groups
from ..character.storage import stored_rest
from ..character.vertex_groups import group_names
from . import captures, takes
from .take_motion import cleaned

LANDMARKS = 8000  # vertices of the skin that lend their weights


@dataclass(frozen=True)
class CaptureDeformer:
    motion: Motion
    rest: Joints
    groups: list[str]
    to_rig: Floats  # (4, 4), from the capture's own space
    points: Floats  # (landmarks, 3), at rest
    table: Floats  # (landmarks, joints)
    weights: Weights

    @classmethod
    def of(cls, capture: bpy.types.Object, take: bpy.types.Action) -> "CaptureDeformer":
        character, record = take.volpose_take.character, takes.record_of(take)
        if character is None or not characters.skins_of(character):
            raise VolPoseError(f"'{capture.name}' takes its weights from a skin that is gone; undo its removal.")
        # The frames were captured on the move, whether or not the action travels.
        motion = cleaned(character, record, replace(takes.cleaning_of(take), in_place=False))
        groups, (points, table) = group_names(character, motion.names), landmarks_of(character, motion.names, LANDMARKS)
        to_rig = record.to_rig @ np.linalg.inv(captures.to_object(capture))
        return cls(motion, stored_rest(character), groups, to_rig, points, table, Weights.of(table, INFLUENCES))

    def posed(self, joints: Joints) -> Floats:
        """The landmarks."""
        return transform(blend_between(self.weights, self.rest, joints), self.points)

    def at_rest(self, capture: bpy.types.Object, points: Floats, number: int) -> tuple[Floats, Weights]:
        """One frame's points, in the capture's space still, and their weights."""
        joints = self.motion.bridged(np.array([number])).at(0)
        points = moved(self.to_rig, points, precise=True)
        weights = borrowed_weights(self.posed(joints), sharpen_weights(self.table, joints), points)[0]
        armature = characters.deformer(capture.volpose_stream.take.volpose_take.character)
        to_capture: Matrix = capture.matrix_world.inverted_safe() @ armature.matrix_world
        return moved(np.array(to_capture), unposed(points, weights, joints, self.rest), precise=True), weights


def landmarks_of(character: bpy.types.Object, joints: tuple[str, ...], most: int) -> tuple[Floats, Floats]:
    """Some of the skin's vertices at rest, and their (landmarks, joints) weights."""
    skins, groups = characters.skins_of(character), group_names(character, joints)
    stride = sum(len(skin.data.vertices) for skin in skins) // most + 1
    twists = {group: joints.index(TWISTS[name].limb) for name, group in extra_groups(character, TWISTS).items()}
    points, table = zip(*(_landmarks(skin, groups, twists, stride) for skin in skins), strict=True)
    return np.vstack(points), np.vstack(table)


def _landmarks(skin: bpy.types.Object, groups: list[str], twists: dict[str, int], stride: int) -> tuple[Floats, Floats]:
    columns = {skin.vertex_groups.find(name): column for column, name in enumerate(groups)}
    columns |= {skin.vertex_groups.find(name): limb for name, limb in twists.items()}
    vertices = skin.data.vertices
    table = np.zeros((len(range(0, len(vertices), stride)), len(groups)), np.float32)
    for row, index in enumerate(range(0, len(vertices), stride)):
        for entry in vertices[index].groups:
            table[row, columns.get(entry.group, 0)] += entry.weight * (entry.group in columns)
    weighted = table.any(axis=1)
    return attributes.positions(skin.data)[::stride][weighted], table[weighted] / table[weighted].sum(1, keepdims=True)
