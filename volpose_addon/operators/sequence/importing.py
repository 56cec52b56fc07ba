"""Bringing a sequence into the scene."""

# Blender declares properties as calls in annotations.
# mypy: disable-error-code="valid-type"

from pathlib import Path

import bpy
from bpy.props import BoolProperty, FloatProperty, StringProperty

from ...core.model.errors import VolPoseError
from ...core.model.messages import placement_label
from ...core.model.settings import FPS_LIMITS, Settings
from ...formats.inputs import ALL_SUFFIXES, CACHE_SUFFIXES
from ...scene.context import all_or_nothing
from ...scene.properties import setting_property
from ...scene.units import rate_label
from ...scene.viewport import present
from ..feedback import failed, warn
from ..job import tracking


class VOLPOSE_OT_import_sequence(bpy.types.Operator):
    """Play a capture: choose a folder of numbered frames, any one of them, or an Alembic or USD cache"""

    bl_idname = "volpose.import_sequence"
    bl_label = "Import Sequence (VolPose)"
    bl_options = {"REGISTER", "UNDO"}

    filepath: StringProperty(subtype="FILE_PATH", options={"SKIP_SAVE", "HIDDEN"})
    filter_glob: StringProperty(
        default=";".join(f"*{s}" for s in (*ALL_SUFFIXES, *CACHE_SUFFIXES, ".zip")), options={"HIDDEN"}
    )
    fit_scene: BoolProperty(name="Set Scene Range and Rate", description="Make the timeline the take's", default=True)
    fps: FloatProperty(
        name="Frame Rate",
        description="Frames a second, such as 29.97. Zero takes the rate that the files give, or else 30",
        min=0,
        max=FPS_LIMITS[1],
        options={"SKIP_SAVE"},
    )
    unit: setting_property("unit", options={"SKIP_SAVE"})
    up: setting_property("up", options={"SKIP_SAVE"})

    def invoke(self, context: bpy.types.Context, _event: bpy.types.Event) -> set[str]:
        if self.filepath:
            return self.execute(context)
        context.window_manager.fileselect_add(self)
        return {"RUNNING_MODAL"}

    def execute(self, context: bpy.types.Context) -> set[str]:
        from ...scene.sequence.importing import import_sequence

        path, settings = Path(bpy.path.abspath(self.filepath)), Settings(unit=self.unit, up=self.up)
        try:
            with all_or_nothing():
                scans, source, placement = import_sequence(path, settings, round(self.fps, 4) or None, self.fit_scene)
        except VolPoseError as error:
            return failed(self, error)
        wanted = context.scene.volpose_tracking
        wanted.first, wanted.last = source.numbers[0], source.numbers[-1]
        present(scans, scans)
        if not bpy.app.background:
            tracking.warm_up()
        rate = source.rate(round(self.fps, 4)) if self.fit_scene else rate_label(context.scene, source)
        found = placement_label(placement.unit, placement.up)
        self.report({"INFO"}, f"{source.name}: frames {wanted.first} to {wanted.last}; {found}; {rate}")
        warn(self, source.notes)
        return {"FINISHED"}


def menu_entry(menu: bpy.types.Menu, _context: bpy.types.Context) -> None:
    menu.layout.operator(VOLPOSE_OT_import_sequence.bl_idname, text="Sequence of a Person (VolPose)")


CLASSES = (VOLPOSE_OT_import_sequence,)
