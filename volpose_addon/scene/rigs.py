"""Which armatures are VolPose's, which scans they stand on, and what their bones remember.

Each bone holds a record of where VolPose last put it, which tells the artist's edits from ours.
The records are on the bones because undo in Edit Mode restores bones and nothing else.
"""

import zlib
from collections.abc import Iterable, Sequence
from typing import Any, TypeAlias

import bpy
from mathutils import Vector

from ..core.model.errors import VolPoseError, check_version
from ..core.model.settings import DECLARATIONS, Settings
from ..core.model.skeleton import ALL_JOINTS
from .characters import character_of, head_of, linked
from .versions import is_bone_selected

FORMAT_VERSION = 1
RECORD = "volpose"
CORRECTIONS = ("swap_arms", "swap_legs", "flip_front")
GEOMETRY = ("MESH", "POINTCLOUD", "CURVE", "SURFACE", "FONT", "META")
DOTS_MODIFIER = "Points"  # shows a cloud
VIEW_NAMES = ("Front", "Left", "Back", "Right")
FEWEST_VERTICES = 40  # so that the cube of a new file is not offered as a person
MOVED = 1e-4  # in the armature's own space, which is in metres

Bone: TypeAlias = bpy.types.Bone | bpy.types.EditBone
Pins = dict[str, tuple[float, float, float]]


def is_rig(candidate: bpy.types.Object | None) -> bool:
    return candidate is not None and candidate.type == "ARMATURE" and candidate.volpose.format_version > 0


def is_too_new(rig: bpy.types.Object) -> bool:
    return bool(rig.volpose.format_version > FORMAT_VERSION)


def selected_scans(context: bpy.types.Context) -> list[bpy.types.Object]:
    """The selected geometry. An empty or an armature stands for whatever is visible under it."""
    selected = list(context.view_layer.objects.selected)
    holders = {o for o in selected if o.type not in GEOMETRY}

    def is_held(candidate: bpy.types.Object) -> bool:
        return candidate.parent is not None and (candidate.parent in holders or is_held(candidate.parent))

    held = [o for o in context.view_layer.objects if o and is_held(o)] if holders else []
    return [o for o in dict.fromkeys(selected + held) if has_geometry(o) and o.visible_get()]


def has_geometry(candidate: bpy.types.Object) -> bool:
    return candidate.type in GEOMETRY or candidate.instance_type == "COLLECTION"


def are_too_simple(scans: list[bpy.types.Object]) -> bool:
    plain = all(scan.type == "MESH" and not scan.modifiers and scan.instance_type == "NONE" for scan in scans)
    return plain and sum(len(scan.data.vertices) for scan in scans) < FEWEST_VERTICES


def current_rig(context: bpy.types.Context) -> bpy.types.Object | None:
    """The active rig, or else the newest one that stands on all the selected scans."""
    active = context.view_layer.objects.active
    if is_rig(active) and active.select_get():
        return active
    character = character_of(active) if active and active.select_get() else None
    if character and (rig := linked(character, "rig")):
        return rig
    scans = set(selected_scans(context))
    if not scans:
        return active if is_rig(active) else None
    rigs = [o for o in context.view_layer.objects if is_rig(o) and scans <= {s.object for s in o.volpose.scans}]
    return max(rigs, key=lambda rig: rig.session_uid, default=None)


def rig_in_hand(context: bpy.types.Context) -> bpy.types.Object:
    """The current rig, where a poll has made sure of one."""
    rig = current_rig(context)
    assert rig is not None
    return rig


def current_settings(context: bpy.types.Context) -> Any:
    """The settings that the panel shows: the current rig's, or the scene's for the next rig."""
    return (current_rig(context) or context.scene).volpose.settings


def scans_of(rig: bpy.types.Object) -> list[bpy.types.Object]:
    check_version(rig.volpose.format_version, FORMAT_VERSION, f"'{rig.name}'")
    present = set(bpy.context.view_layer.objects)
    scans = [entry.object for entry in rig.volpose.scans if entry.object in present]
    if not scans:
        raise VolPoseError(f"The scan of '{rig.name}' is no longer in the scene; bring it back, or rig another.")
    return scans


def find_object(uid: int) -> bpy.types.Object | None:
    """Undo frees every object that Python holds, but keeps their `session_uid`."""
    return next((o for o in bpy.context.view_layer.objects if o and o.session_uid == uid), None)


def read_settings(stored: Any) -> Settings:
    values = {name: getattr(stored, name) for name in DECLARATIONS}
    # Single precision would turn 0.03 into 0.0299999993.
    values |= {name: round(value, 6) for name, value in values.items() if isinstance(value, float)}
    return Settings(**values)


def write_settings(stored: Any, settings: Settings, names: Iterable[str] = DECLARATIONS) -> None:
    for name in names:
        setattr(stored, name, getattr(settings, name))


def joint_bones(rig: bpy.types.Object) -> dict[str, Bone]:
    """VolPose's bones by joint, whatever the artist has renamed them to."""
    bones = rig.data.edit_bones if rig.data.is_editmode else rig.data.bones
    ours = [bone for bone in bones if RECORD in bone]
    # A duplicated or subdivided bone copies its record; the original keeps its name or its place.
    ours.sort(key=lambda bone: (bone.name == bone[RECORD]["joint"], not is_moved(bone)))
    return {bone[RECORD]["joint"]: bone for bone in ours}


def is_moved(bone: Bone) -> bool:
    return bool((head_of(bone) - Vector(bone[RECORD]["head"])).length > MOVED)


def selected_joints(rig: bpy.types.Object) -> list[str]:
    """The joints chosen in Edit or Pose Mode."""
    bones = joint_bones(rig)
    if rig.mode == "EDIT":
        return [j for j, b in bones.items() if b.select_head or (b.use_connect and b.parent and b.parent.select_tail)]
    return [joint for joint, bone in bones.items() if rig.mode == "POSE" and is_bone_selected(rig, bone.name)]


def pins_of(rig: bpy.types.Object) -> Pins:
    """Joints that the artist has pinned or moved, in world space."""
    pinned = {joint: bone for joint, bone in joint_bones(rig).items() if bone[RECORD]["pinned"] or is_moved(bone)}
    return {joint: tuple(rig.matrix_world @ head_of(bone)) for joint, bone in pinned.items()}


def corrections_of(rig: bpy.types.Object) -> dict[str, bool]:
    records = [bone[RECORD] for bone in joint_bones(rig).values()]
    return {name: any(record[name] for record in records) for name in CORRECTIONS}


def doubtful_joints(rig: bpy.types.Object) -> list[str]:
    return sorted(joint for joint, bone in joint_bones(rig).items() if bone[RECORD]["doubtful"] and not is_moved(bone))


def absent_joints(rig: bpy.types.Object) -> list[str]:
    """Those of the parts that the scan lacks. The geometric method's skeleton has no chest, and lacks none."""
    placed = rig.volpose.joints.split()
    return [joint for joint in ALL_JOINTS if joint not in placed] if "upper_chest" in placed else []


def settings_digest(settings: Settings) -> str:
    return f"{zlib.crc32(repr(settings).encode()):08x}"


def is_stale(rig: bpy.types.Object) -> bool:
    """Whether a setting has changed or a joint has moved since the bones were placed."""
    digest = settings_digest(read_settings(rig.volpose.settings))
    bones = [bone for bone in joint_bones(rig).values() if bone[RECORD]["settings"]]
    return any(bone[RECORD]["settings"] != digest or is_moved(bone) for bone in bones)


def roots(objects: Sequence[bpy.types.Object]) -> set[bpy.types.Object]:
    """The topmost ancestors of the objects."""
    return {root for o in objects for root in (roots([o.parent]) if o.parent else [o])}
