"""Objects as one Surface in world space, as they are seen: with modifiers, instances and materials."""

import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import TypeAlias

import bpy
import numpy as np

from ..core.geometry.transforms import moved
from ..core.model.arrays import Bytes, Floats, Indices
from ..core.model.errors import VolPoseError
from ..core.model.surface import Surface, Textures
from . import attributes
from .context import revealed
from .materials import Paint, Palette
from .objects import MISSING
from .rigs import GEOMETRY, is_rig
from .triangles import by_triangle, corner_vertices, triangle_slots

Geometry: TypeAlias = bpy.types.Mesh | bpy.types.PointCloud


@dataclass(frozen=True)
class _Part:
    points: Floats
    colours: Bytes | None
    faces: Indices
    paints: list[Paint]  # for each material slot
    slots: Indices  # (faces,)
    uvs: Floats | None  # (faces, 3, 2)


def read_surface(objects: Sequence[bpy.types.Object]) -> Surface:
    palette = Palette()
    # Reading an image adds data, which must not happen while Blender is listing instances.
    for material in {m.original for _, _, materials in _evaluated(objects) for m in materials if m}:
        palette.paint(material)
    parts = [
        _read_part(geometry, matrix, [palette.paint(material) for material in materials or [None]])
        for geometry, matrix, materials in _evaluated(objects)
    ]
    parts = [part for part in parts if len(part.points)]
    if not parts:
        raise VolPoseError("The scan has no points; choose a mesh or point cloud of a person.")
    lost = [name for each in objects if each.data for name in each.data.get(MISSING, ())]
    return replace(_joined(parts), missing=(*lost, *palette.missing))


def read_meshes(meshes: Sequence[bpy.types.Object], paint: Callable[[bpy.types.Material | None], Paint]) -> Surface:
    """Their own vertices and triangles, in order, without modifiers or transforms."""
    paints = [[paint(slot.material) for slot in each.material_slots] or [paint(None)] for each in meshes]
    return _joined([_read_part(each.data, np.eye(4), own) for each, own in zip(meshes, paints, strict=True)])


def fingerprint(objects: Sequence[bpy.types.Object]) -> int:
    """A number that changes when the objects move or change shape."""
    sums = [
        zlib.crc32(attributes.positions(geometry).ravel().data, zlib.crc32(matrix.tobytes()))
        for geometry, matrix, _ in _evaluated(objects)
    ]
    return hash(tuple(sorted(sums)))


def world_points(objects: Sequence[bpy.types.Object]) -> Floats:
    parts = [moved(matrix, attributes.positions(geometry), precise=True) for geometry, matrix, _ in _evaluated(objects)]
    return np.concatenate([np.empty((0, 3)), *parts])


def _evaluated(objects: Sequence[bpy.types.Object]) -> Iterator[tuple[Geometry, Floats, list[bpy.types.Material]]]:
    """Each piece of geometry, its world matrix and its materials. They last only until the next is asked for."""
    wanted = set(objects)
    with revealed(objects), unposed(objects):
        for instance in bpy.context.evaluated_depsgraph_get().object_instances:
            piece = instance.object
            owner = instance.parent if instance.is_instance else piece
            if owner.original not in wanted or piece.type not in GEOMETRY or not instance.show_self:
                continue
            matrix, materials = np.array(instance.matrix_world), [slot.material for slot in piece.material_slots]
            if piece.type == "POINTCLOUD":
                yield piece.data, matrix, materials
            elif piece.type == "MESH":  # curves and text appear once more, as meshes
                yield piece.to_mesh(), matrix, materials
                piece.to_mesh_clear()


@contextmanager
def unposed(objects: Sequence[bpy.types.Object]) -> Iterator[None]:
    """A scan that the artist has bound to its rig is read as scanned, since that is where the bones belong."""
    bound = [m for o in objects for m in o.modifiers if m.type == "ARMATURE" and m.show_viewport and is_rig(m.object)]
    for modifier in bound:
        modifier.show_viewport = False
    try:
        yield
    finally:
        for modifier in bound:
            modifier.show_viewport = True


def _read_part(geometry: Geometry, matrix: Floats, paints: list[Paint]) -> _Part:
    points = moved(matrix, attributes.positions(geometry), precise=True)
    paints, uvs, none = list(paints), None, np.empty(0, np.int32)
    if not isinstance(geometry, bpy.types.Mesh) or not len(geometry.polygons):
        return _Part(points, _vertex_colours(geometry, paints, none), none.reshape(0, 3), paints, none, uvs)
    vertices, slots = corner_vertices(geometry), triangle_slots(geometry, len(paints))
    way = np.s_[:, :: -1 if np.linalg.det(matrix) < 0 else 1]
    for slot, paint in enumerate(paints):
        if paint.image is None:
            continue
        if (corner_uvs := _corner_uvs(geometry, paint)) is None:
            paints[slot] = Paint()
        elif uvs is None:
            uvs = by_triangle(geometry, corner_uvs)[way]
        else:
            np.copyto(uvs, by_triangle(geometry, corner_uvs)[way], where=(slots == slot)[:, None, None])
    colours = _vertex_colours(geometry, paints, vertices)
    return _Part(points, colours, by_triangle(geometry, vertices)[way], paints, slots, uvs)


def _corner_uvs(mesh: bpy.types.Mesh, paint: Paint) -> Floats | None:
    layers = sorted(mesh.uv_layers, key=lambda layer: (layer.name != paint.uv_map, not layer.active_render))
    if not layers:
        return None
    uvs = attributes.read(mesh.attributes[layers[0].name].data, "vector", 2)
    return uvs if paint.uv_matrix is None else uvs @ paint.uv_matrix[:2, :2].T + paint.uv_matrix[:2, 3]


def _vertex_colours(geometry: Geometry, paints: list[Paint], corner_vertices: Indices) -> Bytes | None:
    names = [paint.attribute for paint in paints if paint.attribute]
    if isinstance(geometry, bpy.types.Mesh):
        names.append(geometry.color_attributes.default_color_name)
    layers = [
        layer
        for layer in geometry.attributes
        if layer.data_type in ("BYTE_COLOR", "FLOAT_COLOR") and layer.domain in ("POINT", "CORNER") and len(layer.data)
    ]
    if not layers:
        return None
    layer = min(layers, key=lambda layer: [*names, layer.name].index(layer.name))
    colours = attributes.to_bytes(attributes.read(layer.data, "color_srgb", 4))
    if layer.domain == "POINT":
        return colours
    at_vertices = np.zeros((len(geometry.vertices), 3), np.uint8)
    at_vertices[corner_vertices] = colours
    return at_vertices


def _joined(parts: list[_Part]) -> Surface:
    points = _end_to_end([part.points for part in parts])
    colours = None
    if any(part.colours is not None for part in parts):
        grey = np.array(Paint().flat, np.uint8)
        colours = np.concatenate(
            [np.tile(grey, (len(part.points), 1)) if part.colours is None else part.colours for part in parts]
        )
    # A Surface is a mesh or a cloud, so a selection of both becomes whichever holds most of it.
    if 2 * sum(len(part.points) for part in parts if len(part.faces)) < len(points):
        return Surface(points, colours)
    starts = np.cumsum([0, *(len(part.points) for part in parts)])
    faces = _end_to_end([part.faces + int(n) if n else part.faces for part, n in zip(parts, starts, strict=False)])
    return Surface(points, colours, faces, _textures(parts, colours is not None))


def _textures(parts: list[_Part], has_colours: bool) -> Textures | None:
    images: dict[object, Bytes] = {}

    def image_index(paint: Paint, part: _Part) -> int:
        if part.colours is not None and paint.is_blank:
            return -1
        key = paint.flat if paint.image is None else id(paint.image)
        images.setdefault(key, np.array([[paint.flat]], np.uint8) if paint.image is None else paint.image)
        return list(images).index(key)

    face_image = []
    for part in parts:
        used = np.bincount(part.slots, minlength=len(part.paints))
        indices = [image_index(paint, part) if count else -1 for paint, count in zip(part.paints, used, strict=True)]
        face_image.append(np.array(indices, np.int16)[part.slots])
    one_flat_colour = len(images) == 1 and isinstance(next(iter(images)), tuple) and not has_colours
    if not images or one_flat_colour:
        return None
    uvs = [np.zeros((len(part.faces), 3, 2), np.float32) if part.uvs is None else part.uvs for part in parts]
    return Textures(tuple(images.values()), _end_to_end(face_image), _end_to_end(uvs))


def _end_to_end(arrays: list[np.ndarray]) -> np.ndarray:
    """One alone is not copied, as it may be hundreds of megabytes."""
    return np.ascontiguousarray(arrays[0]) if len(arrays) == 1 else np.concatenate(arrays)
