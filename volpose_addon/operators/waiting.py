"""The base of every operator that waits for a worker: modal from a button, synchronous from a script."""

from collections.abc import Iterable

import bpy

from ..core.errors import VolPoseError

_timers: list[bpy.types.Timer] = []


class Waiting(bpy.types.Operator):
    bl_options = {"UNDO"}
    interval = 0.01  # seconds between looks at the worker

    def start(self, context: bpy.types.Context, modal: bool) -> None:
        raise NotImplementedError

    def advance(self, context: bpy.types.Context, patience: float) -> set[str] | None:
        """The operator's outcome, once the worker has answered and the scene has been changed."""
        raise NotImplementedError

    def running_job(self) -> object:
        """Once this is no longer what `start` began, the job was ended from elsewhere."""
        raise NotImplementedError

    def abandon(self) -> None:
        raise NotImplementedError

    def escape(self) -> bool:
        """Act on Esc, or return False to leave the key to Blender."""
        return False

    def fail(self, error: VolPoseError) -> set[str]:
        return failed(self, error)

    def execute(self, context: bpy.types.Context) -> set[str]:
        try:
            self.start(context, modal=False)
            while (outcome := self.advance(context, patience=1.0)) is None:
                pass
        except VolPoseError as error:
            return self.fail(error)
        return outcome

    def invoke(self, context: bpy.types.Context, _event: bpy.types.Event) -> set[str]:
        if bpy.app.background:
            return self.execute(context)
        try:
            self.start(context, modal=True)
        except VolPoseError as error:
            return self.fail(error)
        self._job = self.running_job()
        self._timer = context.window_manager.event_timer_add(self.interval, window=context.window)
        _timers.append(self._timer)
        context.window_manager.modal_handler_add(self)
        redraw()
        return {"RUNNING_MODAL"}

    def modal(self, context: bpy.types.Context, event: bpy.types.Event) -> set[str]:
        try:
            if self.running_job() is not self._job:
                self.report({"INFO"}, "Cancelled")
                return {"CANCELLED"}
            if event.type == "ESC" and event.value == "PRESS" and self.escape():
                return {"RUNNING_MODAL"} if self.running_job() is self._job else self.modal(context, event)
            if event.type != "TIMER" or is_artist_busy():
                return {"PASS_THROUGH"}
            return self.advance(context, patience=0.0) or {"PASS_THROUGH"}
        except VolPoseError as error:
            return self.fail(error)
        finally:
            if self.running_job() is not self._job:
                _remove(self._timer)

    def cancel(self, _context: bpy.types.Context) -> None:
        if self.running_job() is self._job:
            self.abandon()
        _remove(self._timer)


def _remove(timer: bpy.types.Timer) -> None:
    if timer in _timers:
        _timers.remove(timer)
        bpy.context.window_manager.event_timer_remove(timer)
        say_in_status_bar(None)
        redraw()


def unregister() -> None:
    """Blender drops a running operator without telling it."""
    for timer in list(_timers):
        _remove(timer)


def failed(operator: bpy.types.Operator, error: VolPoseError) -> set[str]:
    operator.report({"ERROR"}, str(error))
    return {"CANCELLED"}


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
