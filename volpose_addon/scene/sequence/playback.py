"""Captures: objects that hold one frame at a time, read from disk as the playhead moves."""

import json
import os
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from typing import TYPE_CHECKING

import bpy
from bpy.app import handlers

from ...core.model.errors import VolPoseError
from .. import characters
from ..context import show_object
from . import sound, takes
from .captures import FORMAT_VERSION, cache_of, caches, is_capture, path_of, to_object

if TYPE_CHECKING:
    from ...core.model.arrays import Floats
    from ...core.model.surface import Surface
    from ...formats.takes.frame_source import FrameSource

STAND_INS = 10  # earlier frames to try in place of a damaged one


def show(capture: bpy.types.Object, number: int) -> None:
    """Through a gap, past either end and on a damaged frame, the capture holds still."""
    from .capture_object import fill

    cache = cache_of(capture)
    if cache.source is None or capture.data.is_editmode:
        return
    numbers = cache.source.numbers
    index = max(bisect_right(numbers, number) - 1, 0)
    if numbers[index] == cache.shown:
        return
    step = 0 if cache.shown is None else index - bisect_left(numbers, cache.shown)
    is_steady = (abs(step) == 1 or step == cache.step != 0) and 0 <= index + step < len(numbers)
    source, ready = cache.source.moved(to_object(capture)), cache.ahead
    cache.shown, cache.step, cache.fault, cache.ahead = numbers[index], step, "", {}
    with _decoding(source, numbers[index + step], cache.ahead) if is_steady else nullcontext():
        for each in [*reversed(numbers[max(index - STAND_INS, 0) : index + 1]), *numbers[index + 1 : index + 2]]:
            try:
                return fill(capture, ready.get(each) or source.read(each), each)
            except VolPoseError as fault:
                cache.fault = cache.fault or str(fault)


@contextmanager
def _decoding(source: "FrameSource", number: int, frames: "dict[int, Surface]") -> Iterator[None]:
    """Another core decodes a frame while Blender is busy. It is waited for, since no thread may outlive the call."""
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(1) as pool:
        coming = pool.submit(source.read, number) if source.is_slow else None
        yield
    with suppress(VolPoseError):  # which is said when its turn comes
        frames.update({number: coming.result()} if coming else {})


def reload(capture: bpy.types.Object) -> None:
    if is_capture(capture):
        caches.pop(capture.session_uid, None)
        show(capture, bpy.context.scene.frame_current)


def add_capture(path: Path, source: "FrameSource", to_object: "Floats", is_alone: bool = False) -> bpy.types.Object:
    from ...core.scan.segmentation import drop_nonfinite
    from ..objects import add_scan

    capture = add_scan(source.name, drop_nonfinite(source.moved(to_object).first_readable()))
    stored = capture.volpose_stream
    for node in (node for material in capture.data.materials for node in material.node_tree.nodes):
        if node.type == "TEX_IMAGE":
            stored.images.add().image = node.image
    stored.path, stored.to_object = str(path.absolute()), json.dumps(to_object.tolist())
    stored.is_alone, stored.format_version = is_alone, FORMAT_VERSION
    lock_renders(bpy.context.scene)
    show(capture, bpy.context.scene.frame_current)
    return capture


def display(take: bpy.types.Action, capture: bool) -> None:
    """Show either the frames or the skin, since the two stand in the same place."""

    character, own = take.volpose_take.character, takes.scans_of(take)
    for scan in {scan for other in takes.takes_of(character) for scan in takes.scans_of(other)}:
        show_object(scan, capture and scan in own)
        if is_capture(scan):
            show(scan, bpy.context.scene.frame_current)
    for skin in (*characters.skins_of(character), *characters.props_of(character), *characters.furniture_of(character)):
        show_object(skin, not capture)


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
    for cache in caches.values():
        cache.is_cached |= scene.render.use_persistent_data


@handlers.persistent
def _after_undo(scene: bpy.types.Scene, *_: object) -> None:
    caches.clear()
    _before_frame(scene)


@handlers.persistent
def _before_save(destination: str = "", *_: object) -> None:
    """Blender does not remap an add-on's paths, so each is kept both whole and from the .blend."""
    for capture in bpy.data.objects:
        if capture.volpose_stream.path and capture.is_editable and (path := path_of(capture)).exists():
            stored = capture.volpose_stream
            stored.relative = ""
            with suppress(ValueError):  # on another drive
                stored.relative = Path(os.path.relpath(path, Path(destination).parent)).as_posix()
            if stored.path != str(path):
                stored.path = str(path)


@handlers.persistent
def _after_load(*_: object) -> None:
    caches.clear()
    for capture in [each for each in bpy.data.objects if each.volpose_stream.path]:
        stored = capture.volpose_stream
        home = bpy.path.abspath(capture.library.filepath) if capture.library else bpy.data.filepath
        beside = os.path.normpath(Path(home).parent / stored.relative)
        if stored.relative and beside != stored.path and Path(beside).exists():
            sound.follow_move(capture, Path(stored.path), Path(beside))
            stored.path = beside


HANDLERS = (
    (handlers.frame_change_pre, _before_frame),
    (handlers.render_post, _after_render),
    (handlers.undo_post, _after_undo),
    (handlers.redo_post, _after_undo),
    (handlers.save_pre, _before_save),
    (handlers.load_post, _after_load),
)
