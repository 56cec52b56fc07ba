"""The base of every operator that runs the pipeline on a single scan."""

from typing import TYPE_CHECKING

import bpy

from ...scene import characters, rigs
from ...scene.correcting import view_kept
from ..job import Job, WorkerOperator
from .solver import corrections_on, solver

if TYPE_CHECKING:
    from ...core.model.corrections import Corrections
    from ...scene.character.skin_build import Steps


class OnRig:
    """An operator for the rig that the panel shows."""

    bl_options = {"UNDO"}

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return not solver.is_modal and rigs.current_rig(context) is not None


class Solving(OnRig, WorkerOperator):
    runner, interval = solver, 0.01

    def corrected(self, rig: bpy.types.Object, corrections: "Corrections") -> "Corrections":
        return corrections

    def job(self, context: bpy.types.Context, afresh: bool = False) -> Job:
        rig = rigs.rig_in_hand(context)
        settings, corrections = rigs.read_settings(rig.volpose.settings), self.corrected(rig, corrections_on(rig))
        return solver.rigging(rig, rigs.scans_of(rig), settings, corrections, afresh, self.finish)

    def finish(self, rig: bpy.types.Object) -> "Steps[list[str]]":
        return following(rig)


def following(rig: bpy.types.Object) -> "Steps[list[str]]":
    """The skin follows corrected joints by itself."""
    if is_skin_due(rig):
        with view_kept():
            yield from skinning(rig)
    return []


def skinning(rig: bpy.types.Object) -> "Steps[bpy.types.Object]":
    """The character of a rig that has just been solved: a new one, or the one that it has, bound again."""
    import numpy as np

    from ...core.model.motion import Motion
    from ...scene.builders.character import building, rebinding

    why, settings = solver.explain(rig), rigs.read_settings(rig.volpose.settings)
    assert why is not None
    motion, proxy = Motion.still(why.estimate.joints), why.estimate.proxy
    scans, to_metres = rigs.scans_of(rig), np.array(why.estimate.placement.matrix)
    if character := characters.character_of(rig):
        yield from rebinding(character, settings, motion, 0, proxy, (scans, to_metres))
        return character
    return (yield from building(rig.name.removesuffix(" Rig"), scans, motion, 0, proxy, settings, to_metres, rig))


def is_skin_due(rig: bpy.types.Object) -> bool:
    """Rigify takes seconds to generate, so its skin waits until the artist is done moving joints."""
    character = characters.character_of(rig)
    is_waiting = character and rig.mode == "EDIT" and characters.linked(character, "controls")
    return bool(character and not is_waiting and characters.has_new_joints(character))
