"""What colours a material: an image, the vertex colours or one flat colour."""

from collections.abc import Iterator
from dataclasses import dataclass

import bpy
import numpy as np
from mathutils import Matrix

from ..core.model.arrays import Bytes, Floats
from .attributes import linear_to_srgb, to_bytes
from .context import temporary_data
from .images import check_size, file_name, file_of
from .versions import shader_tree

TEXTURE_SIDE = 1024  # pixels; a whole person is seen at a quarter of this
FLOAT_SIDE = 4096  # pixels, to bake from an image that only Blender can read
LEVEL = (128, 128, 255)  # in a normal map
PLAIN_FILES = {b"\x89PN": ".png", b"\xff\xd8\xff": ".jpg"}  # by a file's first bytes: what every engine reads
_COLOUR_INPUTS = ("Base Color", "Color", "Emission Color")
_SOURCES = ("TEX_IMAGE", "VERTEX_COLOR", "ATTRIBUTE")


@dataclass(frozen=True)
class Paint:
    flat: tuple[int, ...] = (204, 204, 204)  # sRGB
    image: Bytes | None = None  # bottom row first
    uv_map: str = ""  # empty for the one that renders
    uv_matrix: Floats | None = None  # (4, 4)
    attribute: str | None = None  # a colour attribute; empty for the one that renders

    @property
    def is_blank(self) -> bool:
        """Whether this is the plain grey or white that files and Blender give by default."""
        return self.image is None and max(self.flat) - min(self.flat) < 3 and self.flat[0] > 150


class Palette:
    """Reads each material and each image once. Images are small, unless it is `for_baking`."""

    def __init__(self, for_baking: bool = False) -> None:
        self._for_baking = for_baking
        self._paints: dict[bpy.types.Material, Paint] = {}
        self._images: dict[bpy.types.Image, Bytes | None] = {}

    def paint(self, material: bpy.types.Material | None) -> Paint:
        if material is None:
            return Paint()
        if material.original not in self._paints:
            self._paints[material.original] = self._read(material.original)
        return self._paints[material.original]

    def bumps(self, material: bpy.types.Material | None) -> Paint:
        """Its tangent-space normal map, as if that were its colour."""
        node = normal_map_of(material)
        for texture in upstream(node.inputs["Color"]) if node else ():
            if texture.type == "TEX_IMAGE" and (pixels := self._pixels(texture.image)) is not None:
                return _textured(texture, pixels)
        return Paint(LEVEL)

    @property
    def missing(self) -> list[str]:
        return [file_name(image) for image, pixels in self._images.items() if pixels is None]

    def _read(self, material: bpy.types.Material) -> Paint:
        tree = shader_tree(material)
        output = tree and tree.get_output_node("ALL")
        if not output:
            return Paint(_srgb(material.diffuse_color))
        sockets = colour_sockets(output)
        starts = sockets or [output.inputs["Surface"]]
        sources = [node for socket in starts for node in upstream(socket) if node.type in _SOURCES]
        for node in sources:
            if node.type == "TEX_IMAGE" and (pixels := self._pixels(node.image)) is not None:
                is_tinted = self._for_baking and sockets
                return _textured(node, tinted(pixels, tint_of(sockets[0])) if is_tinted else pixels)
        for node in sources:
            if node.type != "TEX_IMAGE":
                return Paint(attribute=node.layer_name if node.type == "VERTEX_COLOR" else node.attribute_name)
        return Paint(_srgb(sockets[0].default_value)) if sockets and not sockets[0].is_linked else Paint()

    def _pixels(self, image: bpy.types.Image | None) -> Bytes | None:
        if image is not None and image.original not in self._images:
            self._images[image.original] = (full_pixels if self._for_baking else small_pixels)(image.original)
        return None if image is None else self._images[image.original]


def colour_sockets(output: bpy.types.Node) -> list[bpy.types.NodeSocket]:
    """The colour inputs of a material's shaders, the likeliest first."""
    shaders = [node for node in upstream(output.inputs["Surface"]) if node.outputs[0].type == "SHADER"]
    return [node.inputs[name] for name in _COLOUR_INPUTS for node in shaders if name in node.inputs]


def _nodes_of(material: bpy.types.Material | None) -> Iterator[bpy.types.Node]:
    tree = material and shader_tree(material)
    if output := tree and tree.get_output_node("ALL"):
        yield from upstream(output.inputs["Surface"])


def normal_map_of(material: bpy.types.Material | None) -> bpy.types.Node | None:
    maps = (node for node in _nodes_of(material) if node.type == "NORMAL_MAP" and node.space == "TANGENT")
    return next((node for node in maps if node.inputs["Color"].is_linked), None)


def linked_inputs(material: bpy.types.Material | None) -> list[str]:
    """Those of its Principled shaders."""
    shaders = (node for node in _nodes_of(material) if node.type == "BSDF_PRINCIPLED")
    return [socket.name for shader in shaders for socket in shader.inputs if socket.is_linked]


def tint_of(socket: bpy.types.NodeSocket) -> Floats:
    """The linear colour by which whatever feeds a socket is multiplied."""
    factor = np.ones(3)
    for node in upstream(socket):
        if node.type in ("MIX", "MIX_RGB") and node.blend_type == "MULTIPLY":
            given = [each for each in node.inputs if each.enabled and not each.is_linked]
            share = next((each.default_value for each in given if each.type == "VALUE"), 1)
            for constant in (each.default_value[:3] for each in given if each.type == "RGBA"):
                factor *= 1 + share * (np.array(constant) - 1)
    return factor


def tinted(pixels: Bytes, factor: Floats) -> Bytes:
    """sRGB, multiplied by a linear colour."""
    if np.allclose(factor, 1):
        return pixels
    levels = linear_to_srgb(np.arange(4096) / 4095) * 255
    table = np.interp(np.outer(np.interp(np.arange(256), levels, np.arange(4096)), factor), np.arange(4096), levels)
    return np.dstack([np.rint(table[:, each]).astype(np.uint8)[pixels[..., each]] for each in range(3)])


def full_pixels(image: bpy.types.Image) -> Bytes | None:
    """At its own size. A plain file is decoded here, as Blender's floats would take five times the memory."""
    import cv2

    check_size(image)
    if image.source == "FILE" and not image.is_dirty and (image.packed_file or file_of(image).is_file()):
        data = image.packed_file.data if image.packed_file else file_of(image).read_bytes()
        flags = cv2.IMREAD_COLOR | cv2.IMREAD_IGNORE_ORIENTATION
        if data[:3] in PLAIN_FILES and (pixels := cv2.imdecode(np.frombuffer(data, np.uint8), flags)) is not None:
            return np.asarray(cv2.cvtColor(cv2.flip(pixels, 0), cv2.COLOR_BGR2RGB), np.uint8)
    small = small_pixels(image, FLOAT_SIDE)
    return None if small is None else np.ascontiguousarray(small)


def small_pixels(image: bpy.types.Image, most: int = TEXTURE_SIDE) -> Bytes | None:
    """An image at no more than `most` pixels a side, or None if its file is missing."""
    check_size(image)
    with temporary_data():
        # Scaling a copy spares a gigabyte of floats on an 8K texture, but a copy lacks unsaved paint.
        source = image if image.is_dirty else image.copy()
        if 0 in source.size:
            return None
        if source != image and max(source.size) > most:
            source.scale(*(min(side, most) for side in source.size))
        width, height = source.size
        pixels = np.empty(width * height * source.channels, np.float32)
        source.pixels.foreach_get(pixels)
        stride = -(-max(width, height) // most)
        colours = pixels.reshape(height, width, -1)[::stride, ::stride]
        srgb = to_bytes(
            linear_to_srgb(colours) if source.is_float and not source.colorspace_settings.is_data else colours
        )
        return np.broadcast_to(srgb, (*srgb.shape[:2], 3))  # a grey image has one channel


def _textured(texture: bpy.types.Node, pixels: Bytes) -> Paint:
    uv_map, matrix = "", None
    for node in upstream(texture.inputs["Vector"]):
        if node.type == "UVMAP":
            uv_map = node.uv_map
        elif node.type == "MAPPING" and node.vector_type == "POINT":
            parts = (node.inputs[name].default_value for name in ("Location", "Rotation", "Scale"))
            matrix = np.array(Matrix.LocRotScale(*parts))
    return Paint(image=pixels, uv_map=uv_map, uv_matrix=matrix)


def upstream(socket: bpy.types.NodeSocket) -> Iterator[bpy.types.Node]:
    """The nodes that feed a socket, nearest first."""
    found = [link.from_node for link in socket.links]
    for node in found:
        yield node
        feeding = (link.from_node for other in node.inputs if other.is_linked for link in other.links)
        found.extend(other for other in feeding if other not in found)


def _srgb(linear: bpy.types.bpy_prop_array) -> tuple[int, ...]:
    return tuple(to_bytes(linear_to_srgb(np.array(linear))).tolist())
