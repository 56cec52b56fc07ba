"""Which objects make up a character. The panel asks on every redraw, so nothing heavy is imported."""

import math
import zlib
from typing import Any

import bpy
from mathutils import Vector

from ..core.model.errors import check_version
from ..core.model.settings import DECLARATIONS, Settings, Stage
from .context import objects_in_layer, select_only, set_mode, show_object

FORMAT_VERSION = 1
RECORD = "volpose_character"  # on the armature
PLAYING = "playing"  # in the record: the tracked take that stands in for the character's own action
JOINT, HEAD = "volpose_joint", "volpose_head"  # on each bone: its joint, and where it was put
SCANNED, PLACED = ".volpose_scanned", ".volpose_placed"  # on each vertex: where it was scanned, and put at rest
SOURCE = "volpose_source"  # on a new skin, until it is bound: the name of the scan that it is a copy of
CAP = ".volpose_cap"  # on each face that closes a separated limb
PROP = "volpose_prop"  # on an object that was parted from the scan: the bone that carries it, or FURNITURE
FURNITURE = "furniture"
REBUILT = "Rebuilt"  # on each face: whether it stands for what the scanner never saw
ANCHOR, ANCHOR_PULL = ".volpose_anchor", ".volpose_anchor_pull"  # on their vertices: what gives them their weights
_BOUND_WITH = ("preset", "rest", "influences", "mesh_clouds", "decimate", "twist_bones", "whole_skeleton")
SKIN_SETTINGS = tuple(name for name, declared in DECLARATIONS.items() if declared.stage == Stage.SKIN)


def is_character(candidate: bpy.types.Object | None) -> bool:
    return candidate is not None and candidate.type == "ARMATURE" and RECORD in candidate


def record_of(character: bpy.types.Object) -> bpy.types.bpy_struct:
    check_version(character[RECORD]["format_version"], FORMAT_VERSION, f"'{character.name}'")
    return character[RECORD]


def linked(character: bpy.types.Object, role: str) -> bpy.types.Object | None:
    """A character's "rig" of joints on the scan, its Rigify "controls" or their "metarig", if still in the scene."""
    found = character[RECORD].get(role)
    return found if found is not None and found.users_scene else None


def character_of(part: bpy.types.Object | None) -> bpy.types.Object | None:
    """The newest character that an object is, or belongs to."""
    if part is not None and part.type == "MESH":
        part = part.find_armature()
    if part is None or part.type != "ARMATURE":
        return None
    if is_character(part):
        return part
    characters = (o for o in objects_in_layer() if is_character(o))
    owners = (o for o in characters if part in (linked(o, role) for role in ("rig", "controls", "metarig")))
    return max(owners, key=lambda owner: owner.session_uid, default=None)


def deformer(character: bpy.types.Object) -> bpy.types.Object:
    """The armature that moves the skin."""
    return linked(character, "controls") or character


def armatures_of(rig: bpy.types.Object) -> list[bpy.types.Object]:
    """Those that were made from a rig, and stand where it does. So does the furniture."""
    if (character := character_of(rig)) is None:
        return []
    made = (character, linked(character, "controls"), linked(character, "metarig"), *furniture_of(character))
    return [each for each in made if each]


def skins_of(character: bpy.types.Object) -> list[bpy.types.Object]:
    """The copies of the scan, without whatever else the artist has bound."""
    meshes = (o for o in objects_in_layer() if o.type == "MESH" and SCANNED in o.data.attributes)
    return [mesh for mesh in meshes if mesh.find_armature() in (character, deformer(character))]


def props_of(character: bpy.types.Object) -> list[bpy.types.Object]:
    """What the person holds."""
    held = (o for o in objects_in_layer() if o.get(PROP, FURNITURE) != FURNITURE)
    return [prop for prop in held if prop.find_armature() in (character, deformer(character))]


def furniture_of(character: bpy.types.Object) -> list[bpy.types.Object]:
    """What the person sat or leant on. It has no parent, so that it stays behind."""
    return [o for o in character[RECORD].get(FURNITURE, {}).values() if o is not None and o.users_scene]


def notes_of(character: bpy.types.Object) -> list[str]:
    """What the artist should know about how the skin was made."""
    return list(character[RECORD].get("notes", ()))


def joint_bones(character: bpy.types.Object) -> dict[str, bpy.types.Bone | bpy.types.EditBone]:
    """By joint, whatever the artist has renamed them to. A duplicated bone copies its joint, and has a longer name."""
    bones = character.data.edit_bones if character.data.is_editmode else character.data.bones
    return {bone[JOINT]: bone for bone in sorted(bones, key=lambda bone: -len(bone.name)) if JOINT in bone}


def joints_digest(rig: bpy.types.Object) -> str:
    """Changes when the joints on the scan do."""
    bones = rig.data.edit_bones if rig.data.is_editmode else rig.data.bones
    heads = sorted((bone.name, head_of(bone).to_tuple(4)) for bone in bones)
    return f"{zlib.crc32(repr(heads).encode()):08x}"


def has_new_joints(character: bpy.types.Object) -> bool:
    rig = linked(character, "rig")
    return rig is not None and joints_digest(rig) != character[RECORD]["joints_digest"]


def is_behind(character: bpy.types.Object, settings: Any) -> bool:
    """Whether a joint, a bone or one of the panel's settings has changed since the skin was bound."""
    used = character[RECORD]["settings"]
    heads = ((head_of(bone), bone[HEAD]) for bone in joint_bones(character).values() if HEAD in bone)
    return (
        any(used.get(name, getattr(Settings(), name)) != getattr(settings, name) for name in _BOUND_WITH)
        or any(math.dist(*pair) > 1e-4 for pair in heads)
        or has_new_joints(character)
    )


def head_of(bone: bpy.types.Bone | bpy.types.EditBone) -> Vector:
    return bone.head if isinstance(bone, bpy.types.EditBone) else bone.head_local


def show(character: bpy.types.Object, joints: bool = False) -> None:
    """Show and select either the character or the scan with its joints, since the two stand in the same place."""
    set_mode("OBJECT")
    bpy.context.view_layer.update()
    present, rig = set(objects_in_layer()), linked(character, "rig")
    joints = joints and rig in present
    if rig is not None and rig in present:
        for part in {rig, *(entry.object for entry in rig.volpose.scans)} & present:
            show_object(part, joints)
    for part in (deformer(character), *skins_of(character), *props_of(character), *furniture_of(character)):
        show_object(part, not joints)
    shown = rig if joints else deformer(character)
    select_only([shown], shown)


def attach(skin: bpy.types.Object, armature: bpy.types.Object) -> None:
    if skin.get(PROP) == FURNITURE:  # in an export, which has one root
        skin.parent = armature
        return
    modifier = next((m for m in skin.modifiers if m.type == "ARMATURE"), None)
    if modifier is None:
        modifier = skin.modifiers.new("Armature", "ARMATURE")
        skin.modifiers.move(len(skin.modifiers) - 1, 0)  # before a cloud's dots
    skin.parent = modifier.object = armature


def move_to(made: bpy.types.Object, collection: bpy.types.Collection) -> None:
    for other in made.users_collection:
        other.objects.unlink(made)
    collection.objects.link(made)
