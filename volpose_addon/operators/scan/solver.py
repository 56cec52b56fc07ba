"""Rigging a scan as a job, and what the last one found. A result is applied only to what it was made from."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import bpy
from mathutils import Matrix

from ...core.model.errors import VolPoseError, naming
from ...core.model.messages import missing_textures, summary
from ...core.model.settings import Settings
from ...scene import rigs
from ...scene.correcting import show_for_correction
from ...scene.markers import markers_on
from ..continuation import Continuation
from ..feedback import redraw
from ..job import Job, Note, Runner

if TYPE_CHECKING:
    from ...core.estimate import Estimate
    from ...core.model.corrections import Corrections
    from ...core.model.surface import Surface
    from ...scene.character.skin_build import Steps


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
        then: "Callable[[bpy.types.Object], Steps[list[str]]] | None" = None,
    ) -> Job:
        """`then` takes each rig further once its joints are placed."""
        from ...scene.mesh_extraction import fingerprint, read_surface
        from ...worker.requests import Rig

        active, rig_uid, pins = (
            bpy.context.view_layer.objects.active,
            rig and rig.session_uid,
            rig and rigs.pins_of(rig),
        )
        name, uids = (active if active in scans else scans[0]).name, [scan.session_uid for scan in scans]
        corrections = replace(corrections, markers=markers_on(scans))
        self.discard()
        self.concerned, shape = {*uids, rig_uid or 0}, (self.warm_up(), fingerprint(scans))
        with naming(name):
            surface = read_surface(scans) if afresh or shape != self._held else None
        notes = [*map(Note, missing_textures(surface) if surface and afresh else ())]
        self._held = None

        def scans_now() -> list[bpy.types.Object]:
            found = [scan for uid in uids if (scan := rigs.find_object(uid))]
            if len(found) < len(uids) or fingerprint(found) != shape[1]:
                raise OutdatedError(f"{name} changed while it was being rigged; rig it again.")
            return found

        def refit(estimate: "Estimate") -> Continuation:
            from ...scene.armature import update_rig

            def old() -> bpy.types.Object:
                if rig_uid and (found := rigs.find_object(rig_uid)) and (is_applied or rigs.pins_of(found) == pins):
                    return found
                raise OutdatedError(f"The rig of {name} changed while it was being refitted; refit it again.")

            def steps() -> "Steps[list[str]]":
                return (yield from then(old())) if then else []

            scans_now()
            is_applied = False
            update_rig(made := old(), estimate)
            show_for_correction(made)
            self._explain(made, estimate)
            is_applied = True
            return Continuation(steps, [rig_summary(made), *notes])

        def finish(people: "list[tuple[Estimate, Surface | None]]") -> Continuation:
            self._held = shape if people[0][1] is None else None
            if rig_uid:
                return refit(people[0][0])
            return Continuation(lambda: self._new_rigs(name, scans_now(), people, notes, then))

        return Job(name, Rig(surface, settings, corrections, is_new=rig is None), finish)

    def _new_rigs(
        self,
        name: str,
        scans: list[bpy.types.Object],
        people: "list[tuple[Estimate, Surface | None]]",
        notes: list[Note],
        then: "Callable[[bpy.types.Object], Steps[list[str]]] | None",
    ) -> "Steps[list[str]]":
        from ...scene.armature import add_rig
        from ...scene.context import all_or_nothing, show_object
        from ...scene.objects import add_scan

        lines = []
        with all_or_nothing():
            for number, (estimate, part) in enumerate(people, 1):
                own = [add_scan(f"{name}_{number}", part)] if part else scans
                self._explain(rig := add_rig(own[0].name if part else name, own, estimate), estimate)
                lines += [rig_summary(rig), *((yield from then(rig)) if then else [])]
        for scan in scans if people[0][1] else ():
            show_object(scan, False)
        return [*lines, *notes]

    def _explain(self, rig: bpy.types.Object, estimate: "Estimate") -> None:
        to_local = (Matrix(estimate.placement.matrix) @ rig.matrix_world).inverted_safe()
        self.explanation, self.watched = Explanation(rig.session_uid, estimate, to_local), rig.session_uid
        redraw(("UI", "WINDOW"))

    def forget(self) -> None:
        super().forget()
        self.explanation = self.watched = None

    def explain(self, rig: bpy.types.Object | None) -> Explanation | None:
        found = self.explanation
        return found if rig is not None and found is not None and found.rig == rig.session_uid else None


def rig_summary(rig: bpy.types.Object) -> str:
    return f"{rig.name}: {summary(len(rigs.joint_bones(rig)), rigs.doubtful_joints(rig), rigs.absent_joints(rig))}"


def corrections_on(rig: bpy.types.Object) -> "Corrections":
    from ...core.model.corrections import Corrections

    return Corrections(rigs.pins_of(rig), markers={}, **rigs.corrections_of(rig))


solver = Solver()
