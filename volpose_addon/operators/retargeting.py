"""Putting a clip on a character or on the artist's own armature, and the bone maps that go with that."""

# Blender declares properties as calls in annotations.
# mypy: disable-error-code="valid-type"

import json
from pathlib import Path
from typing import Any

import bpy
from bpy.props import CollectionProperty, StringProperty
from bpy_extras import view3d_utils
from bpy_extras.io_utils import ExportHelper, ImportHelper

from ..core.model.errors import VolPoseError
from ..formats.clips.suffixes import CLIP_SUFFIXES
from ..formats.output_paths import spare_inputs
from ..scene import characters, rigs
from .feedback import failed, written
from .job import tracking
from .scan.solver import solver

_ONCE = {"SKIP_SAVE", "HIDDEN"}
NO_TARGET = "Select a character, or a humanoid armature of your own, to put the clip on."


def target_of(chosen: bpy.types.Object | None) -> bpy.types.Object | None:
    """The character or the artist's own armature that an object is, or belongs to."""
    if character := characters.character_of(chosen):
        return character
    armature = chosen.find_armature() if chosen and chosen.type == "MESH" else chosen
    return armature if armature and armature.type == "ARMATURE" and not rigs.is_rig(armature) else None


def current_target(context: bpy.types.Context) -> bpy.types.Object | None:
    """With nothing suitable selected, the scene's only character."""
    if target := target_of(context.view_layer.objects.active):
        return target
    present = [each for each in context.view_layer.objects if characters.is_character(each)]
    return present[0] if len(present) == 1 else None


def last_request(context: bpy.types.Context) -> dict[str, Any]:
    return dict(json.loads(context.scene.volpose_retargeting.last or "{}"))


def shown_map(context: bpy.types.Context) -> Any:
    stored = context.scene.volpose_retargeting
    return getattr(stored, stored.shown_map)


class Retargeting:
    bl_options = {"UNDO"}

    @classmethod
    def poll(cls, _context: bpy.types.Context) -> bool:
        return not solver.is_modal and tracking.job is None


def _run(operator: bpy.types.Operator, request: dict[str, Any]) -> set[str]:
    from .retarget_steps import carry_out

    try:
        lines = carry_out(request)
    except VolPoseError as error:
        return failed(operator, error)
    operator.report({"INFO"}, lines[0] if len(lines) == 1 else f"{len(lines)} clips are on '{request['target']}'")
    return {"FINISHED"}


class VOLPOSE_OT_retarget(Retargeting, bpy.types.Operator):
    """Put an animation on the selected character as a new take, or on your own armature as a new action"""

    bl_idname = "volpose.retarget"
    bl_label = "Retarget"

    filepath: StringProperty(subtype="FILE_PATH", options=_ONCE)
    directory: StringProperty(subtype="DIR_PATH", options=_ONCE)
    files: CollectionProperty(type=bpy.types.OperatorFileListElement, options=_ONCE)
    filter_glob: StringProperty(default=";".join(f"*{suffix}" for suffix in CLIP_SUFFIXES), options={"HIDDEN"})
    source: StringProperty(description="In place of a file: the name of an armature or a character", options=_ONCE)
    take: StringProperty(description="In place of a file: the name of any character's take", options=_ONCE)
    target: StringProperty(description="The name of the character or armature, if not the active one", options=_ONCE)

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> set[str]:
        if (self.filepath or self.files) and not self.target and (under := target_of(_under_pointer(context, event))):
            self.target = under.name
        if self.filepath or self.files or self.source or self.take:
            return self.execute(context)
        context.window_manager.fileselect_add(self)
        return {"RUNNING_MODAL"}

    def execute(self, context: bpy.types.Context) -> set[str]:
        target = target_of(context.scene.objects.get(self.target)) if self.target else current_target(context)
        if target is None:
            return failed(self, VolPoseError(NO_TARGET))
        paths = [str(Path(bpy.path.abspath(self.directory), file.name)) for file in self.files if file.name]
        paths = paths or [bpy.path.abspath(self.filepath)] * bool(self.filepath)
        chosen = context.scene.volpose_retargeting.source
        source = self.source or (chosen.name if chosen else "")
        return _run(self, {"paths": paths, "take": self.take, "source": source, "target": target.name})


def _under_pointer(context: bpy.types.Context, event: bpy.types.Event) -> bpy.types.Object | None:
    if context.region is None or context.region_data is None:
        return None
    view = context.region, context.region_data, (event.mouse_x - context.region.x, event.mouse_y - context.region.y)
    ray = view3d_utils.region_2d_to_origin_3d(*view), view3d_utils.region_2d_to_vector_3d(*view)
    hit = context.scene.ray_cast(context.evaluated_depsgraph_get(), *ray)[4]
    return hit and hit.original


class VOLPOSE_OT_retarget_again(Retargeting, bpy.types.Operator):
    """Retarget the last clips again with this map. Their actions are replaced, unless you have edited them"""

    bl_idname = "volpose.retarget_again"
    bl_label = "Retarget Again"

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return super().poll(context) and bool(context.scene.volpose_retargeting.last)

    def execute(self, context: bpy.types.Context) -> set[str]:
        return _run(self, last_request(context))


class VOLPOSE_OT_save_bone_map(bpy.types.Operator, ExportHelper):
    """Write this map to a file, for other .blend files and for --map on the command line"""

    bl_idname = "volpose.save_bone_map"
    bl_label = "Save Map"

    filename_ext = ".json"
    filter_glob: StringProperty(default="*.json", options={"HIDDEN"})

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return bool(shown_map(context).joints)

    def execute(self, context: bpy.types.Context) -> set[str]:
        from ..formats.clips.bone_map import write_bone_map

        path = Path(bpy.path.ensure_ext(bpy.path.abspath(self.filepath), self.filename_ext))

        def write() -> None:
            spare_inputs([path], map(Path, last_request(context).get("paths", ())))
            write_bone_map(path, shown_map(context).names())

        return written(self, path, write)


class VOLPOSE_OT_load_bone_map(bpy.types.Operator, ImportHelper):
    """Take the map from a file. It is used for every skeleton that has its bones"""

    bl_idname = "volpose.load_bone_map"
    bl_label = "Load Map"
    bl_options = {"UNDO"}

    filter_glob: StringProperty(default="*.json;*.toml", options={"HIDDEN"})

    def execute(self, context: bpy.types.Context) -> set[str]:
        from ..formats.clips.bone_map import read_bone_map

        path, stored = Path(bpy.path.abspath(self.filepath)), shown_map(context)
        try:
            bones = read_bone_map(path)
        except VolPoseError as error:
            return failed(self, error)
        stored.is_loaded = True
        stored.show(bones, bones, f"From {path.name}")
        return {"FINISHED"}


class VOLPOSE_OT_reset_bone_map(bpy.types.Operator):
    """Forget the bones that you chose, so that they are recognised again"""

    bl_idname = "volpose.reset_bone_map"
    bl_label = "Reset Map"
    bl_options = {"UNDO"}

    def execute(self, context: bpy.types.Context) -> set[str]:
        shown_map(context).show({}, None, "")
        return {"FINISHED"}


class VOLPOSE_FH_clip(bpy.types.FileHandler):
    bl_idname = "VOLPOSE_FH_clip"
    bl_label = "Retarget onto the Character (VolPose)"
    bl_import_operator = VOLPOSE_OT_retarget.bl_idname
    bl_file_extensions = ";".join(suffix for suffix in CLIP_SUFFIXES if suffix != ".blend")

    @classmethod
    def poll_drop(cls, context: bpy.types.Context) -> bool:
        is_viewport = context.area is not None and context.area.type == "VIEW_3D"
        return is_viewport and any(each.type == "ARMATURE" and target_of(each) for each in context.view_layer.objects)


CLASSES = (
    VOLPOSE_OT_retarget,
    VOLPOSE_OT_retarget_again,
    VOLPOSE_OT_save_bone_map,
    VOLPOSE_OT_load_bone_map,
    VOLPOSE_OT_reset_bone_map,
    VOLPOSE_FH_clip,
)
