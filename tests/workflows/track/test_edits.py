"""Nothing that an artist does to a take's keys is lost, and pins hold together."""

import numpy as np
import pytest

HEAD = 'pose.bones["mixamorig:Head"].rotation_quaternion'


def curve_of(action, path=HEAD, index=1):
    from volpose_addon.scene.versions import curves_of

    return next((c for c in curves_of(action) if (c.data_path, c.array_index) == (path, index)), None)


@pytest.fixture
def pin(bpy, joint_at):
    def pin_at(joint, number, shift):
        bpy.context.scene.cursor.location = place = joint_at(joint, number) + shift
        assert bpy.ops.volpose.pin_frame(joint=joint) == {"FINISHED"}
        return joint, number, place

    return pin_at


def test_modifiers_interpolation_and_own_curves_outlive_clean_up_and_rebind(bpy, take):
    curve = curve_of(take)
    curve.modifiers.new("NOISE").strength = 0.25
    curve.extrapolation, curve.keyframe_points[3].interpolation = "LINEAR", "CONSTANT"
    bpy.context.object.keyframe_insert("scale", frame=9)
    before = curve_of(take, index=2).keyframe_points[3].co.y
    take.volpose_take.smoothing, take.volpose_take.key_tolerance = 0.5, 0.01
    assert bpy.ops.volpose.rebind() == {"FINISHED"}
    curve = curve_of(take)
    assert curve.modifiers[0].strength == 0.25 and curve.extrapolation == "LINEAR" and curve_of(take, "scale")
    assert [key.co.x for key in curve.keyframe_points if key.interpolation == "CONSTANT"] == [10]
    assert curve_of(take, index=2).evaluate(10) != before and take.volpose_take.saved_edits is None
    assert bpy.ops.volpose.rigify() == {"FINISHED"}
    assert curve_of(take) is None and curve_of(take.volpose_take.saved_edits).modifiers[0].strength == 0.25


def test_keys_edited_by_hand_stay_through_a_pin_and_a_new_solve(bpy, take, pin):
    points = curve_of(take).keyframe_points
    points[3].co.y = 0.25
    points.remove(points[4])
    points.insert(13, -0.125)
    pin("left_wrist", 10, (0, -0.03, 0))
    bpy.context.scene.volpose_tracking.first, bpy.context.scene.volpose_tracking.last = 8, 15
    assert bpy.ops.volpose.solve_range() == {"FINISHED"}
    found = dict(key.co for key in curve_of(take).keyframe_points)
    assert (found[10], found[13]) == (0.25, -0.125) and 11 not in found and take.volpose_take.saved_edits is None
    take.volpose_take.smoothing = 0.3
    assert curve_of(take.volpose_take.saved_edits).evaluate(10) == 0.25 != curve_of(take).evaluate(10)


def test_pins_hold_together_through_every_solve_and_can_be_removed(bpy, take, pin, joint_at, tmp_path):
    from volpose_addon.scene.sequence import takes

    def worst():
        return max(np.linalg.norm(joint_at(joint, number) - place) for joint, number, place in pins)

    free = joint_at("left_wrist", 10)
    pins = [pin("left_wrist", 10, (0, -0.04, 0)), pin("right_wrist", 10, (0, 0, 0.03))]
    pins += [pin("left_wrist", 12, (0, 0.05, 0)), pin("left_elbow", 11, (0, 0, 0.02))]
    assert worst() < 0.001
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "moved/rigs/pinned.blend"))
    bpy.ops.wm.open_mainfile(filepath=bpy.data.filepath)
    take, wanted = takes.take_in_hand(bpy.context), bpy.context.scene.volpose_tracking
    take.volpose_take.smoothing, wanted.first, wanted.last = 0.4, 9, 11
    assert bpy.ops.volpose.solve_range() == {"FINISHED"} and worst() < 0.001
    assert takes.pins_of(take) == sorted((number, joint) for joint, number, _ in pins)
    assert bpy.ops.volpose.unpin_frame(frame=12) == {"FINISHED"}
    del pins[2]
    assert len(takes.pins_of(take)) == 3 and worst() < 0.001
    assert bpy.ops.volpose.unpin_frame(all=True) == {"FINISHED"}
    assert takes.pins_of(take) == [] and np.linalg.norm(joint_at("left_wrist", 10) - free) < 0.01
