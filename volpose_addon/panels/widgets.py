"""What several panels draw alike."""

import textwrap

import bpy

from ..operators.job import Runner

LETTER_WIDTH = 6.2  # pixels, at a scale of 1
TALL = 1.8  # times the usual height, for the button that is the next step


class Tab:
    bl_space_type = "VIEW_3D"
    bl_region_type = "UI"
    bl_category = "VolPose"


def paragraph(layout: bpy.types.UILayout, context: bpy.types.Context, text: str, icon: str = "NONE") -> None:
    """Labels do not wrap by themselves."""
    room = context.region.width / context.preferences.system.ui_scale - (55 if icon == "NONE" else 80)
    column = layout.column(align=True)
    column.scale_y = 0.85
    for number, line in enumerate(textwrap.wrap(text, max(12, int(room / LETTER_WIDTH)))):
        column.label(text=line, icon=icon if number == 0 or icon == "NONE" else "BLANK1")


def alert(layout: bpy.types.UILayout, context: bpy.types.Context, text: str) -> None:
    box = layout.box()
    box.alert = True
    paragraph(box, context, text, "ERROR")


def tall(layout: bpy.types.UILayout) -> bpy.types.UILayout:
    row = layout.row(align=True)
    row.scale_y = TALL
    return row


def progress_bar(layout: bpy.types.UILayout, runner: Runner) -> bool:
    """Whether there is a job to show."""
    if runner.job is None or runner.worker is None:
        return False
    row, status = tall(layout), runner.worker.status
    row.progress(factor=status.share, text="Stopping" if runner.is_stopping else status.text)
    row.operator("volpose.stop", text="", icon="X").job = runner.name
    return True


def fields(layout: bpy.types.UILayout, group: bpy.types.PropertyGroup, *names: str) -> None:
    """Each with its name beside it."""
    column = layout.column()
    for name in names:
        row = column.split(factor=0.38)
        row.label(text=group.bl_rna.properties[name].name)
        row.prop(group, name, text="")


def frame_range(layout: bpy.types.UILayout, group: bpy.types.PropertyGroup) -> None:
    row = layout.row(align=True)
    row.prop(group, "first")
    row.prop(group, "last")


def optional_range(layout: bpy.types.UILayout, group: bpy.types.PropertyGroup) -> None:
    layout.prop(group, "use_range")
    if group.use_range:
        frame_range(layout, group)


def job_report(layout: bpy.types.UILayout, context: bpy.types.Context, runner: Runner) -> None:
    """A job's progress, or what became of the last one."""
    if not progress_bar(layout, runner) and runner.failure:
        alert(layout, context, runner.failure)
    elif runner.lines:
        box = layout.box().column(align=True)
        for line in runner.lines:
            paragraph(box, context, line)
