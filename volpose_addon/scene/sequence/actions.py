"""A take's keys: cleaned from its raw motion, and written into its action in place."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

import bpy
import numpy as np

from ...core.arrays import Indices, Mask
from ...core.motion import Motion
from ...core.sequence.cleaning import clean, in_place
from ...core.sequence.pins import hold_pins
from ...core.sequence.reduction import needed_keys
from ...core.settings import Settings
from ...core.skeleton import ALL_JOINTS, PAPER_JOINTS
from ...core.skin.rest import with_whole_body
from ...sequences.record import Record
from ...sequences.sources import Span
from ..character import keys, links
from ..character.controls import control_channels, control_name
from ..character.key_merging import merge_keys
from ..character.keys import Channels
from ..character.memory import store_motion, stored_bound, stored_rest
from ..versions import assign_action
from . import playback, takes


def skeleton_of(character: bpy.types.Object) -> Motion:
    """As the tracker wants an actor: with the joints of the method that made it."""
    motion = Motion.still(stored_bound(character).joints)
    if motion.names == ALL_JOINTS:
        return motion
    rows = [motion.names.index(name) for name in PAPER_JOINTS]
    rest, tails = motion.rest[rows], motion.rest_tails[rows]
    tails[0] = rest[PAPER_JOINTS.index("neck")]
    turns, confidence = motion.rotations[:, rows], motion.confidence[:, rows]
    return replace(motion, names=PAPER_JOINTS, rest=rest, rest_tails=tails, rotations=turns, confidence=confidence)


def cleaned(character: bpy.types.Object, record: Record, settings: Settings) -> Motion:
    """On the character's bones as they are now, which the artist may have moved since the take was tracked."""
    motion = hold_pins(clean(record.motion, replace(settings, in_place=False)), record.pins)
    bones = Motion.still(stored_bound(character).joints)
    motion = with_whole_body(in_place(motion) if settings.in_place else motion)
    if bones.names != motion.names:
        rows = [motion.names.index(_carrier(name, motion.names)) for name in bones.names]
        motion = replace(motion, names=bones.names, rotations=motion.rotations[:, rows], rest=bones.rest)
    # A rest pose is measured from the pelvis, so moving that alone seems to move all the other joints.
    shift = np.median(motion.rest - bones.rest, axis=0)
    return replace(
        motion, rest=bones.rest, rest_tails=bones.rest_tails, root=motion.root + motion.rotations[:, 0] @ shift
    )


def _carrier(name: str, names: tuple[str, ...]) -> str:
    return name if name in names else f"{name.partition('_')[0]}_wrist"


def write_keys(take: bpy.types.Action, span: Span | None = None, keep_edits: bool = False) -> None:
    """All of the take's keys, or only those in a span. Edits that cannot stay in the take are saved in a copy."""
    character, settings = take.volpose_take.character, takes.cleaning_of(take)
    armature, motion = links.deformer(character), cleaned(character, takes.record_of(take), settings)

    def save_edits() -> None:
        saved = take.volpose_take.saved_edits = take.copy()
        saved.name, saved.use_fake_user = f"{take.name} (edited)", True
        saved.property_unset("volpose_take")

    with _borrowed(armature):
        channels = _reduced(_channels(character, motion), character, motion, settings.key_tolerance, span)
        assign_action(armature, take)
        merge_keys(armature, channels, span, keep_edits, save_edits)
    if character[links.RECORD].get(links.PLAYING) == take:
        _remember(character, motion)
    if track := takes.base_track(character):
        for strip in (strip for strip in track.strips if strip.action == take):
            strip.action_frame_start, strip.action_frame_end = take.frame_range
            strip.frame_start, strip.frame_end = take.frame_range
    for capture in (scan for scan in takes.scans_of(take) if playback.is_capture(scan) and scan.volpose_stream.take):
        playback.reload(capture)


def _remember(character: bpy.types.Object, motion: Motion) -> None:
    """For the exports. The character adds the pelvis's nudge to what it remembers, and this motion has it already."""
    nudge = np.array(character[links.RECORD].get("nudges", {}).get("pelvis", (0, 0, 0)))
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


def _channels(character: bpy.types.Object, motion: Motion) -> Channels:
    moves = keys.moves_of(motion, stored_rest(character))
    if controls := links.linked(character, "controls"):
        return control_channels(controls, motion, moves)
    bones = links.joint_bones(character)
    moves = {bones[joint].name: move for joint, move in moves.items() if joint in bones}
    return keys.channels_of(character, motion.frames, keys.relative(character, moves))


def _reduced(
    channels: Channels, character: bpy.types.Object, motion: Motion, tolerance: float, span: Span | None
) -> Channels:
    if tolerance == 0:
        return channels
    root, turns = needed_keys(motion, tolerance)
    needed: dict[tuple[str, str], Mask]
    if links.linked(character, "controls"):
        # Rigify hangs the pelvis from the spine, so those two do not move as the motion's do, and keep every key.
        names = {joint: control_name(joint) for joint in motion.names[2:]}
        needed = {}
    else:
        names = {joint: bone.name for joint, bone in links.joint_bones(character).items() if joint in motion.names}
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
    from .bending import stop_editing

    character = take.volpose_take.character
    stop_editing(character)
    record = links.record_of(character)
    record[links.PLAYING] = take
    for role in ("action", "controls_action"):
        record.pop(role, None)
    assign_action(character, None)
    assign_action(links.deformer(character), take)
    _remember(character, cleaned(character, takes.record_of(take), takes.cleaning_of(take)))
    takes.mark_timeline(take)


def rewrite_takes(character: bpy.types.Object) -> None:
    """After the character's bones have changed, or gained Rigify's controls, which come without an action."""
    for take in takes.takes_of(character):
        write_keys(take)
    playing = character[links.RECORD].get(links.PLAYING)
    if playing and links.deformer(character).animation_data.action is None:
        activate(playing)
