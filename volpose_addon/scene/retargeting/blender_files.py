"""The clips of an FBX or a .blend. This replaces the open file, so it runs only in a second Blender."""

import re
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import bpy

from ...core.model.errors import VolPoseError
from ...core.retargeting.clip import Clip, sharing_openings
from ...formats.errors import UnreadableError
from .. import characters, stored_data
from ..character.keyframes import clear_pose
from ..context import editing
from ..sequence import takes
from ..units import scene_fps
from ..versions import assign_action, curves_of
from .armature_clips import clip_in_scene, clip_of_take, sampled_clip

_LAYER = re.compile(r"(Base ?|Anim ?)?Layer ?\d*(\.\d+)?|BaseAnimation")


def clips_in(path: Path, progress: object = None) -> list[Clip]:
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    stored_data.register()
    try:
        clips = _fbx(path) if path.suffix.lower() == ".fbx" else _blend(path)
    except UnreadableError as fault:
        raise VolPoseError(f"It {fault.problem}; {fault.remedy}.") from fault
    finally:
        bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    if not clips:
        raise VolPoseError("It holds no skeleton; choose a file with an animated character.")
    return [replace(clips[0], name=path.stem)] if len(clips) == 1 else clips


def _blend(path: Path) -> list[Clip]:
    """Every character's takes, or else what each armature plays."""
    try:
        bpy.ops.wm.open_mainfile(filepath=str(path), use_scripts=False)
    except RuntimeError as error:
        raise VolPoseError("Blender cannot open this as a .blend; save it again.") from error
    armatures, clips = [each for each in bpy.context.view_layer.objects if each.type == "ARMATURE"], []
    for character in filter(characters.is_character, armatures):
        for take in takes.takes_of(character) or [None]:
            if take:
                assign_action(characters.deformer(character), take)
            clip = clip_in_scene(character)[0]
            clips.append(replace(clip, fps=clip_of_take(take).fps) if take and not clip.is_take else clip)
    clips = clips or [clip_in_scene(each)[0] for each in armatures]
    return [clip for clip in clips if len(clip.frames)] or clips[:1]


def _fbx(path: Path) -> list[Clip]:
    with path.open("rb") as file:
        if b"FBXHeaderExtension:" in file.read(4096):
            raise VolPoseError("Blender cannot read FBX that is saved as text; export it as binary FBX.")
    try:
        bpy.ops.import_scene.fbx(filepath=str(path), anim_offset=0, use_image_search=False, use_custom_normals=False)
    except Exception as error:  # the importer is Python too, and a damaged file can raise anything in it
        raise VolPoseError("Blender cannot read this as FBX; it may be cut short, so export it again.") from error
    bpy.data.batch_remove(bpy.data.meshes[:])
    objects = [each for each in bpy.data.objects if each.type in ("ARMATURE", "EMPTY")]
    for armature in (each for each in objects if each.pose):
        with editing(armature) as bones:
            for bone in bones:
                bone.use_connect = False  # the importer connects what touches, which would drop its travel
    # The importer makes an action of each take for each object, and names it for both. Long names are cut short.
    stacks: dict[str, dict[bpy.types.Object, bpy.types.Action]] = {}
    for action in (action for action in bpy.data.actions if curves_of(action)):
        with suppress(ValueError):
            owner = max((o for o in objects if action.name.startswith(f"{o.name}|"[:60])), key=lambda o: len(o.name))
            stack = action.name[len(owner.name) + 1 :]
            known = (name for name, own in stacks.items() if owner not in own and name[:24] == stack[:24] != stack[:23])
            stacks.setdefault(stack if stack in stacks else next(known, stack), {})[owner] = action
    clips, fps = [], scene_fps(bpy.context.scene)
    for stack, actions in stacks.items():
        for each in objects:
            assign_action(each, actions.get(each))
            if each.pose:
                clear_pose(each)
        ends = [round(end) for action in actions.values() for end in action.frame_range]
        parts = [part for part in stack.split("|") if not _LAYER.fullmatch(part)] or [stack]
        clips.append(sampled_clip(parts[-1], objects, range(min(ends), max(ends) + 1), fps))
    return sharing_openings(clips or [sampled_clip(path.stem, objects, (), fps)]) if objects else []
