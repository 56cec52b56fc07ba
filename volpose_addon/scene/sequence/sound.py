"""A take's sound, as a strip in the scene's sequencer. Only strips that were added here are ever changed."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

import bpy

from ...formats.zips import is_unpacked
from ..units import scene_fps
from ..versions import add_sound_strip, all_strips

if TYPE_CHECKING:
    from ...formats.video.audio import Audio

SOUND = "volpose_sound"  # on a strip, and on the captures or the action that it belongs to: one key
CHANNELS = 128  # Blender's limit


def add_sound(audio: "Audio | None", owners: Iterable[bpy.types.ID], is_alone: bool = True) -> list[str]:
    """On a channel of its own, at the scene's rate. If it `is_alone`, other takes are muted. Notes are returned."""
    scene = bpy.context.scene
    if audio is None or not scene.is_editable:
        return []
    start = round(audio.frame - audio.lead * scene_fps(scene))
    key = f"{start} {audio.path}"
    if not any(strip[SOUND] == key for strip in _ours(scene)):
        used = {strip.channel for strip in all_strips(scene)}
        channel = next((each for each in range(max(used, default=0) + 1, 0, -1) if each <= CHANNELS), 0)
        strip = None if channel in used else add_sound_strip(scene, audio.path, channel, start)
        if strip is None:
            return [f"This Blender cannot add {audio.path.name} to the scene; add it in the Video Sequencer."]
        strip[SOUND] = key
        if is_unpacked(audio.path):
            strip.sound.pack()
    for owner in owners:
        owner[SOUND] = key
    if is_alone:
        scene.sync_mode = "AUDIO_SYNC"  # or slow frames would fall behind the sound
        for strip in _ours(scene):
            strip.mute = strip[SOUND] != key
    return []


def hear(own: Iterable[bpy.types.ID], others: Iterable[bpy.types.ID]) -> None:
    """The sound of some owners in place of that of others."""
    heard, muted = ({owner.get(SOUND) for owner in owners} for owners in (own, others))
    for strip in _ours(bpy.context.scene):
        if strip[SOUND] in heard | muted and strip.mute == (strip[SOUND] in heard):
            strip.mute = not strip.mute


def follow_move(capture: bpy.types.Object, before: Path, now: Path) -> None:
    """Find a capture's sound again, when its frames have been found in another place."""
    while before.name == now.name and before != before.parent:
        before, now = before.parent, now.parent
    for strip in (strip for scene in capture.users_scene for strip in _ours(scene)):
        if strip[SOUND] == capture.get(SOUND) and strip.sound and strip.sound.is_editable:
            path = Path(bpy.path.abspath(strip.sound.filepath))
            if path.is_relative_to(before) and (moved := now / path.relative_to(before)).is_file():
                strip.sound.filepath = str(moved)


def _ours(scene: bpy.types.Scene) -> list[bpy.types.bpy_struct]:
    return [strip for strip in all_strips(scene) if strip.type == "SOUND" and SOUND in strip]
