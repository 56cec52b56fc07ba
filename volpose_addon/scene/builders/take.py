"""From what the tracker found to a character and its takes."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace

import bpy
import numpy as np

from ...core.geometry.point_cloud import sample
from ...core.model.arrays import Floats
from ...core.model.errors import VolPoseError
from ...core.model.motion import Motion
from ...core.model.settings import Settings
from ...core.model.skeleton import Joints
from ...core.model.surface import Surface
from ...core.scan.segmentation import drop_nonfinite
from ...core.skinning.proxy_body import ProxyBody
from ...core.surface.completion.other_frames import POINTS, telling_frames
from ...core.tracking.track import Track
from ...formats.takes.frame_source import FrameSource
from ...formats.takes.take_record import TakeRecord
from .. import characters
from ..animated_objects import frame_kept, object_source
from ..character.skin_build import Steps
from ..context import select_only, set_mode
from ..objects import add_scan
from ..sequence import captures, playback, takes
from ..sequence.actions import activate, write_keys
from .character import building


def source_in_scene(scans: Sequence[bpy.types.Object], span: tuple[int, int]) -> tuple[FrameSource, Floats]:
    """The frames of a capture or of animated objects, and the 4x4 from their coordinates to the world's."""
    streamed = [scan for scan in scans if captures.is_capture(scan)]
    if not scans:
        raise VolPoseError("The take's frames are no longer in the scene; bring them back, or track another.")
    if not streamed:
        return object_source(scans, range(span[0], span[1] + 1)).within(span), np.eye(4)
    if len(scans) > 1:
        raise VolPoseError(f"'{streamed[0].name}' is a take of its own; select it alone.")
    source = replace(captures.source_of(scans[0]).within(span), name=scans[0].name)
    return source, np.array(scans[0].matrix_world) @ captures.to_object(scans[0])


def bind_frame(track: Track) -> tuple[Motion, int, ProxyBody | None]:
    """What a skin is bound with: the raw pose, since a cleaned one may have left the points."""
    return Motion.still(track.motion.at(track.bind), track.bind_frame, track.motion.fps), 0, track.estimate.proxy


def new_character(
    name: str,
    scans: Sequence[bpy.types.Object],
    track: Track,
    to_metres: Floats,
    settings: Settings,
    others: Sequence[tuple[Surface, Joints]],
) -> Steps[bpy.types.Object]:
    """`to_metres` is from the scene to the track's space."""
    with _at_frame(scans, track.bind_frame) as stills:
        made = yield from building(
            name, stills, *bind_frame(track), settings, to_metres, None, others, track.known_props
        )
        return without_actions(made)


def other_frames(scans: Sequence[bpy.types.Object], track: Track, to_metres: Floats) -> list[tuple[Surface, Joints]]:
    """Points of a few frames that show what the bound one hides, in the track's space."""
    numbers, frames = track.motion.frames.tolist(), []
    with frame_kept():
        source, to_world = source_in_scene(scans, (numbers[0], numbers[-1]))
        for index in telling_frames(track.motion, track.bind):
            with suppress(VolPoseError):  # a frame that has gone since it was tracked only shows nothing
                cloud = sample(drop_nonfinite(source.moved(to_metres @ to_world).read(numbers[index])), POINTS)
                if len(cloud.points):
                    frames.append((Surface(cloud.points, cloud.colours), track.motion.at(index)))
    return frames


def without_actions(character: bpy.types.Object) -> bpy.types.Object:
    """A new character that is about to get a take, which holds the bind frame's pose too."""
    bpy.data.batch_remove(list(filter(None, map(character[characters.RECORD].get, ("action", "controls_action")))))
    return character


@contextmanager
def _at_frame(scans: Sequence[bpy.types.Object], number: int) -> Iterator[Sequence[bpy.types.Object]]:
    if not captures.is_capture(capture := scans[0]):
        with frame_kept():
            bpy.context.scene.frame_set(number)
            yield scans
        return
    # The capture's own textures change with every frame, so the skin is made from a copy of this one.
    surface = captures.source_of(capture).moved(captures.to_object(capture)).read(number)
    still = add_scan(capture.name, drop_nonfinite(surface))
    try:
        still.matrix_world = capture.matrix_world
        bpy.context.view_layer.update()
        yield [still]
    finally:
        bpy.data.batch_remove([still, still.data])


def add_take(
    name: str, character: bpy.types.Object, scans: Sequence[bpy.types.Object], record: TakeRecord, settings: Settings
) -> bpy.types.Action:
    """A new action on the character, which then plays it."""
    show_take(take := new_take(f"{name} Take", character, scans, record, settings))
    return take


def new_take(
    name: str, character: bpy.types.Object, scans: Sequence[bpy.types.Object], record: TakeRecord, settings: Settings
) -> bpy.types.Action:
    take = bpy.data.actions.new(name)
    take.use_fake_user, stored = True, take.volpose_take
    stored.character = character
    for scan in scans:
        stored.scans.add().object = scan
    for setting in takes.CLEANING:
        setattr(stored, setting, getattr(settings, setting))
    takes.keep_record(take, record)
    write_keys(take)
    return take


def show_take(take: bpy.types.Action) -> None:
    activate(take)
    set_mode("OBJECT")
    playback.display(take, capture=False)
    armature = characters.deformer(take.volpose_take.character)
    armature.hide_set(False)
    select_only([armature], armature)
    bpy.context.view_layer.update()
