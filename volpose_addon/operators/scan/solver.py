"""The one job that may be running, and what the last one found.

Nothing here holds a Blender object between calls: undo would free it. Objects are found again by
`session_uid`, and a result is applied only to the scan and the pins that it was made from.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import bpy
from mathutils import Matrix

from ...core.errors import VolPoseError
from ...core.settings import Settings
from ...reporting import missing_textures, naming
from ...scene import rigs
from ...scene.character.links import show_joints_of
from ..waiting import redraw, say_in_status_bar

if TYPE_CHECKING:
    from ...core.estimate import Corrections, Estimate
    from ...worker.client import Worker


@dataclass(frozen=True)
class Job:
    name: str
    rig: int | None  # None while a new one is being found
    scans: tuple[int, ...]
    fingerprint: int
    pins: rigs.Pins  # as they were on the rig when the job began
    modal: bool  # an operator is waiting for it


@dataclass(frozen=True)
class Explanation:
    """Why a rig's joints are where they are."""

    rig: int
    estimate: "Estimate"
    to_local: Matrix  # from the estimate's metres to the rig's own space


class OutdatedError(VolPoseError):
    """The scene changed under a job."""


class Solver:
    def __init__(self) -> None:
        self.worker: Worker | None = None
        self.job: Job | None = None
        self.explanation: Explanation | None = None
        self.failure: tuple[set[int], str] | None = None  # the objects concerned, and the reason
        self.watched: int | None = None  # the one rig that is refitted without being asked
        self.notes: list[str] = []  # on the scan that was last read
        self._held: int | None = None  # the fingerprint of the scan in the worker

    @property
    def is_taken(self) -> bool:
        return self.job is not None and self.job.modal

    def warm_up(self) -> "Worker":
        from ...worker.client import Worker

        if self.worker is None or not self.worker.is_alive:
            self.worker, self._held = Worker(), None
        return self.worker

    def start(
        self,
        rig: bpy.types.Object | None,
        scans: Sequence[bpy.types.Object],
        settings: Settings,
        corrections: "Corrections",
        afresh: bool = False,
        modal: bool = False,
    ) -> None:
        from ...scene.reading import fingerprint, read_surface
        from ...worker.solving import Solve

        self._discard()
        worker, self.failure = self.warm_up(), None
        active = bpy.context.view_layer.objects.active
        name, shape = (active if active in scans else scans[0]).name, fingerprint(scans)
        with naming(name):
            surface = read_surface(scans) if afresh or shape != self._held else None
            self._held, self.notes = None, missing_textures(surface) if surface else self.notes
            worker.request(Solve(surface, settings, corrections))
        uids = tuple(scan.session_uid for scan in scans)
        self.job = Job(name, rig and rig.session_uid, uids, shape, rigs.pins_of(rig) if rig else {}, modal)

    def poll(self, patience: float = 0.0) -> bpy.types.Object | None:
        """The rig, once the job is done and applied."""
        job = self.job
        assert job is not None and self.worker is not None
        self.job, shown = None, self.worker.progress
        try:
            with naming(job.name):
                estimate = self.worker.poll(patience)
        except VolPoseError as error:
            self.failure = {*job.scans, job.rig or 0}, str(error)
            raise
        if estimate is None:
            self.job = job
            if self.worker.progress != shown:
                redraw()
                if job.modal:
                    say_in_status_bar(f"VolPose: {self.worker.progress.text}. Esc cancels.")
            return None
        self._held = job.fingerprint
        return self._apply(job, estimate)

    def cancel(self) -> None:
        """Stop at once. Only ending the worker can interrupt its numerical code."""
        if self.worker is not None:
            self.worker.stop()
        self.worker = self.job = self._held = None

    def forget(self) -> None:
        self.cancel()
        self.explanation = self.failure = self.watched = None

    def explain(self, rig: bpy.types.Object | None) -> Explanation | None:
        found = self.explanation
        return found if rig is not None and found is not None and found.rig == rig.session_uid else None

    def _discard(self) -> None:
        """Let a running job end unapplied, which keeps the worker's stages."""
        job, self.job = self.job, None
        if job is not None and self.worker is not None:
            try:
                while self.worker.poll(patience=1.0) is None:
                    pass
                self._held = job.fingerprint
            except VolPoseError:
                self._held = None

    def _apply(self, job: Job, estimate: "Estimate") -> bpy.types.Object:
        from ...scene.armature import add_rig, update_rig
        from ...scene.reading import fingerprint
        from ...scene.state import all_or_nothing

        scans = [scan for uid in job.scans if (scan := rigs.find_object(uid))]
        rig = None if job.rig is None else rigs.find_object(job.rig)
        if len(scans) < len(job.scans) or fingerprint(scans) != job.fingerprint:
            raise OutdatedError(f"{job.name} changed while it was being rigged; rig it again.")
        if job.rig is None:
            with all_or_nothing():
                rig = add_rig(job.name, scans, estimate)
        elif rig is None or rigs.pins_of(rig) != job.pins:
            raise OutdatedError(f"The rig of {job.name} changed while it was being refitted; refit it again.")
        else:
            update_rig(rig, estimate)
            show_joints_of(rig)
        to_local = (Matrix(estimate.placement.matrix) @ rig.matrix_world).inverted_safe()
        self.explanation = Explanation(rig.session_uid, estimate, to_local)
        self.watched = rig.session_uid
        redraw(("UI", "WINDOW"))
        return rig


def corrections_on(rig: bpy.types.Object) -> "Corrections":
    from ...core.estimate import Corrections

    return Corrections(rigs.pins_of(rig), **rigs.corrections_of(rig))


solver = Solver()
