"""A Rigify control rig on a character's joints. The skin moves over to it, and so does the motion."""

import zlib

import addon_utils
import bpy
from mathutils import Vector

from ...core.model.errors import VolPoseError
from ...core.model.skeleton import BODY_JOINTS, FINGERS, FRONT, LEFT, SIDES, Joints
from ...core.skinning.proxy_body import body_size
from .. import characters
from ..character.bones import EXTRAS, copy_extras, extra_groups, place
from ..character.controls import METARIG
from ..character.storage import boned, stored_rest, stored_settings
from ..character.vertex_groups import group_names
from ..characters import RECORD
from ..context import all_or_nothing, dormant, editing, revealed, select_only, set_mode
from ..versions import detach_context
from .animation import write_actions

HEEL_BACK, HEEL_WIDTH = 0.05, 0.08  # metres on an adult
_LIMBS = ("shoulder", "elbow", "wrist"), ("hip", "knee", "ankle")
_CHAINS = (BODY_JOINTS[:6], *(tuple(f"{side}_{joint}" for joint in limb) for side in SIDES for limb in _LIMBS))
_KINDS = ("DEF", "ORG")  # of Rigify's bones: those that deform, and those in the metarig's own hierarchy


def add_rigify(character: bpy.types.Object) -> bpy.types.Object:
    """The control rig. One that the character already has is generated again in place."""
    if not addon_utils.check("rigify")[1] and addon_utils.enable("rigify", default_set=True) is None:
        raise VolPoseError("This Blender has no Rigify; install it from Preferences, under Add-ons.")
    check_regenerable(character)
    record, rest = characters.record_of(character), stored_rest(character)
    shown = boned(rest, stored_settings(character))
    skins = [*characters.skins_of(character), *characters.props_of(character)]
    old_groups = [*group_names(character, rest.names), *extra_groups(character, EXTRAS).values()]
    with all_or_nothing(), dormant(skins):
        metarig, controls = characters.linked(character, "metarig"), characters.linked(character, "controls")
        # Another method has fingers where this one had none, or the reverse.
        is_outgrown = metarig and any(METARIG.name(joint) not in metarig.data.bones for joint in shown.names)
        if metarig is None or record["metarig_joints"] != len(shown.names) or is_outgrown:
            metarig = _new_metarig(character, shown)
        if controls and record.get("controls_digest", _digest(controls)) != _digest(controls):
            _save_edits(controls)
        metarig.data.rigify_target_rig = controls
        action = controls and controls.animation_data.action  # which generating clears
        with revealed([metarig, *([controls] if controls else [])]):
            _fit(metarig, shown, body_size(rest))
            select_only([metarig], metarig)
            bpy.ops.pose.rigify_generate()
            detach_context()
            set_mode("OBJECT")
        if controls is None:
            controls = metarig.data.rigify_target_rig
            controls.name, controls.matrix_world = f"{record['name']} Controls", character.matrix_world
            characters.move_to(controls, character.users_collection[0])
        controls.animation_data_create().action = action
        _as_in_an_engine(controls)
        copy_extras(character, controls, *({j: f"{kind}-{METARIG.name(j)}" for j in rest.names} for kind in _KINDS))
    record.update({"metarig": metarig, "metarig_joints": len(shown.names), "controls": controls})
    record["controls_digest"] = _digest(controls)
    new_groups = [*group_names(character, rest.names), *extra_groups(character, EXTRAS).values()]
    for skin in skins:
        for old, new in zip(old_groups, new_groups, strict=True):
            if old in skin.vertex_groups:
                skin.vertex_groups[old].name = new
        characters.attach(skin, controls)
    write_actions(character)
    select_only([controls], controls)
    metarig.hide_set(True)
    character.hide_set(True)
    return controls


def check_regenerable(character: bpy.types.Object) -> None:
    controls = characters.linked(character, "controls")
    if controls and controls.animation_data_create().nla_tracks:
        raise VolPoseError(f"Rigify would discard the NLA tracks of '{controls.name}'; remove them first.")


def _digest(controls: bpy.types.Object) -> str:
    """Changes with what generating would discard: bones, their places, their constraints and drivers."""
    bones = [(b.name, b.bone.head_local.to_tuple(4), [c.name for c in b.constraints]) for b in controls.pose.bones]
    drivers = sorted(driver.data_path for driver in controls.animation_data.drivers)
    return f"{zlib.crc32(repr((sorted(bones), drivers)).encode()):08x}"


def _save_edits(controls: bpy.types.Object) -> None:
    saved = controls.copy()
    saved.name, saved.data = f"{controls.name} (edited)", controls.data.copy()
    controls.users_collection[0].objects.link(saved)
    saved.hide_viewport = saved.hide_render = True


def _new_metarig(character: bpy.types.Object, rest: Joints) -> bpy.types.Object:
    """Rigify's human, less the face and whatever else the skeleton lacks."""
    bpy.ops.object.armature_human_metarig_add()
    set_mode("OBJECT")
    metarig = bpy.context.view_layer.objects.active
    metarig.name, metarig.matrix_world = f"{character[RECORD]['name']} Metarig", character.matrix_world
    characters.move_to(metarig, character.users_collection[0])
    wanted = {METARIG.name(joint) for joint in rest.names}
    for side in SIDES:
        wanted |= {f"heel.02.{side[0].upper()}"} if f"{side}_ankle" in rest.names else set()
        wanted |= {f"palm.0{n}.{side[0].upper()}" for n in (1, 2, 3, 4) if f"{side}_index_1" in rest.names}
    with editing(metarig) as bones:
        for bone in list(bones):
            if bone.name not in wanted:
                bones.remove(bone)
    # Rigify's limbs and spine need all their bones, so what is left of one gets a plain control for each.
    for chain in (chain for chain in _CHAINS if not set(chain) <= set(rest.names)):
        for joint in set(chain) & set(rest.names):
            metarig.pose.bones[METARIG.name(joint)].rigify_type = "basic.super_copy"
    for bone in metarig.pose.bones:
        if bone.rigify_type in ("limbs.arm", "limbs.leg"):
            bone.rigify_parameters.segments, bone.rigify_parameters.rotation_axis = 1, "x"
        elif bone.rigify_type == "limbs.super_finger":
            bone.rigify_parameters.primary_rotation_axis = "X"
    for collection in metarig.data.collections_all:
        if not collection.bones and collection.name.startswith("Face"):
            collection.rigify_ui_row = 0
    return metarig


def _fit(metarig: bpy.types.Object, rest: Joints, size: float) -> None:
    at, turns = (dict(zip(rest.names, rows, strict=True)) for rows in (rest.positions, rest.rotations))
    with editing(metarig) as bones:
        metarig.data.use_mirror_x = False
        connected = [bone for bone in bones if bone.use_connect or bone.name == METARIG.name("head")]
        for bone in connected:
            bone.use_connect = False
        for joint, head, tail, turn in zip(rest.names, rest.positions, rest.tails, rest.rotations, strict=True):
            if bone := bones.get(METARIG.name(joint)):
                place(bone, head, tail, Vector(turn @ METARIG.roll(joint)))
        for side, outwards in zip(SIDES, (LEFT, -LEFT), strict=True):
            letter = side[0].upper()
            if (foot := turns.get(f"{side}_ankle")) is not None:
                heel = at[f"{side}_ankle"] - foot @ (HEEL_BACK * size * FRONT + (0, 0, 0.07 * size))
                half = foot @ outwards * HEEL_WIDTH * size / 2
                place(bones[f"heel.02.{letter}"], heel - half, heel + half, Vector(foot[:, 2]))
            for number, finger in enumerate(FINGERS[1:], 1):
                if (palm := bones.get(f"palm.0{number}.{letter}")) and f"{side}_{finger}_1" in at:
                    wrist, knuckle = at[f"{side}_wrist"], at[f"{side}_{finger}_1"]
                    place(palm, wrist + 0.3 * (knuckle - wrist), knuckle, Vector(-turns[f"{side}_wrist"][:, 2]))
        for bone in connected:
            bone.use_connect = True


def _as_in_an_engine(controls: bpy.types.Object) -> None:
    """The weights are for straight bones that twist as a whole. Rigify bends its own, and holds their roots still."""
    for bone in controls.data.bones:
        bone.bbone_segments = 1
    for side in "LR":
        twists = {f"MCH-{limb}_tweak.{side}": f"ORG-{limb}.{side}" for limb in ("upper_arm", "thigh")}
        firsts = [METARIG.names[f"{finger}_1"] for finger in FINGERS]
        twists |= {f"MCH-{first}.{side}": f"{first}.{side}" for first in firsts}
        for name, source in twists.items():
            if bone := controls.pose.bones.get(name):
                twist = bone.constraints.new("COPY_ROTATION")
                twist.target, twist.subtarget = controls, source
                bone.constraints.move(len(bone.constraints) - 1, 0)
