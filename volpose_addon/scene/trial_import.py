"""Reading a file without keeping its objects: for one frame of a series, or to see whether Blender survives it."""

from contextlib import suppress
from pathlib import Path

import bpy

from ..core.model.errors import VolPoseError, naming
from ..core.model.surface import Surface
from ..formats.inputs import CACHE_SUFFIXES
from ..worker.client import is_worker
from .context import temporary_data
from .importer_process import call_in_other_blender
from .importing import import_with_blender
from .mesh_extraction import fingerprint


def read_with_blender(path: Path) -> Surface:
    with naming(path.name):
        surface: Surface = read_frame(path) if is_worker() else call_in_other_blender("read_frame", path)
    return surface


def read_frame(path: Path, progress: object = None) -> Surface:
    with temporary_data():
        scene = bpy.data.scenes.new("VolPose")  # importers change the selection and the mode
        place = {"scene": scene, "view_layer": scene.view_layers[0], "collection": scene.collection}
        with bpy.context.temp_override(**place, active_object=None, object=None):
            return import_with_blender(path).surface()


def try_file(path: Path, progress: object = None) -> None:
    """A cache is read anew on each frame, so all of them are tried."""
    from .animated_objects import import_cache

    if path.suffix.lower() == ".blend":
        with suppress(RuntimeError):  # the real attempt reports it
            bpy.ops.wm.open_mainfile(filepath=str(path), use_scripts=False)
    elif path.suffix.lower() in CACHE_SUFFIXES:
        imported, source = import_cache(path, None)
        for number in source.numbers:
            bpy.context.scene.frame_set(number)
            fingerprint(imported.scans)
    else:
        with suppress(VolPoseError):
            read_frame(path)
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
