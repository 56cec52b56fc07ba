"""A take's keys: cleaned from its raw motion, and written into its action in place."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace

import bpy
import numpy as np

from ...core.cleanup.cleanup import clean_props
from ...core.cleanup.key_reduction import needed_keys
from ...core.model.arrays import Indices, Mask
from ...core.model.motion import Motion
from ...formats.takes.frame_source import Span
from .. import characters
from ..character import keyframes
from ..character.bones import PROPS, extra_groups
from ..character.controls import control_channels, control_name
from ..character.key_merging import merge_keys
from ..character.keyframes import Channels
from ..character.storage import store_motion, stored_rest
from ..versions import assign_action
from . import captures, performances, playback, sound, takes
from .take_motion import cleaned


def write_keys(take: bpy.types.Action, span: Span | None = None, keep_edits: bool = False) -> None:
    """All of the take's keys, or only those in a span. Edits that cannot stay in the take are saved in a copy."""
    character, settings = take.volpose_take.character, takes.cleaning_of(take)
    armature, record = characters.deformer(character), takes.record_of(take)
    motion, props = cleaned(character, record, settings), clean_props(record.props, record.motion, settings)

    def save_edits() -> None:
        saved = take.volpose_take.saved_edits = take.copy()
        saved.name, saved.use_fake_user = f"{take.name} (edited)", True
        saved.property_unset("volpose_take")

    with _borrowed(armature):
        channels = _reduced(channels_for(character, motion), character, motion, settings.key_tolerance, span)
        channels |= _prop_channels(character, motion, props)
        channels |= performances.channels_of(take)
        assign_action(armature, take)
        merge_keys(armature, channels, span, keep_edits, save_edits)
    if character[characters.RECORD].get(characters.PLAYING) == take:
        _remember(character, motion)
    if track := takes.base_track(character):
        for strip in (strip for strip in track.strips if strip.action == take):
            strip.action_frame_start, strip.action_frame_end = take.frame_range
            strip.frame_start, strip.frame_end = take.frame_range
    for capture in (scan for scan in takes.scans_of(take) if captures.is_capture(scan) and scan.volpose_stream.take):
        playback.reload(capture)


def _remember(character: bpy.types.Object, motion: Motion) -> None:
    """For the exports. The character adds the pelvis's nudge to what it remembers, and this motion has it already."""
    nudge = np.array(character[characters.RECORD].get("nudges", {}).get("pelvis", (0, 0, 0)))
    store_motion(character, replace(motion, root=motion.root - motion.rotations[:, 0] @ nudge))


@contextmanager
def _borrowed(armature: bpy.types.Object) -> Iterator[None]:
    """Blender adds curves only to the active action."""
    animation = armature.animation_data_create()
    active, tweaking, animation.use_tweak_mode = animation.action, animation.use_tweak_mode, False
    try:
        yield
    finally:
        assign_action(armature, active)
        animation.use_tweak_mode = tweaking
        armature.update_tag(refresh={"TIME"})


def channels_for(character: bpy.types.Object, motion: Motion) -> Channels:
    moves = keyframes.moves_of(motion, stored_rest(character))
    if controls := characters.linked(character, "controls"):
        return control_channels(controls, motion, moves)
    bones = characters.joint_bones(character)
    moves = {bones[joint].name: move for joint, move in moves.items() if joint in bones}
    return keyframes.channels_of(character, motion.frames, keyframes.relative(character, moves))


def _prop_channels(character: bpy.types.Object, motion: Motion, props: Mapping[str, Motion]) -> Channels:
    """A prop's bone hangs from its hand, so its keys hold the rest of its path."""
    if not (groups := extra_groups(character, props)):
        return {}
    rest, own = stored_rest(character), {}
    hands = keyframes.moves_of(motion, rest)
    for name, group in groups.items():
        head = np.array(characters.joint_bones(character)[name].head_local)
        moves = np.tile(np.eye(4), (len(motion.frames), 1, 1))
        moves[:, :3, :3] = props[name].rotations[:, 0] @ rest.rotations[rest.names.index(PROPS[name])].T
        moves[:, :3, 3] = props[name].root - moves[:, :3, :3] @ head
        own[group] = keyframes.inverse(hands[PROPS[name]]) @ moves
    armature = characters.deformer(character)
    return keyframes.channels_of(armature, motion.frames, {g: m for g, m in own.items() if g in armature.pose.bones})


def _reduced(
    channels: Channels, character: bpy.types.Object, motion: Motion, tolerance: float, span: Span | None
) -> Channels:
    if tolerance == 0:
        return channels
    root, turns = needed_keys(motion, tolerance)
    needed: dict[tuple[str, str], Mask]
    if characters.linked(character, "controls"):
        # Rigify hangs the pelvis from the spine, so those two do not move as the motion's do, and keep every key.
        names = {joint: control_name(joint) for joint in motion.names[2:]}
        needed = {}
    else:
        names = {joint: bone.name for joint, bone in characters.joint_bones(character).items() if joint in motion.names}
        needed = {(names.get("pelvis", ""), "location"): root}
    needed |= {(name, "rotation_quaternion"): turns[:, motion.names.index(joint)] for joint, name in names.items()}
    ends = _ends(motion.frames, span)
    masks = {(path, group): needed.get((group, path.rpartition(".")[2])) for path, group in channels}
    return {key: table if (mask := masks[key]) is None else table[mask | ends] for key, table in channels.items()}


def _ends(frames: Indices, span: Span | None) -> Mask:
    inside = frames[(frames >= span[0]) & (frames <= span[1])] if span else frames
    return np.isin(frames, inside[[0, -1]])


def activate(take: bpy.types.Action) -> None:
    """Play a take on its character."""
    from .offsets import straighten, update_bend

    character = take.volpose_take.character
    straighten(character)
    record = characters.record_of(character)
    record[characters.PLAYING] = take
    for role in ("action", "controls_action"):
        record.pop(role, None)
    assign_action(character, None)
    for bone in filter(
        None, map(characters.deformer(character).pose.bones.get, extra_groups(character, PROPS).values())
    ):
        bone.matrix_basis.identity()  # a take without a prop leaves it in the hand
    assign_action(characters.deformer(character), take)
    _remember(character, cleaned(character, takes.record_of(take), takes.cleaning_of(take)))
    takes.mark_timeline(take)
    performances.play(take)
    others = (owner for other in takes.takes_of(character) for owner in (other, *takes.scans_of(other)))
    sound.hear([take, *takes.scans_of(take)], others)
    update_bend(take)


def rewrite_takes(character: bpy.types.Object) -> None:
    """After the character's bones have changed, or gained Rigify's controls, which come without an action."""
    for take in takes.takes_of(character):
        write_keys(take)
    playing = character[characters.RECORD].get(characters.PLAYING)
    if playing and characters.deformer(character).animation_data.action is None and not takes.base_track(character):
        activate(playing)
