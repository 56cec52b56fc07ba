"""The artist's markers on a scan, as empties that hang from it."""

from collections.abc import Sequence

import bpy

from ..core.model.corrections import MARKERS, Places
from ..core.model.errors import VolPoseError

MARKER = "volpose_marker"  # on an empty: the place that it marks
SIZE = 0.02  # of the scan's longest side


def _empties(scans: Sequence[bpy.types.Object]) -> dict[str, bpy.types.Object]:
    return {child[MARKER]: child for scan in scans for child in scan.children if MARKER in child and child.users_scene}


def marker_label(name: str) -> str:
    return name.replace("_", " ").title()


def markers_on(scans: Sequence[bpy.types.Object]) -> Places:
    """In world space: all of them, or none."""
    found = _empties(scans)
    if found and (missing := [name for name in MARKERS if name not in found]):
        raise VolPoseError(
            f"The {marker_label(missing[0])} marker is gone; place the markers again, or delete the rest."
        )
    return {name: empty.matrix_world.translation[:] for name, empty in found.items()}


def set_markers(scans: Sequence[bpy.types.Object], places: Places) -> None:
    """In world space. Those that are there already are moved."""
    found, scan = _empties(scans), scans[0]
    for name, place in places.items():
        if (empty := found.get(name)) is None:
            empty = bpy.data.objects.new(marker_label(name), None)
            empty.empty_display_type, empty.empty_display_size = "SPHERE", SIZE * max(scan.dimensions)
            empty[MARKER], empty.show_in_front, empty.parent = name, True, scan
            scan.users_collection[0].objects.link(empty)
        empty.matrix_parent_inverse, empty.location = empty.parent.matrix_world.inverted_safe(), place
    bpy.context.view_layer.update()
