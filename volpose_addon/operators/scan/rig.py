"""Making a rig, and what acts on it as a whole."""

# Blender declares properties as calls in annotations.
# mypy: disable-error-code="valid-type"

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import bpy
from bpy.props import BoolProperty, EnumProperty, IntProperty
from mathutils import Matrix

from ...core.model.errors import VolPoseError
from ...core.model.settings import DECLARATIONS, EXPORTING, Settings
from ...scene import characters, rigs
from ...scene.context import select_only
from ...scene.viewport import frame
from ..feedback import failed
from ..job import Job, Note
from . import live_refit
from .solver import solver
from .solving import OnRig, Solving, skinning

if TYPE_CHECKING:
    from ...scene.character.skin_build import Steps

# Each is the defaults with these changes. Unit, up axis and method are the artist's, and stay.
PRESETS: dict[str, tuple[str, str, dict[str, Any]]] = {
    "DEFAULT": ("Default", "For most scans", {}),
    "PAPER": ("Four Views", "Only the four sides of the bounding box, as the method was published", {"views": 4}),
    "NOISY": (
        "Noisy Scan",
        "For depth cameras and stray points",
        {"sphere": 0.06, "cluster_radius": 0.025, "cluster_points": 10},
    ),
    "SPARSE": (
        "Sparse Scan",
        "For points a centimetre or more apart",
        {"slab": 0.04, "cluster_radius": 0.035, "cluster_points": 3},
    ),
    "CLOSE": ("Limbs Close Together", "For arms or legs that nearly touch", {"slab": 0.02, "cluster_radius": 0.012}),
}


class VOLPOSE_OT_rig(Solving):
    """Find the joints of the person in the selected objects, and make a skinned character from a copy of them"""

    bl_idname = "volpose.rig"
    bl_label = "Rig Scan"

    character: BoolProperty(name="Character", description="Skin it too", default=True, options={"SKIP_SAVE"})

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        cls.poll_message_set("Select a mesh or point cloud of a person")
        return not solver.is_modal and bool(rigs.current_rig(context) or rigs.selected_scans(context))

    def job(self, context: bpy.types.Context, afresh: bool = True) -> Job:
        from ...core.model.corrections import UNCORRECTED

        if rigs.current_rig(context):
            return super().job(context, afresh)
        settings = rigs.read_settings(context.scene.volpose.settings)
        return solver.rigging(None, rigs.selected_scans(context), settings, UNCORRECTED, afresh, self.finish)

    def finish(self, rig: bpy.types.Object) -> "Steps[list[str]]":
        if bpy.context.mode == "OBJECT" and rigs.current_rig(bpy.context) == rig:
            select_only([rig], rig)
        try:
            notes = characters.notes_of((yield from skinning(rig))) if self.character else []
        except VolPoseError as error:
            notes = [f"The joints are placed, but there is no skin. {error}"]
        return [*map(Note, notes)]


class VOLPOSE_OT_preset(bpy.types.Operator):
    """Set the views, rays and cross-sections for a kind of scan"""

    bl_idname = "volpose.preset"
    bl_label = "Preset"
    bl_options = {"UNDO"}

    preset: EnumProperty(name="Preset", items=[(key, label, hint) for key, (label, hint, _) in PRESETS.items()])

    def execute(self, context: bpy.types.Context) -> set[str]:
        stored = rigs.current_settings(context)
        names = [
            name for name in DECLARATIONS if name not in ("unit", "up", "method", *characters.SKIN_SETTINGS, *EXPORTING)
        ]
        with live_refit.together(stored.id_data):
            rigs.write_settings(stored, replace(Settings(), **PRESETS[self.preset][2]), names)
        return {"FINISHED"}


class VOLPOSE_OT_stand_upright(OnRig, bpy.types.Operator):
    """Turn and scale the scan and its rig, so that they are in metres with Z up"""

    bl_idname = "volpose.stand_upright"
    bl_label = "Stand Upright in Metres"

    def execute(self, context: bpy.types.Context) -> set[str]:
        from ...scene.importing import transform

        rig = rigs.rig_in_hand(context)
        try:
            scans = rigs.scans_of(rig)
        except VolPoseError as error:
            return failed(self, error)
        transform([rig, *scans, *characters.armatures_of(rig)], Matrix(rig.volpose.to_metres))
        rig.volpose.to_metres = Matrix()
        with live_refit.together(rig):
            rig.volpose.settings.unit = rig.volpose.unit = "m"
            rig.volpose.settings.up = rig.volpose.up = "z"
        if context.area and context.area.type == "VIEW_3D":
            frame(context.area.spaces.active, scans)
        return {"FINISHED"}


class VOLPOSE_OT_keep_cameras(OnRig, bpy.types.Operator):
    """Add the four virtual cameras to the scene"""

    bl_idname = "volpose.keep_cameras"
    bl_label = "Keep Cameras"

    look_through: IntProperty(default=-1, min=-1, max=3, options={"SKIP_SAVE", "HIDDEN"})

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        cls.poll_message_set("Rig or refit the scan first")
        return solver.explain(rigs.current_rig(context)) is not None

    @classmethod
    def description(cls, _context: bpy.types.Context, properties: bpy.types.OperatorProperties) -> str:
        return "" if properties.look_through < 0 else "Keep the cameras, make this one active and look through it"

    def execute(self, context: bpy.types.Context) -> set[str]:
        from ...scene.cameras import keep_cameras

        rig = rigs.rig_in_hand(context)
        why = solver.explain(rig)
        assert why is not None
        cameras = keep_cameras(rig, why.estimate.views, rig.matrix_world @ why.to_local)
        if 0 <= self.look_through < len(cameras):
            context.scene.camera = cameras[self.look_through]
            if context.area and context.area.type == "VIEW_3D":
                context.area.spaces.active.region_3d.view_perspective = "CAMERA"
        return {"FINISHED"}


CLASSES = (VOLPOSE_OT_rig, VOLPOSE_OT_preset, VOLPOSE_OT_stand_upright, VOLPOSE_OT_keep_cameras)
