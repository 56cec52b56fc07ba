"""The artist's corrections: moving and pinning joints, swapping sides and turning the body round."""

# Blender declares properties as calls in annotations.
# mypy: disable-error-code="valid-type"

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import bpy
from bpy.props import BoolProperty, EnumProperty, StringProperty

from ...core.model.errors import VolPoseError
from ...scene import rigs
from ...scene.context import select_only, set_mode
from ...scene.correcting import show_for_correction
from ..feedback import failed
from . import live_refit
from .solver import solver
from .solving import OnRig, Solving

if TYPE_CHECKING:
    from ...core.model.corrections import Corrections

_LIMB_ROOTS = {"swap_arms": "clavicle", "swap_legs": "hip"}


def _toggled(corrections: "Corrections", switches: list[str]) -> "Corrections":
    """A pin stays where the artist put it, so it passes to the joint that now stands there."""
    from ...core.model.skeleton import PARENT, opposite

    def changes_side(joint: str | None) -> bool:
        if joint is None or "flip_front" in switches:
            return joint is not None
        return joint.endswith(tuple(_LIMB_ROOTS[switch] for switch in switches)) or changes_side(PARENT[joint])

    pins = {opposite(joint) if changes_side(joint) else joint: pin for joint, pin in corrections.pins.items()}
    flipped: dict[str, Any] = {switch: not getattr(corrections, switch) for switch in switches}
    return replace(corrections, pins=pins, **flipped)


class VOLPOSE_OT_refit(Solving):
    """Fit the skeleton again, round the joints that you have moved or pinned"""

    bl_idname = "volpose.refit"
    bl_label = "Refit"


class VOLPOSE_OT_swap_sides(Solving):
    """Exchange the left and right limbs"""

    bl_idname = "volpose.swap_sides"
    bl_label = "Swap Left/Right"

    limbs: EnumProperty(
        name="Limbs",
        items=[("BOTH", "Both", "Arms and legs"), ("ARMS", "Arms", "Arms alone"), ("LEGS", "Legs", "Legs alone")],
        options={"SKIP_SAVE"},
    )

    def corrected(self, rig: bpy.types.Object, corrections: "Corrections") -> "Corrections":
        return _toggled(corrections, list(_LIMB_ROOTS) if self.limbs == "BOTH" else [f"swap_{self.limbs.lower()}"])


class VOLPOSE_OT_flip_front(Solving):
    """Turn the skeleton round, for a person whose back was taken for their front"""

    bl_idname = "volpose.flip_front"
    bl_label = "Flip Front/Back"

    def corrected(self, rig: bpy.types.Object, corrections: "Corrections") -> "Corrections":
        return _toggled(corrections, ["flip_front"])


class VOLPOSE_OT_pin(Solving):
    """Hold the selected joints where they are through every refit"""

    bl_idname = "volpose.pin"
    bl_label = "Pin Selected"

    joint: StringProperty(description="One joint, in place of the selection", options={"SKIP_SAVE"})

    def corrected(self, rig: bpy.types.Object, corrections: "Corrections") -> "Corrections":
        bones = rigs.joint_bones(rig)
        heads = {joint: tuple(rig.matrix_world @ rigs.head_of(bones[joint])) for joint in _chosen(rig, self.joint)}
        return replace(corrections, pins={**corrections.pins, **heads})


class VOLPOSE_OT_unpin(Solving):
    """Let VolPose place the joint again"""

    bl_idname = "volpose.unpin"
    bl_label = "Unpin Selected"

    joint: StringProperty(description="One joint, in place of the selection", options={"SKIP_SAVE"})
    all: BoolProperty(description="Every joint", options={"SKIP_SAVE"})

    def corrected(self, rig: bpy.types.Object, corrections: "Corrections") -> "Corrections":
        freed = corrections.pins if self.all else _chosen(rig, self.joint)
        return replace(corrections, pins={joint: pin for joint, pin in corrections.pins.items() if joint not in freed})


def _chosen(rig: bpy.types.Object, joint: str) -> list[str]:
    if joint and joint not in rigs.joint_bones(rig):
        raise VolPoseError(f"'{rig.name}' has no joint called {joint}; use a name such as left_elbow.")
    if not (joints := [joint] if joint else rigs.selected_joints(rig)):
        raise VolPoseError("No joint is selected; click Move Joints, then click a joint.")
    return joints


class VOLPOSE_OT_move_joints(OnRig, bpy.types.Operator):
    """Enter or leave Edit Mode on the rig. A joint that you drag stays pinned, and the rest are refitted round it"""

    bl_idname = "volpose.move_joints"
    bl_label = "Move Joints"

    def execute(self, context: bpy.types.Context) -> set[str]:
        rig = rigs.rig_in_hand(context)
        show_for_correction(rig)
        if not rig.visible_get():
            return failed(self, VolPoseError(f"'{rig.name}' is hidden; show it first."))
        was_editing = rig.mode == "EDIT"
        set_mode("OBJECT")
        if was_editing:
            live_refit.follow(rig)
            return {"FINISHED"}
        select_only([rig], rig)
        set_mode("EDIT")
        bpy.ops.armature.select_all(action="DESELECT")
        if context.area and context.area.type == "VIEW_3D":
            bpy.ops.wm.tool_set_by_id(name="builtin.select")  # one drag selects and moves
        solver.watched = rig.session_uid
        if not bpy.app.background:
            solver.warm_up()
        return {"FINISHED"}


CLASSES = (
    VOLPOSE_OT_refit,
    VOLPOSE_OT_swap_sides,
    VOLPOSE_OT_flip_front,
    VOLPOSE_OT_pin,
    VOLPOSE_OT_unpin,
    VOLPOSE_OT_move_joints,
)
