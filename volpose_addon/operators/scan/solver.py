"""Rigging a scan as a job, and what the last one found. A result is applied only to what it was made from."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING

import bpy
from mathutils import Matrix

from ...core.model.errors import VolPoseError, naming
from ...core.model.messages import missing_textures, summary
from ...core.model.settings import Settings
from ...scene import rigs
from ...scene.characters import show_joints_of
from ..feedback import redraw
from ..job import Job, Note, Runner

if TYPE_CHECKING:
    from ...core.estimate import Estimate
    from ...core.model.corrections import Corrections
    from ...core.model.surface import Surface


@dataclass(frozen=True)
class Explanation:
    """Why a rig's joints are where they are."""

    rig: int
    estimate: "Estimate"
    to_local: Matrix  # from the estimate's metres to the rig's own space


class OutdatedError(VolPoseError):
    """The scene changed under a job."""


class Solver(Runner):
    def __init__(self) -> None:
        super().__init__("scan", stops_gently=False)
        self.explanation: Explanation | None = None
        self.concerned: set[int] = set()  # the objects of the last job, whose panel shows its failure
        self.watched: int | None = None  # the one rig that is refitted without being asked
        self._held: tuple[object, int] | None = None  # the worker, and the fingerprint of the scan in it

    def rigging(
        self,
        rig: bpy.types.Object | None,
        scans: Sequence[bpy.types.Object],
        settings: Settings,
        corrections: "Corrections",
        afresh: bool = False,
        then: Callable[[bpy.types.Object], list[str]] = lambda rig: [],
    ) -> Job:
        """`then` is called with each rig once its joints are placed."""
        from ...scene.mesh_extraction import fingerprint, read_surface
        from ...worker.requests import Rig

        active, rig_uid, pins = (
            bpy.context.view_layer.objects.active,
            rig and rig.session_uid,
            rig and rigs.pins_of(rig),
        )
        name, uids = (active if active in scans else scans[0]).name, [scan.session_uid for scan in scans]
        if self.job and self.worker:  # a running refit ends unapplied, which keeps the worker's stages
            self.job = None
            with suppress(VolPoseError):
                self.worker.wait()
        self.concerned, shape = {*uids, rig_uid or 0}, (self.warm_up(), fingerprint(scans))
        with naming(name):
            surface = read_surface(scans) if afresh or shape != self._held else None
        notes = [*map(Note, missing_textures(surface) if surface and afresh else ())]
        self._held = None

        def finish(people: "list[tuple[Estimate, Surface | None]]") -> list[str]:
            found, old = (
                [scan for uid in uids if (scan := rigs.find_object(uid))],
                rig_uid and rigs.find_object(rig_uid),
            )
            self._held = shape if len(people) == 1 else None
            if len(found) < len(uids) or fingerprint(found) != shape[1]:
                raise OutdatedError(f"{name} changed while it was being rigged; rig it again.")
            if rig_uid and (not old or rigs.pins_of(old) != pins):
                raise OutdatedError(f"The rig of {name} changed while it was being refitted; refit it again.")
            return [*(line for made in self._apply(name, old, found, people) for line in then(made)), *notes]

        return Job(name, Rig(surface, settings, corrections, is_new=rig is None), finish)

    def _apply(
        self,
        name: str,
        rig: bpy.types.Object | None,
        scans: list[bpy.types.Object],
        people: "list[tuple[Estimate, Surface | None]]",
    ) -> "Iterator[bpy.types.Object]":
        from ...scene.armature import add_rig, update_rig
        from ...scene.context import all_or_nothing, show_object
        from ...scene.objects import add_scan

        for number, (estimate, part) in enumerate(people, 1):
            if (made := rig) is not None:
                update_rig(made, estimate)
                show_joints_of(made)
            else:
                with all_or_nothing():
                    own = [add_scan(f"{name}_{number}", part)] if part else scans
                    made = add_rig(own[0].name if part else name, own, estimate)
            to_local = (Matrix(estimate.placement.matrix) @ made.matrix_world).inverted_safe()
            self.explanation, self.watched = Explanation(made.session_uid, estimate, to_local), made.session_uid
            redraw(("UI", "WINDOW"))
            yield made
        for scan in scans if len(people) > 1 else ():
            show_object(scan, False)

    def forget(self) -> None:
        super().forget()
        self.explanation = self.watched = None

    def explain(self, rig: bpy.types.Object | None) -> Explanation | None:
        found = self.explanation
        return found if rig is not None and found is not None and found.rig == rig.session_uid else None


def rig_summary(rig: bpy.types.Object) -> str:
    return f"{rig.name}: {summary(len(rigs.joint_bones(rig)), rigs.doubtful_joints(rig))}"


def corrections_on(rig: bpy.types.Object) -> "Corrections":
    from ...core.model.corrections import Corrections

    return Corrections(rigs.pins_of(rig), **rigs.corrections_of(rig))


solver = Solver()
