"""Which actions are takes, and whose. The panel asks on every redraw, so nothing heavy is imported."""

import json
from typing import TYPE_CHECKING

import bpy

from ...core.model.errors import check_version
from ...core.model.messages import frame_runs, take_summary
from ...core.model.settings import DECLARATIONS, Settings, Stage
from .. import characters
from ..rigs import selected_scans

if TYPE_CHECKING:
    from ...formats.takes.take_record import TakeRecord

FORMAT_VERSION = 2
CLEANING = tuple(name for name, declared in DECLARATIONS.items() if declared.stage == Stage.CLEAN)
MARKER = "VolPose: "
BASE_TRACK = "VolPose Take"  # the NLA track that holds a take while offsets are keyed over it


def is_take(action: bpy.types.Action | None) -> bool:
    return action is not None and action.volpose_take.format_version > 0


def takes_of(character: bpy.types.Object) -> list[bpy.types.Action]:
    return [action for action in bpy.data.actions if is_take(action) and action.volpose_take.character == character]


def base_track(character: bpy.types.Object) -> bpy.types.NlaTrack | None:
    animation = characters.deformer(character).animation_data
    return animation.nla_tracks.get(BASE_TRACK) if animation else None


def is_edited(take: bpy.types.Action) -> bool:
    """Whether a key that is set now is an offset over it."""
    stored = take.volpose_take
    animation = characters.deformer(stored.character).animation_data
    return bool(stored.offsets and base_track(stored.character) and animation.action == stored.offsets)


def playing(character: bpy.types.Object) -> bpy.types.Action | None:
    """The take that moves a character."""
    animation, track = characters.deformer(character).animation_data, base_track(character)
    actions = [animation and animation.action, *(strip.action for strip in (track.strips if track else ()))]
    return next((action for action in actions if is_take(action) and action.volpose_take.character == character), None)


def current_take(context: bpy.types.Context) -> bpy.types.Action | None:
    """Of the active character, or else the one that is playing from the selected frames."""
    if character := characters.character_of(context.view_layer.objects.active):
        return playing(character)
    chosen = set(selected_scans(context))
    takes = (playing(each) for each in context.view_layer.objects if chosen and characters.is_character(each))
    return next((take for take in takes if take and chosen <= set(scans_of(take))), None)


def take_in_hand(context: bpy.types.Context) -> bpy.types.Action:
    """The current take, where a poll has made sure of one."""
    take = current_take(context)
    assert take is not None
    return take


def scans_of(take: bpy.types.Action) -> list[bpy.types.Object]:
    present = bpy.context.view_layer.objects
    return [entry.object for entry in take.volpose_take.scans if entry.object and entry.object.name in present]


def cleaning_of(take: bpy.types.Action) -> Settings:
    values = {name: getattr(take.volpose_take, name) for name in CLEANING}
    return Settings(**values)


def record_of(take: bpy.types.Action) -> "TakeRecord":
    from ...formats.takes.take_record import TakeRecord

    check_version(take.volpose_take.format_version, FORMAT_VERSION, f"'{take.name}'")
    return TakeRecord.from_bytes(take.volpose_take["record"], f"The take '{take.name}'")


def keep_record(take: bpy.types.Action, record: "TakeRecord") -> None:
    stored, bridged = take.volpose_take, sorted(record.faults)
    doubtful = [number for number in record.doubtful.tolist() if number not in record.faults]
    kinds = {"doubtful": doubtful, "interpolated": bridged, "pinned": sorted(record.pins)}
    stored.pop("record", None)  # Blender cuts bytes short when it writes over others
    stored["record"] = record.to_bytes()
    stored.marks = json.dumps(sorted((*run, kind) for kind, numbers in kinds.items() for run in frame_runs(numbers)))
    stored.pins = json.dumps(sorted((number, joint) for number, places in record.pins.items() for joint in places))
    stored.faults = json.dumps(record.faults)
    stored.summary = take_summary(record.motion.frames.tolist(), doubtful, bridged)
    stored.is_unfinished, stored.format_version = record.unfinished is not None, FORMAT_VERSION


def marks_of(take: bpy.types.Action) -> list[tuple[int, int, str]]:
    """The first frame, the last and the kind of each stretch worth a look."""
    return [(first, last, kind) for first, last, kind in json.loads(take.volpose_take.marks)]


def pins_of(take: bpy.types.Action) -> list[tuple[int, str]]:
    """Each pin's frame and joint. Version 1 names no joints here."""
    if take.volpose_take.pins:
        return [(number, joint) for number, joint in json.loads(take.volpose_take.pins)]
    return [(n, "") for first, last, kind in marks_of(take) if kind == "pinned" for n in range(first, last + 1)]


def mark_timeline(take: bpy.types.Action) -> None:
    markers = bpy.context.scene.timeline_markers
    for marker in [marker for marker in markers if marker.name.startswith(MARKER) and marker.camera is None]:
        markers.remove(marker)
    for first, last, kind in marks_of(take):
        markers.new(MARKER + kind + (f" to {last}" if last > first else ""), frame=first).select = False
