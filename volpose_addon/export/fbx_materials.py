"""Materials that FBX can hold. Its exporter sees only a picture that is wired straight to a Principled shader."""

from collections.abc import Iterable
from pathlib import Path

import bpy
import cv2
import numpy as np

from ..core.model.arrays import Floats
from ..scene import attributes
from ..scene.images import file_name, file_of
from ..scene.materials import colour_sockets, upstream
from ..scene.nodes import add_node
from ..scene.versions import shader_tree

_SUFFIXES = {b"\x89PN": ".png", b"\xff\xd8\xff": ".jpg"}  # by a file's first bytes: what every engine reads


def simplify_materials(meshes: Iterable[bpy.types.Object], folder: Path) -> dict[bpy.types.Material, str]:
    """Give the meshes copies of their materials, with their pictures as files in a folder. Each copy's due name."""
    copies: dict[bpy.types.Material, bpy.types.Material] = {}
    files: dict[tuple[object, ...], bpy.types.Image] = {}

    def on_disk(image: bpy.types.Image, factor: Floats) -> bpy.types.Image:
        if (key := (image, *factor)) not in files:
            files[key] = bpy.data.images.load(str(_saved(image, factor, folder)))
        return files[key]

    for slot in (slot for mesh in meshes for slot in mesh.material_slots if slot.material):
        if slot.material not in copies:
            copy = copies[slot.material] = slot.material.copy()
            tree = shader_tree(copy)
            colour, factor = _rewire(tree) if tree and tree.get_output_node("ALL") else (None, np.ones(3))
            for node in tree.nodes if tree else ():
                if node.type == "TEX_IMAGE" and node.image:
                    is_there = 0 not in node.image.size
                    node.image = on_disk(node.image, factor if node == colour else np.ones(3)) if is_there else None
        slot.material = copies[slot.material]
    return {copy: original.name for original, copy in copies.items()}


def _rewire(tree: bpy.types.NodeTree) -> tuple[bpy.types.Node | None, Floats]:
    """The node of the colour's picture, and the linear colour that it was multiplied by."""
    output, factor = tree.get_output_node("ALL"), np.ones(3)
    sockets = colour_sockets(output)
    found = ((socket, node) for socket in sockets for node in upstream(socket) if node.type == "TEX_IMAGE")
    socket, texture = next(found, (next(iter(sockets), None), None))
    if socket is None:
        return None, factor
    for node in upstream(socket):
        if node.type in ("MIX", "MIX_RGB") and node.blend_type == "MULTIPLY":
            given = [each for each in node.inputs if each.enabled and not each.is_linked]
            share = next((each.default_value for each in given if each.type == "VALUE"), 1)
            for constant in (each.default_value[:3] for each in given if each.type == "RGBA"):
                factor *= 1 + share * (np.array(constant) - 1)
    shader = socket.node
    if shader.type != "BSDF_PRINCIPLED":
        inputs = {"Base Color": socket.default_value, "Roughness": 1.0}
        shader = add_node(tree, "ShaderNodeBsdfPrincipled", inputs)
    tree.links.new(shader.outputs[0], output.inputs["Surface"])
    if texture:
        tree.links.new(texture.outputs["Color"], shader.inputs["Base Color"])
        shader.inputs["Base Color"].default_value = (1, 1, 1, 1)  # some engines multiply the picture by it
    return texture, factor


def _saved(image: bpy.types.Image, factor: Floats, folder: Path) -> Path:
    """Under a plain name of its own. A PNG or JPEG that needs no change is copied as it is."""
    data = b""
    if np.allclose(factor, 1) and image.source == "FILE" and not image.is_dirty:
        data = image.packed_file.data if image.packed_file else file_of(image).read_bytes()
    if data[:3] not in _SUFFIXES:
        data = cv2.imencode(".png", _multiplied(image, factor))[1].tobytes()
    stem = bpy.path.clean_name(Path(file_name(image)).stem)
    taken = {file.stem.casefold() for file in folder.iterdir()}
    path = folder / f"{stem}{f'_{len(taken)}' * (stem.casefold() in taken)}{_SUFFIXES[data[:3]]}"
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
    levels = attributes.linear_to_srgb(np.arange(4096) / 4095) * 255
    table = np.interp(np.outer(np.interp(np.arange(256), levels, np.arange(4096)), factor), np.arange(4096), levels)
    scaled = cv2.LUT(np.ascontiguousarray(colours), np.rint(table).astype(np.uint8)[None])
    return np.dstack([scaled[..., ::-1], attributes.to_bytes(pixels[..., 3:])])
