"""Which objects stream frames, and from where. The panel asks on every redraw, so nothing heavy is imported."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import bpy

from ...core.model.errors import VolPoseError, check_version

if TYPE_CHECKING:
    from ...core.model.arrays import Floats
    from ...core.model.surface import Surface
    from ...formats.takes.frame_source import FrameSource

FORMAT_VERSION = 2


@dataclass
class PlaybackCache:
    """What is known of a capture while its file is open."""

    path: str
    source: "FrameSource | None" = None
    shown: int | None = None
    step: int = 0  # frames by which the playhead last moved
    ahead: "dict[int, Surface]" = field(default_factory=dict)  # the frame that it should reach next, by number
    fault: str = ""
    deformer: Any = None  # while the frames are bent
    is_cached: bool = True  # its textures may be held by a renderer


caches: dict[int, PlaybackCache] = {}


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


def cache_of(capture: bpy.types.Object) -> PlaybackCache:
    from ...formats.takes.virtual_take import open_source

    cache = caches.get(capture.session_uid)
    if cache is None or cache.path != capture.volpose_stream.path:
        cache = caches[capture.session_uid] = PlaybackCache(capture.volpose_stream.path)
        try:
            check_version(capture.volpose_stream.format_version, FORMAT_VERSION, f"'{capture.name}'")
            cache.source = open_source(path_of(capture), _import, capture.volpose_stream.is_alone, reads_times(capture))
        except VolPoseError as fault:
            cache.fault = str(fault)
    return cache


def _import(path: Path) -> "Surface":
    from ..trial_import import read_with_blender

    return read_with_blender(path)


def source_of(capture: bpy.types.Object) -> "FrameSource":
    """In the files' own coordinates, with whatever frames the folder holds now."""
    caches.pop(capture.session_uid, None)
    if (cache := cache_of(capture)).source is None:
        raise VolPoseError(cache.fault)
    return cache.source
