"""Setting a stage up: the board, recording, and where the cameras stand."""

# Blender declares properties as calls in annotations.
# mypy: disable-error-code="valid-type"

import os
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any

import bpy
from bpy.props import BoolProperty, StringProperty

from ...core.model.errors import VolPoseError
from ...scene.capture.properties import preferences
from ...scene.capture.rig import show_rig, volume_of
from ...scene.context import all_or_nothing
from ...workflows.record_options import RecordOptions
from ..job import CallOperator, Job, capturing
from ..paths import chosen_path, needed_path


def _show_cameras(context: bpy.types.Context, path: Path) -> list[str]:
    from ...formats.rgbd.camera_rig import read_camera_rig
    from ...workflows.calibrate import residual_line

    rig = read_camera_rig(path)
    with all_or_nothing():
        show_rig(context.scene, rig)
    return [residual_line(camera) for camera in rig.cameras]


class VOLPOSE_OT_print_board(bpy.types.Operator):
    """Save the calibration board as a PDF to print at actual size"""

    bl_idname = "volpose.print_board"
    bl_label = "Save Board to Print"

    filepath: StringProperty(subtype="FILE_PATH", default="board.pdf", options={"SKIP_SAVE", "HIDDEN"})
    filter_glob: StringProperty(default="*.pdf", options={"HIDDEN"})
    overwrite: BoolProperty(name="Overwrite Files", options={"SKIP_SAVE"})

    def invoke(self, context: bpy.types.Context, _event: bpy.types.Event) -> set[str]:
        context.window_manager.fileselect_add(self)
        return {"RUNNING_MODAL"}

    def execute(self, context: bpy.types.Context) -> set[str]:
        from ...workflows.calibrate import print_board

        out = Path(bpy.path.ensure_ext(bpy.path.abspath(self.filepath), ".pdf"))
        try:
            return capturing.report(
                self, print_board(out, chosen_path(context.scene.volpose_capture, "board"), self.overwrite)
            )
        except VolPoseError as error:
            return capturing.report(self, error)


class VOLPOSE_OT_record(CallOperator):
    """Record from every connected Azure Kinect into a new folder"""

    bl_idname = "volpose.record"
    bl_label = "Record"
    function = "workflows.record.record"

    board: BoolProperty(name="Board", description="This is a take of the board", options={"SKIP_SAVE", "HIDDEN"})

    def arguments(self, context: bpy.types.Context) -> dict[str, Any]:
        capture = context.scene.volpose_capture
        library = needed_path(capture, "library")
        folders = (library / f"{'board' if self.board else 'take'}_{number:03}" for number in count(1))
        options = RecordOptions(capture.seconds, capture.depth, capture.colour, int(capture.fps), capture.master)
        # As text, since Pythons differ in how they pickle a Path.
        return {"out": str(next(folder for folder in folders if not os.path.lexists(folder))), "options": options}

    def job(self, context: bpy.types.Context) -> Job:
        chosen = preferences(context)
        python = bpy.path.abspath(chosen.python.strip().strip('"')) if chosen else None
        return replace(super().job(context), python=python)

    def finish(self, context: bpy.types.Context, given: dict[str, Any], value: Any) -> list[str]:
        setattr(context.scene.volpose_capture, "board_take" if self.board else "take", given["out"])
        return list(value)


class VOLPOSE_OT_calibrate(CallOperator):
    """Find where the cameras stand from their recordings of the board, save the rig file, and show them"""

    bl_idname = "volpose.calibrate"
    bl_label = "Calibrate"
    function = "workflows.calibrate.calibrate_recordings"

    def arguments(self, context: bpy.types.Context) -> dict[str, Any]:
        take = needed_path(context.scene.volpose_capture, "board_take")
        return {
            "paths": [take],
            "board_file": chosen_path(context.scene.volpose_capture, "board"),
            "out": chosen_path(context.scene.volpose_capture, "rig") or take.parent / f"{take.name}_rig.json",
            "overwrite": context.scene.volpose_capture.overwrite,
        }

    def finish(self, context: bpy.types.Context, given: dict[str, Any], value: Any) -> list[str]:
        _show_cameras(context, given["out"])
        context.scene.volpose_capture.rig = context.scene.volpose_capture.rig or str(given["out"])
        return list(value)


class VOLPOSE_OT_show_cameras(bpy.types.Operator):
    """Add the rig file's cameras and capture volume to the scene"""

    bl_idname = "volpose.show_cameras"
    bl_label = "Show Cameras"
    bl_options = {"UNDO"}

    def execute(self, context: bpy.types.Context) -> set[str]:
        try:
            return capturing.report(self, _show_cameras(context, needed_path(context.scene.volpose_capture, "rig")))
        except VolPoseError as error:
            return capturing.report(self, error)


class VOLPOSE_OT_save_volume(bpy.types.Operator):
    """Write the box into the rig file, so that the command line uses it too"""

    bl_idname = "volpose.save_volume"
    bl_label = "Save Volume to Rig File"

    def execute(self, context: bpy.types.Context) -> set[str]:
        from ...formats.output_paths import writing_in
        from ...formats.rgbd.camera_rig import read_camera_rig, write_camera_rig

        try:
            path, volume = needed_path(context.scene.volpose_capture, "rig"), volume_of(context.scene)
            if volume is None:
                raise VolPoseError("The scene has no capture volume; choose Show Cameras first.")
            rig = read_camera_rig(path)
            with writing_in(path.parent):
                write_camera_rig(path, replace(rig, room=rig.room.resized(volume)))
        except VolPoseError as error:
            return capturing.report(self, error)
        return capturing.report(self, [f"Saved the volume in {path.name}"])


CLASSES = (
    VOLPOSE_OT_print_board,
    VOLPOSE_OT_record,
    VOLPOSE_OT_calibrate,
    VOLPOSE_OT_show_cameras,
    VOLPOSE_OT_save_volume,
)
