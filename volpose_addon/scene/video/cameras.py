"""Blender's cameras to and from real ones. A lens's distortion is kept on the movie clip behind the camera."""

import bpy
import numpy as np
from mathutils import Matrix
from scipy.spatial.transform import Rotation

from ...core.geometry.intrinsics import Lens
from ...core.lifting.keypoints import Viewpoint
from ...core.model.arrays import Floats, Indices
from ...core.model.errors import VolPoseError
from ...formats.video.video import Footage
from ..capture.rig import LOOKING_DOWN_Z, SENSOR, from_metres, place_camera
from ..character.keyframes import write_action
from ..versions import TURNS_VIDEOS_UPRIGHT

# Blender's names for OpenCV's k1, k2, p1, p2 and k3. Its two tangential terms are the other way round.
_TERMS = {
    "BROWN": ("brown_k1", "brown_k2", "brown_p2", "brown_p1", "brown_k3"),
    "POLYNOMIAL": ("k1", "k2", "", "", "k3"),
}


def viewpoint_of(camera: bpy.types.Object, size: tuple[int, int], is_placed: bool) -> Viewpoint:
    """For pictures of a given size. A camera that `is_placed` stands over the scene's ground as the real one did."""
    data, (width, height) = camera.data, size
    if data.type != "PERSP":
        raise VolPoseError(f"'{camera.name}' is not a perspective camera; set its Type to Perspective.")
    fitted = {"AUTO": max(size), "HORIZONTAL": width, "VERTICAL": height}[data.sensor_fit]
    focal = fitted * data.lens / (data.sensor_height if data.sensor_fit == "VERTICAL" else data.sensor_width)
    middle = (width - 1) / 2 - data.shift_x * fitted, (height - 1) / 2 + data.shift_y * fitted
    lens = Lens(width, height, np.array([[focal, 0, middle[0]], [0, focal, middle[1]], [0, 0, 1]]), _distortion(camera))
    if not is_placed:
        return Viewpoint(lens)
    bpy.context.view_layer.update()
    position, rotation, _ = (from_metres(bpy.context.scene).inverted() @ camera.matrix_world).decompose()
    if position.z <= 0:
        raise VolPoseError(f"'{camera.name}' is not above the ground at Z = 0; raise it, or turn off Camera Is Placed.")
    return Viewpoint(lens, np.linalg.inv(np.array(Matrix.LocRotScale(position, rotation, None) @ LOOKING_DOWN_Z)))


def _distortion(camera: bpy.types.Object) -> Floats:
    scene, terms = bpy.context.scene, np.zeros(8)
    behind = (image for image in camera.data.background_images if image.source == "MOVIE_CLIP")
    clip = next((scene.active_clip if image.use_camera_clip else image.clip for image in behind), None)
    if clip is None:
        return terms
    lens = clip.tracking.camera
    if lens.distortion_model not in _TERMS or (lens.distortion_model == "BROWN" and lens.brown_k4):
        raise VolPoseError(f"The lens of '{clip.name}' is not supported; use Polynomial, or Brown without K4.")
    terms[:5] = [getattr(lens, name, 0) for name in _TERMS[lens.distortion_model]]
    return terms


def add_camera(name: str, lens: Lens, to_scene: Floats, footage: Footage | None) -> bpy.types.Object:
    """`to_scene` is the 4x4 from the real camera's coordinates."""
    camera = bpy.data.objects.new(name, bpy.data.cameras.new(name))
    place_camera(camera, lens, Matrix(to_scene))
    if footage:
        _show_behind(camera.data, lens, footage)
    return camera


def key_rotations(camera: bpy.types.Object, frames: Indices, rotations: Floats) -> None:
    """(frames, 3, 3) rotations, from the real camera as it stands now to the real camera at each frame."""
    flip, standing = np.array(LOOKING_DOWN_Z)[:3, :3], np.array(camera.matrix_world)[:3, :3]
    turns = Rotation.from_matrix(standing @ flip @ rotations.swapaxes(1, 2) @ flip).as_quat()[:, [3, 0, 1, 2]]
    turns[1:] *= np.cumprod(np.sign(np.sum(turns[1:] * turns[:-1], axis=1)))[:, None]
    camera.rotation_mode = "QUATERNION"
    write_action(camera, camera.name, {("rotation_quaternion", "Object Transforms"): np.column_stack([frames, turns])})


def _show_behind(data: bpy.types.Camera, lens: Lens, footage: Footage) -> None:
    try:
        clip = bpy.data.movieclips.load(str(footage.path.absolute()))
    except RuntimeError:
        return  # the motion is worth having, even where this Blender cannot play its video
    clip.frame_start = footage.span[0]
    image = data.background_images.new()
    image.source, image.clip, image.alpha, data.show_background_images = "MOVIE_CLIP", clip, 1.0, True
    if footage.quarter_turns and not TURNS_VIDEOS_UPRIGHT:
        image.rotation, image.frame_method = -footage.quarter_turns * np.pi / 2, "FIT"
        image.scale = max(lens.width / lens.height, lens.height / lens.width) ** (footage.quarter_turns % 2)
        return
    tracked = clip.tracking.camera
    tracked.sensor_width, tracked.focal_length = SENSOR, data.lens
    tracked.principal_point_pixels = lens.matrix[0, 2] + 0.5, lens.height - 0.5 - lens.matrix[1, 2]
    if lens.distortion[:5].any() and not lens.distortion[5:].any():
        tracked.distortion_model, image.clip_user.use_render_undistorted = "BROWN", True
        for name, term in zip(_TERMS["BROWN"], lens.distortion, strict=False):
            setattr(tracked, name, term)
