"""The pipeline's cameras as Blender's."""

from collections.abc import Sequence

import bpy
import numpy as np
from mathutils import Matrix

from ..core.estimate import View
from ..core.geometry.camera import Camera
from .rigs import VIEW_NAMES

DEPTH = 50.0  # metres that a camera sees


def camera_object(name: str, camera: Camera, aspect: float) -> bpy.types.Object:
    """A camera in no scene yet, whose whole picture just fits a frame `aspect` times as wide as high."""
    data = bpy.data.cameras.new(name)
    data.type = "ORTHO"
    wide = camera.width >= aspect * camera.height
    data.sensor_fit = "HORIZONTAL" if wide else "VERTICAL"
    data.ortho_scale = camera.pixel * (camera.width if wide else camera.height)
    data.clip_start, data.clip_end = camera.pixel / 10, DEPTH
    made = bpy.data.objects.new(name, data)
    made.matrix_world = Matrix.Translation(camera.position) @ Matrix(camera.axes).to_4x4()
    return made


def keep_cameras(rig: bpy.types.Object, views: Sequence[View], to_world: Matrix) -> list[bpy.types.Object]:
    """The first four views as cameras beside the rig. Ones that were kept before are used again if unmoved."""
    render = bpy.context.scene.render
    aspect = render.resolution_x * render.pixel_aspect_x / (render.resolution_y * render.pixel_aspect_y)
    scale, kept = to_world.median_scale, []
    for side, view in zip(VIEW_NAMES, views, strict=False):
        name = f"{rig.name} {side}"
        made = camera_object(name, view.camera, aspect)
        position, rotation, _ = (to_world @ made.matrix_world).decompose()
        made.matrix_world = Matrix.LocRotScale(position, rotation, None)
        made.data.ortho_scale *= scale
        made.data.clip_end *= scale
        made.data.display_size = 0.2 * scale
        same = [o for o in bpy.context.scene.objects if o.name.startswith(name) and _coincide(o, made)]
        if same:
            bpy.data.batch_remove([made, made.data])
        else:
            rig.users_collection[0].objects.link(made)
        kept.append(same[0] if same else made)
    return kept


def _coincide(old: bpy.types.Object, new: bpy.types.Object) -> bool:
    return old.type == "CAMERA" and np.allclose(old.matrix_world, new.matrix_world, atol=1e-5)
