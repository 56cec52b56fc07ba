"""A performance onto a take and its character's skin, and off again."""

from itertools import count
from pathlib import Path

import bpy
import numpy as np

from ...core.model.errors import VolPoseError
from ...formats.archive import pack
from ...formats.jpeg import jpeg_file
from ...formats.takes.frame_source import FrameSource
from ...workflows.perform import Performance, Timing
from .. import attributes, characters
from ..character.reduced_mesh import reduced_object
from ..character.replacing import transplant
from ..materials import Palette, colour_sockets
from ..nodes import add_node
from ..objects import UV, baked_material
from ..sequence import performances, takes
from ..sequence.actions import write_keys
from ..sequence.performance_skin import skins_for
from ..sequence.performances import PICTURE, PREFIX, VIDEO
from ..versions import shader_tree
from .take import source_in_scene

LABEL_BYTES = 36  # of a take's name, in the 63 that Blender keeps of a key's or a property's


def frames_of(take: bpy.types.Action) -> FrameSource:
    """In the character's own space."""
    record = takes.record_of(take)
    first, last = record.motion.frames[[0, -1]].tolist()
    return source_in_scene(takes.scans_of(take), (first, last))[0].moved(record.to_rig)


def timing_of(take: bpy.types.Action, numbers: np.ndarray) -> Timing:
    motion = takes.record_of(take).motion
    return Timing(numbers, (int(motion.frames[0]), int(motion.frames[-1])), motion.fps)


def check_editable(take: bpy.types.Action) -> None:
    character = take.volpose_take.character
    if not (skins := characters.skins_of(character)):
        raise VolPoseError(f"'{character.name}' has no skin any more; undo its removal, or track the take again.")
    if not all(part.is_editable and part.data.is_editable for part in (character, *skins)) or not take.is_editable:
        raise VolPoseError(f"'{character.name}' is linked from another file; make it local first.")
    if any(skin.mode == "EDIT" for skin in (character, *skins)):
        raise VolPoseError(f"'{character.name}' is being edited; leave Edit Mode, and click again.")


def add_performance(take: bpy.types.Action, performance: Performance, video: Path | None) -> str:
    """`video` is where its video now lies for good. What was done is returned."""
    character = take.volpose_take.character
    skin = performances.carrier_of(character) or _carrier(character, performance)
    _remove_stretches(take, skin)
    if performances.SLIDER not in character:
        character[performances.SLIDER] = 1.0
        help_ = "How much of the captured cloth, face and colour shows. Turn it down for other animation"
        character.id_properties_ui(performances.SLIDER).update(min=0, max=1, default=1, description=help_)
    names, numbers = _free_names(take, len(performance.morphs)), performance.timing.numbers
    tables = [np.column_stack([numbers[each.rows], each.weights]) for each in performance.morphs]
    take[performances.STRETCHES] = pack({"names": names}, {str(index): table for index, table in enumerate(tables)})
    take[performances.FOUND_ON] = performances.repairs_of(take)
    if video:
        image = take[VIDEO] = bpy.data.images.load(str(video.absolute()))
        image.source, image.colorspace_settings.name, image[VIDEO] = "MOVIE", "sRGB", performance.timing.span
    write_keys(take, keep_edits=True)  # which makes the properties that the drivers need
    if not skin.data.shape_keys:
        skin.shape_key_add(name="Basis", from_mix=False)
    for name, morphs in zip(names, performance.morphs, strict=True):
        for index, target in enumerate(morphs.targets):
            key = skin.shape_key_add(name=performances.key_name(name, index), from_mix=False)
            key.data.foreach_set("co", (performance.mesh.points + target).ravel())
            key.value = 0
            performances.drive(key.driver_add("value"), character, PREFIX + name, "keyed * slider", f"[{index}]")
    if video and not performances.video_nodes(skin):
        _add_video_nodes(skin, character, take[VIDEO])
    _refresh(character)
    targets = [len(each.targets) for each in performance.morphs]
    at_once = f", {max(targets)} at a time" * (len(targets) > 1)
    return f"Performance: {len(performance.mesh.faces):,} triangles and {sum(targets)} morph targets{at_once}"


def remove_performance(take: bpy.types.Action) -> None:
    """The skin keeps its triangles and its still texture."""
    character = take.volpose_take.character
    _remove_stretches(take, skin := performances.carrier_of(character))
    write_keys(take, keep_edits=True)
    others = list(filter(performances.has_performance, takes.takes_of(character)))
    if not any(other.get(VIDEO) for other in others):
        characters.deformer(character).pop(PICTURE, None)
        for material in filter(None, skin.data.materials if skin else ()):
            performances.without_video(material)
    if not others:
        character.pop(performances.SLIDER, None)
        if skin:
            del skin.data[performances.ATLAS]
    _refresh(character)


def _refresh(character: bpy.types.Object) -> None:
    if playing := takes.playing(character):
        performances.play(playing)
    bpy.context.view_layer.update()


def _carrier(character: bpy.types.Object, performance: Performance) -> bpy.types.Object:
    """The skins become one mesh, which keeps their weights, shape keys and attributes."""
    skins, name = skins_for(character), characters.record_of(character)["name"]
    usual = next((slot.material for skin in skins for slot in skin.material_slots if slot.material), None)
    colour = attributes.srgb_to_linear(np.array(Palette().paint(usual).flat) / 255)
    made = reduced_object(skins, performance.kept, with_look=False)
    made.data[performances.ATLAS] = True
    made.data.uv_layers.new(name=UV, do_init=False)
    attributes.write(made.data, UV, "FLOAT2", "CORNER", performance.uvs)
    picture = None if performance.still is None else jpeg_file(performance.still)
    made.data.materials.append(baked_material(name, picture or colour, None))
    old = {material for skin in skins for material in skin.data.materials if material}
    transplant(skins, [made])
    for slot in skins[0].material_slots:
        slot.link = "DATA"
    bpy.data.batch_remove([material for material in old if not material.users])
    return skins[0]


def _free_names(take: bpy.types.Action, stretches: int) -> list[str]:
    character, stem = take.volpose_take.character, take.name.removesuffix(" Take").encode()[:LABEL_BYTES]
    taken, label = characters.deformer(character).keys(), stem.decode(errors="ignore")
    labels = (label if number == 1 else f"{label} ({number})" for number in count(1))
    label = next(each for each in labels if f"{PREFIX}{each} 1" not in taken)
    return [f"{label} {number + 1}" for number in range(stretches)]


def _remove_stretches(take: bpy.types.Action, skin: bpy.types.Object | None) -> None:
    character, stretches = take.volpose_take.character, performances.stretches_of(take)
    for name, table in stretches.items():
        for armature in (character, characters.deformer(character)):
            armature.pop(PREFIX + name, None)
        for index in range(table.shape[1] - 1) if skin and skin.data.shape_keys else ():
            assert skin is not None
            if key := skin.data.shape_keys.key_blocks.get(performances.key_name(name, index)):
                key.driver_remove("value")
                skin.shape_key_remove(key)
    if stretches and skin and skin.data.shape_keys and len(skin.data.shape_keys.key_blocks) == 1:
        skin.shape_key_clear()
    for name in (performances.STRETCHES, performances.FOUND_ON, VIDEO):
        take.pop(name, None)


def _add_video_nodes(skin: bpy.types.Object, character: bpy.types.Object, image: bpy.types.Image) -> None:
    tree = skin.data.materials and skin.data.materials[0] and shader_tree(skin.data.materials[0])
    if not tree or not (output := tree.get_output_node("ALL")):
        return
    for colour in colour_sockets(output)[:1]:
        video = add_node(tree, "ShaderNodeTexImage", name=performances.VIDEO_NODE, image=image, extension="EXTEND")
        # With a length of one, the offset alone chooses the picture.
        user = video.image_user
        user.frame_start, user.frame_duration, user.use_cyclic, user.use_auto_refresh = 1, 1, True, True
        still = colour.links[0].from_socket if colour.is_linked else colour.default_value
        mix = add_node(tree, "ShaderNodeMixRGB", {1: still, 2: video.outputs[0]}, name=performances.MIX_NODE)
        tree.links.new(mix.outputs[0], colour)
        tree.nodes.active = video  # which the solid view shows
        performances.drive(user.driver_add("frame_offset"), character, PICTURE, "max(floor(keyed - 0.5), 0)")
        performances.drive(mix.inputs[0].driver_add("default_value"), character, PICTURE, "min(keyed, 1) * slider")
