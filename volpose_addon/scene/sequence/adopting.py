"""From what the tracker found to a character and its takes."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

import bpy
import numpy as np

from ...core.arrays import Floats
from ...core.errors import VolPoseError
from ...core.motion import Motion
from ...core.scan.person import without_gaps
from ...core.sequence.track import Track
from ...core.settings import Settings
from ...core.skin.guide import Guide, body_guide
from ...sequences.record import Record
from ...sequences.sources import Source
from ..character import links
from ..character.building import build_character
from ..objects import add_scan
from ..state import select_only, set_mode
from . import playback, takes
from .actions import activate, write_keys
from .frames import frame_kept, object_source


def source_in_scene(scans: Sequence[bpy.types.Object], span: tuple[int, int]) -> tuple[Source, Floats]:
    """The frames of a capture or of animated objects, and the 4x4 from their coordinates to the world's."""
    captures = [scan for scan in scans if playback.is_capture(scan)]
    if not scans:
        raise VolPoseError("The take's frames are no longer in the scene; bring them back, or track another.")
    if not captures:
        return object_source(scans, range(span[0], span[1] + 1)).within(span), np.eye(4)
    if len(scans) > 1:
        raise VolPoseError(f"'{captures[0].name}' is a take of its own; select it alone.")
    source = replace(playback.source_of(scans[0]).within(span), name=scans[0].name)
    return source, np.array(scans[0].matrix_world) @ playback.to_object(scans[0])


def bind_frame(track: Track) -> tuple[Motion, int, Guide | None]:
    """What a skin is bound with: the raw pose, since a cleaned one may have left the points."""
    joints, body = track.motion.at(track.bind), track.estimate.body
    guide = body_guide(body) if body else None
    return Motion.still(joints, int(track.motion.frames[track.bind]), track.motion.fps), 0, guide


def new_character(
    name: str, scans: Sequence[bpy.types.Object], track: Track, to_metres: Floats, settings: Settings
) -> bpy.types.Object:
    """`to_metres` is from the scene to the track's space."""
    with _at_frame(scans, int(track.motion.frames[track.bind])) as stills:
        return without_actions(build_character(name, stills, *bind_frame(track), settings, to_metres))


def without_actions(character: bpy.types.Object) -> bpy.types.Object:
    """A new character that is about to get a take, which holds the bind frame's pose too."""
    bpy.data.batch_remove(list(filter(None, map(character[links.RECORD].get, ("action", "controls_action")))))
    return character


@contextmanager
def _at_frame(scans: Sequence[bpy.types.Object], number: int) -> Iterator[Sequence[bpy.types.Object]]:
    if not playback.is_capture(capture := scans[0]):
        with frame_kept():
            bpy.context.scene.frame_set(number)
            yield scans
        return
    # The capture's own textures change with every frame, so the skin is made from a copy of this one.
    surface = playback.source_of(capture).moved(playback.to_object(capture)).read(number)
    still = add_scan(capture.name, without_gaps(surface))
    try:
        still.matrix_world = capture.matrix_world
        bpy.context.view_layer.update()
        yield [still]
    finally:
        bpy.data.batch_remove([still, still.data])


def add_take(
    name: str, character: bpy.types.Object, scans: Sequence[bpy.types.Object], record: Record, settings: Settings
) -> bpy.types.Action:
    """A new action on the character, which then plays it."""
    take = bpy.data.actions.new(f"{name} Take")
    take.use_fake_user, stored = True, take.volpose_take
    stored.character = character
    for scan in scans:
        stored.scans.add().object = scan
    for setting in takes.CLEANING:
        setattr(stored, setting, getattr(settings, setting))
    takes.keep_record(take, record)
    write_keys(take)
    activate(take)
    set_mode("OBJECT")
    takes.display(take, capture=False)
    armature = links.deformer(character)
    armature.hide_set(False)
    select_only([armature], armature)
    bpy.context.view_layer.update()
    return take
