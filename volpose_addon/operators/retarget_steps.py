"""What the Retarget buttons do. It is apart from them because it imports SciPy."""

import json
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import bpy

from ..core.cleanup.cleanup import clean
from ..core.model.errors import VolPoseError
from ..core.model.settings import FOR_CLIPS
from ..core.retargeting.clip import Clip
from ..formats.config import reading
from ..scene import characters, rigs
from ..scene.builders.retargeted import add_takes, character_body
from ..scene.character.keyframes import is_as_written
from ..scene.context import all_or_nothing, set_mode
from ..scene.importer_process import clips_with_blender
from ..scene.retargeting.armature_clips import clip_in_scene, clip_of_take, rest_clip
from ..scene.retargeting.own_armature import OwnArmature
from ..scene.sequence import takes
from ..scene.units import scene_fps
from ..workflows.retarget import mapped, named_apart, read_clips, retarget_clip


def carry_out(request: Mapping[str, Any]) -> list[str]:
    """A line for each clip. A request that was carried out before lists the actions that it `made`."""
    scene, stored = bpy.context.scene, bpy.context.scene.volpose_retargeting
    if (target := scene.objects.get(request["target"])) is None:
        raise VolPoseError(f"'{request['target']}' is no longer in the scene; select a character, and click Retarget.")
    if characters.is_character(target) and not characters.deformer(target).is_editable:
        raise VolPoseError(f"'{target.name}' is linked from another file; make it local first.")
    with all_or_nothing():
        active = bpy.context.view_layer.objects.active
        mode = active.mode if active else "OBJECT"
        set_mode("OBJECT")
        clips, first = _clips(request, target)
        stored.last = json.dumps(request)  # so that a map that fails can be mended and tried again
        own = None
        if not characters.is_character(target):
            own = OwnArmature.of(target, _shown("target_map", rest_clip(target)))
        body, lines, motions = own.body if own else character_body(target), [], {}
        for clip in clips:
            done = retarget_clip(clip, body, _shown("source_map", clip), scene_fps(scene))
            motions[clip.name] = replace(done.motion, frames=done.motion.frames + first - 1)
            lines.append(done.line)
        settings = replace(rigs.read_settings(scene.volpose.settings), smoothing=FOR_CLIPS.smoothing)
        if own:
            made = [own.add_action(name, clean(motions[name], settings)) for name in reversed(motions)][::-1]
        else:
            made = add_takes(target, motions, settings)
    _replace(request.get("made", ()), dict(zip(motions, made, strict=True)))
    stored.last = json.dumps({**request, "made": [action.name for action in made]})
    if mode == "POSE" and bpy.context.view_layer.objects.active == active:
        set_mode(mode)
    return lines


def _clips(request: Mapping[str, Any], target: bpy.types.Object) -> tuple[list[Clip], int]:
    """With the frame that they are to start on."""
    if request["paths"]:
        return named_apart(c for path in request["paths"] for c in read_clips(Path(path), clips_with_blender)), 1
    if request["take"]:
        if not takes.is_take(take := bpy.data.actions.get(request["take"])) or take.volpose_take.character is None:
            raise VolPoseError(f"'{request['take']}' is not a take of any character.")
        return [clip_of_take(take)], round(take.frame_range[0])
    source = bpy.data.objects.get(request["source"])
    if source is None or source.type != "ARMATURE":
        raise VolPoseError("There is nothing to retarget; choose a file, or an animated armature under From.")
    if (characters.character_of(source) or source) == target:
        raise VolPoseError(f"'{target.name}' is both the source and the target; select the one that is to move.")
    with reading(Path(source.name)):
        clip, first = clip_in_scene(source)
    return [replace(clip, name=f"{clip.name} on {target.name}") if clip.name in bpy.data.actions else clip], first


def _shown(which: str, clip: Clip) -> Mapping[str, str] | None:
    """The artist's own choices for a skeleton. The panel gets its whole map, or its bones to choose from."""
    stored = bpy.context.scene.volpose_retargeting
    shown = getattr(stored, which)
    chosen: dict[str, str] | None = shown.choices(clip.bones)
    shown.offer(clip.bones)
    stored.shown_map = which
    try:
        found = mapped(clip, chosen)
    except VolPoseError:
        shown.show(chosen or {}, chosen, f"{clip.name}: choose the bones of its arms and legs")
        raise
    shown.show(found.names(clip), chosen, f"{clip.name}: {found}")
    return chosen


def _replace(earlier: list[str], made: Mapping[str, bpy.types.Action]) -> None:
    """An earlier action that has been edited or put to use stays."""
    for name, (due, action) in zip(earlier, made.items(), strict=False):
        old = bpy.data.actions.get((name, None))
        if old is not None and old != action and is_as_written(old) and old.users <= old.use_fake_user:
            if takes.is_take(old):
                for setting in (
                    s for s in takes.CLEANING if getattr(old.volpose_take, s) != getattr(action.volpose_take, s)
                ):
                    setattr(action.volpose_take, setting, getattr(old.volpose_take, setting))
            bpy.data.actions.remove(old)
            action.name = due
