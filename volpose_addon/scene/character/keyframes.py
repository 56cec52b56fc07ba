"""Poses into and out of actions, in bulk.

A bone's move is the 4x4 transform, in the armature's space, that takes its skin from rest to a pose.
"""

import zlib
from collections.abc import Mapping, Sequence

import bpy
import numpy as np
from mathutils import Matrix

from ...core.model.arrays import Floats, Indices, Mask
from ...core.model.motion import Motion
from ...core.model.rotations import continuous_quaternions, nearest_rotations
from ...core.model.skeleton import Joints
from .. import attributes
from ..versions import curves_of, new_curve

DIGEST = "volpose_keys"  # on an action: its keys as they were written
STILL = 2e-5  # metres: a bone that never shifts by more gets no location keys
_LINEAR = 1

Channels = dict[tuple[str, str], Floats]  # by data path and group: (keys, frame and each component)


def moves_of(motion: Motion, rest: Joints) -> dict[str, Floats]:
    """Each joint's (frames, 4, 4) moves."""
    moves = np.tile(np.eye(4), (*motion.rotations.shape[:2], 1, 1))
    moves[..., :3, :3] = motion.rotations @ rest.rotations.swapaxes(1, 2)
    moves[..., :3, 3] = motion.positions - np.einsum("fjab,jb->fja", moves[..., :3, :3], rest.positions)
    return dict(zip(motion.names, moves.swapaxes(0, 1), strict=True))


def inverse(moves: Floats) -> Floats:
    """Of (frames, 4, 4) moves. np.linalg.inv wakes its threads for each one, and takes many times as long."""
    columns = moves[:, :3, :3].swapaxes(1, 2)
    rows = np.cross(columns[:, [1, 2, 0]], columns[:, [2, 0, 1]])
    undone = np.zeros_like(moves)
    undone[:, :3, :3] = rows / np.einsum("fa,fa->f", rows[:, 0], columns[:, 0])[:, None, None]
    undone[:, :3, 3], undone[:, 3, 3] = -np.einsum("fab,fb->fa", undone[:, :3, :3], moves[:, :3, 3]), 1
    return undone


def relative(armature: bpy.types.Object, moves: Mapping[str, Floats]) -> dict[str, Floats]:
    """Moves by bone name, less those of each bone's nearest ancestor among them."""

    def own(name: str) -> Floats:
        above = [bone.name for bone in armature.data.bones[name].parent_recursive if bone.name in moves]
        return inverse(moves[above[0]]) @ moves[name] if above else moves[name]

    return {name: own(name) for name in moves}


def channels_of(armature: bpy.types.Object, frames: Indices, moves: Mapping[str, Floats]) -> Channels:
    """From each bone's moves relative to its parent. The bones are left in the first pose."""
    channels = {}
    for bone_name, move in moves.items():
        bone = armature.pose.bones[bone_name]
        rest = np.array(bone.bone.matrix_local, float)
        rest[:3, :3] = nearest_rotations(rest[:3, :3])  # or SciPy mends Blender's rounding on every frame
        basis = np.linalg.inv(rest) @ move @ rest
        if not bone.bone.use_local_location:
            basis[:, :3, 3] = basis[:, :3, 3] @ rest[:3, :3].T
        turns = continuous_quaternions(basis[:, :3, :3])[:, [3, 0, 1, 2]]
        bone.rotation_mode = "QUATERNION"
        bone.location, bone.rotation_quaternion = basis[0, :3, 3], turns[0]
        channels[bone.path_from_id("rotation_quaternion"), bone_name] = np.column_stack([frames, turns])
        if np.abs(basis[:, :3, 3]).max() > STILL:
            channels[bone.path_from_id("location"), bone_name] = np.column_stack([frames, basis[:, :3, 3]])
    return channels


def clear_pose(armature: bpy.types.Object) -> None:
    for bone in armature.pose.bones:
        bone.matrix_basis = Matrix()


def write_action(armature: bpy.types.Object, name: str, channels: Channels) -> bpy.types.Action:
    """A new action on the armature."""
    action = armature.animation_data_create().action = bpy.data.actions.new(name)
    for (path, group), table in channels.items():
        for index, values in enumerate(table[:, 1:].T):
            add_keys(new_curve(armature, path, index, group), table[:, 0], values)
    return action


def add_keys(curve: bpy.types.FCurve, frames: Floats, values: Floats) -> None:
    points = curve.keyframe_points
    places, kinds = attributes.read(points, "co", 2), attributes.read(points, "interpolation", dtype=np.int32)
    points.add(len(frames))
    points.foreach_set("co", np.vstack([places, np.column_stack([frames, values])], dtype=np.float32).ravel())
    points.foreach_set("interpolation", np.append(kinds, np.full(len(frames), _LINEAR, np.int32)))
    curve.update()


def sign(action: bpy.types.Action) -> None:
    action[DIGEST] = _digest(action)


def has_own_keys(action: bpy.types.Action) -> bool:
    """Whether the keys' times and values are still those that were written."""
    return bool(action.get(DIGEST) == _digest(action))


def is_as_written(action: bpy.types.Action) -> bool:
    is_marked = action.pose_markers or action.use_frame_range or action.use_cyclic or action.asset_data
    return has_own_keys(action) and not is_marked and not any(map(is_styled, curves_of(action)))


def is_styled(curve: bpy.types.FCurve) -> bool:
    """Whether the artist has given a curve anything but keys' times and values."""
    is_held = curve.mute or curve.lock or (curve.group and (curve.group.mute or curve.group.lock))
    return bool(is_held or curve.modifiers or curve.extrapolation != "CONSTANT" or styled_keys(curve).any())


def styled_keys(curve: bpy.types.FCurve) -> Mask:
    """The keys with an interpolation or a type of the artist's choice."""
    kinds, types = (attributes.read(curve.keyframe_points, name, dtype=np.int32) for name in ("interpolation", "type"))
    return (kinds != _LINEAR) | (types != 0)


def _digest(action: bpy.types.Action) -> str:
    sums = (zlib.crc32(attributes.read(curve.keyframe_points, "co", 2).tobytes()) for curve in curves_of(action))
    return f"{sum(sums):x}"


def read_pose(armature: bpy.types.Object) -> Floats:
    return attributes.read(armature.pose.bones, "matrix", 16)


def moves_in(armature: bpy.types.Object, names: Sequence[str], poses: Sequence[Floats]) -> Floats:
    """(bones, frames, 4, 4), from what `read_pose` gave on each frame."""
    chosen = [armature.pose.bones.find(name) for name in names]
    rests = np.array([armature.data.bones[name].matrix_local for name in names], float)
    return (np.reshape(poses, (len(poses), -1, 4, 4))[:, chosen].swapaxes(2, 3) @ np.linalg.inv(rests)).swapaxes(0, 1)
