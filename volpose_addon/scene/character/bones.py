"""A character's armature: the rest pose in a preset's names and rolls."""

import bpy
import numpy as np
from mathutils import Vector

from ...core.model.arrays import Floats
from ...core.model.errors import VolPoseError
from ...core.model.skeleton import FINGER_JOINTS, Joints, kind_of
from ...core.skinning.presets import Preset
from ..armature import SHORTEST_BONE
from ..characters import HEAD, JOINT, joint_bones
from ..context import editing

ROOT = "root"  # stands for a joint, on the bone above the pelvis
ROOT_LENGTH = 0.25  # metres
_COLOURS = {"left": "THEME04", "right": "THEME01"}


def place_bones(character: bpy.types.Object, rest: Joints, preset: Preset, restyle: bool) -> None:
    """The artist's own bones stay. So do their names, rolls and parents for ours, unless `restyle` is set."""
    with editing(character) as edit_bones:
        mirrored, character.data.use_mirror_x = character.data.use_mirror_x, False
        bones = joint_bones(character)
        for joint in bones.keys() - {*rest.names, preset.root and ROOT}:
            edit_bones.remove(bones.pop(joint))
        if preset.root and ROOT not in bones:
            root = bones[ROOT] = edit_bones.new(preset.root)
            root.tail, root.use_deform, root[JOINT] = (0, ROOT_LENGTH, 0), False, ROOT
            _collection(character, "Root").assign(root)
        rolls = {joint: bone.z_axis.copy() for joint, bone in bones.items()}
        for bone in bones.values():
            bone.use_connect = False  # or its parent's tail would drag it along
        for index, (joint, parent) in enumerate(zip(rest.names, rest.parents, strict=True)):
            is_new = joint not in bones
            bone = bones[joint] = edit_bones.new(preset.name(joint)) if is_new else bones[joint]
            if is_new or restyle:
                bone.name, rolls[joint] = preset.name(joint), Vector(rest.rotations[index] @ preset.roll(joint))
                bone.parent = bones.get(rest.names[parent] if parent >= 0 else ROOT)
            if is_new:
                bone.color.palette = _COLOURS.get(joint.partition("_")[0], "THEME09")
                _collection(character, _group(joint)).assign(bone)
            place(bone, rest.positions[index], rest.tails[index], rolls[joint])
            bone[JOINT], bone[HEAD] = joint, bone.head[:]
        for joint in rest.names[1:]:
            bone = bones[joint]
            bone.use_connect = bone.parent is not None and (bone.parent.tail - bone.head).length < 1e-5
        character.data.use_mirror_x = mirrored


def place(bone: bpy.types.EditBone, head: Floats, tail: Floats, roll: Vector) -> None:
    bone.head, bone.tail = head, tail
    if bone.length < SHORTEST_BONE:
        bone.tail = bone.head + Vector((0, 0, SHORTEST_BONE))
    bone.align_roll(roll)


def moved_by(character: bpy.types.Object, names: tuple[str, ...]) -> Floats:
    """(joints, 3): how far the artist has moved each bone's head since it was placed."""
    bones = joint_bones(character)
    if missing := [name for name in names if name not in bones]:
        raise VolPoseError(f"'{character.name}' has lost its {missing[0]} bone; undo that, or rig the scan again.")
    return np.array([bones[name].head_local - Vector(bones[name][HEAD]) for name in names])


def _group(joint: str) -> str:
    side = f".{joint[0].upper()}"
    if joint in FINGER_JOINTS:
        return f"Fingers{side}"
    if kind_of(joint) == joint:
        return "Torso"
    return f"Leg{side}" if kind_of(joint) in ("hip", "knee", "ankle", "toe") else f"Arm{side}"


def _collection(character: bpy.types.Object, name: str) -> bpy.types.BoneCollection:
    return character.data.collections_all.get(name) or character.data.collections.new(name)
