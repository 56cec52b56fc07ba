"""A motion as a new action on an armature of the artist's own. Its bones, constraints and rotation modes stay."""

from collections.abc import Mapping
from dataclasses import dataclass

import bpy
import numpy as np
from mathutils import Quaternion

from ...core.geometry.transforms import moved
from ...core.model.arrays import Floats
from ...core.model.errors import VolPoseError, naming
from ...core.model.motion import Motion
from ...core.model.rotations import unit
from ...core.model.skeleton import NEXT, SIDES, UP, Joints
from ...core.retargeting.body import Body, body_of
from ...core.retargeting.bone_map import SPINE, BoneMap, map_bones
from ...core.retargeting.clip import Clip
from .. import attributes
from ..character import keyframes
from ..character.controls import control_channels
from ..context import objects_in_layer
from ..versions import assign_action
from .armature_clips import rest_clip, world_matrices

HELD = 12.0  # degrees by which a limb that does not follow its keys gives away its constraints
NEAR_PELVIS = 0.25  # leg lengths: a bone above the pelvis in the hierarchy that is this near is the body's centre
_RIGIFY_CONTROLS = ("torso", "spine_fk", "tweak_spine.002", "thigh_fk.L", "upper_arm_fk.L", "thigh_parent.L")
_LIMBS = [f"{side}_{kind}" for side in SIDES for kind in ("hip", "knee", "shoulder", "elbow")]


@dataclass(frozen=True)
class OwnArmature:
    armature: bpy.types.Object
    skeleton: Clip
    bones: BoneMap
    body: Body
    rest: Joints
    to_body: Floats  # (4, 4), from the armature's space

    @classmethod
    def of(cls, armature: bpy.types.Object, given: Mapping[str, str] | None = None) -> "OwnArmature":
        if not armature.is_editable:
            raise VolPoseError(f"'{armature.name}' is linked from another file; make a library override of it first.")
        skeleton, up = rest_clip(armature), unit(np.array(armature.matrix_world.inverted_safe())[:3, :3] @ UP)
        with naming(armature.name):
            bones = map_bones(skeleton, given)
        body, rest, to_body = body_of(skeleton, bones.bones, up)
        from_world = to_body @ np.array(armature.matrix_world.inverted_safe())
        skins = (each for each in objects_in_layer() if each.type == "MESH" and each.find_armature() == armature)
        points = [moved(from_world @ np.array(skin.matrix_world), attributes.positions(skin.data)) for skin in skins]
        return cls(
            armature, skeleton, bones, body.with_skin(np.vstack([np.empty((0, 3)), *points]), rest), rest, to_body
        )

    def add_action(self, name: str, motion: Motion) -> bpy.types.Action:
        """It becomes the active one. The action before it is kept in the file."""
        armature, names = self.armature, {j: bone for j, bone in self.bones.names(self.skeleton).items() if bone}
        animation, from_body = armature.animation_data_create(), np.linalg.inv(self.to_body)
        if animation.use_tweak_mode:
            raise VolPoseError(f"A strip of '{armature.name}' is being tweaked in the NLA editor; leave that first.")
        moves = {j: from_body @ move @ self.to_body for j, move in keyframes.moves_of(motion, self.rest).items()}
        active, modes = animation.action, {bone.name: bone.rotation_mode for bone in armature.pose.bones}
        pose = {bone.name: bone.matrix_basis.copy() for bone in armature.pose.bones}
        if all(control in modes for control in _RIGIFY_CONTROLS) and moves.keys() >= set(SPINE):
            channels = control_channels(armature, motion, moves)
        else:
            by_bone = self._with_helpers({names[joint]: move for joint, move in moves.items() if joint in names}, names)
            channels = keyframes.channels_of(armature, motion.frames, _relative(armature, by_bone))
        for bone in armature.pose.bones:
            if bone.rotation_mode != modes[bone.name]:
                bone.rotation_mode = modes[bone.name]
        action = keyframes.write_action(armature, name, _in_own_modes(armature, channels))
        if held := self._held_limb(motion, names):
            assign_action(armature, active)
            for bone_name, basis in pose.items():
                armature.pose.bones[bone_name].matrix_basis = basis
            raise VolPoseError(
                f"The bone '{held}' of '{armature.name}' does not follow its keys; turn off the constraints or NLA"
                " tracks that hold it, or map the controls that move it."
            )
        for kept in (action, active if active and active.users == 0 else action):
            kept.use_fake_user = True
        keyframes.sign(action)
        return action

    def _with_helpers(self, moves: dict[str, Floats], names: Mapping[str, str]) -> dict[str, Floats]:
        """With the bones above and between those that are mapped, and the targets and poles of IK."""
        bones, joints = self.armature.pose.bones, {name: joint for joint, name in names.items()}
        pelvis, near = bones[names["pelvis"]], NEAR_PELVIS * self.body.figure.leg
        for above in pelvis.parent_recursive:
            if (above.bone.head_local - pelvis.bone.head_local).length < near:
                moves[above.name] = moves[pelvis.name]
        for name, joint in joints.items():
            for ik in (c for c in bones[name].constraints if c.type == "IK" and c.target == self.armature):
                is_middle = joint.endswith(("knee", "elbow"))
                if ik.subtarget in bones:
                    moves.setdefault(ik.subtarget, moves[names[NEXT[joint]] if is_middle else name])
                if is_middle and ik.pole_target == self.armature and ik.pole_subtarget in bones:
                    upper = names[joint.replace("knee", "hip").replace("elbow", "shoulder")]
                    moves.setdefault(ik.pole_subtarget, moves[upper])
        still = np.broadcast_to(np.eye(4), moves[pelvis.name].shape)
        for name in list(moves):
            for above in reversed(bones[name].parent_recursive):
                moves.setdefault(above.name, moves[above.parent.name] if above.parent else still)
        return moves

    def _held_limb(self, motion: Motion, names: Mapping[str, str]) -> str | None:
        rows = np.unique(np.linspace(0, len(motion.frames) - 1, 5).astype(int))
        world = world_matrices([self.armature], motion.frames[rows].tolist())
        heads = (self.to_body @ np.linalg.pinv(world[:, :1]) @ world[:, 1:])[..., :3, 3]
        for joint in _LIMBS:
            start, end = (self.armature.pose.bones.find(names[each]) for each in (joint, NEXT[joint]))
            first, second = (motion.positions[rows, motion.names.index(each)] for each in (joint, NEXT[joint]))
            if np.sum(unit(heads[:, end] - heads[:, start]) * unit(second - first), 1).min() < np.cos(np.radians(HELD)):
                return names[joint]
        return None


def _relative(armature: bpy.types.Object, moves: Mapping[str, Floats]) -> dict[str, Floats]:
    """A bone that does not inherit its parent's turn has to make all of its own."""
    own = keyframes.relative(armature, moves)
    for name in (name for name in moves if not armature.data.bones[name].use_inherit_rotation):
        head, own[name] = np.array(armature.data.bones[name].head_local), own[name].copy()
        own[name][:, :3, 3] += (own[name] - moves[name])[:, :3, :3] @ head
        own[name][:, :3, :3] = moves[name][:, :3, :3]
    return own


def _in_own_modes(armature: bpy.types.Object, channels: keyframes.Channels) -> keyframes.Channels:
    """Each bone also gets a key for its place, so that what another action left there does not show."""
    converted = dict(channels)
    for (path, name), table in channels.items():
        if not path.endswith("rotation_quaternion"):
            continue
        bone = armature.pose.bones[name]
        converted.setdefault((bone.path_from_id("location"), name), table[:1] * [1, 0, 0, 0, 0] @ np.eye(5, 4))
        if bone.rotation_mode == "QUATERNION":
            continue
        turns, rows = [Quaternion(row) for row in converted.pop((path, name))[:, 1:]], []
        if bone.rotation_mode == "AXIS_ANGLE":
            rows = [(angle, *axis) for axis, angle in (turn.to_axis_angle() for turn in turns)]
        else:
            for turn in turns:
                rows.append(turn.to_euler(bone.rotation_mode, *rows[-1:]))
        kind = "rotation_axis_angle" if bone.rotation_mode == "AXIS_ANGLE" else "rotation_euler"
        converted[bone.path_from_id(kind), name] = np.column_stack([table[:, 0], rows])
    return converted
