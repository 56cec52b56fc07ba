"""What is drawn over the viewport: doubtful and pinned joints, rays and cross-sections."""

from collections.abc import Sequence
from typing import Any

import bpy
from mathutils import Matrix

from ..core.model.skeleton import FINGER_JOINTS
from ..operators.scan.solver import solver
from ..scene import rigs
from ..scene.versions import dot_shader_name

DOUBTFUL = (1.0, 0.1, 0.9, 1.0)
PINNED = (0.1, 0.55, 1.0, 1.0)
KEPT = (0.2, 0.9, 0.3, 0.8)
REJECTED = (1.0, 0.15, 0.15, 0.8)
USED = (1.0, 0.9, 0.1, 0.45)
UNUSED = (0.6, 0.6, 0.6, 0.45)
CIRCLE = (1.0, 1.0, 1.0, 1.0)

_handles: list[object] = []


def _draw() -> None:
    context = bpy.context
    rig, shown = rigs.current_rig(context) if bpy.data.armatures else None, context.scene.volpose
    if rig is None or not rig.visible_get() or not context.space_data.overlay.show_overlays:
        return
    if (why := solver.explain(rig)) and (shown.show_rays or shown.show_sections):
        from . import debug_geometry

        joints = (shown.only_selected and rigs.selected_joints(rig)) or why.estimate.joints.names
        to_world = rig.matrix_world @ why.to_local
        for good, ray_colour, section_colour in ((False, REJECTED, UNUSED), (True, KEPT, USED)):
            if shown.show_rays:
                _lines(debug_geometry.rays(why.estimate, joints, good), to_world, ray_colour, 1.2)
            if shown.show_sections:
                _dots(debug_geometry.clusters(why.estimate, joints, good), to_world, section_colour, 2)
                _lines(debug_geometry.circles(why.estimate, joints, good), to_world, CIRCLE if good else UNUSED, 2.5)
    if shown.show_marks:
        bones = rigs.joint_bones(rig)
        for marked, colour in ((rigs.doubtful_joints(rig), DOUBTFUL), (rigs.pins_of(rig), PINNED)):
            for joint in marked:
                head = rigs.head_of(bones[joint]) if rig.mode == "EDIT" else rig.pose.bones[bones[joint].name].head
                _dots([head], rig.matrix_world, colour, 4 if joint in FINGER_JOINTS else 12)


def _dots(points: Any, matrix: Matrix, colour: Sequence[float], size: float) -> None:
    import gpu

    gpu.state.point_size_set(size * bpy.context.preferences.system.ui_scale)
    _batch(gpu.shader.from_builtin(dot_shader_name()), "POINTS", points, matrix, colour)
    gpu.state.point_size_set(1)


def _lines(ends: Any, matrix: Matrix, colour: Sequence[float], width: float) -> None:
    import gpu

    shader = gpu.shader.from_builtin("POLYLINE_UNIFORM_COLOR")
    shader.uniform_float("viewportSize", gpu.state.viewport_get()[2:])
    shader.uniform_float("lineWidth", width * bpy.context.preferences.system.ui_scale)
    _batch(shader, "LINES", ends, matrix, colour)


def _batch(shader: Any, kind: str, points: Any, matrix: Matrix, colour: Sequence[float]) -> None:
    import gpu
    from gpu_extras.batch import batch_for_shader

    if len(points) == 0:
        return
    gpu.state.blend_set("ALPHA")
    shader.uniform_float("color", colour)
    with gpu.matrix.push_pop():
        gpu.matrix.multiply_matrix(matrix)
        batch_for_shader(shader, kind, {"pos": points}).draw(shader)
    gpu.state.blend_set("NONE")


def register() -> None:
    _handles.append(bpy.types.SpaceView3D.draw_handler_add(_draw, (), "WINDOW", "POST_VIEW"))


def unregister() -> None:
    bpy.types.SpaceView3D.draw_handler_remove(_handles.pop(), "WINDOW")
