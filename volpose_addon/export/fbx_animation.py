"""Clips as NLA strips, one after another, from each of which Blender's FBX exporter makes a take."""

from collections.abc import Mapping, Sequence

import bpy
import numpy as np

from ..core.model.arrays import Floats, Indices
from ..scene.character import keyframes
from ..scene.units import scene_fps
from .sampling import Clip

GAP = 10  # frames before each strip


def lay_out_strips(
    scene: bpy.types.Scene,
    armature: bpy.types.Object,
    meshes: Mapping[str, Sequence[bpy.types.Object]],
    clips: Sequence[Clip],
    unit: float,
) -> None:
    """`meshes` gives the objects that stand for each mesh of the clips. `unit` is the scene's, in metres."""
    # A file has one rate. Engines refuse a take of no length, so a single pose is held for a second frame.
    rows = [np.arange(clip.length) if clip.length > 1 else np.zeros(2, int) for clip in clips]
    frames = [
        np.arange(len(own)) * round(scene_fps(scene) / clip.fps, 4) for clip, own in zip(clips, rows, strict=True)
    ]
    starts = np.cumsum([0, *(int(own[-1]) + GAP for own in frames)]).tolist()
    scale = np.array([1 / unit] * 3 + [1])
    keyed = []
    for clip, own, times in zip(clips, rows, frames, strict=True):
        moves = {bone: scale[:, None] * move[own] / scale for bone, move in clip.moves.items()}
        keyed.append(keyframes.channels_of(armature, times, keyframes.relative(armature, moves)))
    # A bone that only some clips shift would stay shifted in the others.
    unshifted = {key: np.zeros((1, 4)) for channels in keyed for key in channels}
    track = armature.animation_data_create().nla_tracks.new()
    for clip, channels, start in zip(clips, keyed, starts, strict=False):
        strip = track.strips.new(clip.name, start, keyframes.write_action(armature, clip.name, unshifted | channels))
        strip.name, strip.extrapolation, armature.animation_data.action = clip.name, "NOTHING", None
    for name in {name for clip in clips for name in clip.weights}:
        for keys in filter(None, (mesh.data.shape_keys for mesh in meshes.get(name, ()))):
            weights = [clip.weights.get(name, {}) for clip in clips]
            _key_weights(keys, weights, rows, [start + own for start, own in zip(starts, frames, strict=False)])
    # Engines take the pose at the current frame for the rest pose. Before its strip, an action has no effect.
    keyframes.clear_pose(armature)
    scene.frame_set(-GAP)


def _key_weights(
    keys: bpy.types.Key, weights: Sequence[Mapping[str, Floats]], rows: Sequence[Indices], frames: Sequence[Floats]
) -> None:
    channels = {}
    for block in keys.key_blocks[1:]:
        values = (
            given[block.name][own] if block.name in given else 0 * own for given, own in zip(weights, rows, strict=True)
        )
        table = np.column_stack([np.concatenate([[-1], *frames]), np.concatenate([[0], *values])])
        channels[block.path_from_id("value"), "Shape Keys"] = table
    keyframes.write_action(keys, "Shape Keys", channels)
