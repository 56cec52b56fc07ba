"""Captures: objects that hold one frame at a time, read from disk as the playhead moves."""

import json
import os
from bisect import bisect_right
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import bpy
from bpy.app import handlers

from ...core.errors import VolPoseError

if TYPE_CHECKING:
    from ...core.arrays import Floats
    from ...sequences.sources import Source
    from .bending import Bender

FORMAT_VERSION = 2
STAND_INS = 10  # earlier frames to try in place of a damaged one


@dataclass
class Reel:
    """What is known of a capture while its file is open."""

    path: str
    source: "Source | None" = None
    shown: int | None = None
    fault: str = ""
    bender: "Bender | None" = None
    is_cached: bool = True  # its textures may be held by a renderer


_reels: dict[int, Reel] = {}


def is_capture(candidate: bpy.types.Object) -> bool:
    return candidate.type == "MESH" and candidate.volpose_stream.format_version > 0


def path_of(capture: bpy.types.Object) -> Path:
    return Path(bpy.path.abspath(capture.volpose_stream.path, library=capture.library)).absolute()


def reads_times(capture: bpy.types.Object) -> bool:
    """Version 1 took most times in names for frame numbers, and its takes are keyed on those."""
    return bool(capture.volpose_stream.format_version != 1)


def to_object(capture: bpy.types.Object) -> "Floats":
    import numpy as np

    return np.array(json.loads(capture.volpose_stream.to_object))


def reel_of(capture: bpy.types.Object) -> Reel:
    from ...sequences.sources import open_source

    reel = _reels.get(capture.session_uid)
    if reel is None or reel.path != capture.volpose_stream.path:
        reel = _reels[capture.session_uid] = Reel(capture.volpose_stream.path)
        try:
            if capture.volpose_stream.format_version > FORMAT_VERSION:
                raise VolPoseError(f"'{capture.name}' was made by a newer VolPose; update the add-on to play it.")
            reel.source = open_source(path_of(capture), capture.volpose_stream.is_alone, reads_times(capture))
        except VolPoseError as fault:
            reel.fault = str(fault)
    return reel


def source_of(capture: bpy.types.Object) -> "Source":
    """In the files' own coordinates, with whatever frames the folder holds now."""
    _reels.pop(capture.session_uid, None)
    if (reel := reel_of(capture)).source is None:
        raise VolPoseError(reel.fault)
    return reel.source


def show(capture: bpy.types.Object, number: int) -> None:
    """Through a gap, past either end and on a damaged frame, the capture holds still."""
    from .streaming import fill

    reel = reel_of(capture)
    if reel.source is None or capture.data.is_editmode:
        return
    numbers = reel.source.numbers
    index = max(bisect_right(numbers, number) - 1, 0)
    if numbers[index] == reel.shown:
        return
    reel.shown, reel.fault = numbers[index], ""
    for standing_in in [*reversed(numbers[max(index - STAND_INS, 0) : index + 1]), *numbers[index + 1 : index + 2]]:
        try:
            return fill(capture, reel.source.moved(to_object(capture)).read(standing_in), standing_in)
        except VolPoseError as fault:
            reel.fault = reel.fault or str(fault)


def reload(capture: bpy.types.Object) -> None:
    if is_capture(capture):
        _reels.pop(capture.session_uid, None)
        show(capture, bpy.context.scene.frame_current)


def lock_renders(scene: bpy.types.Scene) -> None:
    """Otherwise the viewport draws a capture while a render is replacing its mesh, and Blender crashes."""
    if scene.is_editable and not scene.render.use_lock_interface:
        scene.render.use_lock_interface = True


@handlers.persistent
def _before_frame(scene: bpy.types.Scene, *_: object) -> None:
    for capture in [each for each in scene.objects if each and is_capture(each)]:
        if not capture.hide_render or capture.visible_get():
            lock_renders(scene)
            show(capture, scene.frame_current)


@handlers.persistent
def _after_render(scene: bpy.types.Scene, *_: object) -> None:
    for reel in _reels.values():
        reel.is_cached |= scene.render.use_persistent_data


@handlers.persistent
def _after_undo(scene: bpy.types.Scene, *_: object) -> None:
    _reels.clear()
    _before_frame(scene)


@handlers.persistent
def _before_save(destination: str = "", *_: object) -> None:
    """Blender does not remap an add-on's paths, so each is kept both whole and from the .blend."""
    for capture in bpy.data.objects:
        if is_capture(capture) and capture.is_editable and (path := path_of(capture)).exists():
            stored = capture.volpose_stream
            stored.relative = ""
            with suppress(ValueError):  # on another drive
                stored.relative = Path(os.path.relpath(path, Path(destination).parent)).as_posix()
            if stored.path != str(path):
                stored.path = str(path)


@handlers.persistent
def _after_load(*_: object) -> None:
    _reels.clear()
    for capture in [each for each in bpy.data.objects if is_capture(each)]:
        stored = capture.volpose_stream
        home = bpy.path.abspath(capture.library.filepath) if capture.library else bpy.data.filepath
        beside = os.path.normpath(Path(home).parent / stored.relative)
        if stored.relative and beside != stored.path and Path(beside).exists():
            stored.path = beside


_HANDLERS = (
    (handlers.frame_change_pre, _before_frame),
    (handlers.render_post, _after_render),
    (handlers.undo_post, _after_undo),
    (handlers.redo_post, _after_undo),
    (handlers.save_pre, _before_save),
    (handlers.load_post, _after_load),
)


def register() -> None:
    for event, handler in _HANDLERS:
        event.append(handler)


def unregister() -> None:
    for event, handler in _HANDLERS:
        event.remove(handler)
    _reels.clear()
