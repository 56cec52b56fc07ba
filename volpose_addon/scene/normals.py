"""Smooth shading for a scan, whose facets and seams are an accident of its file."""

import bpy
import numpy as np

from ..core.geometry.graphs import weld_vertices
from ..core.geometry.half_edges import smooth_normals
from ..core.model.arrays import Floats, Indices
from . import attributes
from .triangles import by_triangle, corner_vertices

SPLIT = 0.0005  # the share of doubled vertices, under which they are no seam
FACETED = 0.3  # the share of sharp faces or edges, over which nobody chose them


def unfacet(scan: bpy.types.Object) -> None:
    """Normals that the file or the artist has given stay, unless they are only those of the faces."""
    mesh = scan.data
    sharp = [mesh.attributes[name] for name in ("sharp_face", "sharp_edge") if name in mesh.attributes]
    if any(len(each.data) and attributes.values_of(each).mean() > FACETED for each in sharp):
        if mesh.has_custom_normals:
            with bpy.context.temp_override(object=scan, active_object=scan, mesh=mesh):
                bpy.ops.mesh.customdata_custom_splitnormals_clear()
        for name in {"sharp_face", "sharp_edge"} & set(mesh.attributes.keys()):
            mesh.attributes.remove(mesh.attributes[name])


def smooth_across_seams(mesh: bpy.types.Mesh) -> None:
    """Where a file has split the vertices for its UVs, and given no normals, each side would be shaded alone."""
    if not mesh.has_custom_normals and mesh.normals_domain == "POINT":
        firsts = _rim(mesh)[1]
        if np.sum(firsts != np.arange(len(firsts))) > SPLIT * len(mesh.vertices):
            mesh.normals_split_custom_set_from_vertices(welded_normals(mesh))


def welded_normals(mesh: bpy.types.Mesh) -> Floats:
    """Those of its vertices, as if there were no seams."""
    (rim, firsts), welded = _rim(mesh), np.arange(len(mesh.vertices), dtype=np.int32)
    welded[rim] = rim[firsts]
    return smooth_normals(attributes.positions(mesh), by_triangle(mesh, welded[corner_vertices(mesh)]))[welded]


def _rim(mesh: bpy.types.Mesh) -> tuple[Indices, Indices]:
    """The vertices on its borders, and for each the first among them in the same place."""
    uses = np.zeros(len(mesh.edges), np.uint8)
    np.add.at(uses, attributes.values_of(mesh.attributes[".corner_edge"]), np.uint8(1))
    rim = np.unique(attributes.values_of(mesh.attributes[".edge_verts"])[uses == 1])
    return rim, weld_vertices(attributes.positions(mesh)[rim])
