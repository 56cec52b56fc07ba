"""Looking through a tracked take, and bending its frames."""

# Blender declares properties as calls in annotations.
# mypy: disable-error-code="valid-type"

import bpy
from bpy.props import BoolProperty, StringProperty

from ...core.model.errors import VolPoseError
from ...scene import characters
from ...scene.context import select_only
from ...scene.sequence import playback, takes
from ..feedback import failed
from ..job import tracking


class OnTake:
    bl_options = {"UNDO"}

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return tracking.job is None and takes.current_take(context) is not None


class VOLPOSE_OT_jump(OnTake, bpy.types.Operator):
    """Move the playhead to the next stretch of doubtful or interpolated frames"""

    bl_idname = "volpose.jump"
    bl_label = "Next Doubtful Frame"
    bl_options: set[str] = set()

    backwards: BoolProperty(name="Backwards", options={"SKIP_SAVE"})

    def execute(self, context: bpy.types.Context) -> set[str]:
        starts = [first for first, _, kind in takes.marks_of(takes.take_in_hand(context)) if kind != "pinned"]
        if not starts:
            self.report({"INFO"}, "No frame of this take is doubtful")
            return {"CANCELLED"}
        way, now = -1 if self.backwards else 1, context.scene.frame_current
        context.scene.frame_set(next((first for first in starts[::way] if way * (first - now) > 0), starts[::way][0]))
        return {"FINISHED"}


class VOLPOSE_OT_play_take(bpy.types.Operator):
    """Make this take the character's action"""

    bl_idname = "volpose.play_take"
    bl_label = "Play Take"
    bl_options = {"UNDO"}

    take: StringProperty(description="The action's name")

    def execute(self, context: bpy.types.Context) -> set[str]:
        from ...scene.sequence.actions import activate

        take = bpy.data.actions.get(self.take)
        if not takes.is_take(take) or take.volpose_take.character is None:
            return failed(self, VolPoseError(f"'{self.take}' is not a take of any character."))
        activate(take)
        playback.display(take, capture=False)
        return {"FINISHED"}


class VOLPOSE_OT_show_capture(OnTake, bpy.types.Operator):
    """Show either the captured frames or the skinned character, in the viewport and in renders"""

    bl_idname = "volpose.show_capture"
    bl_label = "Show Capture"

    capture: BoolProperty(name="Capture", default=True, options={"SKIP_SAVE"})

    def execute(self, context: bpy.types.Context) -> set[str]:
        take = takes.take_in_hand(context)
        playback.display(take, self.capture)
        active, armature = context.view_layer.objects.active, characters.deformer(take.volpose_take.character)
        if active is None or not active.visible_get():
            select_only([armature], armature)
        return {"FINISHED"}


class VOLPOSE_OT_edit_capture(OnTake, bpy.types.Operator):
    """Weight the streamed frames, so that offsets keyed on the bones bend the capture itself"""

    bl_idname = "volpose.edit_capture"
    bl_label = "Edit the Capture"

    def execute(self, context: bpy.types.Context) -> set[str]:
        from ...scene.sequence.offsets import finish_editing, start_editing

        take = takes.take_in_hand(context)
        try:
            (finish_editing if takes.is_edited(take) else start_editing)(take)
        except VolPoseError as error:
            return failed(self, error)
        return {"FINISHED"}


CLASSES = (VOLPOSE_OT_jump, VOLPOSE_OT_play_take, VOLPOSE_OT_show_capture, VOLPOSE_OT_edit_capture)
