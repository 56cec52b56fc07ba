"""The paper's direct projection: points drawn straight onto a camera's pixels."""

from collections.abc import Sequence

import cv2
import numpy as np

from ..geometry.camera import Camera
from ..geometry.depth_buffer import nearest_points
from ..geometry.point_cloud import Cloud, point_spacing, sample, thin
from ..model.arrays import Bytes
from ..model.surface import Surface
from . import shading


def project_cloud(cloud: Cloud, camera: Camera, spacing: float) -> Bytes:
    """A picture of points that lie about `spacing` apart, shaded by the slope of its depths."""
    index, depth = nearest_points(cloud.points, camera, spacing)
    covered = index >= 0
    cover = covered.astype(np.float32)
    blur = max(0.7, 0.7 * spacing / camera.pixel)
    smooth = cv2.GaussianBlur(np.where(covered, depth, 0), (0, 0), blur)
    smooth = smooth / np.maximum(cv2.GaussianBlur(cover, (0, 0), blur), 1e-6)
    across, down = (cv2.Sobel(smooth, -1, dx, 1 - dx, ksize=1, scale=0.5)[covered] for dx in (1, 0))
    right, up, back = shading.LIGHT
    lit = np.maximum(across * right - down * up + back, 0) / np.sqrt(across**2 + down**2 + 1)
    ambient = shading.AMBIENT_CLAY if cloud.colours is None else shading.AMBIENT_COLOURED
    colours = np.array(shading.CLAY, np.uint8) if cloud.colours is None else cloud.colours.take(index[covered], axis=0)
    picture = np.tile(np.array(shading.BACKGROUND, np.uint8), (camera.height * camera.width, 1))
    picture[np.flatnonzero(covered)] = colours * (ambient + (1 - ambient) * lit[:, None])
    return picture.reshape(camera.height, camera.width, 3)


def project_surface(surface: Surface, cameras: Sequence[Camera]) -> list[Bytes]:
    """Pictures of a mesh or a cloud, as a Renderer gives them."""
    cloud = thin(sample(surface, 600_000), 0.6 * min(camera.pixel for camera in cameras))
    spacing = point_spacing(cloud.points)
    return [project_cloud(cloud, camera, spacing) for camera in cameras]
