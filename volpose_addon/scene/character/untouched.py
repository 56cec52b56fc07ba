"""Whether a character's meshes are still as VolPose made them, so that nothing is lost by making them again."""

import zlib
from collections.abc import Iterator

import bpy
import numpy as np

from .. import attributes, characters
from ..versions import shader_tree
from .twist_bones import has_painted_twists
from .vertex_groups import group_names, painted_rows, read_groups

DIGEST = "skin_digest"  # in the record


def parts_of(character: bpy.types.Object) -> list[bpy.types.Object]:
    return [*characters.skins_of(character), *characters.props_of(character), *characters.furniture_of(character)]


def sign_parts(character: bpy.types.Object) -> None:
    character[characters.RECORD][DIGEST] = _digest(character)


def is_as_signed(character: bpy.types.Object) -> bool:
    """In all but their weights."""
    return bool(character[characters.RECORD].get(DIGEST) == _digest(character))


def has_own_weights(character: bpy.types.Object, joints: tuple[str, ...]) -> bool:
    """Whether every vertex group is VolPose's, and neither locked nor painted."""
    groups = group_names(character, joints)
    ours = {*groups, *(bone.name for bone in characters.joint_bones(characters.deformer(character)).values())}
    return all(
        g.name in ours and not g.lock_weight for part in parts_of(character) for g in part.vertex_groups
    ) and not any(
        painted_rows(skin, read_groups(skin, groups)).any() or has_painted_twists(character, skin)
        for skin in characters.skins_of(character)
    )


def _digest(character: bpy.types.Object) -> str:
    rig, parts = characters.linked(character, "rig"), parts_of(character)
    scans = [entry.object for entry in rig.volpose.scans if entry.object] if rig else []
    shared = {slot.material for scan in scans for slot in scan.material_slots}
    facts = [fact for part in parts for fact in _mesh_facts(part, shared)]
    # The first skin's object outlives its mesh, so only the others' own changes matter.
    for part in parts[1:]:
        place = np.round(character.matrix_world.inverted_safe() @ part.matrix_world, 4) + 0.0
        facts += [part.name, place.tolist(), len(part.modifiers), len(part.constraints), len(part.children)]
        facts.append(part.animation_data is None)
    return f"{zlib.crc32(repr(facts).encode()):08x}"


def _mesh_facts(part: bpy.types.Object, shared: set[bpy.types.Material]) -> Iterator[object]:
    mesh = part.data
    for layer in sorted(mesh.attributes, key=lambda layer: layer.name):
        if layer.name == ".corner_vert" or layer.name[0] != ".":
            yield layer.name, layer.data_type in attributes.LAYOUTS and zlib.crc32(attributes.values_of(layer).data)
    for key in mesh.shape_keys.key_blocks if mesh.shape_keys else ():
        yield (
            key.name,
            key.value,
            zlib.crc32(attributes.read(key.data, "co", 3).data),
            mesh.shape_keys.animation_data is None,
        )
    for slot in part.material_slots:
        yield slot.link, slot.name
        if slot.material not in shared and slot.material and (tree := shader_tree(slot.material)):
            yield from _material_facts(tree)


def _material_facts(tree: bpy.types.NodeTree) -> Iterator[object]:
    yield sorted((link.from_node.name, link.to_node.name, link.to_socket.identifier) for link in tree.links)
    for node in sorted(tree.nodes, key=lambda node: node.name):
        yield node.name, [np.array(getattr(socket, "default_value", 0)).tolist() for socket in node.inputs]
        if image := getattr(node, "image", None):
            yield image.filepath, image.is_dirty, image.packed_file and image.packed_file.size
