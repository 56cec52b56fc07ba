"""The sidebar's panels for sequences."""

import json

import bpy

from ..core.model.messages import joint_label
from ..operators.job import tracking
from ..operators.sequence.tracking import may_move, trackable
from ..scene import characters
from ..scene.sequence import captures, performances, takes
from ..scene.units import rate_label
from .scan import MOST_PINS_LISTED
from .widgets import Tab, alert, fields, frame_range, optional_range, paragraph, progress_bar, tall


def _fault(take: bpy.types.Action | None, context: bpy.types.Context) -> str:
    """Why the current frame was bridged."""
    return str(json.loads(take.volpose_take.faults).get(str(context.scene.frame_current), "")) if take else ""


class VOLPOSE_PT_sequence(Tab, bpy.types.Panel):
    bl_label = "Sequence"

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        character = characters.character_of(context.view_layer.objects.active)
        return bool(tracking.job or (character and takes.takes_of(character)) or any(map(may_move, trackable(context))))

    def draw(self, context: bpy.types.Context) -> None:
        layout, take, scans = self.layout, takes.current_take(context), trackable(context)
        for capture in filter(captures.is_capture, scans or (takes.scans_of(take) if take else ())):
            self._draw_capture(context, capture, said=_fault(take, context))
        if not progress_bar(layout, tracking) and scans:
            self._draw_track(context, is_capture=captures.is_capture(scans[0]), is_tracked=take is not None)
        if tracking.failure:
            alert(layout, context, tracking.failure)
        character = take.volpose_take.character if take else characters.character_of(context.view_layer.objects.active)
        column = layout.column(align=True)
        for other in takes.takes_of(character) if character else ():
            button = column.operator("volpose.play_take", text=other.name, icon="ACTION", depress=other == take)
            button.take = other.name
        if take:
            self._draw_take(context, take)

    def _draw_capture(self, context: bpy.types.Context, capture: bpy.types.Object, said: str) -> None:
        cache = captures.cache_of(capture)
        if cache.source:
            numbers = cache.source.numbers
            self.layout.label(text=f"{capture.name}: frames {numbers[0]} to {numbers[-1]}", icon="SEQUENCE")
            for line in (rate_label(context.scene, cache.source), *cache.source.notes):
                paragraph(self.layout, context, line)
        if cache.fault not in ("", said):
            alert(self.layout, context, cache.fault)
        if cache.source is None:
            self.layout.prop(capture.volpose_stream, "path")

    def _draw_track(self, context: bpy.types.Context, is_capture: bool, is_tracked: bool) -> None:
        layout, wanted = self.layout, context.scene.volpose_tracking
        if any(map(characters.is_character, context.view_layer.objects)) or wanted.actor:
            fields(layout, wanted, "actor")
        optional_range(layout, wanted)
        layout.prop(context.scene.volpose.settings, "track_fingers")
        row = tall(layout) if is_capture and not is_tracked else layout
        text = "Track Again" if is_tracked else "Track Take" if is_capture else "Track Animation"
        row.operator("volpose.track", text=text, icon="TRACKING", depress=is_capture and not is_tracked)
        if not is_tracked:
            (tall(layout) if is_capture else layout).operator("volpose.perform", icon="MOD_CLOTH")

    def _draw_take(self, context: bpy.types.Context, take: bpy.types.Action) -> None:
        stored, box = take.volpose_take, self.layout.box()
        is_marked = any(kind != "pinned" for _, _, kind in takes.marks_of(take))
        paragraph(box, context, stored.summary, "QUESTION" if is_marked else "CHECKMARK")
        if fault := _fault(take, context):
            paragraph(box, context, fault, "ERROR")
        if is_marked:
            row = box.row(align=True)
            row.operator("volpose.jump", text="Previous", icon="PREV_KEYFRAME").backwards = True
            row.operator("volpose.jump", text="Next", icon="NEXT_KEYFRAME")
        if stored.is_unfinished:
            box.operator("volpose.resume", icon="PLAY", depress=True)
        if not stored.scans:
            return
        row, shown = self.layout.row(align=True), any(scan.visible_get() for scan in takes.scans_of(take))
        row.operator("volpose.show_capture", text="Capture", depress=shown).capture = True
        row.operator("volpose.show_capture", text="Character", depress=not shown).capture = False


class OfTake(Tab):
    bl_parent_id = "VOLPOSE_PT_sequence"

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return takes.current_take(context) is not None


class OfCapture(OfTake):
    """A take from a video has no captured frames to go back to."""

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return super().poll(context) and bool(takes.take_in_hand(context).volpose_take.scans)


class VOLPOSE_PT_clean(OfTake, bpy.types.Panel):
    bl_label = "Clean Up"
    bl_options = {"DEFAULT_CLOSED"}

    def draw(self, context: bpy.types.Context) -> None:
        take, column = takes.take_in_hand(context), self.layout.column()
        column.enabled = tracking.job is None
        for name in takes.CLEANING:
            column.prop(take.volpose_take, name, slider=True)
        if saved := take.volpose_take.saved_edits:
            paragraph(column, context, f"Your edited keys are kept in the action '{saved.name}'.", "INFO")


class VOLPOSE_PT_performance(OfCapture, bpy.types.Panel):
    bl_label = "Performance"

    def draw(self, context: bpy.types.Context) -> None:
        take, column, settings = takes.take_in_hand(context), self.layout.column(), context.scene.volpose.settings
        character, is_captured = take.volpose_take.character, performances.has_performance(take)
        if is_captured and performances.SLIDER in character:
            column.prop(character, f'["{performances.SLIDER}"]', text="Captured Detail", slider=True)
        if is_behind := performances.is_behind(take):
            paragraph(column, context, "The take has been repaired since. Capture it again.", "INFO")
        column.prop(settings, "surface_tolerance")
        fields(column, settings, "video_size")
        row, text = column.row(align=True), "Capture Again" if is_captured else "Capture Performance"
        row.operator("volpose.perform", text=text, icon="MOD_CLOTH", depress=is_behind)
        if is_captured:
            row.operator("volpose.remove_performance", text="", icon="X")


class VOLPOSE_PT_repair(OfCapture, bpy.types.Panel):
    bl_label = "Repair"
    bl_options = {"DEFAULT_CLOSED"}

    def draw(self, context: bpy.types.Context) -> None:
        column = self.layout.column(align=True)
        column.operator("volpose.pin_frame", text="Pin This Pose", icon="PINNED").joint = "POSE"
        column.operator_menu_enum("volpose.pin_frame", "joint", text="Pin Joint to 3D Cursor", icon="CURSOR")
        if pins := takes.pins_of(takes.take_in_hand(context)):
            self._draw_pins(pins, context.scene.frame_current)
        column = self.layout.column(align=True)
        frame_range(column, context.scene.volpose_tracking)
        column.operator("volpose.solve_range", icon="FILE_REFRESH")

    def _draw_pins(self, pins: list[tuple[int, str]], now: int) -> None:
        """Of many, those nearest to the playhead."""
        column = self.layout.box().column(align=True)
        for number, joint in sorted(sorted(pins, key=lambda pin: abs(pin[0] - now))[:MOST_PINS_LISTED]):
            row = column.row()
            row.label(text=f"Frame {number}  {joint_label(joint)}", icon="PINNED")
            button = row.operator("volpose.unpin_frame", text="", icon="X", emboss=False)
            button.frame, button.joint = number, joint
        if len(pins) > 1:
            column.operator("volpose.unpin_frame", text=f"Remove All {len(pins)}").all = True


class VOLPOSE_PT_bend(OfCapture, bpy.types.Panel):
    bl_label = "Edit the Capture"
    bl_options = {"DEFAULT_CLOSED"}

    def draw(self, context: bpy.types.Context) -> None:
        take = takes.take_in_hand(context)
        editing = takes.is_edited(take)
        text = "Done Editing" if editing else "Bend with the Bones"
        self.layout.operator("volpose.edit_capture", text=text, icon="MOD_SIMPLEDEFORM", depress=editing)
        if editing:
            paragraph(self.layout, context, "In Pose Mode, turn a bone and press I. Each key is an offset.")
        elif take.volpose_take.offsets:
            self.layout.prop(take.volpose_take, "is_bent")
        if takes.base_track(take.volpose_take.character):
            self.layout.operator("volpose.export", text="Export the Bent Frames", icon="EXPORT").format = "ply"


CLASSES = (VOLPOSE_PT_sequence, VOLPOSE_PT_performance, VOLPOSE_PT_clean, VOLPOSE_PT_repair, VOLPOSE_PT_bend)
