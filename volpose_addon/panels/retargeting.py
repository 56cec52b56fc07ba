"""The Retarget panel, and its bone map."""

import bpy

from ..core.model.messages import joint_label
from ..core.model.skeleton import FINGER_JOINTS
from ..operators.retargeting import current_target, shown_map, target_of
from ..scene import characters
from .widgets import Tab, fields, paragraph


class VOLPOSE_PT_retarget(Tab, bpy.types.Panel):
    bl_label = "Retarget"

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return target_of(context.view_layer.objects.active) is not None

    def draw(self, context: bpy.types.Context) -> None:
        layout, stored = self.layout, context.scene.volpose_retargeting
        layout.operator("volpose.retarget", text="Retarget a Clip", icon="ACTION")
        row = layout.row()
        for name in ("plant_feet", "in_place"):
            row.prop(context.scene.volpose.settings, name)
        fields(layout, stored, "source")
        if stored.source:
            layout.operator("volpose.retarget", text="Retarget Its Animation").source = stored.source.name


class VOLPOSE_PT_bone_map(Tab, bpy.types.Panel):
    bl_label = "Bone Map"
    bl_parent_id = "VOLPOSE_PT_retarget"
    bl_options = {"DEFAULT_CLOSED"}

    def draw(self, context: bpy.types.Context) -> None:
        layout, stored, shown = self.layout, context.scene.volpose_retargeting, shown_map(context)
        if stored.shown_map != "source_map" or not characters.is_character(current_target(context)):
            layout.prop(stored, "shown_map", expand=True)
        row = layout.row(align=True)
        row.operator("volpose.load_bone_map", text="Load", icon="FILEBROWSER")
        row.operator("volpose.save_bone_map", text="Save", icon="FILE_TICK")
        row.operator("volpose.reset_bone_map", text="", icon="LOOP_BACK")
        layout.operator("volpose.retarget_again", icon="FILE_REFRESH")
        paragraph(layout, context, shown.summary or "Retarget a clip to see which of its bones is which.")
        if not shown.joints:
            return
        layout.prop(stored, "show_fingers")
        column = layout.column(align=True)
        for entry in (entry for entry in shown.joints if stored.show_fingers or entry.name not in FINGER_JOINTS):
            row = column.split(factor=0.42, align=True)
            row.label(text=joint_label(entry.name).capitalize())
            row.prop_search(entry, "bone", shown, "bones", text="", icon="PINNED" if entry.is_chosen else "BONE_DATA")


CLASSES = (VOLPOSE_PT_retarget, VOLPOSE_PT_bone_map)
