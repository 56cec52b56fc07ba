"""The skinned character: making it, binding it again, Rigify and export."""

# Blender declares properties as calls in annotations.
# mypy: disable-error-code="valid-type"

from pathlib import Path
from typing import Any

import bpy
from bpy.props import BoolProperty, EnumProperty, StringProperty

from ..core.model.errors import VolPoseError
from ..formats.output_paths import unwritable
from ..scene import characters, rigs
from ..scene.context import set_mode
from .feedback import failed
from .scan.solver import solver
from .scan.solving import Solving, skin_rig

EXPORTS = {
    "glb": ("GLB", "The mesh, textures, skeleton and animation, for the web, Godot and most engines"),
    "fbx": ("FBX", "The mesh, textures, skeleton and animation, for Unity, Unreal and Maya"),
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

    def execute(self, context: bpy.types.Context) -> set[str]:
        return super().execute(context) if self._needs_solving(context) else self._rebind(context)

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> set[str]:
        return super().invoke(context, event) if self._needs_solving(context) else self._rebind(context)

    def finish(self, rig: bpy.types.Object) -> list[str]:
        return [f"{skin_rig(rig).name} is bound again"]

    def _needs_solving(self, context: bpy.types.Context) -> bool:
        rig = rigs.current_rig(context)
        return rig is not None and characters.has_new_joints(character_in_hand(context))

    def _rebind(self, context: bpy.types.Context) -> set[str]:
        from ..scene.builders.character import rebind

        character = character_in_hand(context)
        try:
            rebind(character, rigs.read_settings(settings_of(character)))
        except VolPoseError as error:
            return failed(self, error)
        return solver.report(self, [f"{character.name} is bound again"])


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
            add_rigify(character)
        except VolPoseError as error:
            return failed(self, error)
        characters.show(character)
        return {"FINISHED"}


class VOLPOSE_OT_export(OnCharacter, bpy.types.Operator):
    """Write the character with its active action, upright and at its true size"""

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
        try:
            _export(character_in_hand(context), path)
        except VolPoseError as error:
            return failed(self, error)
        except OSError as error:
            return failed(self, unwritable(path, error))
        self.report({"INFO"}, f"Wrote {path}")
        return {"FINISHED"}


def _export(character: bpy.types.Object, path: Path) -> None:
    from ..export.character import export_character

    active = bpy.context.view_layer.objects.active
    mode = active.mode if active else "OBJECT"
    set_mode("OBJECT")
    try:
        export_character(character, {path.suffix[1:].lower(): path})
    finally:
        set_mode(mode)


CLASSES = (VOLPOSE_OT_rebind, VOLPOSE_OT_show_joints, VOLPOSE_OT_rigify, VOLPOSE_OT_export)
