"""Putting meshes that were made afresh from the scan in the place of a character's old ones."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import bpy

from .. import characters
from .bones import PROPS, remove_bones


@contextmanager
def superseded(character: bpy.types.Object) -> Iterator[None]:
    """The props and furniture are out of the scene meanwhile. After a success they go, with the materials left over."""
    objects = [*characters.props_of(character), *characters.furniture_of(character)]
    homes, parts = [each.users_collection[:] for each in objects], [*characters.skins_of(character), *objects]
    materials = {slot.material for part in parts for slot in part.material_slots if slot.material}
    for each, collections in zip(objects, homes, strict=True):
        for collection in collections:
            collection.objects.unlink(each)
    bpy.context.view_layer.update()
    try:
        yield
    except BaseException:
        for each, collections in zip(objects, homes, strict=True):
            for collection in collections:
                collection.objects.link(each)
        raise
    freed = _remove([*objects, *(each.data for each in objects)])
    unused = [material for material in materials if not material.users]
    images = _images(unused)
    freed |= _remove(unused) | _remove([image for image in images if not image.users])
    props, furniture = characters.props_of(character), characters.furniture_of(character)
    for part in (*characters.skins_of(character), *props, *furniture):
        own = [slot.material for slot in part.material_slots if slot.material]
        for block in (part, part.data, *own, *_images(own)):
            if (type(block), name := block.name.rpartition(".")[0]) in freed:
                block.name = name
    held = {prop[characters.PROP] for prop in props}
    remove_bones(character, [name for name in PROPS if name in characters.joint_bones(character).keys() - held])


def transplant(old: Sequence[bpy.types.Object], new: Sequence[bpy.types.Object]) -> None:
    """The first skin stays the same object, with its name, its modifiers and whatever refers to it."""
    meshes, names = [skin.data for skin in old], [(skin.name, skin.data.name) for skin in old]
    old[0].data = new[0].data
    bpy.data.batch_remove([new[0], *old[1:], *meshes])
    for skin, own in zip([old[0], *new[1:]], names, strict=False):
        skin.name, skin.data.name = own


def _images(materials: Sequence[bpy.types.Material]) -> set[bpy.types.Image]:
    nodes = (node for material in materials if material.node_tree for node in material.node_tree.nodes)
    return {node.image for node in nodes if node.type == "TEX_IMAGE" and node.image}


def _remove(blocks: Sequence[bpy.types.ID]) -> set[tuple[type, str]]:
    names = {(type(block), block.name) for block in blocks}
    bpy.data.batch_remove(blocks)
    return names
