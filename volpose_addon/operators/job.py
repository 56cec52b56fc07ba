"""The one job runner, and the base of every operator that waits for it: modal from a button, synchronous from a script.

Nothing here holds a Blender object between calls, since undo would free it. A job finds its own by `session_uid`.
"""

# Blender declares properties as calls in annotations.
# mypy: disable-error-code="valid-type"

from collections.abc import Callable
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import bpy

from ..core.model.errors import VolPoseError, naming
from ..worker.protocol import Call, Request, Status
from .continuation import Continuation, Pending
from .feedback import failed, is_artist_busy, redraw, say_in_status_bar

if TYPE_CHECKING:
    from ..core.model.surface import Surface
    from ..worker.client import Worker


class Note(str):
    """A line of a job's report that is a warning."""


@dataclass(frozen=True)
class Job:
    name: str  # of what it works on, for errors that do not say
    request: Request | None  # None if it begins with its change to the scene
    finish: Callable[[Any], list[str] | Continuation]  # takes the answer, changes the scene, and says what was done
    read: "Callable[[int], Surface] | None" = None  # the frames that only Blender can read
    python: str | None = None  # another Python to run it in


class Runner:
    """One job at a time, in a worker of its own. Each panel has one, so a recording can go on beside a rig."""

    def __init__(self, name: str, *, stops_gently: bool = True, keeps_worker: bool = True) -> None:
        self.name, self._stops_gently, self.keeps_worker = name, stops_gently, keeps_worker
        self.worker: Worker | None = None
        self.job: Job | None = None
        self.is_modal = self.is_stopping = False
        self.lines: list[str] = []
        self.failure = ""
        self._frame = 0
        self._continuation: Continuation | None = None
        RUNNERS[name] = self

    @property
    def is_continuing(self) -> bool:
        return self._continuation is not None

    def warm_up(self, python: str | None = None) -> "Worker":
        from ..worker.client import Worker

        if self.worker is None or not self.worker.is_alive:
            self.worker = Worker(python)
        return self.worker

    def start(self, job: Job, modal: bool = False) -> None:
        if job.request:
            services: dict[str, Any] = {"render": _render, "read": job.read}
            self.warm_up(job.python).request(job.request, services)
        self.job, self.is_modal, self.lines, self.failure = job, modal, [], ""
        self._frame = bpy.context.scene.frame_current

    def poll(self, patience: float = 0.0) -> list[str] | None:
        """What was done, once the job is over and applied; nothing if it was stopped before anything was."""
        job, worker, answer = self.job, self.worker, None
        assert job is not None
        try:
            if worker and (job.request or self._continuation):
                shown = worker.status
                with naming(job.name) if job.name else nullcontext():
                    answer = worker.poll(patience)
                if answer is None:
                    if worker.status != shown:
                        redraw()
                    return None
            outcome = self._apply(job, answer and answer.value)
        except BaseException as error:
            self._end(stop_worker=not isinstance(error, VolPoseError))
            raise
        if isinstance(outcome, Pending):
            self.warm_up().request(outcome.work)
            self.warm_up().status, self.is_stopping = Status(outcome.share, outcome.text), False
            redraw()
            return None
        self._end()
        self.lines = outcome
        return outcome

    def _apply(self, job: Job, value: Any) -> list[str] | Pending:
        if self._continuation:
            self._continuation.learn(value)
        else:
            self._restore_frame()
            outcome = job.finish(value) if value or not job.request else []
            if not isinstance(outcome, Continuation):
                return outcome
            self._continuation = outcome
        return self._continuation.attempt(in_place=bpy.app.background)  # where there is no artist to keep waiting

    def stop(self) -> None:
        """Gently at first, which keeps what is done. Only ending the worker can interrupt its numerical code."""
        if self.job and self.worker and self._stops_gently and not (self.is_stopping or self._continuation):
            self.is_stopping = True
            self.worker.interrupt()
        else:
            self.lines = self._continuation.said if self._continuation else []
            self._end(stop_worker=True)

    def discard(self) -> None:
        """Let the job end unapplied, which keeps what the worker holds."""
        if self.job and self.worker and (self.job.request or self._continuation):
            with suppress(VolPoseError):
                self.worker.wait()
        self._end()

    def forget(self) -> None:
        self._end(stop_worker=True)
        self.lines, self.failure = [], ""

    def _end(self, stop_worker: bool = False) -> None:
        if self.worker and (stop_worker or not self.keeps_worker):
            self.worker.stop()
            self.worker = None
        self._restore_frame()
        self.job, self._continuation, self.is_modal, self.is_stopping = None, None, False, False
        redraw()

    def _restore_frame(self) -> None:
        if self.job and self.job.read and not self._continuation and bpy.context.scene.frame_current != self._frame:
            bpy.context.scene.frame_set(self._frame)

    def report(self, operator: bpy.types.Operator, outcome: list[str] | VolPoseError) -> set[str]:
        """In the panel, which keeps it, and in the status bar."""
        redraw()
        if isinstance(outcome, VolPoseError):
            self.lines, self.failure = [], str(outcome)
            return failed(operator, outcome)
        self.lines, self.failure = outcome or ["Stopped"], ""
        for line in self.lines:
            operator.report({"WARNING" if isinstance(line, Note) else "INFO"}, line)
        return {"FINISHED" if outcome else "CANCELLED"}


RUNNERS: dict[str, Runner] = {}
tracking = Runner("take")
capturing, lifting = Runner("capture", keeps_worker=False), Runner("video", keeps_worker=False)
_timers: list[bpy.types.Timer] = []


def _render(*arguments: Any) -> object:
    from ..scene.render import render_surface

    return render_surface(*arguments)


class WorkerOperator(bpy.types.Operator):
    bl_options = {"UNDO"}
    runner = tracking
    interval = 0.02  # seconds between looks at the worker

    def job(self, context: bpy.types.Context) -> Job:
        raise NotImplementedError

    def following(self) -> Job | None:
        """For a button that has more to do once a job has been applied."""
        return None

    def execute(self, context: bpy.types.Context) -> set[str]:
        said: list[str] = []
        try:
            job: Job | None = self.job(context)
            while job:
                self.runner.start(job)
                while (lines := self.runner.poll(patience=1.0)) is None:
                    pass
                said, job = said + lines, self.following() if lines else None
        except VolPoseError as error:
            return self.runner.report(self, error)
        return self.runner.report(self, said)

    def invoke(self, context: bpy.types.Context, _event: bpy.types.Event) -> set[str]:
        if bpy.app.background:
            return self.execute(context)
        try:
            self._job, self._said = self.job(context), list[str]()
            self.runner.start(self._job, modal=True)
        except VolPoseError as error:
            return self.runner.report(self, error)
        self._timer = context.window_manager.event_timer_add(self.interval, window=context.window)
        _timers.append(self._timer)
        context.window_manager.modal_handler_add(self)
        redraw()
        return {"RUNNING_MODAL"}

    def modal(self, context: bpy.types.Context, event: bpy.types.Event) -> set[str]:
        runner = self.runner
        # Esc is pressed all the time in other work, and would cut a recording short.
        heeds_escape = runner.keeps_worker and not runner.is_stopping
        try:
            if is_escape := event.type == "ESC" and event.value == "PRESS" and heeds_escape and runner.job is self._job:
                runner.stop()
            if runner.job is not self._job:
                return runner.report(self, self._said + runner.lines)
            if event.type != "TIMER" or is_artist_busy():
                return {"RUNNING_MODAL" if is_escape else "PASS_THROUGH"}
            if (lines := runner.poll()) is not None:
                self._said += lines
                if not (job := lines and self.following()):
                    return runner.report(self, self._said)
                runner.start(job, modal=True)
                self._job = job
            if heeds_escape and runner.worker:
                say_in_status_bar(f"VolPose: {runner.worker.status.text}. Esc stops.")
            return {"PASS_THROUGH"}
        except VolPoseError as error:
            return runner.report(self, error)
        finally:
            if runner.job is not self._job:
                _remove(self._timer)

    def cancel(self, _context: bpy.types.Context) -> None:
        if self.runner.job is self._job:
            self.runner.forget()
        _remove(self._timer)


class CallOperator(WorkerOperator):
    """For a job that is one function of a workflow."""

    runner, interval, function = capturing, 0.1, ""

    @classmethod
    def poll(cls, _context: bpy.types.Context) -> bool:
        return cls.runner.job is None

    def arguments(self, context: bpy.types.Context) -> dict[str, Any]:
        raise NotImplementedError

    def finish(self, context: bpy.types.Context, given: dict[str, Any], value: Any) -> list[str]:
        return list(value)

    def job(self, context: bpy.types.Context) -> Job:
        given = self.arguments(context)
        return Job("", Call(self.function, given), lambda value: self.finish(bpy.context, given, value))


class VOLPOSE_OT_stop(bpy.types.Operator):
    """Stop. Frames that have been tracked, recorded or fused are kept. A second click stops at once"""

    bl_idname = "volpose.stop"
    bl_label = "Stop"
    bl_options = {"INTERNAL"}

    job: bpy.props.StringProperty(options={"SKIP_SAVE"})

    def execute(self, _context: bpy.types.Context) -> set[str]:
        RUNNERS[self.job].stop()
        return {"FINISHED"}


def _remove(timer: bpy.types.Timer) -> None:
    if timer in _timers:
        _timers.remove(timer)
        bpy.context.window_manager.event_timer_remove(timer)
        say_in_status_bar(None)


def forget_all() -> None:
    """For a new file, or when the add-on is turned off. Blender drops a running operator without telling it."""
    for runner in RUNNERS.values():
        runner.forget()
    for timer in list(_timers):
        _remove(timer)
