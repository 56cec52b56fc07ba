import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import volpose_addon
from volpose_addon.core.model.corrections import Corrections
from volpose_addon.core.model.errors import VolPoseError
from volpose_addon.core.model.settings import Settings
from volpose_addon.core.model.skeleton import ALL_JOINTS, PAPER_JOINTS

ROOT = Path(__file__).parents[2]


def gap(found, expected):
    return np.mean([np.linalg.norm(found[joint] - expected[joint]) for joint in PAPER_JOINTS])


def _wait(solver):
    while solver.poll(patience=1.0) is None:
        pass


def test_the_armature_is_the_estimate(rig, scan, solver, heads, sample_joints):
    joints = solver.explanation.estimate.joints
    assert gap(heads(rig), sample_joints) < 0.03
    assert np.allclose(rig.matrix_world, np.eye(4))
    for index, name in enumerate(joints.names):
        bone, parent = rig.data.bones[name], joints.parents[index]
        assert np.allclose(
            [bone.head_local, bone.tail_local], [joints.positions[index], joints.tails[index]], atol=1e-5
        )
        assert (bone.parent and bone.parent.name) == (joints.names[parent] if parent >= 0 else None)
        assert np.array(bone.matrix_local)[:3, 0] @ joints.rolls[index] == pytest.approx(0, abs=1e-3)
    assert rig.data.bones["left_elbow"].use_connect
    assert not scan.modifiers and scan.parent is None


def test_a_scan_in_millimetres_on_its_back_is_rigged_where_it_lies_then_stood_up(bpy, scan, heads, sample_joints):
    scan.scale, scan.rotation_euler = (1000,) * 3, (-np.pi / 2, 0, 0)
    bpy.ops.volpose.rig(character=False)
    rig, linear = bpy.context.object, np.array(scan.matrix_world)[:3, :3]
    assert gap(heads(rig), {joint: linear @ at for joint, at in sample_joints.items()}) < 30
    assert (rig.volpose.unit, rig.volpose.up) == ("mm", "y")
    bpy.ops.volpose.stand_upright()
    assert gap(heads(rig), sample_joints) < 0.03
    assert np.allclose([rig.matrix_world, scan.matrix_world], np.eye(4), atol=1e-5)


def test_several_objects_are_one_person(bpy, sample, heads, sample_joints):
    from volpose_addon.core.model.surface import Surface
    from volpose_addon.scene.objects import add_scan

    upper = sample.points[sample.faces][:, 0, 2] > 0.9
    for part in (upper, ~upper):
        add_scan("half", Surface(sample.points, sample.colours, sample.faces[part])).select_set(True)
    bpy.ops.volpose.rig(character=False)
    assert gap(heads(bpy.context.object), sample_joints) < 0.03


def test_a_selected_empty_stands_for_its_children(bpy, scan):
    bpy.ops.object.empty_add()
    scan.parent = bpy.context.object
    bpy.ops.volpose.rig(character=False)
    assert [entry.object for entry in bpy.context.object.volpose.scans] == [scan]


def test_what_is_not_a_person_gets_a_sentence_and_no_armature(bpy, census):
    bpy.ops.mesh.primitive_uv_sphere_add()
    before = census()
    with pytest.raises(RuntimeError, match=r"^Error: Sphere: [^\n]*\.\n$"):
        bpy.ops.volpose.rig(character=False)
    assert census() == before


def test_settings_move_their_own_rig_and_keep_the_selection(bpy, rig, scan, heads):
    from volpose_addon.scene.context import select_only

    select_only([scan], scan)
    rig.volpose.settings.method = "geometric"
    assert set(heads(rig)) == set(PAPER_JOINTS)
    refined = heads(rig)
    bpy.context.scene.volpose.settings.refine = False
    assert gap(heads(rig), refined) == 0
    rig.volpose.settings.refine = False
    assert gap(heads(rig), refined) > 0.001
    rig.volpose.settings.method = "fit"
    assert set(heads(rig)) == set(ALL_JOINTS)
    assert bpy.context.selected_objects == [scan] and bpy.context.object == scan
    bpy.ops.volpose.rig(character=False)
    assert len(bpy.data.armatures) == 1


def test_a_preset_refits_and_the_cameras_see_what_the_views_saw(bpy, rig, solver):
    from bpy_extras.object_utils import world_to_camera_view
    from mathutils import Vector

    bpy.ops.volpose.preset(preset="PAPER")
    estimate, render = solver.explanation.estimate, bpy.context.scene.render
    assert len(estimate.views) == 4
    for _ in range(2):
        bpy.ops.volpose.keep_cameras(look_through=1)
    assert len(bpy.data.cameras) == 4 and bpy.context.scene.camera.name.endswith("Left")
    camera, wrist = estimate.views[1].camera, Vector(rig.data.bones["left_wrist"].head_local)
    render.resolution_x, render.resolution_y = camera.width, camera.height
    across, up, _ = world_to_camera_view(bpy.context.scene, bpy.context.scene.camera, wrist)
    render.resolution_x, render.resolution_y = 1920, 1080
    assert np.allclose(
        [across * camera.width, (1 - up) * camera.height], camera.project(np.array(wrist))[:2], atol=0.01
    )


def test_a_result_is_not_applied_to_a_scan_that_changed_meanwhile(bpy, scan, solver):
    solver.start(solver.rigging(None, [scan], Settings(), Corrections()))
    scan.location.x = 1
    with pytest.raises(VolPoseError, match="changed while"):
        _wait(solver)
    assert not bpy.data.armatures


def test_cancelling_ends_the_worker_and_a_killed_one_is_replaced(bpy, scan, solver, census):
    before = census()
    solver.start(solver.rigging(None, [scan], Settings(), Corrections()))
    process = solver.worker.process
    bpy.ops.volpose.stop(job="scan")
    assert process.poll() is not None and solver.job is None
    solver.start(solver.rigging(None, [scan], Settings(), Corrections()))
    solver.worker.process.kill()
    with pytest.raises(VolPoseError, match="stopped"):
        _wait(solver)
    assert census() == before
    assert bpy.ops.volpose.rig(character=False) == {"FINISHED"}


def test_disabling_the_addon_ends_the_worker(bpy, solver):
    process = solver.warm_up().process
    volpose_addon.unregister()
    volpose_addon.register()
    assert process.poll() is not None


def test_the_worker_ends_when_blender_dies():
    script = "import os; from volpose_addon.worker.client import Worker; worker = Worker(); os._exit(7)"
    # The worker inherits the output pipe, so this returns only once both have gone.
    assert subprocess.run([sys.executable, "-c", script], cwd=ROOT, capture_output=True, timeout=30).returncode == 7


def test_registering_imports_nothing_heavy():
    script = (
        "import sys, bpy; before = set(sys.modules); import volpose_addon; volpose_addon.register();"
        "print('new:', sorted({'numpy', 'scipy', 'cv2', 'ai_edge_litert'} & (set(sys.modules) - before)));"
        "volpose_addon.unregister()"
    )
    assert "new: []" in subprocess.run([sys.executable, "-c", script], cwd=ROOT, capture_output=True, text=True).stdout


def test_the_sample_stands_beside_a_new_files_cube(bpy):
    bpy.ops.mesh.primitive_cube_add()
    bpy.ops.volpose.add_sample()
    assert min(corner[0] for corner in bpy.context.object.bound_box) + bpy.context.object.location.x > 1


def test_lengths_do_not_follow_the_scenes_unit_scale(bpy):
    sphere = bpy.context.scene.volpose.settings.bl_rna.properties["sphere"]
    assert sphere.unit == "NONE" and sphere.name.endswith("(m)")


def test_each_of_two_people_in_one_scan_gets_a_rig(bpy, sample, heads):
    from volpose_addon.core.geometry.point_cloud import sample as spread
    from volpose_addon.core.model.surface import Surface
    from volpose_addon.scene.context import select_only
    from volpose_addon.scene.objects import add_scan

    one = spread(sample, 30_000)
    pair = add_scan(
        "pair", Surface(np.vstack([one.points, one.points + np.array([2, 0, 0])]), np.tile(one.colours, (2, 1)))
    )
    select_only([pair], pair)
    assert bpy.ops.volpose.rig(character=False) == {"FINISHED"} and pair.hide_get()
    first, second = (heads(bpy.data.objects[f"pair_{number} Rig"])["left_knee"] for number in (1, 2))
    assert np.allclose(second - first, (2, 0, 0), atol=0.02)
