"""Millions of triangles into a GLB. Blender's exporter takes a kilobyte for each, so it is given a stand-in of one
triangle for each material, and the arrays are put in its place afterwards.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

import bpy
import numpy as np
from scipy import sparse

from ..core.geometry.decimation import Decimated
from ..core.geometry.half_edges import shared_corners
from ..core.model.arrays import Floats, Indices
from ..core.model.memory import release_memory
from ..core.model.rotations import unit
from ..formats.glb import INDICES, Glb
from ..scene import attributes
from ..scene.character.reduced_mesh import reduced_object
from ..scene.character.vertex_groups import read_groups
from ..scene.normals import welded_normals
from ..scene.triangles import by_triangle, corner_vertices, triangle_count, triangle_slots

HEAVY = 250_000  # triangles
BLOCK = 100_000  # vertices whose weights are read at a time
NORMAL_STEPS = 500
_FULL = 2**16 - 1  # a weight or a colour of one


def is_heavy(candidate: bpy.types.Object) -> bool:
    return candidate.type == "MESH" and triangle_count(candidate.data) > HEAVY


@contextmanager
def stood_in_for(objects: Sequence[bpy.types.Object]) -> Iterator[list[bpy.types.Object]]:
    """The heavy meshes among them, each of which holds a stand-in meanwhile."""
    heavy = {each: each.data for each in objects if is_heavy(each)}
    for each, mesh in heavy.items():
        release_memory()
        firsts = np.unique(triangle_slots(mesh), return_index=True)[1]
        faces = by_triangle(mesh, corner_vertices(mesh))[firsts]
        each.data = reduced_object([each], Decimated(faces, 3 * firsts[:, None] + np.arange(3), firsts), True).data
    try:
        yield list(heavy)
    finally:
        for each, mesh in heavy.items():
            each.data = mesh


def put_in_place(glb: Glb, heavy: bpy.types.Object, influences: int) -> None:
    node = next(node for node in glb.json["nodes"] if node.get("name") == heavy.name and "mesh" in node)
    mesh, written = heavy.data, glb.json["meshes"][node["mesh"]]
    written["name"], primitives = heavy.name, written["primitives"]
    layers = {f"TEXCOORD_{index}": mesh.attributes[uvs.name] for index, uvs in enumerate(mesh.uv_layers)}
    if mesh.color_attributes:
        layers["COLOR_0"] = mesh.color_attributes[max(mesh.color_attributes.render_color_index, 0)]
    layers = {name: layer for name, layer in layers.items() if any(name in each["attributes"] for each in primitives)}
    release_memory()
    vertices, indices, arrays = _indexed(mesh, layers)
    release_memory()
    if "skin" in node:
        joints = [glb.json["nodes"][joint]["name"] for joint in glb.json["skins"][node["skin"]]["joints"]]
        bones, shares = np.zeros((2, -(-influences // 4), len(vertices), 4), np.uint16)
        for block in (slice(start, start + BLOCK) for start in range(0, len(vertices), BLOCK)):
            bones[:, block], shares[:, block] = _weights(read_groups(heavy, joints, vertices[block]), len(bones))
        for number in range(len(bones)):
            arrays |= {f"JOINTS_{number}": bones[number], f"WEIGHTS_{number}": shares[number]}
    found = {
        name: glb.add(values, normalized=True) if name.startswith(("COLOR", "WEIGHTS")) else glb.add(values)
        for name, values in arrays.items()
    }
    points, targets = attributes.positions(mesh), []
    found["POSITION"] = _add_places(glb, points[vertices])
    for key in (mesh.shape_keys.key_blocks[name] for name in written.get("extras", {}).get("targetNames", ())):
        targets.append({"POSITION": _add_places(glb, (attributes.read(key.data, "co", 3) - points)[vertices])})
    slots = triangle_slots(mesh)
    for primitive, slot in zip(primitives, np.unique(slots), strict=True):
        own = {name: index for name, index in found.items() if name != "COLOR_0" or name in primitive["attributes"]}
        primitive |= {"attributes": own, "indices": glb.add(indices.compress(slots == slot, axis=0).ravel(), INDICES)}
        primitive |= {"targets": targets} if targets else {}


def _indexed(
    mesh: bpy.types.Mesh, layers: Mapping[str, bpy.types.Attribute]
) -> tuple[Indices, Indices, dict[str, np.ndarray]]:
    """The mesh's vertex for each of glTF's, the (n, 3) triangles on those, and their layers and normals."""
    arrays = {name: _encoded(layer) for name, layer in layers.items() if layer.domain == "CORNER"}
    if mesh.normals_domain != "POINT":  # rounded, or Blender's own rounding would part every corner
        normals = attributes.read(mesh.corner_normals, "vector", 3)
        arrays["NORMAL"] = np.rint(np.multiply(normals, NORMAL_STEPS, out=normals), out=normals).astype(np.int16)
        del normals
    vertices = corner_vertices(mesh)
    shared = shared_corners(vertices, list(arrays.values()))
    is_first = shared == np.arange(len(shared), dtype=np.int32)
    vertices, arrays = vertices[is_first], {name: values[is_first] for name, values in arrays.items()}
    shared = (np.cumsum(is_first, dtype=np.uint32) - np.uint32(1))[shared]
    arrays |= {name: _encoded(layer)[vertices] for name, layer in layers.items() if layer.domain == "POINT"}
    normals = arrays["NORMAL"] if "NORMAL" in arrays else welded_normals(mesh)[vertices]
    normals[~normals.any(axis=1), 2] = 1
    return vertices, by_triangle(mesh, shared), arrays | {"NORMAL": _y_up(unit(normals.astype(np.float32)))}


def _y_up(vectors: Floats) -> Floats:
    return np.column_stack([vectors[:, 0], vectors[:, 2], -vectors[:, 1]])


def _add_places(glb: Glb, places: Floats) -> int:
    places = _y_up(places)
    return glb.add(places, min=places.min(axis=0).tolist(), max=places.max(axis=0).tolist())


def _encoded(layer: bpy.types.Attribute) -> np.ndarray:
    if layer.data_type == "FLOAT2":
        uvs = np.nan_to_num(attributes.values_of(layer), copy=False)
        uvs[:, 1] = 1 - uvs[:, 1]
        return uvs
    colours = attributes.read(layer.data, "color", 4)
    colours *= _FULL
    return np.clip(colours, 0, _FULL, out=colours).astype(np.uint16)


def _weights(table: sparse.csr_array, sets: int) -> tuple[Indices, Indices]:
    """Each vertex's strongest bones and their shares, as (sets, vertices, 4). One without any follows the first."""
    counts = np.diff(table.indptr)
    is_given = np.arange(max(counts.max(), 4 * sets)) < counts[:, None]
    bones, values = np.zeros(is_given.shape, np.uint16), np.zeros(is_given.shape, np.float32)
    bones[is_given], values[is_given] = table.indices, table.data
    order = np.argsort(-values, axis=1)[:, : 4 * sets]
    bones, values = np.take_along_axis(bones, order, axis=1), np.take_along_axis(values, order, axis=1)
    shares = (values * (_FULL / np.maximum(values.sum(axis=1, keepdims=True), 1e-9))).astype(np.uint16)
    shares[:, 0] = _FULL - shares[:, 1:].sum(axis=1)
    bones[shares == 0] = 0
    return bones.reshape(-1, sets, 4).swapaxes(0, 1), shares.reshape(-1, sets, 4).swapaxes(0, 1)
