"""The range-of-motion test, as an action that stands in for the character's own for a while."""

import bpy
from mathutils import Matrix

from ...core.body_model.range_of_motion import range_of_motion
from ...core.model.errors import VolPoseError
from .. import characters
from ..character import keyframes
from ..character.storage import stored_bound, stored_rest
from ..correcting import TEST
from ..sequence.actions import channels_for
from ..sequence.takes import base_track
from ..units import scene_fps
from ..versions import assign_action, curves_of


def start_test(character: bpy.types.Object) -> None:
    """It loops from the current frame, so the timeline stays as it is."""
    if base_track(character):
        raise VolPoseError("The capture is bent; turn off Bend, under Edit the Capture, first.")
    scene, armature, rest = bpy.context.scene, characters.deformer(character), stored_rest(character)
    ground = min(rest.positions[rest.names.index(f"{side}_ankle"), 2] for side in ("left", "right"))
    motion = range_of_motion(stored_bound(character).joints, ground, scene_fps(scene))
    bones = armature.pose.bones
    before = {
        "action": armature.animation_data_create().action,
        "modes": {bone.name: bone.rotation_mode for bone in bones},
        "pose": {bone.name: [list(row) for row in bone.matrix_basis] for bone in bones},
    }
    channels = channels_for(character, motion.with_rows({"frames": motion.frames + scene.frame_current}))
    action = keyframes.write_action(armature, f"{characters.record_of(character)['name']} Range of Motion", channels)
    action[TEST], armature.data.pose_position = before, "POSE"
    for curve in curves_of(action):
        curve.modifiers.new("CYCLES")
    keyframes.sign(action)


def stop_test(character: bpy.types.Object) -> None:
    """A test whose keys the artist has changed is kept."""
    armature = characters.deformer(character)
    action = armature.animation_data.action
    before = action[TEST]
    for bone in (bone for bone in armature.pose.bones if bone.name in before["pose"]):
        bone.rotation_mode, bone.matrix_basis = before["modes"][bone.name], Matrix(before["pose"][bone.name])
    assign_action(armature, before.get("action"))
    if keyframes.has_own_keys(action):
        bpy.data.actions.remove(action)
    else:
        action.use_fake_user = True
        del action[TEST]
