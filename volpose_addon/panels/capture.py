"""The Capture panel: from depth cameras to a take."""

import bpy

from ..operators.job import capturing
from ..scene.capture.properties import preferences
from ..scene.capture.rig import volume_box
from .widgets import Tab, fields, job_report, tall


def _fields(layout: bpy.types.UILayout, context: bpy.types.Context, *names: str) -> None:
    fields(layout, context.scene.volpose_capture, *names)


class VOLPOSE_PT_capture(Tab, bpy.types.Panel):
    bl_label = "Capture"
    bl_options = {"DEFAULT_CLOSED"}

    def draw(self, context: bpy.types.Context) -> None:
        layout = self.layout
        job_report(layout, context, capturing)
        _fields(layout, context, "rig")
        layout.prop(context.scene.volpose_capture, "overwrite")
        layout.operator("volpose.separate_people", icon="COMMUNITY")


class Step(Tab):
    bl_parent_id = "VOLPOSE_PT_capture"


class VOLPOSE_PT_record(Step, bpy.types.Panel):
    bl_label = "1. Record"
    bl_options = {"DEFAULT_CLOSED"}

    def draw(self, context: bpy.types.Context) -> None:
        _fields(self.layout, context, "library", "seconds", "depth", "colour", "fps", "master")
        if chosen := preferences(context):
            fields(self.layout, chosen, "python")
        row = self.layout.row(align=True)
        row.operator("volpose.record", text="Board", icon="REC").board = True
        row.operator("volpose.record", text="Take", icon="REC").board = False


class VOLPOSE_PT_calibrate(Step, bpy.types.Panel):
    bl_label = "2. Calibrate"

    def draw(self, context: bpy.types.Context) -> None:
        self.layout.operator("volpose.print_board", icon="TEXTURE")
        _fields(self.layout, context, "board", "board_take")
        row = self.layout.row(align=True)
        row.operator("volpose.calibrate")
        row.operator("volpose.show_cameras")


class VOLPOSE_PT_fuse(Step, bpy.types.Panel):
    bl_label = "3. Fuse"

    def draw(self, context: bpy.types.Context) -> None:
        layout, capture = self.layout, context.scene.volpose_capture
        _fields(layout, context, "take", "volume")
        if box := volume_box(context.scene):
            row = layout.row()
            row.column().prop(box, "location", text="Middle")
            row.column().prop(box, "scale", text="Half Size")
            layout.operator("volpose.save_volume")
        row = layout.row(align=True)
        row.prop(capture, "frame")
        row.operator("volpose.preview_capture", icon="HIDE_OFF")
        tall(layout).operator("volpose.add_capture_take", icon="RENDER_ANIMATION")
        _fields(layout, context, "clouds")
        row = layout.row()
        row.prop(capture, "keep_room")
        row.operator("volpose.fuse")


CLASSES = (VOLPOSE_PT_capture, VOLPOSE_PT_record, VOLPOSE_PT_calibrate, VOLPOSE_PT_fuse)
