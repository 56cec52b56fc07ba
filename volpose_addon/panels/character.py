"""The Character panel: export, Rigify, and binding the skin again."""

from typing import Any

import bpy

from ..core.model.settings import EXPORTING
from ..operators.character import EXPORTS, character_in_hand, current_character, is_testing, settings_of
from ..operators.scan.solver import solver
from ..scene import characters
from ..scene.sequence import takes
from .widgets import Tab, fields, paragraph, tall


def skin_settings(layout: bpy.types.UILayout, stored: Any, may_be_cloud: bool) -> None:
    fields(layout, stored, "preset", "rest", "influences")
    layout.prop(stored, "twist_bones")
    layout.prop(stored, "whole_skeleton")
    if may_be_cloud:
        layout.prop(stored, "mesh_clouds")
    layout.prop(stored, "decimate")
    if may_be_cloud or stored.decimate:
        layout.prop(stored, "triangles")


class VOLPOSE_PT_character(Tab, bpy.types.Panel):
    bl_label = "Character"

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return current_character(context) is not None

    def draw(self, context: bpy.types.Context) -> None:
        layout, character = self.layout, character_in_hand(context)
        layout.enabled, stored = not solver.is_modal, settings_of(character)
        for note in characters.notes_of(character):
            paragraph(layout, context, note, "INFO")
        row = layout.row(align=True)
        is_resting = characters.deformer(character).data.pose_position == "REST"
        row.operator("volpose.rest_pose", icon="OUTLINER_DATA_ARMATURE", depress=is_resting)
        row.operator("volpose.range_of_motion", icon="PLAY", depress=is_testing(character))
        skin_settings(layout, stored, not all(skin.data.polygons for skin in characters.skins_of(character)))
        column = layout.column(align=True)
        column.operator("volpose.rebind", icon="MOD_ARMATURE", depress=characters.is_behind(character, stored))
        if not characters.linked(character, "controls"):
            column.operator("volpose.rigify", icon="POSE_HLT")
        layout.label(text="Export", icon="EXPORT")
        row = layout.row()
        row.prop(stored, "unlit")
        row.prop(stored, "lods")
        if len(takes.takes_of(character)) > 1:
            layout.prop(stored, "all_takes")
        fields(layout, stored, "bvh_unit")
        row = tall(layout).grid_flow(row_major=True, columns=4, even_columns=True, align=True)
        for kind, (label, _) in EXPORTS.items():
            row.operator("volpose.export", text=label).format = kind


class VOLPOSE_PT_licence(Tab, bpy.types.Panel):
    bl_label = "VRM Licence"
    bl_parent_id = "VOLPOSE_PT_character"
    bl_options = {"DEFAULT_CLOSED"}

    def draw(self, context: bpy.types.Context) -> None:
        stored = settings_of(character_in_hand(context))
        names = [name for name in EXPORTING if name.startswith("vrm_")]
        switches = [name for name in names if isinstance(getattr(stored, name), bool)]
        fields(self.layout, stored, *(name for name in names if name not in switches))
        for name in switches:
            self.layout.prop(stored, name)


CLASSES = (VOLPOSE_PT_character, VOLPOSE_PT_licence)
