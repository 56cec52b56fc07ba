"""PLY clouds, meshes and Gaussian splats."""

from collections import deque
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO

import numpy as np

from ...core.geometry.harmonics import CONSTANT
from ...core.model.arrays import Bytes, Floats, Indices
from ...core.model.frames import is_shape_only
from ...core.model.surface import Surface, Textures
from ..errors import MAX_FACES, UnreadableError, check_limit, check_point_count
from .packed_splats import Splats, is_packed, read_packed_ply
from .ply_elements import Element, Table, places_in_rows, read_blocks, read_header, read_table
from .tables import COLOUR_NAMES, POSITION, as_bytes, first_present, gather, open_table
from .textures import read_texture

_UV_NAMES = (("s", "t"), ("u", "v"), ("texture_u", "texture_v"), ("texture_s", "texture_t"))
_SPLAT_NAMES = ("f_dc_0", "f_dc_1", "f_dc_2", "opacity")
_FAINT = -2.2  # the logit of 10% opacity; fainter splats are haze rather than surface


def read_ply(path: Path) -> Surface:
    with open_table(path) as stream:
        elements, texture_names = read_header(stream)
        counts = {element.name: element.count for element in elements}
        check_point_count(counts.get("vertex", 0))
        check_limit(counts.get("face", 0), MAX_FACES, "faces")
        if is_packed(elements):
            return splat_cloud(read_packed_ply(stream, elements))
        polygons = None
        for element in (element for element in elements if element.count):
            if element.name == "vertex":
                cloud, uvs = _read_vertices(stream, element, splats=not counts.get("face"))
            elif element.name == "face" and element.length_types:
                polygons = read_table(stream, element)
            else:
                deque(read_blocks(stream, element), maxlen=0)
    return cloud if polygons is None else _mesh(cloud, uvs, polygons, path.parent, texture_names)


def _read_vertices(stream: BinaryIO, element: Element, splats: bool) -> tuple[Surface, Floats]:
    """The points with their colours, and their UVs, which have no columns where the file has none."""
    types = {name: kind for name, kind in element.types.items() if name not in element.length_types}
    colour_names = first_present(types, (_SPLAT_NAMES, *COLOUR_NAMES) if splats else COLOUR_NAMES)
    table = read_blocks(stream, element)
    points, colours, uvs = gather(table, types, element.count, colour_names, first_present(types, _UV_NAMES))
    return (_solid(points, colours) if colour_names == _SPLAT_NAMES else Surface(points, as_bytes(colours))), uvs


def splat_cloud(splats: Splats) -> Surface:
    return _solid(*(np.column_stack([splats[name] for name in names]) for names in (POSITION, _SPLAT_NAMES)))


def _solid(points: Floats, colours: Floats) -> Surface:
    solid = colours[:, 3] > _FAINT
    if not solid.any():
        raise UnreadableError("holds only splats that are nearly transparent")
    return Surface(points[solid], as_bytes(np.clip(0.5 + CONSTANT * colours[solid, :3], 0, 1)))


def _mesh(cloud: Surface, vertex_uvs: Floats, polygons: Table, folder: Path, texture_names: list[str]) -> Surface:
    name = next((name for name in ("vertex_indices", "vertex_index") if name in polygons.lengths), None)
    if name is None or polygons.lengths[name].max() < 3:
        return cloud
    indices, sides = polygons.values[name], polygons.lengths[name]
    polygon, corners = fans(sides)
    faces = checked(indices, len(cloud.points)).astype(np.int32)[corners]
    per_polygon = {key: values for key, values in polygons.values.items() if key not in polygons.lengths}

    colours = cloud.colours
    if colours is None and per_polygon.keys() >= set(COLOUR_NAMES[0]):
        painted = np.column_stack([per_polygon[channel] for channel in COLOUR_NAMES[0]])
        spread = np.zeros((len(cloud.points), 3), painted.dtype)
        spread[faces] = painted[polygon, None]
        colours = as_bytes(spread)
    mesh = replace(cloud, colours=colours, faces=faces)

    if not texture_names or is_shape_only():
        return mesh
    if np.array_equal(polygons.lengths.get("texcoord", ()), 2 * sides):
        uvs = polygons.values["texcoord"].reshape(-1, 2)[corners]
    elif vertex_uvs.size:
        uvs = vertex_uvs[faces]
    else:
        return mesh
    numbers = per_polygon["texnumber"][polygon] if "texnumber" in per_polygon else np.zeros(len(faces))
    images: list[Bytes] = []
    face_image = np.full(len(faces), -1, np.int32)
    for number, texture_name in enumerate(texture_names):
        if not (used := numbers == number).any():
            continue
        if (image := read_texture(folder, texture_name)) is None:
            mesh = replace(mesh, missing=(*mesh.missing, texture_name))
        else:
            face_image[used] = len(images)
            images.append(image)
    return replace(mesh, textures=Textures(tuple(images), face_image, uvs.astype(np.float32))) if images else mesh


def checked(indices: Indices, count: int) -> Indices:
    if not 0 <= indices.min() <= indices.max() < count:
        raise UnreadableError("has faces that use points which are not in it")
    return indices


def fans(sides: Indices) -> tuple[Indices, Indices]:
    """Polygons as triangles: each one's polygon, and its (triangles, 3) corners among all the polygons' corners."""
    if (sides == 3).all():
        return np.arange(len(sides), dtype=np.int32), np.arange(3 * len(sides), dtype=np.int32).reshape(-1, 3)
    triangles = np.maximum(sides - 2, 0)
    polygon = np.repeat(np.arange(len(sides)), triangles)
    first = (sides.cumsum() - sides)[polygon]
    second = first + 1 + places_in_rows(triangles)
    return polygon, np.column_stack([first, second, second + 1])
