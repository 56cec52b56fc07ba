"""Blender as the pipeline's Renderer: Cycles on the CPU, which needs neither a display nor a GPU."""

import tempfile
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import bpy
import numpy as np

from ..core.geometry.camera import Camera
from ..core.model.arrays import Bytes
from ..core.model.errors import VolPoseError
from ..core.model.surface import Surface
from ..core.views import shading
from ..core.views.projection import project_surface
from . import attributes
from .cameras import camera_object
from .context import temporary_data
from .nodes import add_node
from .objects import Shading, add_dots, surface_object

NORMAL = "surface_normal"
GAMMA = 2.2  # near enough to sRGB's curve to carry a factor across it
MOST_POINTS = 600_000
_TARGA_HEADER = 18  # bytes

MOST_FACES = 1_500_000  # past which each pixel has many, and Cycles would take gigabytes to draw the same


def render_surface(surface: Surface, cameras: Sequence[Camera]) -> list[Bytes]:
    """One sRGB picture for each camera, top row first, from a scene that is removed afterwards."""
    if surface.faces is not None and len(surface.faces) > MOST_FACES:
        return project_surface(surface, cameras)
    if "cycles" not in bpy.context.preferences.addons:
        raise VolPoseError("Cycles is turned off; enable it in Preferences, or set Renderer to Point Projection.")
    with temporary_data(), tempfile.TemporaryDirectory() as folder:
        scene = _scene()
        clay = surface.colours is None and surface.textures is None
        shading = partial(_shade, clay=clay, cloud=surface.faces is None)
        if surface.faces is None:
            subject = _cloud(surface, min(camera.pixel for camera in cameras), shading)
        else:
            subject = surface_object("VolPose", surface, shading)
        for material in subject.data.materials:
            material.cycles.emission_sampling = "NONE"  # or every face becomes a lamp
        scene.collection.objects.link(subject)
        lenses = [camera_object("VolPose", camera, camera.width / camera.height) for camera in cameras]
        for lens in lenses:
            scene.collection.objects.link(lens)
        path = Path(folder, "view.tga")
        scene.render.use_persistent_data = True  # builds the geometry once for all cameras
        try:
            return [_picture(scene, lens, camera, path) for lens, camera in zip(lenses, cameras, strict=True)]
        finally:
            # Only this frees the render's dependency graph. Left behind, it points at the removed scene,
            # and Blender follows that pointer whenever an object is added.
            scene.render.use_persistent_data = False


def _scene() -> bpy.types.Scene:
    scene = bpy.data.scenes.new("VolPose")
    render, cycles = scene.render, scene.cycles
    render.engine = "CYCLES"
    render.use_compositing = render.use_sequencer = False
    render.film_transparent = True
    render.dither_intensity = 0
    render.resolution_percentage = 100
    render.image_settings.file_format = "TARGA_RAW"
    render.image_settings.color_mode = "RGBA"
    cycles.device = "CPU"
    cycles.samples = 1
    cycles.max_bounces = 0
    cycles.filter_width = 0.01  # the one sample falls in the middle of its pixel
    cycles.use_denoising = cycles.use_adaptive_sampling = cycles.use_light_tree = False
    scene.view_settings.view_transform = "Standard"
    return scene


def _cloud(surface: Surface, pixel: float, shading: Shading) -> bpy.types.Object:
    from scipy.spatial import KDTree

    from ..core.geometry.point_cloud import point_spacing, sample, thin
    from ..core.scan.outer_surface import unsigned_normals

    middle = np.median(surface.points[:: len(surface.points) // 1000 + 1], axis=0)
    cloud = thin(sample(surface, MOST_POINTS, middle), pixel)
    spacing = point_spacing(cloud.points)
    made = surface_object("VolPose", Surface(cloud.points + middle, cloud.colours), shading)
    add_dots(made, made.data.materials[0], spacing)
    places = thin(cloud, 2.5 * spacing).points
    normals = unsigned_normals(places, cloud.points, neighbours=16)[KDTree(places).query(cloud.points)[1]]
    attributes.write(made.data, NORMAL, "FLOAT_VECTOR", "POINT", normals)
    return made


def _shade(
    tree: bpy.types.NodeTree, colour: bpy.types.NodeSocket | None, clay: bool, cloud: bool
) -> bpy.types.NodeSocket:
    """The formula of `look`, as an emission, so that one sample has no noise."""

    def math(operation: str, *values: object) -> bpy.types.NodeSocket:
        return add_node(tree, "ShaderNodeMath", dict(enumerate(values)), operation=operation).outputs[0]

    def along(right: float, up: float, back: float) -> bpy.types.NodeSocket:
        inputs = {0: normal, 1: (right, up, -back)}  # in Cycles, a camera's Z points away from it
        return add_node(tree, "ShaderNodeVectorMath", inputs, operation="DOT_PRODUCT").outputs["Value"]

    if cloud:
        source = add_node(tree, "ShaderNodeAttribute", attribute_name=NORMAL).outputs["Vector"]
    else:
        source = add_node(tree, "ShaderNodeNewGeometry").outputs["True Normal"]
    spaces = {"convert_from": "WORLD", "convert_to": "CAMERA"}
    normal = add_node(tree, "ShaderNodeVectorTransform", {0: source}, **spaces).outputs[0]
    lit = math("MAXIMUM", math("MULTIPLY", along(*shading.LIGHT), math("SIGN", along(0, 0, 1))), 0)
    ambient = shading.AMBIENT_CLAY if clay else shading.AMBIENT_COLOURED
    strength = math("POWER", math("MULTIPLY_ADD", lit, 1 - ambient, ambient), GAMMA)
    plain = (*(np.array(shading.CLAY) / 255) ** GAMMA, 1)
    return add_node(tree, "ShaderNodeEmission", {"Color": colour or plain, "Strength": strength}).outputs[0]


def _picture(scene: bpy.types.Scene, lens: bpy.types.Object, camera: Camera, path: Path) -> Bytes:
    scene.camera = lens
    scene.render.resolution_x, scene.render.resolution_y = camera.width, camera.height
    scene.render.filepath = str(path)
    # Python can reach a render's pixels only through a file. Raw Targa is BGRA, bottom row first.
    bpy.ops.render.render(write_still=True, scene=scene.name)
    pixels = np.fromfile(path, np.uint8, 4 * camera.width * camera.height, offset=_TARGA_HEADER)
    pixels = pixels.reshape(camera.height, camera.width, 4)[::-1]
    return np.where(pixels[..., 3:] > 127, pixels[..., 2::-1], np.array(shading.BACKGROUND, np.uint8))
