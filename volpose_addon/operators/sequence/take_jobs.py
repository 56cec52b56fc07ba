"""What each tracking button asks of the worker, and what it does with the answer."""

import time
import zlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import cast

import bpy
import numpy as np

from ...core.cleanup.pins import moved_pins
from ...core.model.arrays import Floats
from ...core.model.corrections import Pins
from ...core.model.errors import VolPoseError
from ...core.model.motion import Motion
from ...core.model.settings import Settings
from ...core.model.skeleton import Joints
from ...core.model.surface import Surface
from ...formats.takes.frame_source import FrameSource, Span
from ...formats.takes.take_record import Run, TakeRecord, onto
from ...formats.takes.virtual_take import open_source
from ...scene import characters, rigs
from ...scene.builders.character import rebinding
from ...scene.builders.take import add_take, bind_frame, new_character, other_frames, source_in_scene
from ...scene.character.skin_build import Steps
from ...scene.character.storage import stored_settings
from ...scene.context import all_or_nothing, show_object
from ...scene.sequence import captures, playback, takes
from ...scene.sequence.actions import write_keys
from ...scene.sequence.take_motion import skeleton_of
from ...scene.units import rate_label, scene_fps
from ...worker.requests import CHANGED, Tracked, TrackTake
from ..continuation import Continuation
from ..job import Job, Note

CHECKPOINT_LIFE = 14 * 24 * 3600  # seconds, after which nobody is coming back to a run that crashed
Finish = Callable[[list[Tracked]], list[str] | Steps[list[str]]]  # for each person


def new_take(scans: Sequence[bpy.types.Object], span: Span, actor: bpy.types.Object | None, settings: Settings) -> Job:
    source, to_tracker = source_in_scene(scans, span)
    skeleton = actor and skeleton_of(actor)
    if actor and skeleton:
        settings, to_tracker = _in_rig(skeleton, settings), np.array(actor.matrix_world.inverted_safe()) @ to_tracker
    run = _run(scans, source, settings, to_tracker, actor is not None)
    uids = [each.session_uid for each in (*scans, *filter(None, [actor]))]
    others: dict[str, list[tuple[Surface, Joints]]] = {}  # by person, read once for all the attempts

    def character_for(tracked: Tracked) -> Steps[tuple[str, bpy.types.Object, list[bpy.types.Object]]]:
        name, found = source.name, [each for uid in uids if (each := rigs.find_object(uid))]
        if len(found) < len(uids):
            raise VolPoseError(f"{name} or its actor was removed while it was being tracked; track it again.")
        if run.has_actor:
            return name, found[-1], found[:-1]
        if tracked.path and tracked.path != captures.path_of(whole := found[0]):  # one of several people
            name = tracked.path.stem
            found = [playback.add_capture(tracked.path, open_source(tracked.path), captures.to_object(whole))]
            found[0].matrix_world = whole.matrix_world
        to_metres = TakeRecord.of(tracked.track, tracked.run).to_rig @ np.linalg.inv(source_in_scene(found, span)[1])
        if name not in others:
            others[name] = other_frames(found, tracked.track, to_metres)
        return name, (yield from new_character(name, found, tracked.track, to_metres, settings, others[name])), found

    def finish(people: list[Tracked]) -> Steps[list[str]]:
        made, said = [], []
        with all_or_nothing():
            for tracked in people:  # every skin first, since a take changes more than a rollback restores
                made.append((yield from character_for(tracked)))
            for tracked, (name, character, found) in zip(people, made, strict=True):
                take = add_take(name, character, found, TakeRecord.of(tracked.track, tracked.run), settings)
                said.append(f"{_said(take)}; {rate_label(bpy.context.scene, source)}")
                said += map(Note, [] if run.has_actor else characters.notes_of(character))
        if (whole := rigs.find_object(uids[0])) not in found:
            show_object(whole, False)
        return said

    return _job(scans, source, run, scene_fps(bpy.context.scene), skeleton, {}, finish)


def solve_range(take: bpy.types.Action, span: Span, settings: Settings) -> Job:
    record, scans = takes.record_of(take), takes.scans_of(take)
    source, to_rig = source_in_scene(scans, span)[0], record.to_rig
    if not captures.is_capture(scans[0]) and _has_changed(scans, record.runs[0]):
        to_rig = np.array(take.volpose_take.character.matrix_world.inverted_safe())  # the objects may have moved
    run, refind = _run(scans, source, _in_rig(record.motion, settings), to_rig, has_actor=True), finder(take)

    def finish(people: list[Tracked]) -> list[str]:
        track, frames = people[0].track, people[0].track.motion.frames
        return [_kept(refind(), record.with_run(len(record.runs), people[0].run, track), (frames[0], frames[-1]))]

    return _job(scans, source, run, record.motion.fps, record.motion, _pins_in(run, record), finish)


def resume(take: bpy.types.Action) -> Job:
    record, refind = takes.record_of(take), finder(take)
    index = record.unfinished
    assert index is not None
    run = record.runs[index]

    def finish(people: list[Tracked]) -> Steps[list[str]]:
        nonlocal refind
        take, track = refind(), people[0].track
        resumed = record.with_run(index, people[0].run, track)
        if run.has_actor:
            return [_kept(take, resumed, run.span if index else None)]
        # The bones' lengths are learnt from the whole take, so they have changed since it was stopped.
        motion = replace(resumed.motion, rest=track.motion.rest, rest_tails=track.motion.rest_tails)
        character = take.volpose_take.character
        takes.keep_record(take, replace(resumed, motion=motion))
        try:
            yield from rebinding(character, stored_settings(character), *bind_frame(track))
        except BaseException:
            takes.keep_record(take, record)
            refind = finder(take)
            raise
        playback.display(take, capture=False)
        takes.mark_timeline(take)
        return [_said(take)]

    return _again(take, record, run, finish)


def pin(take: bpy.types.Action, number: int, places: Mapping[str, Floats]) -> Job:
    """The places are in the rig's space."""
    record, refind = takes.record_of(take), finder(take)
    index = record.owner(number)
    if index is None:
        raise VolPoseError(f"Frame {number} has not been tracked; move the playhead into the take.")
    run, held = record.runs[index], {joint: place.tolist() for joint, place in places.items()}
    record = replace(record, pins={**record.pins, number: {**record.pins.get(number, {}), **held}})

    def finish(people: list[Tracked]) -> list[str]:
        return [_kept(refind(), record.with_run(index, people[0].run, people[0].track))]

    job = _again(take, record, run, finish)
    return replace(job, request=replace(cast(TrackTake, job.request), pin=number))


def unpin(take: bpy.types.Action, number: int | None, joint: str) -> str:
    """The pins of a frame, or of all. With a joint's name, only its pins."""
    record = takes.record_of(take)
    left = {
        frame: {name: place for name, place in places.items() if number not in (None, frame) or joint not in ("", name)}
        for frame, places in record.pins.items()
    }
    if (pins := {frame: places for frame, places in left.items() if places}) == record.pins:
        raise VolPoseError(f"'{take.name}' has no such pin; see the list under Repair.")
    return _kept(take, replace(record, pins=pins))


def _in_rig(skeleton: Motion, settings: Settings) -> Settings:
    """For frames that are handed over in a rig's own space."""
    return replace(onto(skeleton, settings), unit="m", up="z")


def frames_path(scans: Sequence[bpy.types.Object], source: FrameSource) -> Path | None:
    """Of frames that the worker can read."""
    return None if source.needs_blender or scans[0].volpose_stream.is_alone else captures.path_of(scans[0])


def _run(
    scans: Sequence[bpy.types.Object], source: FrameSource, settings: Settings, to_tracker: Floats, has_actor: bool
) -> Run:
    """The worker signs the frames that it reads itself, since that reads them all."""
    signature = "" if frames_path(scans, source) else source.signature()
    return Run((source.numbers[0], source.numbers[-1]), settings, to_tracker, has_actor, signature)


def _pins_in(run: Run, record: TakeRecord) -> Pins:
    return moved_pins(record.pins, run.to_tracker @ np.linalg.inv(record.to_rig))


def _has_changed(scans: Sequence[bpy.types.Object], run: Run) -> bool:
    return not source_in_scene(scans, run.span)[0].has_signature(run.signature)


def _again(take: bpy.types.Action, record: TakeRecord, run: Run, finish: Finish) -> Job:
    scans = takes.scans_of(take)
    source = source_in_scene(scans, run.span)[0]
    if not frames_path(scans, source) and _has_changed(scans, run):
        raise VolPoseError(f"{take.name}: {CHANGED}")
    actor = record.motion if run.has_actor else None
    return _job(scans, source, run, record.motion.fps, actor, _pins_in(run, record), finish)


def _job(
    scans: Sequence[bpy.types.Object],
    source: FrameSource,
    run: Run,
    fps: float,
    actor: Motion | None,
    pins: Pins,
    finish: Finish,
) -> Job:
    folder = Path(bpy.utils.user_resource("DATAFILES", path="volpose_checkpoints"))
    for old in [file for file in folder.glob("*.npz") if time.time() - file.stat().st_mtime > CHECKPOINT_LIFE]:
        old.unlink(missing_ok=True)
    frames = frames_path(scans, source), captures.reads_times(scans[0]), list(source.numbers)
    request = TrackTake(*frames, run, fps, actor, folder, pins, is_new=not run.signature and actor is None)

    def finishing(people: list[Tracked]) -> Steps[list[str]]:
        outcome = finish(people)
        said = outcome if isinstance(outcome, list) else (yield from outcome)
        for tracked in people:
            tracked.checkpoint.unlink(missing_ok=True)
        return said

    read = None if request.path else source.read
    return Job(source.name, request, lambda people: Continuation(partial(finishing, people)), read)


def finder(take: bpy.types.Action) -> Callable[[], bpy.types.Action]:
    """Finds a take again when its job is over, provided that undo has not changed it meanwhile."""
    name, uid, digest = take.name, take.session_uid, zlib.crc32(take.volpose_take["record"])

    def find() -> bpy.types.Action:
        found = next((action for action in bpy.data.actions if action.session_uid == uid), None)
        if found is None or not found.volpose_take.character or zlib.crc32(found.volpose_take["record"]) != digest:
            raise VolPoseError(f"'{name}' changed while it was being tracked; try again.")
        return found

    return find


def _kept(take: bpy.types.Action, record: TakeRecord, span: Span | None = None) -> str:
    takes.keep_record(take, record)
    write_keys(take, span, keep_edits=True)
    takes.mark_timeline(take)
    return _said(take)


def _said(take: bpy.types.Action) -> str:
    return (
        f"{take.name}: {take.volpose_take.summary}" + "; stopped, and can be resumed" * take.volpose_take.is_unfinished
    )
