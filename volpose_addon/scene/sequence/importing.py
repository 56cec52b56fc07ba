"""A sequence into the scene, upright and at its true size."""

from dataclasses import replace
from pathlib import Path

import bpy
import numpy as np

from ...core.placement import Placement, find_placement
from ...core.scan.person import without_gaps
from ...core.settings import Settings
from ...inputs import CACHE_SUFFIXES, check_input, is_sequence, with_convention
from ...reporting import missing_textures, naming
from ...sequences.sources import Source, open_source
from ..state import set_mode
from .frames import fit_scene, frame_kept, import_cache
from .streaming import add_capture


def import_sequence(
    path: Path, settings: Settings, fps: float | None, fit: bool
) -> tuple[list[bpy.types.Object], Source, Placement]:
    """With `fit`, the scene takes the sequence's range and rate."""
    if not is_sequence(path):
        check_input(path)
    set_mode("OBJECT")
    scene, imported = bpy.context.scene, None
    units_per_metre = 1.0 if scene.unit_settings.system == "NONE" else 1 / scene.unit_settings.scale_length
    if path.is_file() and path.suffix.lower() in CACHE_SUFFIXES:
        with naming(path.name):
            imported, source = import_cache(path, fps, at_scene_rate=not fit)
    else:
        source = open_source(path)
    with naming(source.name), frame_kept():
        first = source.first_readable()
        points, source = without_gaps(first).points, replace(source, notes=(*source.notes, *missing_textures(first)))
    settings = with_convention(settings, points, source.convention)
    placement = find_placement(points, settings.unit, settings.up)
    if fit:
        fit_scene(scene, (source.numbers[0], source.numbers[-1]), source.rate(fps).fps)
    if imported:
        imported.place(placement, units_per_metre)
    to_object = np.diag([*[units_per_metre] * 3, 1]) @ placement.matrix
    scans = imported.scans if imported else [add_capture(path, source, to_object)]
    for scan in scans:
        scan.volpose.unit, scan.volpose.up = placement.unit, placement.up
    bpy.context.view_layer.update()
    return scans, source, placement
