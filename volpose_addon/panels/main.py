"""The top of the VolPose tab: getting a person in, and the one button that is the next step."""

import bpy

from ..core.model.messages import absent_label, joint_labels, placement_label
from ..operators.scan.solver import solver
from ..scene import characters, rigs
from ..scene.sequence.captures import is_capture
from ..scene.sequence.takes import current_take
from .widgets import Tab, alert, paragraph, progress_bar, tall


class VOLPOSE_PT_main(Tab, bpy.types.Panel):
    bl_label = "VolPose"

    def draw(self, context: bpy.types.Context) -> None:
        layout, rig, scans = self.layout, rigs.current_rig(context), rigs.selected_scans(context)
        has_take = current_take(context) is not None or any(map(is_capture, scans))
        is_empty = not (rig or has_take) and rigs.are_too_simple(scans)
        column = layout.column(align=True)
        (tall(column) if is_empty else column).operator("volpose.import_scan", text="Import Scan", icon="IMPORT")
        row = column.split(factor=0.56, align=True)
        row.operator("volpose.import_sequence", text="Import Sequence")
        row.operator("volpose.add_sample")
        if solver.job:
            layout.label(text=solver.job.name, icon="OUTLINER_OB_MESH")
            progress_bar(layout, solver)
        elif is_empty:
            paragraph(layout, context, "Import a scan of a person, select one in the scene, or try the sample.", "INFO")
        elif rig:
            layout.label(text=rig.name, icon="OUTLINER_OB_ARMATURE")
            self._draw_next_step(rig)
        elif not has_take:  # the Sequence panel has its own button
            self._draw_scans(scans)
        if solver.failure and solver.concerned & {each.session_uid for each in ([rig] if rig else scans)}:
            alert(layout, context, solver.failure)
        if rig:
            self._draw_result(context, rig)

    def _draw_scans(self, scans: list[bpy.types.Object]) -> None:
        layout, first = self.layout, scans[0]
        name = first.name if len(scans) == 1 else f"{len(scans)} objects, as one person"
        layout.label(text=name, icon="OUTLINER_OB_MESH")
        if first.volpose.unit:
            layout.label(text=f"File: {placement_label(first.volpose.unit, first.volpose.up)}", icon="FILE")
        tall(layout).operator("volpose.rig", icon="ARMATURE_DATA", depress=True)
        layout.operator("volpose.place_markers", icon="EMPTY_AXIS")

    def _draw_next_step(self, rig: bpy.types.Object) -> None:
        """All of one height, so that the buttons below stay under the pointer."""
        character = characters.character_of(rig)
        if not rigs.is_too_new(rig) and rigs.is_stale(rig):
            tall(self.layout).operator("volpose.refit", icon="FILE_REFRESH", depress=True)
        elif character and characters.is_behind(character, rig.volpose.settings):
            tall(self.layout).operator("volpose.rebind", icon="MOD_ARMATURE", depress=True)
        else:
            tall(self.layout).operator("volpose.rig", text="Rig Again", icon="ARMATURE_DATA")

    def _draw_result(self, context: bpy.types.Context, rig: bpy.types.Object) -> None:
        box, doubtful = self.layout.box(), joint_labels(rigs.doubtful_joints(rig))
        if doubtful:
            where = "marked in magenta" if rig.visible_get() else "see Correct"
            paragraph(box, context, f"Doubtful, {where}: {', '.join(doubtful)}", "QUESTION")
        else:
            box.label(text=f"{len(rigs.joint_bones(rig))} joints, none doubtful", icon="CHECKMARK")
        if absent := rigs.absent_joints(rig):
            paragraph(box, context, f"Absent, so without bones: {absent_label(absent)}", "INFO")
        if (rig.volpose.unit, rig.volpose.up) != ("m", "z"):
            box.label(text=f"Scan: {placement_label(rig.volpose.unit, rig.volpose.up)}", icon="ORIENTATION_GLOBAL")
            box.operator("volpose.stand_upright")


CLASSES = (VOLPOSE_PT_main,)
