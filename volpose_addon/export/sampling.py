"""A character's animations, sampled on every frame for an export."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import bpy
import numpy as np

from ..core.model.arrays import Floats, Indices
from ..core.skinning.presets import PRESETS
from ..scene import attributes, characters
from ..scene.character import keyframes
from ..scene.character.bones import EXTRAS, extra_groups
from ..scene.character.storage import stored_bound, stored_motion, stored_settings
from ..scene.character.vertex_groups import group_names
from ..scene.images import file_of
from ..scene.sequence import performances, takes
from ..scene.units import scene_fps
from ..scene.versions import assign_action
from . import export_scene

Weights = Mapping[str, Mapping[str, Floats]]  # by mesh and by shape key: its value on each frame
Performed = tuple[dict[str, float], float]  # as `performances.read` gives it


@dataclass(frozen=True)
class Clip:
    name: str
    fps: float
    moves: Mapping[str, Floats]  # by bone
    weights: Weights = field(default_factory=dict)
    first: int = 0  # the number of its first frame
    video: Path | None = None  # of its performance
    pictures: Sequence[int] = ()  # the index in that video for each frame

    @property
    def length(self) -> int:
        return len(next(iter(self.moves.values())))


def every_take(character: bpy.types.Object) -> list[bpy.types.Action | None]:
    """Whatever is playing comes first, since that is the one that viewers show."""
    shown, own = _shown(character), takes.takes_of(character)
    return list(dict.fromkeys([shown, *own] if shown or not own else own))


def first_action(character: bpy.types.Object, chosen: Sequence[bpy.types.Action] | None) -> bpy.types.Action | None:
    return _shown(character) if chosen is None else chosen[0]


def _shown(character: bpy.types.Object) -> bpy.types.Action | None:
    animation = characters.deformer(character).animation_data
    return takes.playing(character) or (animation and animation.action)


def sampled_clips(
    character: bpy.types.Object, meshes: list[bpy.types.Object], chosen: Sequence[bpy.types.Action] | None
) -> list[Clip]:
    """What the character plays, or else the chosen takes. Their names differ."""
    source, shown = characters.deformer(character), _shown(character)
    sources, clips = _sources(character), dict[str, Clip]()
    position, hidden, artists = source.data.pose_position, source.hide_viewport, bpy.context.scene
    skin = performances.carrier_of(character)
    with export_scene.own_scene(1) as scene:
        source.data.pose_position, source.hide_viewport = "POSE", False
        try:
            for action in [shown] if chosen is None else chosen:
                player = source if action == shown else _playing(source, action)
                whole = action.name if action else characters.record_of(character)["name"]
                name = whole if whole.removesuffix(" Take") in clips else whole.removesuffix(" Take")
                frames, fps = _timing(character, player, artists)
                with performances.stilled(player):
                    moves, weights, performed = _sampled(scene, player, sources, meshes * (action == shown), frames)
                clip = Clip(name, fps, moves, weights, int(frames[0]))
                clips[name] = _with_performance(clip, character, skin, action, performed) if skin else clip
        finally:
            source.data.pose_position, source.hide_viewport = position, hidden
    for each in (source, *meshes):
        each.update_tag(refresh={"TIME"})
    return list(clips.values())


def _sources(character: bpy.types.Object) -> dict[str, str]:
    """For each of the character's bones that moves, the one that moves the skin in its stead."""
    source = characters.deformer(character)
    if source == character:
        return {bone.name: bone.name for bone in character.data.bones}
    bones, joints = characters.joint_bones(character), stored_bound(character).joints.names
    groups = dict(zip(joints, group_names(character, joints), strict=True))
    groups |= {name: group for name, group in extra_groups(character, EXTRAS).items() if group in source.data.bones}
    fillers = PRESETS[stored_settings(character).preset].fillers
    groups |= {name: groups[f.start] for name, f in fillers.items() if f.follows and f.start and name in bones}
    return {bones[name].name: group for name, group in groups.items() if name in bones}


def _playing(source: bpy.types.Object, action: bpy.types.Action) -> bpy.types.Object:
    """A copy of the armature, so that the artist's own pose and NLA tracks neither change nor show through."""
    player = source.copy()
    keyframes.clear_pose(player)
    animation = player.animation_data_create()
    animation.use_tweak_mode = animation.use_nla = False
    animation.action_blend_type, animation.action_influence = "REPLACE", 1
    assign_action(player, action)
    return player


def _timing(character: bpy.types.Object, player: bpy.types.Object, scene: bpy.types.Scene) -> tuple[Indices, float]:
    """Every frame to export, and the rate: the motion's own, unless the artist has animated in the scene's."""
    animation, record = player.animation_data, characters.record_of(character)
    action, fps = animation and animation.action, scene_fps(scene)
    if action is None and takes.base_track(character):  # bent, with the take and its offsets on NLA tracks
        action = takes.playing(character)
    if action is not None:
        first, last = action.frame_range
    elif animation and animation.nla_tracks:
        first, last = scene.frame_start, scene.frame_end
    else:
        first = last = scene.frame_current
    is_own = action is not None and action in (record.get("action"), record.get("controls_action"))
    if is_own or takes.is_take(action):
        motion = stored_motion(character) if is_own else takes.record_of(action).motion
        fps = motion.fps if len(motion.frames) > 1 or first == last else fps
    return np.arange(round(first), round(last) + 1), fps


def _sampled(
    scene: bpy.types.Scene,
    player: bpy.types.Object,
    sources: Mapping[str, str],
    meshes: Sequence[bpy.types.Object],
    frames: Indices,
) -> tuple[dict[str, Floats], Weights, list[Performed]]:
    """With whatever constraints, drivers and NLA tracks do."""
    keys = {mesh.name: key for mesh in meshes if (key := mesh.data.shape_keys) and key.animation_data}
    present = [player, *map(_watcher, keys.values())]
    for each in present:
        scene.collection.objects.link(each)
    poses, performed, values = [], [], {name: list[Floats]() for name in keys}
    for frame in frames.tolist():
        scene.frame_set(frame)
        graph = scene.view_layers[0].depsgraph
        poses.append(keyframes.read_pose(player.evaluated_get(graph)))
        performed.append(performances.read(player.evaluated_get(graph)))
        for name, key in keys.items():
            values[name].append(attributes.read(key.evaluated_get(graph).key_blocks, "value"))
    for each in present:
        scene.collection.objects.unlink(each)
    weights = {
        name: dict(zip(key.key_blocks.keys()[1:], np.transpose(values[name])[1:], strict=True))
        for name, key in keys.items()
    }
    moves = keyframes.moves_in(player, list(sources.values()), poses)
    return dict(zip(sources, moves, strict=True)), weights, performed


def _with_performance(
    clip: Clip,
    character: bpy.types.Object,
    skin: bpy.types.Object,
    action: bpy.types.Action | None,
    performed: Sequence[Performed],
) -> Clip:
    """The drivers show only what the character itself plays, so another take's weights are read from its keys."""
    slider = character.get(performances.SLIDER, 0)
    if skin.name not in clip.weights:
        table = slider * np.array([list(weights.values()) for weights, _ in performed])
        clip = replace(clip, weights={**clip.weights, skin.name: dict(zip(performed[0][0], table.T, strict=True))})
    shown = [action and action.get(performances.VIDEO), *(node.image for node in performances.video_nodes(skin))]
    if not slider or not any(number for _, number in performed) or not (image := next(filter(None, shown), None)):
        return clip
    return replace(clip, video=file_of(image), pictures=[max(int(number - 0.5), 0) for _, number in performed])


def _watcher(key: bpy.types.Key) -> bpy.types.Object:
    """An empty whose driver has Blender evaluate the shape keys' values, without the cost of deforming their mesh."""
    empty = bpy.data.objects.new("Watcher", None)
    driver = empty.driver_add("location", 0).driver
    driver.type = "SUM"
    target = driver.variables.new().targets[0]
    target.id_type = "KEY"
    target.id, target.data_path = key, "key_blocks[0].value"
    return empty
