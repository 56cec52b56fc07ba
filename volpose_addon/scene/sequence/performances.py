"""How a take's action plays its performance. The panel asks on every redraw, so nothing heavy is imported.

The action keys custom properties of the armature: an array of weights for each stretch of the take, and the number of
the video's picture. Drivers carry those to the shape keys and the material, times the character's slider. So whatever
retimes or blends the bones does the same to the cloth and the face, and it plays without the add-on.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import bpy

from .. import characters
from ..versions import shader_tree

if TYPE_CHECKING:
    from ...core.model.arrays import Floats
    from ..character.keyframes import Channels

# On a take: its stretches' weights, the digest of the motion that they were found on, and its video.
STRETCHES, FOUND_ON, VIDEO = "volpose_performance", "volpose_performed_on", "volpose_video"
ATLAS = "volpose_atlas"  # on a mesh that carries performances
SLIDER = "Performance"  # on the character
PREFIX, PICTURE = "VolPose ", "VolPose Picture"  # on the armature. Pictures count from 1, and 0 is the still texture.
VIDEO_NODE, MIX_NODE = "VolPose Video", "VolPose Performance"
GROUP = "Performance"  # of the action's channels


def has_performance(take: bpy.types.Action) -> bool:
    return STRETCHES in take


def is_behind(take: bpy.types.Action) -> bool:
    """Whether the take has been repaired since, so that its morph targets mend what is no longer wrong."""
    return has_performance(take) and take[FOUND_ON] != repairs_of(take)


def repairs_of(take: bpy.types.Action) -> str:
    import zlib

    return f"{zlib.crc32(take.volpose_take['record']):08x}"


def carrier_of(character: bpy.types.Object) -> bpy.types.Object | None:
    """The skin with the morph targets."""
    return next((skin for skin in characters.skins_of(character) if ATLAS in skin.data), None)


def key_name(stretch: str, index: int) -> str:
    return f"{stretch}.{index:02}"


def stretches_of(take: bpy.types.Action) -> "dict[str, Floats]":
    """By name: (frames, the number and each target's weight)."""
    from ...formats.archive import unpack

    if not has_performance(take):
        return {}
    facts, tables = unpack(take[STRETCHES], f"The performance of '{take.name}'")
    return {name: tables[str(index)] for index, name in enumerate(facts["names"])}


def channels_of(take: bpy.types.Action) -> "Channels":
    """For the armature that moves the skin, to which the drivers are turned."""
    import numpy as np

    stretches, character = stretches_of(take), take.volpose_take.character
    armature, channels, tables = characters.deformer(character), {}, list(stretches.values())
    for index, (name, table) in enumerate(stretches.items()):
        # Each fades out between its own last frame and the next one's first.
        ends = [*(each[-1, 0] for each in tables[:index][-1:]), *(each[0, 0] for each in tables[index + 1 :][:1])]
        table = np.vstack([table, np.outer(ends, np.eye(table.shape[1])[0])])
        table = np.pad(table[np.argsort(table[:, 0])], ((0, 0), (0, int(table.shape[1] == 5))))  # or it is a quaternion
        if len(armature.get(PREFIX + name, ())) != table.shape[1] - 1:
            armature.pop(PREFIX + name, None)
            armature[PREFIX + name] = [0.0] * (table.shape[1] - 1)
        channels[_path(PREFIX + name), GROUP] = table
    if video := take.get(VIDEO):
        armature[PICTURE] = float(armature.get(PICTURE, 0))
        first, last = video[VIDEO]
        channels[_path(PICTURE), GROUP] = np.arange(first, last + 1)[:, None] - np.array([0, first - 1])
    for curve in _drivers(character) if stretches else ():
        if (keyed := curve.driver.variables.get("keyed")) and keyed.targets[0].id != armature:
            keyed.targets[0].id = armature
    return channels


def _path(name: str) -> str:
    return f'["{bpy.utils.escape_identifier(name)}"]'


def _drivers(character: bpy.types.Object) -> list[bpy.types.FCurve]:
    skin = carrier_of(character)
    owners = [skin.data.shape_keys, *(node.id_data for node in video_nodes(skin))] if skin else []
    return [curve for owner in owners if owner and owner.animation_data for curve in owner.animation_data.drivers]


def drive(curve: bpy.types.FCurve, character: bpy.types.Object, name: str, expression: str, index: str = "") -> None:
    """From the armature's property, as `keyed`, and the `slider`. Such an expression needs no Python."""
    sources = {"keyed": (characters.deformer(character), _path(name) + index), "slider": (character, _path(SLIDER))}
    for modifier in curve.modifiers[:]:
        curve.modifiers.remove(modifier)
    curve.keyframe_points.clear()
    for label, (owner, path) in sources.items():
        variable = curve.driver.variables.new()
        variable.name, variable.targets[0].id, variable.targets[0].data_path = label, owner, path
    curve.driver.expression = expression


def video_nodes(skin: bpy.types.Object) -> list[bpy.types.Node]:
    trees = (shader_tree(material) for material in skin.data.materials if material)
    return [tree.nodes[VIDEO_NODE] for tree in trees if tree and VIDEO_NODE in tree.nodes]


def _keyed(armature: bpy.types.Object) -> list[str]:
    return [name for name, value in armature.items() if name.startswith(PREFIX) and hasattr(value, "to_list")]


def still(armature: bpy.types.Object) -> None:
    """Where an action has no keys for them, the properties would hold the last frame of another."""
    for name in _keyed(armature):
        armature[name][:] = [0.0] * len(armature[name])
    if PICTURE in armature:
        armature[PICTURE] = 0.0
    armature.update_tag(refresh={"OBJECT", "TIME"})


@contextmanager
def stilled(armature: bpy.types.Object) -> Iterator[None]:
    held = {name: armature[name].to_list() for name in _keyed(armature)}
    picture = armature.get(PICTURE)
    still(armature)
    try:
        yield
    finally:
        for name, values in held.items():
            armature[name][:] = values
        if picture is not None:
            armature[PICTURE] = picture


def play(take: bpy.types.Action) -> None:
    """In place of whichever performance its character showed."""
    character = take.volpose_take.character
    if skin := carrier_of(character):
        still(characters.deformer(character))
        for node in video_nodes(skin) if take.get(VIDEO) else ():
            node.image = take[VIDEO]


def read(armature: bpy.types.Object) -> tuple[dict[str, float], float]:
    """Each shape key's weight, without the slider, and the picture's number."""
    stretches = {name.removeprefix(PREFIX): armature[name].to_list() for name in _keyed(armature)}
    weights = {key_name(name, index): value for name, own in stretches.items() for index, value in enumerate(own)}
    return weights, armature.get(PICTURE, 0.0)


def without_video(material: bpy.types.Material) -> None:
    """The still texture goes straight to wherever the mix of the two went."""
    tree = shader_tree(material)
    if tree is None or (mix := tree.nodes.get(MIX_NODE)) is None:
        return
    for curve in [c for c in getattr(tree.animation_data, "drivers", ()) if "keyed" in c.driver.variables]:
        tree.animation_data.drivers.remove(curve)
    for source in [link.from_socket for link in mix.inputs[1].links]:
        for target in [link.to_socket for link in mix.outputs[0].links]:
            tree.links.new(source, target)
    for name in {MIX_NODE, VIDEO_NODE} & set(tree.nodes.keys()):
        tree.nodes.remove(tree.nodes[name])
