"""The base of every operator that runs the pipeline on a single scan."""

from typing import TYPE_CHECKING

import bpy

from ...scene import characters, rigs
from ..job import Job, WorkerOperator
from .solver import corrections_on, rig_summary, solver

if TYPE_CHECKING:
    from ...core.model.corrections import Corrections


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

    def finish(self, rig: bpy.types.Object) -> list[str]:
        return [rig_summary(rig)]


def skin_rig(rig: bpy.types.Object) -> bpy.types.Object:
    """The character of a rig that has just been solved: a new one, or the one that it has, bound again."""
    import numpy as np

    from ...core.model.motion import Motion
    from ...scene.builders.character import build_character, rebind

    why, settings = solver.explain(rig), rigs.read_settings(rig.volpose.settings)
    assert why is not None
    motion, guide = Motion.still(why.estimate.joints), why.estimate.proxy
    if character := characters.character_of(rig):
        rebind(character, settings, motion, 0, guide)
        return character
    name, to_metres = rig.name.removesuffix(" Rig"), np.array(why.estimate.placement.matrix)
    return build_character(name, rigs.scans_of(rig), motion, 0, guide, settings, to_metres, rig)
