"""A character's animation, sampled on every frame for an export."""

import bpy
import numpy as np

from ..core.model.arrays import Floats, Indices
from ..scene import characters
from ..scene.character import keyframes
from ..scene.character.bones import EXTRAS, extra_groups
from ..scene.character.storage import stored_bound, stored_motion
from ..scene.character.vertex_groups import group_names
from . import export_scene


def timing(character: bpy.types.Object) -> tuple[Indices, float]:
    """Every frame to export, and the rate: the motion's own, unless the artist has animated in the scene's."""
    scene, animation, record = (
        bpy.context.scene,
        characters.deformer(character).animation_data,
        characters.record_of(character),
    )
    action, fps = animation and animation.action, scene.render.fps / scene.render.fps_base
    if action is not None:
        first, last = action.frame_range
    elif animation and animation.nla_tracks:
        first, last = scene.frame_start, scene.frame_end
    else:
        first = last = scene.frame_current
    if action is not None and action in (
        record.get("action"),
        record.get("controls_action"),
        record.get(characters.PLAYING),
    ):
        motion = stored_motion(character)
        fps = motion.fps if len(motion.frames) > 1 or first == last else fps
    return np.arange(round(first), round(last) + 1), fps


def sampled_moves(character: bpy.types.Object, frames: Indices) -> dict[str, Floats]:
    """The moves of the character's bones, by name, from whichever armature moves the skin."""
    source = characters.deformer(character)
    sources = {bone.name: bone.name for bone in character.data.bones}
    if source != character:
        bones, joints = characters.joint_bones(character), stored_bound(character).joints.names
        sources = dict(zip((bones[joint].name for joint in joints), group_names(character, joints), strict=True))
        extras = extra_groups(character, EXTRAS).items()
        sources |= {bones[name].name: group for name, group in extras if group in source.data.bones}
    position, hidden = source.data.pose_position, source.hide_viewport
    with export_scene.own_scene(1) as scene:
        scene.collection.objects.link(source)
        source.data.pose_position, source.hide_viewport = "POSE", False
        try:
            moves = keyframes.read_moves(scene, source, list(sources.values()), frames)
        finally:
            source.data.pose_position, source.hide_viewport = position, hidden
    source.update_tag(refresh={"TIME"})
    return dict(zip(sources, moves, strict=True))
