"""A character's armature: the rest pose in a preset's names and rolls."""

import math
from collections.abc import Collection, Mapping, Sequence

import bpy
import numpy as np
from mathutils import Vector

from ...core.model.arrays import Floats
from ...core.model.errors import VolPoseError
from ...core.model.skeleton import FINGER_JOINTS, SIDES, Joints, Skeleton, kind_of
from ...core.skinning.presets import Filler, Preset
from ...core.skinning.twist import TWISTS, Twist, with_twists
from ..armature import SHORTEST_BONE
from ..characters import HEAD, JOINT, deformer, joint_bones
from ..context import editing

ROOT = "root"  # stands for a joint, on the bone above the pelvis
ROOT_LENGTH = 0.25  # metres
PROPS = {f"{side}_prop": f"{side}_wrist" for side in SIDES}  # each with its parent
EXTRAS = (*TWISTS, *PROPS)  # bones that no motion has, which the stages of skinning place
PROP_LENGTH = 0.1  # metres
CONSTRAINT, FOLLOWING = "VolPose Twist", "VolPose Follow"
_COLOURS = {"left": "THEME04", "right": "THEME01"}


def place_bones(character: bpy.types.Object, rest: Joints, preset: Preset, restyle: bool, has_twists: bool) -> None:
    """The artist's own bones stay. So do their names, rolls and parents for ours, unless `restyle` is set."""
    with editing(character) as edit_bones:
        mirrored, character.data.use_mirror_x = character.data.use_mirror_x, False
        bones = joint_bones(character)
        for name, extra in [(name, bones.pop(name)) for name in EXTRAS if name in bones]:
            if restyle:
                extra.name = preset.name(name)
        before = set(bones)
        taken = {preset.name(name) for name in TWISTS if has_twists}
        fillers = {
            name: filler
            for name, filler in preset.fillers.items()
            if name not in taken and {filler.start, filler.end} <= {None, *rest.names}
        }
        for joint in bones.keys() - {*rest.names, *fillers, preset.root and ROOT}:
            edit_bones.remove(bones.pop(joint))
        if preset.root and ROOT not in bones:
            root = bones[ROOT] = edit_bones.new(preset.root)
            root.tail, root.use_deform, root[JOINT] = (0, ROOT_LENGTH, 0), False, ROOT
            _collection(character, "Root").assign(root)
        for joint in (joint for joint in rest.names if restyle and joint in bones):
            if bones[joint].name != preset.name(joint):  # Unreal 4 and 5 give one name to different joints
                bones[joint].name = f"VolPose {joint}"
        rolls = {joint: bone.z_axis.copy() for joint, bone in bones.items()}
        for bone in bones.values():
            bone.use_connect = False  # or its parent's tail would drag it along
        for index, (joint, parent) in enumerate(zip(rest.names, rest.parents, strict=True)):
            is_new = joint not in bones
            bone = bones[joint] = edit_bones.new(preset.name(joint)) if is_new else bones[joint]
            if is_new or restyle:
                bone.name, rolls[joint] = preset.name(joint), Vector(rest.rotations[index] @ preset.roll(joint))
                bone.parent = bones.get(rest.names[parent] if parent >= 0 else ROOT)
            elif parent >= 0 and rest.names[parent] not in before:
                bone.parent = bones[rest.names[parent]]
            if is_new:
                bone.color.palette = _COLOURS.get(joint.partition("_")[0], "THEME09")
                _collection(character, _group(joint)).assign(bone)
            place(bone, rest.positions[index], rest.tails[index], rolls[joint])
            bone[JOINT], bone[HEAD] = joint, bone.head[:]
        for name, filler in fillers.items():
            bones[name] = _place_filler(character, name, filler, bones, restyle)
        for joint in rest.names[1:]:
            bone = bones[joint]
            bone.use_connect = bone.parent is not None and (bone.parent.tail - bone.head).length < 1e-5
        character.data.use_mirror_x = mirrored
    constrain_fillers(character, preset)


def constrain_fillers(character: bpy.types.Object, preset: Preset) -> None:
    placed = joint_bones(character)
    for name, filler in preset.fillers.items():
        if not (filler.follows and filler.start and name in placed):
            continue
        if FOLLOWING not in (constraints := character.pose.bones[placed[name].name].constraints):
            follow = constraints.new("COPY_TRANSFORMS")
            follow.name, follow.target, follow.subtarget = FOLLOWING, character, placed[filler.start].name


def _place_filler(
    character: bpy.types.Object, name: str, filler: Filler, bones: Mapping[str, bpy.types.EditBone], restyle: bool
) -> bpy.types.EditBone:
    is_new, start = name not in bones, bones[filler.start or ROOT]
    bone = character.data.edit_bones.new(name) if is_new else bones[name]
    if is_new:
        bone.use_deform, bone[JOINT] = False, name
        _collection(character, "Engine", is_visible=False).assign(bone)
    if is_new or restyle:
        bone.parent = bones.get(filler.parent) or bones["ik_hand_root"]  # the gun goes with the right hand
        if filler.is_link and filler.end:
            bones[filler.end].parent = bone
    if restyle or bone.name.rpartition(".")[0] == name:  # a twist bone had the name until now
        bone.name = name
    tail = bones[filler.end].head if filler.end else start.tail
    place(bone, start.head.lerp(tail, filler.share), tail, start.z_axis)
    return bone


def add_absent_bones(armature: bpy.types.Object, rest: Joints, preset: Preset) -> None:
    """To a copy, for a format that needs a whole skeleton."""
    with editing(armature) as edit_bones:
        bones = joint_bones(armature)
        before = set(bones)
        for index, (joint, parent) in enumerate(zip(rest.names, rest.parents, strict=True)):
            above = rest.names[parent] if parent >= 0 else ROOT
            if joint not in before:
                bones[joint] = edit_bones.new(preset.name(joint))
                bones[joint][JOINT], roll = joint, Vector(rest.rotations[index] @ preset.roll(joint))
                _place_alone(armature, bones[joint], rest.positions[index], rest.tails[index], roll)
            if not {joint, above} <= before and above in bones:
                bones[joint].parent = bones[above]


def twists_of(rest: Joints) -> dict[str, Twist]:
    """Those that lie within the limbs that the body has."""
    extents = dict(zip(rest.names, rest.skeleton.extents, strict=False))
    return {
        name: twist
        for name, twist in TWISTS.items()
        if extents.get(twist.limb, 1) >= twist.span[1] and extents.get(twist.source, 1) > 0
    }


def set_twist_bones(character: bpy.types.Object, rest: Joints, preset: Preset) -> None:
    whole = with_twists(rest, rest)
    with editing(character):
        bones = joint_bones(character)
        for name, twist in twists_of(rest).items():
            index, bone = whole.names.index(name), _extra(character, name, preset.name(name), bones[twist.parent].name)
            _place_alone(character, bone, whole.positions[index], whole.tails[index], bones[twist.limb].z_axis)
    _constrain(character, {joint: bone.name for joint, bone in joint_bones(character).items()})


def set_prop_bone(character: bpy.types.Object, name: str, head: Floats, preset: Preset) -> None:
    """With the hand's axes."""
    with editing(character):
        hand = joint_bones(character)[PROPS[name]]
        bone = _extra(character, name, preset.name(name), hand.name)
        _place_alone(character, bone, head, head + PROP_LENGTH * np.array(hand.y_axis), hand.z_axis)


def copy_extras(
    character: bpy.types.Object, controls: bpy.types.Object, parents: Mapping[str, str], sources: Mapping[str, str]
) -> None:
    """Onto a control rig, under the same names. Its bones that they hang from and follow are given by joint."""
    extras = {name: bone for name, bone in joint_bones(character).items() if name in EXTRAS}
    if not extras:
        return
    with editing(controls):
        for name, own in extras.items():
            bone = _extra(controls, name, own.name, parents[PROPS.get(name) or TWISTS[name].parent])
            _place_alone(controls, bone, own.head_local, own.tail_local, own.matrix_local.col[2].xyz)
    _constrain(controls, sources)


def extra_groups(character: bpy.types.Object, names: Collection[str]) -> dict[str, str]:
    """The vertex groups of those that the character has. Controls keep an old name until they are generated."""
    own, deforming = joint_bones(character), joint_bones(deformer(character))
    return {name: deforming.get(name, own[name]).name for name in names if name in own}


def remove_bones(character: bpy.types.Object, names: Sequence[str]) -> None:
    if names:
        with editing(character) as edit_bones:
            for bone in [joint_bones(character)[name] for name in names]:
                edit_bones.remove(bone)


def _extra(armature: bpy.types.Object, name: str, label: str, parent: str) -> bpy.types.EditBone:
    if (bone := joint_bones(armature).get(name)) is None:
        bone = armature.data.edit_bones.new(label)
        bone[JOINT], bone.parent = name, armature.data.edit_bones[parent]
        bone.color.palette = _COLOURS[name.partition("_")[0]]
        _collection(armature, "Props" if name in PROPS else "Twist", is_visible=name in PROPS).assign(bone)
    return bone


def _place_alone(
    armature: bpy.types.Object, bone: bpy.types.EditBone, head: Floats, tail: Floats, roll: Vector
) -> None:
    mirrored, armature.data.use_mirror_x = armature.data.use_mirror_x, False
    place(bone, head, tail, roll)
    armature.data.use_mirror_x = mirrored


def _constrain(armature: bpy.types.Object, sources: Mapping[str, str]) -> None:
    """Constraints need no Python, so they work in any Blender. `with_twists` computes the same turns."""
    for name, bone in joint_bones(armature).items():
        constraints = armature.pose.bones[bone.name].constraints
        if (twist := TWISTS.get(name)) is None or CONSTRAINT in constraints:
            continue
        follow = constraints.new("COPY_ROTATION" if twist.swings else "TRANSFORM")
        follow.name, follow.target, follow.subtarget = CONSTRAINT, armature, sources[twist.source]
        follow.owner_space, follow.target_space = "LOCAL", "LOCAL_OWNER_ORIENT" if twist.swings else "LOCAL"
        if twist.swings:
            follow.influence, follow.mix_mode = twist.share, "BEFORE"
        else:
            follow.map_from = follow.map_to = "ROTATION"
            follow.from_rotation_mode, follow.mix_mode_rot = "SWING_TWIST_Y", "BEFORE"
            follow.from_min_y_rot, follow.from_max_y_rot = -math.pi, math.pi
            follow.to_min_y_rot, follow.to_max_y_rot = -math.pi * twist.share, math.pi * twist.share


def place(bone: bpy.types.EditBone, head: Floats, tail: Floats, roll: Vector) -> None:
    bone.head, bone.tail = head, tail
    if bone.length < SHORTEST_BONE:
        bone.tail = bone.head + Vector((0, 0, SHORTEST_BONE))
    bone.align_roll(roll)


def moved_by(character: bpy.types.Object, skeleton: Skeleton) -> Floats:
    """(joints, 3): how far the artist has moved each bone's head since it was placed."""
    bones = joint_bones(character)
    if missing := [name for name in skeleton.present if name not in bones]:
        raise VolPoseError(f"'{character.name}' has lost its {missing[0]} bone; undo that, or rig the scan again.")
    return np.array([bones[n].head_local - Vector(bones[n][HEAD]) if n in bones else Vector() for n in skeleton.names])


def _group(joint: str) -> str:
    side = f".{joint[0].upper()}"
    if joint in FINGER_JOINTS:
        return f"Fingers{side}"
    if kind_of(joint) == joint:
        return "Torso"
    return f"Leg{side}" if kind_of(joint) in ("hip", "knee", "ankle", "toe") else f"Arm{side}"


def _collection(character: bpy.types.Object, name: str, is_visible: bool = True) -> bpy.types.BoneCollection:
    """One whose bones nobody poses starts out hidden."""
    if (collection := character.data.collections_all.get(name)) is None:
        collection = character.data.collections.new(name)
        collection.is_visible = is_visible
    return collection
