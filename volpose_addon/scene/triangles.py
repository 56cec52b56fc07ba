"""A mesh's triangles. One that has only triangles is read without Blender's own list, which it would keep."""

import bpy
import numpy as np

from ..core.model.arrays import Indices
from . import attributes


def triangle_count(mesh: bpy.types.Mesh) -> int:
    return len(mesh.loops) - 2 * len(mesh.polygons)


def corner_vertices(mesh: bpy.types.Mesh) -> Indices:
    return attributes.values_of(mesh.attributes[".corner_vert"]) if mesh.loops else np.empty(0, np.int32)


def triangle_corners(mesh: bpy.types.Mesh) -> Indices:
    """(triangles, 3)"""
    if triangle_count(mesh) == len(mesh.polygons):
        return np.arange(len(mesh.loops), dtype=np.int32).reshape(-1, 3)
    return attributes.read(mesh.loop_triangles, "loops", 3, np.int32)


def by_triangle(mesh: bpy.types.Mesh, values: np.ndarray) -> np.ndarray:
    """The corners' values as (triangles, 3, ...)."""
    if triangle_count(mesh) == len(mesh.polygons):
        return values.reshape(-1, 3, *values.shape[1:])
    return values[triangle_corners(mesh)]


def triangle_polygons(mesh: bpy.types.Mesh) -> Indices:
    if triangle_count(mesh) == len(mesh.polygons):
        return np.arange(len(mesh.polygons), dtype=np.int32)
    return attributes.read(mesh.loop_triangle_polygons, "value", dtype=np.int32)


def triangle_slots(mesh: bpy.types.Mesh, count: int | None = None) -> Indices:
    """The material slot of each, among `count` or the mesh's own."""
    count, indices = len(mesh.materials) if count is None else count, mesh.attributes.get("material_index")
    if count < 2 or indices is None:
        return np.zeros(triangle_count(mesh), np.int16)
    return attributes.values_of(indices).clip(0, count - 1).astype(np.int16)[triangle_polygons(mesh)]
