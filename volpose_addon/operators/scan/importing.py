"""Bringing a scan into the scene: from the panel, File > Import, or a file dropped on the viewport."""

# Blender declares properties as calls in annotations.
# mypy: disable-error-code="valid-type"

from pathlib import Path

import bpy
from bpy.props import CollectionProperty, StringProperty

from ...core.model.errors import VolPoseError
from ...core.model.messages import placement_label
from ...core.model.settings import Settings
from ...formats.inputs import ALL_SUFFIXES
from ...scene.context import all_or_nothing, set_mode
from ...scene.properties import setting_property
from ...scene.viewport import clear_place, present
from ..feedback import failed
from .solver import solver


def _present(context: bpy.types.Context, scans: list[bpy.types.Object]) -> None:
    """Select and show new scans, and get ready for the click that comes next."""
    present(scans, scans)
    if not bpy.app.background:
        solver.warm_up()


class VOLPOSE_OT_import_scan(bpy.types.Operator):
    """Import a mesh or point cloud of a person, upright and at its true size"""

    bl_idname = "volpose.import_scan"
    bl_label = "Import Scan (VolPose)"
    bl_options = {"REGISTER", "UNDO"}

    filepath: StringProperty(subtype="FILE_PATH", options={"SKIP_SAVE", "HIDDEN"})
    directory: StringProperty(subtype="DIR_PATH", options={"SKIP_SAVE", "HIDDEN"})
    files: CollectionProperty(type=bpy.types.OperatorFileListElement, options={"SKIP_SAVE", "HIDDEN"})
    filter_glob: StringProperty(
        default=";".join(f"*{suffix}" for suffix in (*ALL_SUFFIXES, ".zip")), options={"HIDDEN"}
    )
    unit: setting_property("unit", options={"SKIP_SAVE"})
    up: setting_property("up", options={"SKIP_SAVE"})

    def invoke(self, context: bpy.types.Context, _event: bpy.types.Event) -> set[str]:
        if self.filepath or self.files:
            return self.execute(context)
        context.window_manager.fileselect_add(self)
        return {"RUNNING_MODAL"}

    def execute(self, context: bpy.types.Context) -> set[str]:
        from ...scene.importing import import_upright

        paths = [Path(bpy.path.abspath(self.directory), file.name) for file in self.files if file.name]
        paths = paths or [Path(bpy.path.abspath(self.filepath))]
        try:
            with all_or_nothing():
                imports = [import_upright(path, Settings(unit=self.unit, up=self.up)) for path in paths]
        except VolPoseError as error:
            return failed(self, error)
        for path, (scans, placement) in zip(paths, imports, strict=True):
            for scan in scans:
                scan.volpose.unit, scan.volpose.up = placement.unit, placement.up
            self.report({"INFO"}, f"{path.name}: {placement_label(placement.unit, placement.up)}")
        _present(context, [scan for scans, _ in imports for scan in scans])
        return {"FINISHED"}


class VOLPOSE_OT_add_sample(bpy.types.Operator):
    """Add a posed figure to try VolPose on"""

    bl_idname = "volpose.add_sample"
    bl_label = "Add Sample"
    bl_options = {"UNDO"}

    def execute(self, context: bpy.types.Context) -> set[str]:
        from ...core.body_model.sample import sample_figure
        from ...scene.objects import add_scan

        set_mode("OBJECT")
        place = clear_place(context.scene.cursor.location)
        sample = add_scan("Sample", sample_figure())
        sample.location = place
        _present(context, [sample])
        return {"FINISHED"}


class VOLPOSE_FH_scan(bpy.types.FileHandler):
    bl_idname = "VOLPOSE_FH_scan"
    bl_label = "Scan of a Person (VolPose)"
    bl_import_operator = VOLPOSE_OT_import_scan.bl_idname
    bl_file_extensions = ";".join(ALL_SUFFIXES)

    @classmethod
    def poll_drop(cls, context: bpy.types.Context) -> bool:
        return context.area is not None and context.area.type in ("VIEW_3D", "OUTLINER")


def menu_entry(menu: bpy.types.Menu, _context: bpy.types.Context) -> None:
    menu.layout.operator(VOLPOSE_OT_import_scan.bl_idname, text="Scan of a Person (VolPose)")


CLASSES = (VOLPOSE_OT_import_scan, VOLPOSE_OT_add_sample, VOLPOSE_FH_scan)
