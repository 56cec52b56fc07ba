"""The panels of a single scan's joints: correcting them, and seeing why they are where they are."""

import bpy

from ..core.model.messages import joint_label
from ..operators.scan.solver import solver
from ..scene import characters, rigs
from . import thumbnails
from .widgets import Tab, paragraph

MOST_PINS_LISTED = 8


class OfRig(Tab):
    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return rigs.current_rig(context) is not None


class VOLPOSE_PT_correct(OfRig, bpy.types.Panel):
    bl_label = "Correct"

    def draw(self, context: bpy.types.Context) -> None:
        layout, rig = self.layout, rigs.rig_in_hand(context)
        done, editing = rigs.corrections_of(rig), rig.mode == "EDIT"
        if characters.character_of(rig) and not editing:
            row, is_scan = layout.row(align=True), any(e.object and e.object.visible_get() for e in rig.volpose.scans)
            row.operator("volpose.show_joints", text="Scan and Joints", depress=is_scan).joints = True
            row.operator("volpose.show_joints", text="Character", depress=not rig.visible_get()).joints = False
        column = layout.column(align=True)
        both = done["swap_arms"] and done["swap_legs"]
        column.operator("volpose.swap_sides", icon="ARROW_LEFTRIGHT", depress=both).limbs = "BOTH"
        row = column.row(align=True)
        row.operator("volpose.swap_sides", text="Arms Only", depress=done["swap_arms"]).limbs = "ARMS"
        row.operator("volpose.swap_sides", text="Legs Only", depress=done["swap_legs"]).limbs = "LEGS"
        column.operator("volpose.flip_front", icon="LOOP_BACK", depress=done["flip_front"])
        text = "Done Moving" if editing else "Move Joints"
        layout.operator("volpose.move_joints", text=text, icon="EDITMODE_HLT", depress=editing)
        if editing:
            paragraph(layout, context, "Drag a joint to its place. It stays pinned there.")
            layout.prop(context.scene.volpose, "refit_on_drag")
        if rig.mode in ("EDIT", "POSE"):
            row = layout.row(align=True)
            row.enabled = bool(rigs.selected_joints(rig))
            row.operator("volpose.pin", text="Pin", icon="PINNED")
            row.operator("volpose.unpin", text="Unpin", icon="UNPINNED")
        if pins := list(rigs.pins_of(rig)):
            column = layout.box().column(align=True)
            for joint in pins[:MOST_PINS_LISTED]:
                row = column.row()
                row.label(text=joint_label(joint).capitalize(), icon="PINNED")
                row.operator("volpose.unpin", text="", icon="X", emboss=False).joint = joint
            if len(pins) > 1:
                column.operator("volpose.unpin", text=f"Unpin All {len(pins)}").all = True


class VOLPOSE_PT_inspect(OfRig, bpy.types.Panel):
    bl_label = "Inspect"
    bl_options = {"DEFAULT_CLOSED"}

    def draw(self, context: bpy.types.Context) -> None:
        layout, rig, shown = self.layout, rigs.rig_in_hand(context), context.scene.volpose
        if characters.character_of(rig) and not rig.visible_get():
            layout.operator("volpose.show_joints", icon="HIDE_OFF")
        layout.prop(shown, "show_marks")
        why = solver.explain(rig)
        if why is None:
            layout.operator("volpose.refit", text="Refit to See the Views", icon="FILE_REFRESH")
            return
        row = layout.row(align=True)
        row.prop(shown, "show_rays", toggle=True)
        row.prop(shown, "show_sections", toggle=True)
        if rig.mode in ("EDIT", "POSE"):
            layout.prop(shown, "only_selected")
        grid = layout.grid_flow(row_major=True, columns=2, even_columns=True, align=True)
        side = context.region.width / context.preferences.system.ui_scale / 48
        for index, (name, icon) in enumerate(zip(rigs.VIEW_NAMES, thumbnails.icons(why.estimate.views), strict=False)):
            cell = grid.column(align=True)
            cell.template_icon(icon, scale=side)
            cell.operator("volpose.keep_cameras", text=name, icon="VIEW_CAMERA").look_through = index
        layout.operator("volpose.keep_cameras", icon="OUTLINER_OB_CAMERA")


CLASSES = (VOLPOSE_PT_correct, VOLPOSE_PT_inspect)
