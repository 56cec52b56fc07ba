"""The skinned character: making it, binding it again, Rigify and export."""

# Blender declares properties as calls in annotations.
# mypy: disable-error-code="valid-type"

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import bpy
from bpy.props import BoolProperty, EnumProperty, StringProperty

from ..core.model.errors import VolPoseError
from ..formats.output_paths import folder_beside
from ..scene import characters, rigs
from ..scene.context import set_mode
from ..scene.correcting import TEST
from ..scene.sequence import playback, takes
from .continuation import Continuation
from .feedback import failed, written
from .job import Job
from .scan.solver import solver
from .scan.solving import Solving, skinning

if TYPE_CHECKING:
    from ..scene.character.skin_build import Steps

EXPORTS = {
    "glb": ("GLB", "The mesh, textures, skeleton and animation, for the web, Godot and most engines"),
    "fbx": ("FBX", "The mesh, textures, skeleton and animation, for Unity, Unreal and Maya"),
    "vrm": ("VRM", "An avatar with its humanoid map and licence, for VRM applications"),
    "abc": ("Alembic", "The mesh on every frame, without the skeleton, for Houdini, Maya and Nuke"),
    "usd": ("USD", "The mesh, textures, skeleton and animation, for USD pipelines"),
    "ply": ("PLY", "Every frame as a numbered file: of the mesh, or of the capture itself if it is bent or a splat"),
    "bvh": ("BVH", "The skeleton and its animation alone"),
    "json": ("JSON", "The captured joints and their confidence, in metres with Z up"),
}


def current_character(context: bpy.types.Context) -> bpy.types.Object | None:
    return characters.character_of(rigs.current_rig(context) or context.view_layer.objects.active)


def character_in_hand(context: bpy.types.Context) -> bpy.types.Object:
    """The current character, where a poll has made sure of one."""
    character = current_character(context)
    assert character is not None
    return character


def settings_of(character: bpy.types.Object) -> Any:
    return (characters.linked(character, "rig") or character).volpose.settings


class OnCharacter:
    bl_options = {"UNDO"}

    @classmethod
    def poll(cls, context: Any) -> bool:
        return not solver.is_modal and current_character(context) is not None


class VOLPOSE_OT_rebind(OnCharacter, Solving):
    """Weight the skin again, for moved bones and changed settings. Locked vertex groups stay as they were painted"""

    bl_idname = "volpose.rebind"
    bl_label = "Rebind"

    def job(self, context: bpy.types.Context, afresh: bool = False) -> Job:
        character = character_in_hand(context)
        if rigs.current_rig(context) is not None and characters.has_new_joints(character):
            return super().job(context, afresh)
        solver.discard()
        return Job(character.name, None, partial(_rebound, character.session_uid))

    def finish(self, rig: bpy.types.Object) -> "Steps[list[str]]":
        return [f"{(yield from skinning(rig)).name} is bound again"]


def _rebound(uid: int, _answer: None) -> Continuation:
    from ..scene.builders.character import rebinding

    def steps() -> "Steps[list[str]]":
        if (character := rigs.find_object(uid)) is None:
            raise VolPoseError("The character was removed meanwhile; bring it back.")
        yield from rebinding(character, rigs.read_settings(settings_of(character)))
        return [f"{character.name} is bound again"]

    return Continuation(steps)


class VOLPOSE_OT_rest_pose(OnCharacter, bpy.types.Operator):
    """Show the character in its rest pose, or in its action again"""

    bl_idname = "volpose.rest_pose"
    bl_label = "Rest Pose"

    def execute(self, context: bpy.types.Context) -> set[str]:
        character = character_in_hand(context)
        armature = characters.deformer(character).data
        armature.pose_position = "POSE" if armature.pose_position == "REST" else "REST"
        _show_skin(character)
        return {"FINISHED"}


class VOLPOSE_OT_range_of_motion(OnCharacter, bpy.types.Operator):
    """Play a short test of every joint, or go back to the character's own action"""

    bl_idname = "volpose.range_of_motion"
    bl_label = "Range of Motion"

    def execute(self, context: bpy.types.Context) -> set[str]:
        from ..scene.builders.range_of_motion import start_test, stop_test

        character = character_in_hand(context)
        is_starting = not is_testing(character)
        try:
            (start_test if is_starting else stop_test)(character)
        except VolPoseError as error:
            return failed(self, error)
        _show_skin(character)
        if not bpy.app.background and context.screen.is_animation_playing != is_starting:
            bpy.ops.screen.animation_play()
        return {"FINISHED"}


def is_testing(character: bpy.types.Object) -> bool:
    animation = characters.deformer(character).animation_data
    return bool(animation and animation.action and TEST in animation.action)


def _show_skin(character: bpy.types.Object) -> None:
    if not any(skin.visible_get() for skin in characters.skins_of(character)):
        if take := takes.playing(character):
            playback.display(take, capture=False)
        characters.show(character)


class VOLPOSE_OT_show_joints(OnCharacter, bpy.types.Operator):
    """Show either the character, or the scan with the joints that were found in it"""

    bl_idname = "volpose.show_joints"
    bl_label = "Show Scan and Joints"

    joints: BoolProperty(name="Joints", default=True, options={"SKIP_SAVE"})

    def execute(self, context: bpy.types.Context) -> set[str]:
        characters.show(character_in_hand(context), self.joints)
        return {"FINISHED"}


class VOLPOSE_OT_rigify(OnCharacter, bpy.types.Operator):
    """Generate a Rigify control rig on the character's joints, and move the skin and its animation over to it"""

    bl_idname = "volpose.rigify"
    bl_label = "Add Rigify Controls"

    def execute(self, context: bpy.types.Context) -> set[str]:
        from ..scene.builders.rigify import add_rigify

        character = character_in_hand(context)
        try:
            if takes.base_track(character) and not characters.linked(character, "controls"):
                raise VolPoseError("The capture is bent by bones that Rigify would replace; turn off Bend first.")
            add_rigify(character)
        except VolPoseError as error:
            return failed(self, error)
        characters.show(character)
        return {"FINISHED"}


class VOLPOSE_OT_export(OnCharacter, bpy.types.Operator):
    """Write the character with its active action or all its takes, upright and at its true size"""

    bl_idname = "volpose.export"
    bl_label = "Export Character"
    bl_options: set[str] = set()

    filepath: StringProperty(subtype="FILE_PATH", options={"SKIP_SAVE"})
    filter_glob: StringProperty(default=";".join(f"*.{kind}" for kind in EXPORTS), options={"HIDDEN"})
    check_existing: BoolProperty(default=True, options={"HIDDEN"})
    format: EnumProperty(name="Format", items=[(kind, *texts) for kind, texts in EXPORTS.items()])

    def invoke(self, context: bpy.types.Context, _event: bpy.types.Event) -> set[str]:
        name = bpy.path.clean_name(character_in_hand(context)[characters.RECORD]["name"])
        self.filepath = str(Path(bpy.data.filepath).with_name(name) if bpy.data.filepath else name) + f".{self.format}"
        context.window_manager.fileselect_add(self)
        return {"RUNNING_MODAL"}

    def check(self, _context: bpy.types.Context) -> bool:
        """Keeps the suffix in step with the format, so that the browser warns about the right file."""
        stem, _, suffix = self.filepath.rpartition(".")
        before = self.filepath
        self.filepath = bpy.path.ensure_ext(
            stem if suffix.lower() in EXPORTS.keys() - {self.format} else before, f".{self.format}"
        )
        return bool(self.filepath != before)

    def execute(self, context: bpy.types.Context) -> set[str]:
        path = Path(bpy.path.abspath(self.filepath))
        if path.suffix[1:].lower() not in EXPORTS:
            path = Path(f"{path}.{self.format}")
        return written(self, path, lambda: _export(character_in_hand(context), path))


def _export(character: bpy.types.Object, path: Path) -> None:
    from ..export.character import export_character

    # The file browser has asked only about the path itself.
    if path.suffix.lower() in (".usd", ".ply") and not path.exists() and any(folder_beside(path).glob("*")):
        raise VolPoseError(f"{folder_beside(path)} already holds files; move that folder, or choose another name.")
    active = bpy.context.view_layer.objects.active
    mode = active.mode if active else "OBJECT"
    set_mode("OBJECT")
    try:
        export_character(character, {path.suffix[1:].lower(): path})
    finally:
        set_mode(mode)


CLASSES = (
    VOLPOSE_OT_rebind,
    VOLPOSE_OT_rest_pose,
    VOLPOSE_OT_range_of_motion,
    VOLPOSE_OT_show_joints,
    VOLPOSE_OT_rigify,
    VOLPOSE_OT_export,
)
