"""Clicking markers onto a figure that the search cannot find by itself."""

from typing import Any

import bpy
from bpy_extras import view3d_utils
from mathutils import Vector

from ...core.model.corrections import MARKERS
from ...core.model.errors import VolPoseError
from ...scene import rigs
from ...scene.markers import marker_label, set_markers
from ..feedback import failed
from .solver import solver

SAMPLES = 200_000
_NAVIGATION = ("MIDDLEMOUSE", "WHEEL", "NUMPAD", "TRACKPAD", "NDOF", "MOUSEMOVE", "INBETWEEN")


class VOLPOSE_OT_place_markers(bpy.types.Operator):
    """Click the figure's chin, wrists, elbows, knees and groin, and rig it from those"""

    bl_idname = "volpose.place_markers"
    bl_label = "Place Markers"
    bl_options = {"UNDO"}

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        cls.poll_message_set("Select a scan in a 3D viewport")
        is_in_view = context.area is not None and context.area.type == "VIEW_3D" and context.mode == "OBJECT"
        return is_in_view and not solver.is_modal and bool(rigs.selected_scans(context))

    def invoke(self, context: bpy.types.Context, _event: bpy.types.Event) -> set[str]:
        from ...core.geometry.point_cloud import sample
        from ...core.scan.segmentation import drop_nonfinite
        from ...scene.mesh_extraction import read_surface

        self._scans, self._places = rigs.selected_scans(context), dict[str, Any]()
        try:
            self._points = sample(drop_nonfinite(read_surface(self._scans)), SAMPLES).points
        except VolPoseError as error:
            return failed(self, error)
        self._region = next(region for region in context.area.regions if region.type == "WINDOW")
        self._handler = bpy.types.SpaceView3D.draw_handler_add(self._draw, (), "WINDOW", "POST_VIEW")
        context.window_manager.modal_handler_add(self)
        context.window.cursor_modal_set("CROSSHAIR")
        self._prompt(context)
        return {"RUNNING_MODAL"}

    def modal(self, context: bpy.types.Context, event: bpy.types.Event) -> set[str]:
        if event.type.startswith(_NAVIGATION) or (event.type == "LEFTMOUSE" and event.alt):
            return {"PASS_THROUGH"}
        if event.value != "PRESS":
            return {"RUNNING_MODAL"}
        if event.type in ("ESC", "RIGHTMOUSE"):
            self.cancel(context)
            return {"CANCELLED"}
        if event.type == "BACK_SPACE" and self._places:
            self._places.popitem()
        elif event.type == "LEFTMOUSE" and (place := self._under(event)) is not None:
            self._places[MARKERS[len(self._places)]] = place
        if len(self._places) < len(MARKERS):
            self._prompt(context)
            return {"RUNNING_MODAL"}
        self.cancel(context)
        set_markers(self._scans, self._places)
        solver.failure = ""
        self.report({"INFO"}, "The markers are placed; move any that are off, and click Rig Scan")
        return {"FINISHED"}

    def cancel(self, context: bpy.types.Context) -> None:
        bpy.types.SpaceView3D.draw_handler_remove(self._handler, "WINDOW")
        context.window.cursor_modal_restore()
        context.area.header_text_set(None)
        context.area.tag_redraw()

    def _prompt(self, context: bpy.types.Context) -> None:
        wanted = marker_label(MARKERS[len(self._places)]).upper()
        context.area.header_text_set(f"Click the figure's own {wanted}. Backspace: one back. Esc: cancel.")
        context.area.tag_redraw()

    def _under(self, event: bpy.types.Event) -> Any:
        import numpy as np

        from ...core.geometry.rays import middle_along

        at = self._region, self._region.data, Vector((event.mouse_x - self._region.x, event.mouse_y - self._region.y))
        origin, direction = view3d_utils.region_2d_to_origin_3d(*at), view3d_utils.region_2d_to_vector_3d(*at)
        found = middle_along(self._points, np.array(origin), np.array(direction))
        return None if found is None else tuple(found.tolist())

    def _draw(self) -> None:
        import gpu
        from gpu_extras.batch import batch_for_shader

        from ...scene.versions import dot_shader_name

        if self._places:
            shader = gpu.shader.from_builtin(dot_shader_name())
            gpu.state.point_size_set(12)
            shader.uniform_float("color", (1.0, 0.6, 0.0, 1.0))
            batch_for_shader(shader, "POINTS", {"pos": list(self._places.values())}).draw(shader)
            gpu.state.point_size_set(1)
