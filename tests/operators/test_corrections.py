import numpy as np
import pytest

NUDGE = np.array([0.0, -0.04, 0.02])


@pytest.fixture
def drag(bpy):
    from volpose_addon.scene.context import editing

    def move(rig, name):
        with editing(rig) as bones:
            bones[name].head = np.array(bones[name].head) + NUDGE
            return np.array(bones[name].head)

    return move


def near(one, other):
    return np.linalg.norm(one - other) < 0.08


def test_a_dragged_joint_stays_through_every_change_until_unpinned(bpy, rig, heads, drag):
    found = heads(rig)["left_elbow"]
    wanted = drag(rig, "left_elbow")
    rig.volpose.settings.slab = 0.025
    assert np.allclose(heads(rig)["left_elbow"], wanted, atol=1e-5)
    bpy.ops.volpose.refit()
    assert np.allclose(heads(rig)["left_elbow"], wanted, atol=1e-5)
    assert np.allclose(rig.data.bones["left_shoulder"].tail_local, wanted, atol=1e-5)
    rig.volpose.settings.slab = 0.03
    bpy.ops.volpose.unpin(joint="left_elbow")
    assert np.allclose(heads(rig)["left_elbow"], found, atol=0.01)


def test_joints_are_pinned_by_selection_in_edit_mode(bpy, rig, solver):
    bpy.ops.volpose.move_joints()
    with pytest.raises(RuntimeError, match="No joint is selected"):
        bpy.ops.volpose.pin()
    rig.data.edit_bones["left_hip"].select_tail = True
    bpy.ops.volpose.pin()
    assert set(solver.explanation.estimate.corrections.pins) == {"left_knee"} and rig.mode == "EDIT"
    bpy.ops.volpose.unpin(all=True)
    assert not solver.explanation.estimate.corrections.pins


def test_swaps_and_flips_change_sides_and_undo_themselves(bpy, rig, heads):
    first = heads(rig)
    bpy.ops.volpose.swap_sides(limbs="ARMS")
    assert near(heads(rig)["left_wrist"], first["right_wrist"]) and near(heads(rig)["left_ankle"], first["left_ankle"])
    bpy.ops.volpose.swap_sides()
    assert near(heads(rig)["left_wrist"], first["left_wrist"]) and near(heads(rig)["left_ankle"], first["right_ankle"])
    bpy.ops.volpose.swap_sides(limbs="LEGS")
    forward = np.array(rig.data.bones["pelvis"].matrix_local)[:3, 2]
    bpy.ops.volpose.flip_front()
    assert np.array(rig.data.bones["pelvis"].matrix_local)[:3, 2] @ forward < 0
    bpy.ops.volpose.flip_front()
    assert all(near(heads(rig)[joint], first[joint]) for joint in first)


def test_a_pin_passes_to_the_other_side_in_a_swap(bpy, rig, heads, drag, solver):
    wanted = drag(rig, "left_wrist")
    bpy.ops.volpose.swap_sides(limbs="ARMS")
    assert set(solver.explanation.estimate.corrections.pins) == {"right_wrist"}
    assert np.allclose(heads(rig)["right_wrist"], wanted, atol=1e-5)


def test_the_artists_other_edits_survive_a_change_of_method(bpy, rig, heads):
    from volpose_addon.scene.context import editing

    rig.volpose.settings.method = "fit"
    with editing(rig) as bones:
        bones["left_knee"].name = "shin.L"
        bones["head"].tail = top = 0, 0, 2.5
        bones["right_elbow"].roll += 1
        rolled = np.array(bones["right_elbow"].z_axis)
        prop = bones.new("prop")
        prop.tail, prop.parent = (0, 0, 1), bones["chest"]
        bones.remove(bones["right_ankle"])
    rig.pose.bones["neck"].constraints.new("LIMIT_ROTATION")
    for method in ("geometric", "fit"):
        rig.volpose.settings.method = method
        bones = rig.data.bones
        assert "shin.L" in bones and "left_knee" not in bones and "right_ankle" not in bones
        assert ("left_toe" in bones) == (method == "fit")
        assert np.allclose(bones["head"].tail_local, top)
        assert np.array(bones["right_elbow"].matrix_local)[:3, 2] @ rolled > 0.95
        assert bones["prop"].parent.name == "chest" and rig.pose.bones["neck"].constraints


def test_pins_and_settings_survive_reopening(bpy, rig, heads, drag, solver, tmp_path):
    wanted, name = drag(rig, "right_knee"), rig.name
    rig.volpose.settings.sphere = 0.05
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "work.blend"), copy=True)
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "work.blend"))
    assert solver.explanation is None and solver.worker is None
    bpy.ops.volpose.refit()
    assert solver.explanation.estimate.settings.sphere == 0.05
    assert np.allclose(heads(bpy.data.objects[name])["right_knee"], wanted, atol=1e-5)


def test_a_scan_bound_to_its_rig_is_refitted_as_scanned(bpy, rig, scan, heads):
    before = heads(rig)
    scan.vertex_groups.new(name="pelvis").add(range(len(scan.data.vertices)), 1, "REPLACE")
    scan.modifiers.new("Armature", "ARMATURE").object = rig
    rig.pose.bones["pelvis"].location.x = 1
    bpy.ops.volpose.rig(character=False)
    assert near(heads(rig)["pelvis"], before["pelvis"]) and scan.modifiers["Armature"].show_viewport


def test_a_rig_without_its_scan_says_so_and_keeps_its_bones(bpy, rig, scan, heads):
    before = heads(rig)
    bpy.data.objects.remove(scan)
    with pytest.raises(RuntimeError, match="no longer in the scene"):
        bpy.ops.volpose.flip_front()
    assert all(np.array_equal(heads(rig)[joint], before[joint]) for joint in before)
