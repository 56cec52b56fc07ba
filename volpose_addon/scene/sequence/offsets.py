"""An action of offsets over a take, through which the artist bends the captured frames.

While the bend is on, the take lies on an NLA track. Its offsets are the active action while they are being edited,
and lie on a second track afterwards.
"""

import bpy

from ...core.model.errors import VolPoseError
from .. import characters
from ..character import keyframes
from ..versions import assign_action
from . import captures, playback, takes

MODIFIER = "VolPose Offsets"


def start_editing(take: bpy.types.Action) -> None:
    _bend(take, is_edited=True)
    playback.display(take, capture=True)


def finish_editing(take: bpy.types.Action) -> None:
    """The bend stays on."""
    _bend(take, is_edited=False)


def update_bend(take: bpy.types.Action) -> None:
    """Make a take that is playing as bent as it says it is."""
    character = take.volpose_take.character
    if character is None or takes.playing(character) != take:
        return
    if not take.volpose_take.is_bent:
        straighten(character)
    elif takes.base_track(character) is None and any(map(captures.is_capture, takes.scans_of(take))):
        _bend(take, is_edited=False)


def _bend(take: bpy.types.Action, is_edited: bool) -> None:
    stored = take.volpose_take
    capture = next(filter(captures.is_capture, takes.scans_of(take)), None)
    if capture is None:
        raise VolPoseError("Only frames that stream from a folder can be bent; export these as numbered files first.")
    armature = characters.deformer(stored.character)
    _remove_tracks(armature)
    _add_track(armature, takes.BASE_TRACK, take)
    if stored.offsets is None:
        offsets = stored.offsets = bpy.data.actions.new(f"{take.name} Offsets")
        offsets.use_fake_user = offsets.use_frame_range = True  # so that an export runs for the whole take
        offsets.frame_start, offsets.frame_end = take.frame_range
    assign_action(armature, stored.offsets if is_edited else None)
    armature.animation_data.action_blend_type = "COMBINE"
    if not is_edited:
        _add_track(armature, MODIFIER, stored.offsets).blend_type = "COMBINE"
    if MODIFIER not in capture.modifiers:
        capture.modifiers.new(MODIFIER, "ARMATURE")
        capture.modifiers.move(len(capture.modifiers) - 1, 0)  # before a cloud's dots
    capture.modifiers[MODIFIER].object, capture.volpose_stream.take = armature, take
    if not stored.is_bent:
        stored.is_bent = True
    playback.reload(capture)


def _add_track(armature: bpy.types.Object, name: str, action: bpy.types.Action) -> bpy.types.NlaStrip:
    track = armature.animation_data.nla_tracks.new()
    track.name = name
    strip = track.strips.new(action.name, round(action.frame_range[0]), action)
    strip.use_sync_length = False
    return strip


def _remove_tracks(armature: bpy.types.Object) -> None:
    animation = armature.animation_data
    for name in (takes.BASE_TRACK, MODIFIER) if animation else ():
        if track := animation.nla_tracks.get(name):
            animation.use_tweak_mode = False
            animation.nla_tracks.remove(track)
            animation.action_blend_type = "REPLACE"


def straighten(character: bpy.types.Object) -> None:
    """The frames are shown as they were captured. The offsets are kept, and so is whether the take is bent."""
    for capture in [each for each in bpy.data.objects if captures.is_capture(each)]:
        if (take := capture.volpose_stream.take) is None or take.volpose_take.character != character:
            continue
        capture.volpose_stream.take = None
        if modifier := capture.modifiers.get(MODIFIER):
            capture.modifiers.remove(modifier)
        playback.reload(capture)
        for armature in {character, characters.deformer(character)}:
            _remove_tracks(armature)
        keyframes.clear_pose(characters.deformer(character))  # of offsets on channels that the take does not key
        assign_action(characters.deformer(character), take)
