"""One frame into a capture's object."""

from dataclasses import replace

import bpy

from ...core.model.arrays import Bytes
from ...core.model.errors import VolPoseError
from ...core.model.surface import Surface
from ...core.scan.segmentation import drop_nonfinite
from ..objects import fill_mesh
from . import captures


def fill(capture: bpy.types.Object, surface: Surface, number: int) -> None:
    surface, stored, mesh = drop_nonfinite(surface), capture.volpose_stream, capture.data
    if surface.faces is not None:
        # A face that names a vertex twice can crash Blender, and validating the mesh takes longer than a frame.
        first, second, third = surface.faces.T
        is_whole = (first != second) & (second != third) & (third != first)
        surface = surface if is_whole.all() else surface.with_faces(is_whole)
        if not len(surface.faces if surface.faces is not None else ()):
            raise VolPoseError(f"Frame {number} has no faces; export it again.")
    if stored.take:
        from ..character.vertex_groups import write_groups
        from .capture_deform import CaptureDeformer

        cache = captures.cache_of(capture)
        bender = cache.deformer = cache.deformer or CaptureDeformer.of(capture, stored.take)
        points, weights = bender.at_rest(capture, surface.points, number)
        mesh.clear_geometry()
        fill_mesh(mesh, replace(surface, points=points))
        write_groups(capture, weights, bender.groups)
    else:
        mesh.clear_geometry()
        fill_mesh(mesh, surface)
    if surface.faces is not None:
        mesh.shade_smooth()
    cache = captures.cache_of(capture)
    if cache.is_cached and any(scene.render.use_persistent_data for scene in capture.users_scene):
        _swap_images(capture)
    cache.is_cached = False
    for entry, pixels in zip(stored.images, surface.textures.images if surface.textures else (), strict=False):
        if entry.image:
            _repack(entry.image, pixels)
    mesh.update_tag()


def _swap_images(capture: bpy.types.Object) -> None:
    """With Persistent Data, Cycles reads an image again only if the last render did not use it."""
    trees = [slot.material.node_tree for slot in capture.material_slots if slot.material and slot.material.node_tree]
    for entry in (entry for entry in capture.volpose_stream.images if entry.image):
        entry.image, entry.spare = entry.spare or entry.image.copy(), entry.image
        for node in (node for tree in trees for node in tree.nodes if getattr(node, "image", None) == entry.spare):
            node.image = entry.image


def _repack(image: bpy.types.Image, pixels: Bytes) -> None:
    """As a packed bitmap, which is quicker than floats and does not count as unsaved painting."""
    import cv2

    data = cv2.imencode(".bmp", cv2.cvtColor(cv2.flip(pixels, 0), cv2.COLOR_RGB2BGR))[1].tobytes()
    image.pack(data=data, data_len=len(data))
    image.source = "FILE"
    image.buffers_free()
    image.update_tag()
