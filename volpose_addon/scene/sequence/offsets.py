"""An action of offsets over a take, through which the artist bends the captured frames."""

import bpy

from ...core.model.errors import VolPoseError
from .. import characters
from ..versions import assign_action
from . import captures, playback, takes

MODIFIER = "VolPose Offsets"


def start_editing(take: bpy.types.Action) -> None:
    """The take goes down to an NLA track, under an action for the artist's offsets."""
    stored = take.volpose_take
    capture = next(filter(captures.is_capture, takes.scans_of(take)), None)
    if capture is None:
        raise VolPoseError("Only frames that stream from a folder can be bent; export these as numbered files first.")
    stop_editing(stored.character)
    armature = characters.deformer(stored.character)
    animation = armature.animation_data
    track = animation.nla_tracks.new()
    track.name = takes.BASE_TRACK
    track.strips.new(take.name, round(take.frame_range[0]), take)
    if stored.offsets is None:
        offsets = stored.offsets = bpy.data.actions.new(f"{take.name} Offsets")
        offsets.use_fake_user = offsets.use_frame_range = True  # so that an export runs for the whole take
        offsets.frame_start, offsets.frame_end = take.frame_range
    assign_action(armature, stored.offsets)
    animation.action_blend_type = "COMBINE"
    capture.modifiers.new(MODIFIER, "ARMATURE").object = armature
    capture.modifiers.move(len(capture.modifiers) - 1, 0)  # before a cloud's dots
    capture.volpose_stream.take = take
    playback.display(take, capture=True)
    playback.reload(capture)


def stop_editing(character: bpy.types.Object) -> None:
    """The offsets are kept for the next time."""
    for capture in [each for each in bpy.data.objects if captures.is_capture(each)]:
        if (take := capture.volpose_stream.take) is None or take.volpose_take.character != character:
            continue
        capture.volpose_stream.take = None
        if modifier := capture.modifiers.get(MODIFIER):
            capture.modifiers.remove(modifier)
        playback.reload(capture)
        for armature in {character, characters.deformer(character)}:
            animation = armature.animation_data
            if animation and (track := animation.nla_tracks.get(takes.BASE_TRACK)):
                animation.use_tweak_mode = False
                animation.nla_tracks.remove(track)
                animation.action_blend_type = "REPLACE"
        assign_action(characters.deformer(character), take)
