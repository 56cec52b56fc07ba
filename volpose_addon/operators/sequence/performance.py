"""Capturing a take's cloth, face and colour."""

from dataclasses import replace

import bpy

from ...core.model.errors import VolPoseError
from ...scene import rigs
from ...scene.sequence import performances, takes
from ..feedback import failed
from ..job import Job, WorkerOperator, tracking
from .review import OnTake
from .tracking import trackable, tracking_job


def may_perform(take: bpy.types.Action | None) -> bool:
    """A take from a video or a clip has no captured frames."""
    return take is not None and bool(take.volpose_take.scans)


class VOLPOSE_OT_perform(WorkerOperator):
    """Track the take if need be, and then its cloth, face and colour. The skin becomes one lighter mesh with new UVs"""

    bl_idname = "volpose.perform"
    bl_label = "Capture Performance"

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        cls.poll_message_set("Select an imported sequence, animated objects, or a character that plays a take")
        return tracking.job is None and (may_perform(takes.current_take(context)) or bool(trackable(context)))

    def job(self, context: bpy.types.Context) -> Job:
        from .performance_jobs import performing

        settings = replace(rigs.read_settings(context.scene.volpose.settings), performance=True, mesh_clouds=True)
        self._jobs = performing(takes.current_take(context), lambda: tracking_job(context, settings), settings)
        return next(self._jobs)

    def following(self) -> Job | None:
        return next(self._jobs, None)


class VOLPOSE_OT_remove_performance(OnTake, bpy.types.Operator):
    """Take this take's morph targets and video off the character. The skin keeps its still texture"""

    bl_idname = "volpose.remove_performance"
    bl_label = "Remove Performance"

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return super().poll(context) and performances.has_performance(takes.take_in_hand(context))

    def execute(self, context: bpy.types.Context) -> set[str]:
        from ...scene.builders.performance import check_editable, remove_performance

        try:
            check_editable(take := takes.take_in_hand(context))
        except VolPoseError as error:
            return failed(self, error)
        remove_performance(take)
        return {"FINISHED"}


CLASSES = (VOLPOSE_OT_perform, VOLPOSE_OT_remove_performance)
