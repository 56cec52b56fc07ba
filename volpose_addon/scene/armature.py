"""Joints as an armature, updated in place round whatever the artist has changed."""

from collections.abc import Sequence
from dataclasses import replace

import bpy
import numpy as np
from mathutils import Matrix, Vector

from ..core.estimate import Estimate
from ..core.geometry.transforms import moved
from . import rigs
from .context import editing
from .rigs import MOVED, RECORD

SHORTEST_BONE = 0.002  # metres; Blender deletes a bone of no length
ROLLED = 0.002  # radians


def add_rig(name: str, scans: Sequence[bpy.types.Object], estimate: Estimate) -> bpy.types.Object:
    """A new armature on the scans. Its own space is in metres with Z up."""
    rig = bpy.data.objects.new(f"{name} Rig", bpy.data.armatures.new(f"{name} Rig"))
    rig.matrix_world = Matrix(np.linalg.inv(estimate.placement.matrix))
    rig.show_in_front = True
    beside = [c for c in scans[0].users_collection if c.is_editable and not c.override_library]
    (beside[0] if beside else bpy.context.collection).objects.link(rig)
    bpy.context.view_layer.update()
    for scan in scans:
        rig.volpose.scans.add().object = scan
    rigs.write_settings(rig.volpose.settings, estimate.settings)
    update_rig(rig, estimate)
    rig.volpose.format_version = rigs.FORMAT_VERSION
    return rig


def update_rig(rig: bpy.types.Object, estimate: Estimate) -> None:
    """Move the bones to the estimate. Pins stay, as do the artist's own bones, names, tails, rolls and parents."""
    estimate = replace(estimate, joints=estimate.joints.without_absent())
    joints = estimate.joints
    to_local = np.linalg.inv(estimate.placement.matrix @ np.array(rig.matrix_world))
    heads, tails = (moved(to_local, points).copy() for points in (joints.positions, joints.tails))
    for joint, pin in estimate.corrections.pins.items():
        if joint in joints.names:
            index, exact = joints.names.index(joint), rig.matrix_world.inverted_safe() @ Vector(pin)
            tails[np.linalg.norm(tails - heads[index], axis=1) < MOVED] = heads[index] = exact
    rolls = joints.rolls @ to_local[:3, :3].T
    shared = {name: getattr(estimate.corrections, name) for name in rigs.CORRECTIONS}
    shared["settings"] = rigs.settings_digest(estimate.settings)
    with editing(rig) as edit_bones:
        mirrored, rig.data.use_mirror_x = rig.data.use_mirror_x, False
        edits = {joint: _edits(bone) for joint, bone in rigs.joint_bones(rig).items()}
        bones, rebuilt = _match_bones(rig, edit_bones, estimate)
        # A connected bone drags its parent's tail along, so each is let go until all are in place.
        connected = {joint: bone.use_connect for joint, bone in bones.items()}
        for bone in bones.values():
            bone.use_connect = False
        for joint, bone in bones.items():
            index = joints.names.index(joint)
            own_tail, own_roll = edits.get(joint, (None, None))
            bone.head, bone.tail = heads[index], own_tail or tails[index]
            if bone.length < SHORTEST_BONE:
                bone.tail = bone.head + Vector((0, 0, SHORTEST_BONE))
            bone.align_roll(own_roll or Vector(rolls[index]))
            bone.head_radius = bone.tail_radius = bone.envelope_distance = bone.length / 10
            bone[RECORD] = shared | {
                "joint": joint,
                "head": bone.head[:],
                "tail": bone.tail[:],
                "roll": bone.z_axis[:],
                "own_tail": own_tail is not None,
                "own_roll": own_roll is not None,
                "pinned": joint in estimate.corrections.pins,
                "confidence": float(joints.confidence[index]),
                "doubtful": joint in joints.doubtful,
            }
        for joint, bone in bones.items():
            if bone.parent and (rebuilt or connected[joint]):
                bone.use_connect = (bone.parent.tail - bone.head).length < MOVED
        rig.data.use_mirror_x = mirrored
    rig.volpose.joints = " ".join(joints.names)
    rig.volpose.unit, rig.volpose.up = estimate.placement.unit, estimate.placement.up
    rig.volpose.to_metres = Matrix(estimate.placement.matrix)


def _edits(bone: bpy.types.EditBone) -> tuple[Vector | None, Vector | None]:
    """The bone's tail and Z axis, each only if the artist has set it."""
    record = bone[RECORD]
    tail_moved = (bone.tail - Vector(record["tail"])).length > MOVED
    leads_on = any(RECORD in child and (child.head - bone.tail).length < MOVED for child in bone.children)
    own_tail = (record["own_tail"] or tail_moved) and not leads_on
    # Dragging either end turns the Z axis too, and that is no choice of roll.
    rolled = not tail_moved and not rigs.is_moved(bone) and (bone.z_axis - Vector(record["roll"])).length > ROLLED
    return bone.tail.copy() if own_tail else None, bone.z_axis.copy() if rolled or record["own_roll"] else None


def _match_bones(
    rig: bpy.types.Object, edit_bones: bpy.types.ArmatureEditBones, estimate: Estimate
) -> tuple[dict[str, bpy.types.EditBone], bool]:
    """The bone of each joint, and whether the skeleton had to change for another method's joints."""
    names, before = estimate.joints.names, rig.volpose.joints.split()
    bones = rigs.joint_bones(rig)
    if list(names) == before:
        return {joint: bones[joint] for joint in names if joint in bones}, False
    for joint, bone in list(bones.items()):
        if joint in names:
            continue
        if joint in estimate.corrections.pins or _is_in_use(rig, bone):
            bone[RECORD]["settings"] = ""  # no longer placed by any
        else:
            edit_bones.remove(bones.pop(joint))
    # A joint that was there before and has no bone now was deleted by the artist.
    bones |= {joint: edit_bones.new(joint) for joint in names if joint not in bones and joint not in before}
    for joint, parent in zip(names, estimate.joints.parents, strict=True):
        bone = bones.get(joint)
        if bone and parent >= 0 and names[parent] in bones and (bone.parent is None or RECORD in bone.parent):
            bone.use_connect = False
            bone.parent = bones[names[parent]]
    return {joint: bones[joint] for joint in names if joint in bones}, True


def _is_in_use(rig: bpy.types.Object, bone: bpy.types.EditBone) -> bool:
    """Whether removing the bone would take some of the artist's work with it."""
    posed = rig.pose.bones.get(bone.name)
    return (
        bone.name != bone[RECORD]["joint"]
        or any(_edits(bone))
        or any(RECORD not in child for child in bone.children)
        or any(child.parent_bone == bone.name for child in rig.children)
        or any(bone.name in getattr(o, "vertex_groups", ()) for o in bpy.data.objects if o.find_armature() == rig)
        or rig.animation_data is not None
        or (posed is not None and (len(posed.constraints) > 0 or posed.matrix_basis != Matrix.Identity(4)))
    )
