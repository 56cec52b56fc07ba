"""Keeping a rig in step with its settings and with the joints that the artist drags."""

from collections.abc import Iterator
from contextlib import contextmanager

import bpy
from bpy.app import handlers

from ...core.model.errors import VolPoseError
from ...scene import properties, rigs
from ..feedback import is_artist_busy, redraw
from ..job import forget_all
from .solver import OutdatedError, corrections_on, solver
from .solving import following, is_skin_due

POLL = 0.005  # seconds
PATIENCE = 0.1  # seconds between looks while something else is running

_waiting: dict[int, None] = {}  # rigs to look at, in order
_paused: list[None] = []


def follow(rig: bpy.types.Object) -> None:
    """Refit the rig if it is out of date: soon, or at once where Blender runs no timers."""
    _waiting[rig.session_uid] = None
    if _paused:
        return
    if bpy.app.background:
        while tick(patience=1.0) is not None:
            pass
    elif not bpy.app.timers.is_registered(tick):
        bpy.app.timers.register(tick)


@contextmanager
def together(owner: bpy.types.ID) -> Iterator[None]:
    """Several changes to settings as one."""
    _paused.append(None)
    try:
        yield
    finally:
        _paused.pop()
    if owner.session_uid in _waiting:
        follow(owner)


def tick(patience: float = 0.0) -> float | None:
    """One step of the timer. Only the newest values are ever solved for, however fast a slider moves."""
    if solver.is_modal or is_artist_busy():
        return PATIENCE
    if solver.job is None and not _waiting:
        return None
    uid = solver.watched if solver.job else next(iter(_waiting))
    assert uid is not None
    try:
        if solver.job is not None and solver.is_continuing and uid in _waiting and _has_moved_on(uid):
            solver.discard()
        elif solver.job is not None:
            if solver.poll(patience) is None:
                return POLL
        else:
            del _waiting[uid]
            rig = rigs.find_object(uid)
            if rig is None or not (rigs.is_stale(rig) or (is_skin_due(rig) and not solver.failure)):
                return 0.0
            solver.watched, settings = uid, rigs.read_settings(rig.volpose.settings)
            solver.start(solver.rigging(rig, rigs.scans_of(rig), settings, corrections_on(rig), then=following))
    except OutdatedError:
        if not any(window.screen.is_animation_playing for window in bpy.context.window_manager.windows):
            _waiting[uid] = None
    except VolPoseError as error:
        solver.concerned, solver.failure = {uid}, str(error)
        if bpy.app.background:
            print(f"VolPose: {error}")
    redraw()
    return POLL


def _has_moved_on(uid: int) -> bool:
    """There is no use in skinning for joints that are about to change."""
    rig = rigs.find_object(uid)
    return rig is None or rigs.is_stale(rig)


def _followed(scene: bpy.types.Scene) -> bpy.types.Object | None:
    if bpy.app.background or solver.watched is None or not scene.volpose.refit_on_drag:
        return None
    return rigs.find_object(solver.watched)


@handlers.persistent
def _after_edit(scene: bpy.types.Scene, depsgraph: bpy.types.Depsgraph) -> None:
    if depsgraph.id_type_updated("ARMATURE") and (rig := _followed(scene)) and rig.mode == "EDIT":
        follow(rig)


@handlers.persistent
def _after_undo(scene: bpy.types.Scene, *_: object) -> None:
    # An undo step is taken when a slider is let go, which can be before the bones have followed.
    solver.failure = ""
    if rig := _followed(scene):
        follow(rig)


@handlers.persistent
def _before_load(*_: object) -> None:
    _waiting.clear()
    forget_all()


_HANDLERS = (
    (handlers.depsgraph_update_post, _after_edit),
    (handlers.undo_post, _after_undo),
    (handlers.redo_post, _after_undo),
    (handlers.load_pre, _before_load),
)


def register() -> None:
    properties.listeners.append(follow)
    for event, handler in _HANDLERS:
        event.append(handler)


def unregister() -> None:
    properties.listeners.remove(follow)
    for event, handler in _HANDLERS:
        event.remove(handler)
    if bpy.app.timers.is_registered(tick):
        bpy.app.timers.unregister(tick)
    _before_load()
