"""A camera rig in the scene: its cameras, and its capture volume as a box to move and scale."""

from typing import TYPE_CHECKING

import bpy
from mathutils import Matrix, Vector

from ..units import units_per_metre

if TYPE_CHECKING:
    from ...core.capture.camera_rig import CameraRig, RigCamera
    from ...core.geometry.intrinsics import Lens

SERIAL = "volpose_serial"
SENSOR = 36.0  # millimetres; only its ratio to the focal length matters
LOOKING_DOWN_Z = Matrix.Diagonal((1, -1, -1, 1))


def from_metres(scene: bpy.types.Scene) -> Matrix:
    return Matrix.Scale(units_per_metre(scene), 4)


def show_rig(scene: bpy.types.Scene, rig: "CameraRig") -> list[bpy.types.Object]:
    """Cameras that were shown before are moved, not made again."""
    capture = scene.volpose_capture
    if capture.collection not in scene.collection.children_recursive:
        capture.collection = bpy.data.collections.new("Capture Rig")
        scene.collection.children.link(capture.collection)
    objects = capture.collection.objects
    old = {shown[SERIAL]: shown for shown in objects if SERIAL in shown and shown.type == "CAMERA"}
    cameras = []
    for camera in rig.cameras:
        if (shown := old.pop(camera.serial, None)) is None:
            objects.link(shown := bpy.data.objects.new(camera.name, bpy.data.cameras.new(camera.name)))
        _place(shown, camera, from_metres(scene))
        cameras.append(shown)
    bpy.data.batch_remove(old.values())
    box = volume_box(scene)
    if box is None or box.name not in objects:
        objects.link(box := bpy.data.objects.new("Capture Volume", None))
        box.empty_display_type, box.lock_rotation, capture.volume = "CUBE", (True,) * 3, box
    low, high = rig.room.volume
    box.matrix_world = from_metres(scene) @ Matrix.LocRotScale((low + high) / 2, None, (high - low) / 2)
    return [box, *cameras]


def _place(shown: bpy.types.Object, camera: "RigCamera", to_scene: Matrix) -> None:
    shown[SERIAL], shown.show_name = camera.serial, True
    place_camera(shown, camera.lens, to_scene @ Matrix(camera.pose))


def place_camera(shown: bpy.types.Object, lens: "Lens", to_scene: Matrix) -> None:
    """`to_scene` is from the real camera's coordinates."""
    data = shown.data
    position, rotation, _ = (to_scene @ LOOKING_DOWN_Z).decompose()
    shown.matrix_world = Matrix.LocRotScale(position, rotation, None)
    shown.lock_location = shown.lock_rotation = shown.lock_scale = (True,) * 3
    data.sensor_fit, data.sensor_width, data.lens = "HORIZONTAL", SENSOR, SENSOR * lens.focal / lens.width
    data.shift_x = ((lens.width - 1) / 2 - lens.matrix[0, 2]) / lens.width
    data.shift_y = (lens.matrix[1, 2] - (lens.height - 1) / 2) / lens.width
    data.display_size = 0.3 * to_scene.median_scale


def volume_box(scene: bpy.types.Scene) -> bpy.types.Object | None:
    """A box that the artist deleted lives on in the property."""
    box = scene.volpose_capture.volume
    return box if box is not None and scene.objects.get(box.name) == box else None


def volume_of(scene: bpy.types.Scene) -> list[float] | None:
    """The box's lowest and highest corner, in metres."""
    if (box := volume_box(scene)) is None:
        return None
    bpy.context.view_layer.update()
    size = box.empty_display_size
    cube = [(x, y, z) for x in (-size, size) for y in (-size, size) for z in (-size, size)]
    to_metres = from_metres(scene).inverted() @ box.matrix_world
    corners = [to_metres @ Vector(corner) for corner in (cube if box.type == "EMPTY" else box.bound_box)]
    return [round(extreme(axis), 4) for extreme in (min, max) for axis in zip(*corners, strict=True)]
