"""The Settings panel, with a section for each stage of the pipeline."""

import bpy

from ..core.model.messages import placement_label
from ..core.model.settings import DECLARATIONS, Stage
from ..operators.character import current_character
from ..operators.scan.solver import solver
from ..scene import rigs
from .character import skin_settings
from .widgets import Tab, fields, paragraph


def _settings(layout: bpy.types.UILayout, context: bpy.types.Context, stage: Stage) -> None:
    column = layout.column()
    column.enabled = not solver.is_modal
    stored = rigs.current_settings(context)
    for name, declared in DECLARATIONS.items():
        if declared.stage != stage:
            continue
        if declared.choices:
            fields(column, stored, name)
        else:
            column.prop(stored, name, slider=True)


class VOLPOSE_PT_settings(Tab, bpy.types.Panel):
    bl_label = "Settings"
    bl_options = {"DEFAULT_CLOSED"}

    def draw_header_preset(self, _context: bpy.types.Context) -> None:
        self.layout.operator_menu_enum("volpose.preset", "preset", text="Presets")

    def draw(self, context: bpy.types.Context) -> None:
        rig = rigs.current_rig(context)
        self.layout.label(text=f"Of {rig.name}" if rig else "For the next rig")
        row = self.layout.row(align=True)
        row.operator("volpose.save_settings", text="Save", icon="FILE_TICK")
        row.operator("volpose.load_settings", text="Load", icon="FILEBROWSER")
        _settings(self.layout, context, Stage.FIT)


class Section(Tab, bpy.types.Panel):
    bl_parent_id = "VOLPOSE_PT_settings"
    stage = Stage.ORIENT

    def draw(self, context: bpy.types.Context) -> None:
        _settings(self.layout, context, self.stage)


class VOLPOSE_PT_placement(Section):
    bl_label = "Unit and Axes"

    def draw(self, context: bpy.types.Context) -> None:
        _settings(self.layout, context, Stage.ORIENT)
        if rig := rigs.current_rig(context):
            self.layout.label(text=f"In the scene: {placement_label(rig.volpose.unit, rig.volpose.up)}")


class VOLPOSE_PT_views(Section):
    bl_label = "Views"
    stage = Stage.SEE


class GeometricSection(Section):
    def draw(self, context: bpy.types.Context) -> None:
        if rigs.current_settings(context).method == "fit":
            note = "Under Body Fit these only start the fit: they move a scan's joints by millimetres, and no take's."
            paragraph(self.layout, context, note, "INFO")
            self.layout.active = False
        super().draw(context)


class VOLPOSE_PT_rays(GeometricSection):
    bl_label = "Rays"
    stage = Stage.INTERSECT


class VOLPOSE_PT_sections(GeometricSection):
    bl_label = "Cross-Sections"
    stage = Stage.CENTRE


class VOLPOSE_PT_next_skin(Section):
    """A character that exists has these in its own panel."""

    bl_label = "Character"

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return current_character(context) is None

    def draw(self, context: bpy.types.Context) -> None:
        skin_settings(self.layout, rigs.current_settings(context), may_be_cloud=True)


CLASSES = (
    VOLPOSE_PT_settings,
    VOLPOSE_PT_next_skin,
    VOLPOSE_PT_placement,
    VOLPOSE_PT_views,
    VOLPOSE_PT_rays,
    VOLPOSE_PT_sections,
)
