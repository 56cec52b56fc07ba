"""Showing a scan in a 3D viewport."""

import math
from collections.abc import Iterable, Sequence

import bpy
from mathutils import Euler, Vector

from .context import select_only

DISTANCE = 1.45  # of the scan's diagonal, at the default lens
PITCH = math.radians(85)
KNEE_HEIGHT, ELBOW_ROOM = 0.5, 0.8  # metres


def present(scans: Sequence[bpy.types.Object], selected: Sequence[bpy.types.Object]) -> None:
    """Bring new scans into every viewport, in their colours."""
    bpy.context.view_layer.update()
    select_only(selected, selected[0])
    for area in bpy.context.screen.areas if bpy.context.screen else ():
        if area.type == "VIEW_3D":
            frame(area.spaces.active, scans)
            show_colours(area.spaces.active, scans)


def clear_place(wanted: Vector) -> Vector:
    """Where a figure can stand and be seen: beside whatever stands there already, such as a new file's cube."""
    place = wanted.copy()
    boxes = [_bounds([each]) for each in bpy.context.visible_objects if each.type == "MESH"]
    for low, high in sorted(boxes, key=lambda box: box[1].x):
        knee = place + Vector((0, 0, KNEE_HEIGHT))
        if all(a < b < c for a, b, c in zip(low, knee, high, strict=True)):
            place.x = high.x + ELBOW_ROOM
    return place


def _bounds(objects: Sequence[bpy.types.Object]) -> tuple[Vector, Vector]:
    axes = list(
        zip(*(each.matrix_world @ Vector(corner) for each in objects for corner in each.bound_box), strict=True)
    )
    return Vector([min(axis) for axis in axes]), Vector([max(axis) for axis in axes])


def frame(space: bpy.types.SpaceView3D, scans: Sequence[bpy.types.Object], yaw: float | None = None) -> None:
    """Look at the scans, from `yaw` radians round Z if given. At zero the view is from -Y."""
    bpy.context.view_layer.update()
    low, high = _bounds(scans)
    view = space.region_3d
    view.view_location, view.view_distance = (low + high) / 2, DISTANCE * (high - low).length
    if view.view_perspective == "CAMERA":
        view.view_perspective = "PERSP"
    if yaw is not None:
        view.view_rotation = Euler((PITCH, 0, yaw)).to_quaternion()


def show_camera(screens: Iterable[bpy.types.Screen]) -> None:
    for area in (area for screen in screens for area in screen.areas if area.type == "VIEW_3D"):
        area.spaces.active.region_3d.view_perspective = "CAMERA"


def show_colours(space: bpy.types.SpaceView3D, scans: Sequence[bpy.types.Object]) -> None:
    """Solid shading hides textures by default, and cannot colour a point cloud at all."""
    meshes = [scan.data for scan in scans if scan.type == "MESH"]
    shading = space.shading
    if shading.type != "SOLID":
        return
    if any(mesh.color_attributes and not mesh.polygons for mesh in meshes):
        shading.type = "MATERIAL"
    elif shading.color_type in ("MATERIAL", "TEXTURE", "VERTEX"):
        if any(mesh.uv_layers and mesh.materials for mesh in meshes):
            shading.color_type = "TEXTURE"
        elif any(mesh.color_attributes for mesh in meshes):
            shading.color_type = "VERTEX"
