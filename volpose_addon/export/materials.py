"""The scan's materials for export: matte or unlit, since its colours hold the light that it was scanned in."""

from collections.abc import Iterable

import bpy

from ..scene.materials import Palette, colour_sockets, linked_inputs
from ..scene.nodes import add_node
from ..scene.objects import MATTE
from ..scene.versions import empty_shader_tree, shader_tree


def copy_materials(meshes: Iterable[bpy.types.Object]) -> dict[bpy.types.Material, str]:
    """Give the meshes copies of their materials. Each copy's due name is returned."""
    copies: dict[bpy.types.Material, bpy.types.Material] = {}
    for slot in (slot for mesh in meshes for slot in mesh.material_slots if slot.material):
        if slot.material not in copies:
            copies[slot.material] = slot.material.copy()
        slot.material = copies[slot.material]
    return {copy: original.name for original, copy in copies.items()}


def fill_slots(mesh: bpy.types.Object) -> None:
    """glTF shows a face without a material as metal, and no vertex colours under a material that ignores them."""
    if not mesh.material_slots:
        mesh.data.materials.append(None)
    colours = mesh.data.color_attributes
    for slot in (slot for slot in mesh.material_slots if not slot.material or (colours and _is_blank(slot.material))):
        slot.material = bpy.data.materials.new("Scan")
        tree = empty_shader_tree(slot.material)
        given = {"Base Color": add_node(tree, "ShaderNodeVertexColor").outputs[0]} if colours else {}
        shader = add_node(tree, "ShaderNodeBsdfPrincipled", given)
        add_node(tree, "ShaderNodeOutputMaterial", {"Surface": shader.outputs[0]})


def _is_blank(material: bpy.types.Material) -> bool:
    return not linked_inputs(material) and (paint := Palette().paint(material)).is_blank and paint.attribute is None


def principled(material: bpy.types.Material) -> bpy.types.Node | None:
    """The Principled shader of its colour, which is made if there is none. None for a material without a colour."""
    tree = shader_tree(material)
    if tree is None:
        shader = add_node(tree := empty_shader_tree(material), "ShaderNodeBsdfPrincipled")
        shader.inputs["Base Color"].default_value = material.diffuse_color
        add_node(tree, "ShaderNodeOutputMaterial", {"Surface": shader.outputs[0]})
    if (output := tree.get_output_node("ALL")) is None:
        return None
    sockets, surface = colour_sockets(output), output.inputs["Surface"]
    socket = next((each for each in sockets if each.is_linked), next(iter(sockets), None))
    if socket is not None and socket.name == "Base Color":
        return socket.node
    if socket is None and not (surface.is_linked and surface.links[0].from_socket.type == "RGBA"):
        return None
    socket = socket or surface
    colour = socket.links[0].from_socket if socket.is_linked else socket
    inputs = MATTE | {"Base Color": colour if socket.is_linked and colour.node.type != "RGB" else colour.default_value}
    inputs |= {"Alpha": alpha} if (alpha := _cut_out(surface)) else {}
    shader = add_node(tree, "ShaderNodeBsdfPrincipled", inputs)
    tree.links.new(shader.outputs[0], surface)
    return shader


def make_matte(material: bpy.types.Material) -> None:
    """A map of roughness or of metal shows that the material was made to be lit, so that one stays."""
    shader = principled(material)
    if shader and not any(shader.inputs[name].is_linked for name in ("Roughness", "Metallic")):
        for name, value in MATTE.items():
            shader.inputs[name].default_value = value


def make_unlit(material: bpy.types.Material) -> None:
    """The colour goes straight to the output, which glTF's exporter writes as KHR_materials_unlit."""
    if (shader := principled(material)) is None:
        return
    tree, colour, alpha = material.node_tree, shader.inputs["Base Color"], shader.inputs["Alpha"]
    if colour.is_linked:
        shown = colour.links[0].from_socket
    else:
        shown = add_node(tree, "ShaderNodeRGB").outputs[0]
        shown.default_value = colour.default_value
    if alpha.is_linked or alpha.default_value < 1:
        share = alpha.links[0].from_socket if alpha.is_linked else alpha.default_value
        clear = add_node(tree, "ShaderNodeBsdfTransparent").outputs[0]
        shown = add_node(tree, "ShaderNodeMixShader", {0: share, 1: clear, 2: shown}).outputs[0]
    tree.links.new(shown, tree.get_output_node("ALL").inputs["Surface"])


def _cut_out(surface: bpy.types.NodeSocket) -> bpy.types.NodeSocket | None:
    """The alpha of an unlit material, which is a mix with a transparent shader."""
    mix = surface.links[0].from_node if surface.is_linked else None
    if mix is None or mix.type != "MIX_SHADER" or not (mix.inputs[0].is_linked and mix.inputs[1].is_linked):
        return None
    share, is_clear = mix.inputs[0].links[0], mix.inputs[1].links[0].from_node.type == "BSDF_TRANSPARENT"
    return share.from_socket if is_clear and share.from_node.type != "LIGHT_PATH" else None
