"""A character's motion as an action, on its own armature and on its Rigify controls."""

from collections.abc import Callable

import bpy

from .. import characters
from ..character import keyframes
from ..character.controls import control_channels
from ..character.storage import played_motion, stored_rest


def write_actions(character: bpy.types.Object) -> None:
    """From the stored motion and from each tracked take, for the bones as they now are."""
    from ..sequence.actions import rewrite_takes

    if not character[characters.RECORD].get(characters.PLAYING):
        _write_own(character)
    rewrite_takes(character)


def _write_own(character: bpy.types.Object) -> None:
    motion, rest, bones = played_motion(character), stored_rest(character), characters.joint_bones(character)
    moves, take = keyframes.moves_of(motion, rest), character[characters.RECORD]["take"]
    own = keyframes.relative(character, {bones[joint].name: move for joint, move in moves.items() if joint in bones})
    _replace(character, character, "action", take, lambda: keyframes.channels_of(character, motion.frames, own))
    if controls := characters.linked(character, "controls"):
        name = f"{take} Controls"
        _replace(controls, character, "controls_action", name, lambda: control_channels(controls, motion, moves))


def _replace(
    armature: bpy.types.Object,
    character: bpy.types.Object,
    role: str,
    name: str,
    channels: Callable[[], keyframes.Channels],
) -> None:
    """An action that the artist has edited or chosen stays, and stays active."""
    record, animation = character[characters.RECORD], armature.animation_data_create()
    active, old = animation.action, record.get(role)
    pose = {bone: (bone.rotation_mode, bone.matrix_basis.copy()) for bone in armature.pose.bones}
    untouched = old is not None and keyframes.is_as_written(old)
    theirs = old is not None and not (untouched and active == old)
    if not theirs or active == old:
        animation.action = None
    # Any user but the record is an NLA strip or another object.
    if untouched and old.users - old.use_fake_user <= 1:
        bpy.data.actions.remove(old)
    new = record[role] = keyframes.write_action(armature, name, channels())
    new.use_fake_user = True
    keyframes.sign(new)
    if theirs:
        animation.action = active
        for bone, (mode, basis) in pose.items():
            bone.rotation_mode, bone.matrix_basis = mode, basis
