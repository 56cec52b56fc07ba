"""A sequence into the scene, upright and at its true size."""

from dataclasses import replace
from pathlib import Path

import bpy
import numpy as np

from ...core.model.errors import naming
from ...core.model.messages import missing_textures
from ...core.model.placement import Placement, find_placement
from ...core.model.settings import Settings
from ...core.scan.segmentation import drop_nonfinite
from ...formats.inputs import check_input, is_cache, is_sequence, with_convention
from ...formats.takes.frame_source import FrameSource
from ...formats.takes.virtual_take import open_source
from ..animated_objects import fit_scene, frame_kept, import_cache
from ..context import set_mode
from ..trial_import import read_with_blender
from ..units import units_per_metre
from .playback import add_capture
from .sound import add_sound


def import_sequence(
    path: Path, settings: Settings, fps: float | None, fit: bool
) -> tuple[list[bpy.types.Object], FrameSource, Placement]:
    """With `fit`, the scene takes the sequence's range and rate."""
    if not is_sequence(path):
        check_input(path)
    set_mode("OBJECT")
    scene, imported = bpy.context.scene, None
    if is_cache(path):
        with naming(path.name):
            imported, source = import_cache(path, fps, at_scene_rate=not fit)
    else:
        source = open_source(path, read_with_blender)
    with naming(source.name), frame_kept():
        first = source.first_readable()
        points, source = drop_nonfinite(first).points, replace(source, notes=(*source.notes, *missing_textures(first)))
    settings = with_convention(settings, points, source.convention)
    placement = find_placement(points, settings.unit, settings.up)
    if fit:
        fit_scene(scene, (source.numbers[0], source.numbers[-1]), source.rate(fps).fps)
    if imported:
        imported.place(placement, units_per_metre(scene))
    to_object = np.diag([*[units_per_metre(scene)] * 3, 1]) @ placement.matrix
    scans = imported.scans if imported else [add_capture(path, source, to_object)]
    for scan in scans:
        scan.volpose.unit, scan.volpose.up = placement.unit, placement.up
    source = replace(source, notes=(*source.notes, *add_sound(source.audio, scans, is_alone=fit)))
    bpy.context.view_layer.update()
    return scans, source, placement
