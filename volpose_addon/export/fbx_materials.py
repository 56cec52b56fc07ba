"""Materials that FBX can hold. Its exporter sees only a picture that is wired straight to a Principled shader."""

import mmap
import re
from collections.abc import Collection, Iterable
from pathlib import Path

import bpy
import cv2
import numpy as np

from ..core.model.arrays import Floats
from ..scene import attributes
from ..scene.images import file_name, file_of
from ..scene.materials import PLAIN_FILES, tint_of, tinted, upstream
from .materials import principled

# A material's SpecularColor, and a SpecularFactor of zero just after it.
_NO_HIGHLIGHT = re.compile(rb"SpecularColor.{21}D(.{8})D(.{8})D(.{8}).{14,32}?SpecularFactor.{22}D\x00{8}", re.DOTALL)


def simplify_materials(
    materials: Iterable[bpy.types.Material], unlit: Collection[bpy.types.Material], folder: Path
) -> None:
    """Their pictures become files in a folder. FBX knows no unlit material, so such a one is black and glows."""
    files: dict[tuple[object, ...], bpy.types.Image] = {}

    def on_disk(image: bpy.types.Image, factor: Floats) -> bpy.types.Image:
        if (key := (image, *factor)) not in files:
            files[key] = bpy.data.images.load(str(_saved(image, factor, folder)))
        return files[key]

    for material in materials:
        shader = principled(material)
        colour, factor = _rewire(shader, material in unlit) if shader else (None, np.ones(3))
        for node in material.node_tree.nodes:
            if node.type == "TEX_IMAGE" and node.image:
                is_there = 0 not in node.image.size
                node.image = on_disk(node.image, factor if node == colour else np.ones(3)) if is_there else None


def blacken_highlights(path: Path) -> None:
    """Blender writes the base colour as the specular one, and three.js, among others, ignores the factor of zero."""
    with path.open("r+b") as file, mmap.mmap(file.fileno(), 0) as data:
        for start, end in [found.span(part) for found in _NO_HIGHLIGHT.finditer(data) for part in (1, 2, 3)]:
            data[start:end] = bytes(end - start)


def _rewire(shader: bpy.types.Node, is_unlit: bool) -> tuple[bpy.types.Node | None, Floats]:
    """The node of the colour's picture, and the linear colour that it was multiplied by."""
    tree, colour = shader.id_data, shader.inputs["Base Color"]
    texture, factor = next((node for node in upstream(colour) if node.type == "TEX_IMAGE"), None), tint_of(colour)
    tree.links.new(shader.outputs[0], tree.get_output_node("ALL").inputs["Surface"])
    if colour.is_linked:
        colour.default_value = (1, 1, 1, 1)  # engines multiply the picture or the vertex colours by it
    if is_unlit and (texture or not colour.is_linked):
        for link in colour.links:
            tree.links.remove(link)
        shader.inputs["Emission Color"].default_value, colour.default_value = colour.default_value, (0, 0, 0, 1)
        shader.inputs["Emission Strength"].default_value, colour = 1, shader.inputs["Emission Color"]
    if texture:
        tree.links.new(texture.outputs["Color"], colour)
    return texture, factor


def _saved(image: bpy.types.Image, factor: Floats, folder: Path) -> Path:
    """Under a plain name of its own. A PNG or JPEG that needs no change is copied as it is."""
    data = b""
    if np.allclose(factor, 1) and image.source == "FILE" and not image.is_dirty:
        data = image.packed_file.data if image.packed_file else file_of(image).read_bytes()
    if data[:3] not in PLAIN_FILES:
        data = cv2.imencode(".png", _multiplied(image, factor))[1].tobytes()
    stem = bpy.path.clean_name(Path(file_name(image)).stem)
    taken = {file.stem.casefold() for file in folder.iterdir()}
    path = folder / f"{stem}{f'_{len(taken)}' * (stem.casefold() in taken)}{PLAIN_FILES[data[:3]]}"
    path.write_bytes(data)
    return path


def _multiplied(image: bpy.types.Image, factor: Floats) -> np.ndarray:
    """BGRA bytes, top row first."""
    pixels = np.empty(len(image.pixels), np.float32)
    image.pixels.foreach_get(pixels)
    width, height = image.size
    pixels = np.broadcast_to(pixels.reshape(height, width, -1)[::-1], (height, width, 4))
    is_linear = image.is_float and not image.colorspace_settings.is_data
    colours = attributes.to_bytes(attributes.linear_to_srgb(pixels) if is_linear else pixels)
    return np.dstack([tinted(colours, factor)[..., ::-1], attributes.to_bytes(pixels[..., 3:])])
