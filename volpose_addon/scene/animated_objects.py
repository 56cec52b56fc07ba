"""Frames that the scene plays: animated objects, and Alembic and USD caches."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import bpy
import numpy as np

from ..core.model.errors import VolPoseError, naming
from ..core.model.placement import METRES_PER_UNIT, Placement
from ..core.model.settings import USUAL_FPS
from ..core.model.surface import Surface
from ..formats.inputs import Convention
from ..formats.takes.frame_source import FrameSource, Span
from ..formats.video.audio import find_audio
from .importer_process import rehearse
from .importing import Imported
from .mesh_extraction import fingerprint, read_surface
from .objects import show_cloud
from .rigs import find_object, has_geometry, roots
from .units import scene_fps, set_rate
from .versions import expose_usd, usd_without_scaling

STAMPED_FRAMES = 4  # of animated objects: each costs an evaluation of the scene
_ALEMBIC_RATE = re.compile(rb"FramesPerTimeUnit=(\d+(?:\.\d+)?)")
_ALEMBIC_TAIL = 1 << 20  # bytes at the end, where an archive describes itself


def fit_scene(scene: bpy.types.Scene, span: Span, fps: float) -> None:
    set_rate(scene, fps)
    scene.frame_start, scene.frame_end = span
    if not span[0] <= scene.frame_current <= span[1]:
        scene.frame_set(span[0])


@contextmanager
def frame_kept() -> Iterator[None]:
    scene = bpy.context.scene
    number, fraction = scene.frame_current, scene.frame_subframe
    try:
        yield
    finally:
        if (scene.frame_current, scene.frame_subframe) != (number, fraction):
            scene.frame_set(number, subframe=fraction)


def object_source(objects: Sequence[bpy.types.Object], numbers: Sequence[int]) -> FrameSource:
    """Animated objects in world space. Reading moves the playhead."""
    name, uids = objects[0].name, [each.session_uid for each in objects]

    def at(number: int) -> list[bpy.types.Object]:
        if len(found := [each for uid in uids if (each := find_object(uid))]) < len(uids):
            raise VolPoseError(f"{name} is no longer in the scene; bring it back.")
        bpy.context.scene.frame_set(number)
        return found

    def read(number: int) -> Surface:
        with naming(f"Frame {number}"):
            return read_surface(at(number))

    def stamp(number: int, _hasher: object) -> object:
        if number not in numbers[:: len(numbers) // STAMPED_FRAMES + 1]:
            return None
        with frame_kept():
            return fingerprint(at(number))

    return FrameSource(
        name, numbers, read, stamp, needs_blender=True, fps=scene_fps(bpy.context.scene), fps_from="the scene"
    )


def import_cache(path: Path, fps: float | None, at_scene_rate: bool = False) -> tuple[Imported, FrameSource]:
    """The cache's objects, and its frames in the file's own coordinates. The scene takes its rate, if allowed."""
    rehearse(path)
    scene, before = bpy.context.scene, set(bpy.data.objects)
    span, rate = (scene.frame_start, scene.frame_end), scene_fps(scene)
    is_alembic = path.suffix.lower() == ".abc"
    if not (bpy.app.build_options.alembic if is_alembic else bpy.app.build_options.usd):
        raise VolPoseError(f"This Blender was built without {path.suffix} files; use the one from blender.org.")
    scene.frame_start = scene.frame_end = 1  # which a cache of one frame leaves as it is
    try:
        with frame_kept():
            convention, turned, own = (_alembic if is_alembic else _usd)(
                path.absolute(), rate if at_scene_rate else fps
            )
        numbers, objects = (
            range(scene.frame_start, scene.frame_end + 1),
            [o for o in bpy.data.objects if o not in before],
        )
        if not any(map(has_geometry, objects)):
            raise RuntimeError("no geometry")
    except RuntimeError as error:
        set_rate(scene, rate)
        raise VolPoseError(
            "Blender finds no mesh or points in this cache; it may be cut short, so export it again."
        ) from error
    finally:
        scene.frame_start, scene.frame_end = span
    # The cache may drive its objects' own transforms, so a parent is what stands them upright.
    holder = bpy.data.objects.new(path.stem, None)
    bpy.context.collection.objects.link(holder)
    for root in roots(objects):
        root.parent = holder
    for cloud in (each for each in objects if each.type == "MESH" and not each.data.polygons):
        show_cloud(cloud)
    bpy.context.view_layer.update()
    to_file = np.linalg.inv(Placement("m", "y" if turned else "z", 1.0, np.zeros(3)).matrix)
    imported = Imported([holder, *objects], to_file, convention)
    source = object_source(imported.scans, numbers).moved(to_file)
    source = source if at_scene_rate else replace(source, fps=own, fps_from="the cache")
    audio, notes = find_audio(path, path.stem, numbers[0], other_files=[path])
    source = replace(source, audio=audio, notes=notes)
    return imported, replace(source, name=path.stem, stamp=lambda _, hasher: hasher(path), convention=convention)


def _alembic(path: Path, fps: float | None) -> tuple[Convention, bool, float | None]:
    """An archive's samples stand at times, not frames, so the rate must be right before it is opened."""
    with path.open("rb") as stream:
        stream.seek(max(path.stat().st_size - _ALEMBIC_TAIL, 0))
        stated = _ALEMBIC_RATE.search(stream.read())
    own = float(stated[1]) if stated else None
    set_rate(bpy.context.scene, fps or own or USUAL_FPS)
    bpy.ops.wm.alembic_import(filepath=str(path), as_background_job=False, set_frame_range=True)
    return Convention(up="y"), True, own


def _usd(path: Path, fps: float | None) -> tuple[Convention, bool, float | None]:
    expose_usd()
    try:
        from pxr import Usd, UsdGeom
    except ImportError as error:
        raise VolPoseError("This bpy module cannot open USD caches; use 4.5 or later, or Blender itself.") from error

    stage = Usd.Stage.Open(str(path), Usd.Stage.LoadNone)
    metres, up = UsdGeom.GetStageMetersPerUnit(stage), str(UsdGeom.GetStageUpAxis(stage)).lower()
    bpy.ops.wm.usd_import(filepath=str(path), set_frame_range=True, **usd_without_scaling())
    set_rate(bpy.context.scene, fps or stage.GetTimeCodesPerSecond())
    unit = next((name for name, size in METRES_PER_UNIT.items() if size == metres), None)
    return Convention(unit, up), up == "y", stage.GetTimeCodesPerSecond()
