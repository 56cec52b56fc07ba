"""Tracking a take, and repairing it."""

# Blender declares properties as calls in annotations.
# mypy: disable-error-code="valid-type"

from dataclasses import replace

import bpy
from bpy.props import BoolProperty, EnumProperty, IntProperty, StringProperty
from mathutils import Vector

from ...core.model.errors import VolPoseError
from ...core.model.messages import joint_label
from ...core.model.settings import Settings
from ...formats.errors import LAST_FRAME
from ...scene import characters, rigs
from ...scene.sequence import captures, takes
from ..feedback import failed
from ..job import Job, WorkerOperator, tracking
from .review import OnTake

POSED = 0.005  # metres that a joint must have been moved to count as pinned
_LIMB_JOINTS = ("shoulder", "elbow", "wrist", "hip", "knee", "ankle")
_JOINTS = ("pelvis", "neck", "head", *(f"{side}_{joint}" for side in ("left", "right") for joint in _LIMB_JOINTS))


def trackable(context: bpy.types.Context) -> list[bpy.types.Object]:
    """The selected geometry, less any character's skin."""
    return [scan for scan in rigs.selected_scans(context) if scan.type != "MESH" or not characters.character_of(scan)]


def may_move(scan: bpy.types.Object) -> bool:
    """Another add-on's handler can swap any mesh on every frame."""
    ours = __name__.rsplit(".", 3)[0]
    handlers = (*bpy.app.handlers.frame_change_pre, *bpy.app.handlers.frame_change_post)
    modifiers = (modifier for modifier in scan.modifiers if modifier.name != rigs.DOTS_MODIFIER)
    return bool(
        captures.is_capture(scan)
        or any(getattr(part, "animation_data", None) for part in (scan, scan.data))
        or getattr(scan.data, "shape_keys", None)
        or scan.instance_type != "NONE"
        or scan.constraints
        or any(modifiers)
        or (scan.parent and may_move(scan.parent))
        or any(not str(handler.__module__).startswith(ours) for handler in handlers)
    )


def tracking_job(context: bpy.types.Context, settings: Settings) -> Job:
    from .take_jobs import new_take

    scene, scans, wanted = context.scene, trackable(context), context.scene.volpose_tracking
    whole = (0, LAST_FRAME) if captures.is_capture(scans[0]) else (scene.frame_start, scene.frame_end)
    span = (wanted.first, wanted.last) if wanted.use_range else whole
    actor = characters.character_of(wanted.actor)
    if wanted.actor and (actor is None or actor.name not in context.view_layer.objects):
        raise VolPoseError(f"'{wanted.actor.name}' is not a character in this scene; choose another actor, or none.")
    return new_take(scans, span, actor, settings)


class VOLPOSE_OT_track(WorkerOperator):
    """Follow the person through the selected capture or animated objects, and build an animated character"""

    bl_idname = "volpose.track"
    bl_label = "Track Take"

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        cls.poll_message_set("Select an imported sequence, or animated objects")
        return tracking.job is None and bool(trackable(context))

    def job(self, context: bpy.types.Context) -> Job:
        return tracking_job(context, rigs.read_settings(context.scene.volpose.settings))


class VOLPOSE_OT_solve_range(OnTake, WorkerOperator):
    """Track these frames again, with the settings as they are now. The keys outside them stay as they are"""

    bl_idname = "volpose.solve_range"
    bl_label = "Re-solve Range"

    def job(self, context: bpy.types.Context) -> Job:
        from .take_jobs import solve_range

        wanted, settings = context.scene.volpose_tracking, rigs.read_settings(context.scene.volpose.settings)
        return solve_range(takes.take_in_hand(context), (wanted.first, wanted.last), settings)


class VOLPOSE_OT_resume(OnTake, WorkerOperator):
    """Go on from where the tracking was stopped"""

    bl_idname = "volpose.resume"
    bl_label = "Resume"

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return super().poll(context) and takes.take_in_hand(context).volpose_take.is_unfinished

    def job(self, context: bpy.types.Context) -> Job:
        from .take_jobs import resume

        return resume(takes.take_in_hand(context))


class VOLPOSE_OT_pin_frame(OnTake, WorkerOperator):
    """Correct this frame, and carry the correction to its neighbours"""

    bl_idname = "volpose.pin_frame"
    bl_label = "Pin Frame"

    joint: EnumProperty(
        name="Joint",
        items=[("POSE", "As Posed", "Every joint that you have moved in Pose Mode")]
        + [(joint, joint_label(joint).capitalize(), "Put this joint at the 3D cursor") for joint in _JOINTS],
        options={"SKIP_SAVE"},
    )

    def job(self, context: bpy.types.Context) -> Job:
        import numpy as np

        from ...scene.sequence.take_motion import cleaned
        from .take_jobs import pin

        take, number = takes.take_in_hand(context), context.scene.frame_current
        character = take.volpose_take.character
        if takes.base_track(character):
            raise VolPoseError("Pins correct the tracking, not your offsets; turn off Bend, under Edit the Capture.")
        to_rig = characters.deformer(character).matrix_world.inverted_safe()
        shown = _posed(take) if self.joint == "POSE" else {self.joint: to_rig @ context.scene.cursor.location}
        record, settings = takes.record_of(take), takes.cleaning_of(take)
        keyed, travelling = (
            cleaned(character, record, each).bridged(np.array([number])).at(0)
            for each in (settings, replace(settings, in_place=False))
        )
        moves = {joint: np.array(place) - keyed.positions[keyed.names.index(joint)] for joint, place in shown.items()}
        least = POSED + settings.key_tolerance if self.joint == "POSE" else -1
        if not (moves := {joint: move for joint, move in moves.items() if np.linalg.norm(move) > least}):
            raise VolPoseError(
                "No joint has been moved on this frame; turn a limb onto the capture in Pose Mode first."
            )
        return pin(take, number, {j: travelling.positions[keyed.names.index(j)] + move for j, move in moves.items()})


def _posed(take: bpy.types.Action) -> dict[str, Vector]:
    from ...scene.character.vertex_groups import group_names

    character = take.volpose_take.character
    bpy.context.view_layer.update()
    bones = characters.deformer(character).pose.bones
    named = zip(_JOINTS, group_names(character, _JOINTS), strict=True)
    return {joint: bones[name].head for joint, name in named if name}


class VOLPOSE_OT_unpin_frame(OnTake, bpy.types.Operator):
    """Let the joint follow the capture again"""

    bl_idname = "volpose.unpin_frame"
    bl_label = "Remove Pin"

    frame: IntProperty(description="The current frame, unless this is set", options={"SKIP_SAVE"})
    joint: StringProperty(description="One joint, in place of all that the frame has pinned", options={"SKIP_SAVE"})
    all: BoolProperty(description="On every frame", options={"SKIP_SAVE"})

    def execute(self, context: bpy.types.Context) -> set[str]:
        from .take_jobs import unpin

        number = self.frame if self.properties.is_property_set("frame") else context.scene.frame_current
        try:
            self.report({"INFO"}, unpin(takes.take_in_hand(context), None if self.all else number, self.joint))
        except VolPoseError as error:
            return failed(self, error)
        return {"FINISHED"}


CLASSES = (VOLPOSE_OT_track, VOLPOSE_OT_solve_range, VOLPOSE_OT_resume, VOLPOSE_OT_pin_frame, VOLPOSE_OT_unpin_frame)
