"""Saving the panel's settings for the command line or another file, and loading them."""

# Blender declares properties as calls in annotations.
# mypy: disable-error-code="valid-type"

from pathlib import Path

import bpy
from bpy.props import StringProperty
from bpy_extras.io_utils import ExportHelper, ImportHelper

from ...core.model.errors import VolPoseError
from ...core.model.settings import DECLARATIONS, Settings, Stage
from ...scene import rigs
from ..feedback import failed, written
from . import live_refit
from .solver import solver

# The panel's unit and up axis describe one scan as it lies in the scene, and would be wrong for other files.
SHARED = [name for name, declared in DECLARATIONS.items() if declared.stage != Stage.ORIENT]


class VOLPOSE_OT_save_settings(bpy.types.Operator, ExportHelper):
    """Write these settings, apart from unit and up axis, to a file for --settings on the command line"""

    bl_idname = "volpose.save_settings"
    bl_label = "Save Settings"

    filename_ext = ".json"
    filter_glob: StringProperty(default="*.json", options={"HIDDEN"})

    def execute(self, context: bpy.types.Context) -> set[str]:
        from ...formats.settings_file import write_settings_file

        path = Path(bpy.path.ensure_ext(bpy.path.abspath(self.filepath), self.filename_ext))
        return written(
            self, path, lambda: write_settings_file(path, rigs.read_settings(rigs.current_settings(context)), SHARED)
        )


class VOLPOSE_OT_load_settings(bpy.types.Operator, ImportHelper):
    """Take the settings, apart from unit and up axis, from a file"""

    bl_idname = "volpose.load_settings"
    bl_label = "Load Settings"
    bl_options = {"UNDO"}

    filter_glob: StringProperty(default="*.json;*.toml", options={"HIDDEN"})

    @classmethod
    def poll(cls, _context: bpy.types.Context) -> bool:
        return not solver.is_modal

    def execute(self, context: bpy.types.Context) -> set[str]:
        from ...formats.settings_file import read_settings_file

        try:
            settings = Settings(**read_settings_file(Path(bpy.path.abspath(self.filepath))))
        except VolPoseError as error:
            return failed(self, error)
        stored = rigs.current_settings(context)
        with live_refit.together(stored.id_data):
            rigs.write_settings(stored, settings, SHARED)
        return {"FINISHED"}


CLASSES = (VOLPOSE_OT_save_settings, VOLPOSE_OT_load_settings)
