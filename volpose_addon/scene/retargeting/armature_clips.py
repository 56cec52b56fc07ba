"""Armatures as clips, with whatever their constraints, drivers and NLA tracks do."""

from collections.abc import Sequence

import bpy
import numpy as np

from ...core.model.arrays import Floats
from ...core.model.errors import VolPoseError
from ...core.model.rotations import squared
from ...core.retargeting.clip import Clip, Poses, distinct
from ...formats.clips.limits import check_size
from .. import attributes, characters
from ..character.keyframes import has_own_keys
from ..context import temporary_data
from ..sequence import takes
from ..sequence.take_motion import cleaned
from ..units import scene_fps

Node = tuple[bpy.types.Object, str | None]  # an object, or one of its bones


def clip_of_take(take: bpy.types.Action) -> Clip:
    motion = cleaned(take.volpose_take.character, takes.record_of(take), takes.cleaning_of(take))
    return Clip.of_motion(take.name.removesuffix(" Take"), motion)


def clip_in_scene(source: bpy.types.Object) -> tuple[Clip, int]:
    """What an armature or a character plays, and the number of its first frame."""
    if character := characters.character_of(source):
        source, take = characters.deformer(character), takes.playing(character)
        animation = source.animation_data
        if take and has_own_keys(take) and not animation.nla_tracks:
            return clip_of_take(take), round(take.frame_range[0])
    scene, animation = bpy.context.scene, source.animation_data
    action = animation and animation.action
    if action and not any(track.strips and not track.mute for track in animation.nla_tracks):
        first, last = map(round, action.frame_range)
    elif (animation and (animation.nla_tracks or animation.drivers)) or any(b.constraints for b in source.pose.bones):
        first, last = scene.frame_start, scene.frame_end
    else:
        first, last = 1, 0
    name = action.name.removesuffix(" Take") if action else source.name
    return sampled_clip(name, [source], range(first, last + 1), scene_fps(scene)), first


def rest_clip(armature: bpy.types.Object) -> Clip:
    """Its bones alone, in its own space."""
    bones = sorted(armature.data.bones, key=lambda bone: len(bone.parent_recursive))
    if not bones:
        raise VolPoseError(f"'{armature.name}' has no bones; choose a humanoid armature.")
    names, rest = tuple(bone.name for bone in bones), Poses.of_matrices(np.array([[b.matrix_local for b in bones]]))
    parents = tuple(names.index(bone.parent.name) if bone.parent else -1 for bone in bones)
    return Clip(armature.name, names, parents, rest, rest[:0], 1.0)


def sampled_clip(name: str, objects: Sequence[bpy.types.Object], frames: Sequence[int], fps: float) -> Clip:
    """The objects and their bones as one hierarchy, in world space."""
    nodes = [(each, None) for each in objects] + [(o, b.name) for o in objects if o.pose for b in o.pose.bones]
    check_size(len(nodes), len(frames))
    poses = world_matrices(objects, frames or [bpy.context.scene.frame_current])
    rests = {each: _resting(poses[:, index]) if each.pose else poses[0, index] for index, each in enumerate(objects)}
    rest = np.array([rests[o] @ np.array(o.data.bones[b].matrix_local) if b else rests[o] for o, b in nodes])
    rows = {node: row for row, node in enumerate(nodes)}
    above = [rows.get(_parent(node), -1) for node in nodes]

    def depth(row: int) -> int:
        return 0 if above[row] < 0 else 1 + depth(above[row])

    order = sorted(range(len(nodes)), key=depth)
    # Bones keep their names, where an object has one of them too.
    names = distinct([bone or each.name for each, bone in reversed(nodes)])[::-1]
    parents = tuple(order.index(above[row]) if above[row] >= 0 else -1 for row in order)
    posed = Poses.of_matrices(rest[None, order]), Poses.of_matrices(poses[: len(frames), order])
    return Clip(name, tuple(names[row] for row in order), parents, *posed, fps, "z")


def _parent(node: Node) -> Node:
    owner, name = node
    if name is None:
        return owner.parent, owner.parent_bone if owner.parent_type == "BONE" else None
    parent = owner.data.bones[name].parent
    return owner, parent and parent.name


def _resting(matrices: Floats) -> Floats:
    """An armature that carries the motion itself is taken to rest along the nearest axes."""
    first = matrices[0].copy()
    if not np.allclose(matrices[:, :3, :3], first[:3, :3], atol=1e-4 * abs(first[:3, :3]).max()):
        first[:3, :3] = squared(first[:3, :3]) * np.linalg.norm(first[:3, :3], axis=0)
    return first


def world_matrices(objects: Sequence[bpy.types.Object], frames: Sequence[int]) -> Floats:
    """(frames, the objects and then each one's bones, 4, 4). In a scene of their own, no skin has to follow."""
    shown = [(each, each.hide_viewport, each.pose and each.data.pose_position) for each in objects]
    poses = []
    with temporary_data():
        scene = bpy.data.scenes.new("VolPose")
        try:
            for each, hidden, position in shown:
                scene.collection.objects.link(each)
                _show(each, hidden, position, False, "POSE")
            for frame in frames:
                scene.frame_set(frame)
                posed = [each.evaluated_get(scene.view_layers[0].depsgraph) for each in objects]
                own = [np.array(each.matrix_world, np.float32) for each in posed]
                bones = (
                    matrix @ attributes.read(each.pose.bones, "matrix", 16).reshape(-1, 4, 4).swapaxes(1, 2)
                    for each, matrix in zip(posed, own, strict=True)
                    if each.pose
                )
                poses.append(np.concatenate([own, *bones]))
        finally:
            for each, hidden, position in shown:
                _show(each, each.hide_viewport, each.pose and each.data.pose_position, hidden, position)
    return np.array(poses)


def _show(each: bpy.types.Object, is_hidden: bool, position: str | None, hide: bool, wanted: str | None) -> None:
    """Only what differs is set, since linked data cannot be."""
    if is_hidden != hide:
        each.hide_viewport = hide
    if position and position != wanted:
        each.data.pose_position = wanted
