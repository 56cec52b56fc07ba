"""Copies of scans to skin, in the character's own space."""

from dataclasses import replace

import bpy
import numpy as np
from mathutils import Matrix

from ...core.geometry.transforms import moved
from ...core.model.arrays import Floats
from ...core.scan.segmentation import drop_nonfinite
from ..context import revealed
from ..mesh_extraction import read_surface, unposed, world_points
from ..normals import unfacet
from ..objects import add_scan, lighten_dots
from .shape_keys import add_shape_keys, read_shape_keys


def copy_scan(scan: bpy.types.Object, to_metres: Floats, is_still: bool, notes: list[str]) -> bpy.types.Object | None:
    """As the scan is seen, with its modifiers applied; None if it is empty. The copy is in the active collection.

    Unless the scan `is_still`, its animated shape keys are the performance, and are not copied.
    """
    points = world_points([scan])
    if len(points) == 0:
        return None
    if scan.type != "POINTCLOUD" and scan.data is not None and np.isfinite(points.sum()):
        with revealed([scan]), unposed([scan]):
            graph = bpy.context.evaluated_depsgraph_get()
            seen = scan.evaluated_get(graph)
            mesh = bpy.data.meshes.new_from_object(seen, preserve_all_data_layers=True, depsgraph=graph)
            matrix = to_metres @ np.array(seen.matrix_world)
        if len(mesh.vertices) == len(points) and mesh.polygons:
            shapes, lost = read_shape_keys(scan, len(points), is_still)
            notes += [f"The shape key '{name}' is left out, since a modifier changes its vertices." for name in lost]
            add_shape_keys(copy := _placed(scan, mesh, matrix), shapes, matrix[:3, :3])
            return copy
        bpy.data.meshes.remove(mesh)
    # Clouds and instances are no single mesh.
    surface = drop_nonfinite(read_surface([scan]))
    copy = add_scan("Skin", replace(surface, points=moved(to_metres, surface.points, precise=True)))
    if copy.modifiers:
        lighten_dots(copy)
    return copy


def _placed(scan: bpy.types.Object, mesh: bpy.types.Mesh, matrix: Floats) -> bpy.types.Object:
    # Normals that are stored as plain directions would not turn with the limbs.
    if (normals := mesh.attributes.get("custom_normal")) and normals.data_type == "FLOAT_VECTOR":
        mesh.attributes.remove(normals)
    mesh.transform(Matrix(matrix))
    if np.linalg.det(matrix) < 0:
        mesh.flip_normals()
    for index, slot in enumerate(scan.material_slots):
        if slot.link == "OBJECT":
            mesh.materials[index] = slot.material
    copy = bpy.data.objects.new("Skin", mesh)
    copy.vertex_groups.clear()
    copy.shape_key_clear()
    bpy.context.collection.objects.link(copy)
    unfacet(copy)
    return copy
