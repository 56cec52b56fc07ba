"""How an operator speaks to the artist, and keeps out of their way."""

from collections.abc import Callable, Iterable
from pathlib import Path

import bpy

from ..core.model.errors import VolPoseError
from ..formats.output_paths import unwritable


def failed(operator: bpy.types.Operator, error: VolPoseError) -> set[str]:
    operator.report({"ERROR"}, str(error))
    return {"CANCELLED"}


def written(operator: bpy.types.Operator, path: Path, write: Callable[[], object]) -> set[str]:
    """Write a file, and say that it was written or why not."""
    try:
        write()
    except VolPoseError as error:
        return failed(operator, error)
    except OSError as error:
        return failed(operator, unwritable(path, error))
    operator.report({"INFO"}, f"Wrote {path}")
    return {"FINISHED"}


def warn(operator: bpy.types.Operator, notes: Iterable[str]) -> None:
    for note in notes:
        operator.report({"WARNING"}, note)


def say_in_status_bar(text: str | None) -> None:
    for window in bpy.context.window_manager.windows:
        with bpy.context.temp_override(window=window):
            window.workspace.status_text_set(text)


def is_artist_busy() -> bool:
    """Changing mode or bones under a running move, stroke or render would corrupt it."""
    tools = ("TRANSFORM_OT", "ARMATURE_OT", "MESH_OT", "POSE_OT", "SCULPT_OT", "PAINT_OT", "GIZMOGROUP_OT")
    running = (operator for window in bpy.context.window_manager.windows for operator in window.modal_operators)
    return bpy.app.is_job_running("RENDER") or any(o and o.bl_idname.startswith(tools) for o in running)


def redraw(kinds: tuple[str, ...] = ("UI",)) -> None:
    """The sidebars alone by default, since drawing a dense scan would take time from the worker."""
    areas = (area for window in bpy.context.window_manager.windows for area in window.screen.areas)
    for region in (region for area in areas if area.type == "VIEW_3D" for region in area.regions):
        if region.type in kinds:
            region.tag_redraw()
