"""Removing and adding faces in bulk. BMesh would take several times the memory of a dense scan."""

from dataclasses import dataclass

import bpy
import numpy as np

from ...core.geometry.half_edges import compacted, edge_keys
from ...core.geometry.laplacian import adjacency, mesh_edges, screened
from ...core.model.arrays import Floats, Indices, Mask
from .. import attributes
from .shape_keys import ShapeKey, add_shape_keys


@dataclass(frozen=True)
class Edit:
    points_kept: Mask
    polygons_kept: Mask
    points: Floats  # (new, 3), which are numbered on from the mesh's own
    triangles: Indices  # (new faces, 3)
    donors: Indices  # (new faces,): the polygon whose attributes each takes


def apply_edit(target: bpy.types.Object, edit: Edit) -> None:
    """What is kept stays in order, with its attributes and shape keys. The new vertices and faces come last."""
    mesh, count = target.data, len(edit.points_kept)
    starts, sizes = (attributes.read(mesh.polygons, name, dtype=np.int32) for name in ("loop_start", "loop_total"))
    corners, corner_edges = (attributes.values_of(mesh.attributes[name]) for name in (".corner_vert", ".corner_edge"))
    edges, loops_kept = attributes.values_of(mesh.attributes[".edge_verts"]), np.repeat(edit.polygons_kept, sizes)
    edges_kept = edit.points_kept[edges].all(axis=1)
    edges_kept[corner_edges[~loops_kept]] = False
    edges_kept[corner_edges[loops_kept]] = True
    rows = np.cumsum(np.append(edit.points_kept, np.ones(len(edit.points), bool)), dtype=np.int32) - 1
    edge_rows, triangles = np.cumsum(edges_kept, dtype=np.int32) - 1, rows[edit.triangles]
    edges, new_corner_edges = _with_edges_of(rows[edges[edges_kept]], triangles)
    point_donors = np.zeros(len(rows), np.int32)
    point_donors[edit.triangles] = corners[starts[edit.donors], None]
    sources = {
        "POINT": np.append(np.flatnonzero(edit.points_kept), point_donors[count:]),
        "FACE": np.append(np.flatnonzero(edit.polygons_kept), edit.donors),
        "CORNER": np.append(np.flatnonzero(loops_kept).astype(np.int32), np.repeat(starts[edit.donors], 3)),
        "EDGE": np.flatnonzero(edges_kept),
    }
    own = [a for a in mesh.attributes if a.data_type in attributes.LAYOUTS and _is_carried(a.name)]
    layers = [(a.name, a.data_type, a.domain, attributes.values_of(a)[sources[a.domain]]) for a in own]
    del sources
    normals = attributes.read(mesh.corner_normals, "vector", 3)[loops_kept] if mesh.has_custom_normals else None
    colours, uvs = mesh.color_attributes, mesh.uv_layers
    chosen = colours.active_color_name, colours.default_color_name, uvs.active_index, [uv.active_render for uv in uvs]
    points = np.vstack([attributes.positions(mesh)[edit.points_kept], edit.points])
    keys = _carried_keys(mesh, edit)

    target.shape_key_clear()
    mesh.clear_geometry()
    sizes = np.append(sizes[edit.polygons_kept], np.full(len(triangles), 3))
    for items, length in (mesh.vertices, len(points)), (mesh.edges, len(edges)), (mesh.loops, int(sizes.sum())):
        items.add(length)
    mesh.polygons.add(len(sizes))
    mesh.polygons.foreach_set("loop_start", (np.cumsum(sizes) - sizes).astype(np.int32))
    attributes.write(mesh, "position", "FLOAT_VECTOR", "POINT", points)
    attributes.write(mesh, ".edge_verts", "INT32_2D", "EDGE", edges)
    attributes.write(mesh, ".corner_vert", "INT", "CORNER", np.append(rows[corners[loops_kept]], triangles))
    attributes.write(
        mesh, ".corner_edge", "INT", "CORNER", np.append(edge_rows[corner_edges[loops_kept]], new_corner_edges)
    )
    for name, kind, domain, values in layers:
        missing = len(edges) - len(values) if domain == "EDGE" else 0
        attributes.write(
            mesh, name, kind, domain, np.concatenate([values, np.zeros((missing, *values.shape[1:]), values.dtype)])
        )
    if len(mesh.color_attributes):
        mesh.color_attributes.active_color_name, mesh.color_attributes.default_color_name = chosen[:2]
    if len(mesh.uv_layers):
        mesh.uv_layers.active_index = max(chosen[2], 0)
        mesh.uv_layers[int(np.argmax(chosen[3]))].active_render = True
    mesh.update()
    if normals is not None and len(sizes):  # a normal of zero is Blender's own
        mesh.normals_split_custom_set(np.pad(normals, ((0, triangles.size), (0, 0))))
    add_shape_keys(target, keys, np.eye(3))


def write_last(layer: bpy.types.Attribute, values: np.ndarray, chosen: Mask) -> None:
    """Change the chosen ones among a layer's last rows."""
    rows = attributes.values_of(layer)
    rows[len(rows) - len(values) :][chosen] = values[chosen]
    layer.data.foreach_set(attributes.LAYOUTS[layer.data_type][0], rows.ravel())


def _is_carried(name: str) -> bool:
    """Hidden layers are topology or selection, but for the seams of Blender 4.2."""
    return name == ".uv_seam" or not (name.startswith(".") or name in ("position", "custom_normal"))


def _with_edges_of(edges: Indices, triangles: Indices) -> tuple[Indices, Indices]:
    """The edges and then those that only the triangles have; and the edge of each of the triangles' corners."""
    keys, of_corner = np.unique(edge_keys(triangles.ravel(), triangles[:, [1, 2, 0]].ravel()), return_inverse=True)
    shared = np.flatnonzero(np.isin(edges, triangles).all(axis=1))
    _, wanted, present = np.intersect1d(keys, edge_keys(*edges[shared].T), return_indices=True)
    numbers = np.full(len(keys), -1)
    numbers[wanted] = shared[present]
    added = keys[numbers < 0]
    numbers[numbers < 0] = len(edges) + np.arange(len(added))
    return np.vstack([edges, np.column_stack([added >> 32, added & 0xFFFFFFFF]).astype(np.int32)]), numbers[of_corner]


def _carried_keys(mesh: bpy.types.Mesh, edit: Edit) -> list[ShapeKey]:
    """The new vertices move as their rim does."""
    if not mesh.shape_keys or not (blocks := mesh.shape_keys.key_blocks[1:]):
        return []
    basis, count = attributes.read(mesh.shape_keys.reference_key.data, "co", 3), len(edit.points_kept)
    offsets = np.hstack([attributes.read(block.data, "co", 3) - basis for block in blocks])
    offsets = np.pad(offsets, ((0, len(edit.points)), (0, 0)))
    used, faces = compacted(edit.triangles, len(offsets))
    offsets[used] = screened(adjacency(len(used), mesh_edges(faces)), offsets[used], np.zeros(len(used)), used < count)
    offsets = np.vstack([offsets[:count][edit.points_kept], offsets[count:]])
    columns = np.split(offsets, len(blocks), axis=1)
    return [ShapeKey(b.name, own, (b.slider_min, b.slider_max)) for b, own in zip(blocks, columns, strict=True)]
