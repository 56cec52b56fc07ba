import shutil

import numpy as np
import pytest

from volpose_addon.formats.rgbd.camera_rig import read_camera_rig
from volpose_addon.formats.scans.readers import read_scan


@pytest.fixture
def capture(bpy, studio, tmp_path):
    bpy.context.scene.property_unset("volpose_capture")
    capture = bpy.context.scene.volpose_capture
    capture.board, capture.board_take = str(studio / "board.toml"), str(studio / "board")
    capture.take, capture.rig, capture.clouds = str(studio / "take"), str(tmp_path / "rig.json"), str(tmp_path / "out")
    return capture


def test_calibrating_shows_cameras_that_see_what_the_real_ones_saw(bpy, capture, tmp_path):
    from bpy_extras.object_utils import world_to_camera_view
    from mathutils import Vector

    from volpose_addon.core.geometry.transforms import moved

    assert bpy.ops.volpose.calibrate() == {"FINISHED"}
    assert bpy.ops.volpose.show_cameras() == {"FINISHED"}
    assert len(bpy.data.objects) == 5
    scene, point = bpy.context.scene, np.array([0.2, -0.1, 1.3])
    for camera in read_camera_rig(tmp_path / "rig.json").cameras:
        lens, local = camera.lens, moved(np.linalg.inv(camera.pose), point)
        scene.render.resolution_x, scene.render.resolution_y = lens.width, lens.height
        x, y, _ = world_to_camera_view(scene, bpy.data.objects[camera.name], Vector(point))
        expected = (lens.matrix @ local / local[2])[:2] + 0.5
        assert [x * lens.width, (1 - y) * lens.height] == pytest.approx(expected, abs=0.05)


def test_the_box_sets_what_is_previewed_fused_and_saved(bpy, capture, studio, tmp_path):
    shutil.copy(studio / "rig.json", tmp_path)
    bpy.ops.volpose.show_cameras()
    capture.volume.location.z, capture.volume.scale.z = 1.0, 0.25
    assert bpy.ops.volpose.preview_capture() == bpy.ops.volpose.fuse() == bpy.ops.volpose.save_volume() == {"FINISHED"}
    heights = read_scan(tmp_path / "out" / "frame_000001.ply").points[:, 2]
    assert [heights.min(), heights.max()] == pytest.approx([0.75, 1.25], abs=0.005)
    assert len(bpy.context.object.data.vertices) == len(heights)
    assert read_camera_rig(tmp_path / "rig.json").room.volume[:, 2] == pytest.approx([0.75, 1.25])


def test_a_failure_is_reported_and_leaves_no_trace(bpy, capture, census):
    from volpose_addon.operators.job import capturing

    before, capture.take = census(), ""
    with pytest.raises(RuntimeError, match="Take is empty"):
        bpy.ops.volpose.fuse()
    capture.board_take = capture.board
    with pytest.raises(RuntimeError, match="not a readable recording"):
        bpy.ops.volpose.calibrate()
    assert census() == before and capturing.failure and capturing.worker is None


def test_a_call_can_be_stopped(studio, tmp_path):
    from volpose_addon.worker.client import Worker
    from volpose_addon.worker.protocol import Call

    arguments = {"paths": [studio / "take"], "rig_file": studio / "rig.json", "out": tmp_path}
    worker = Worker()
    worker.request(Call("workflows.fuse.fuse_recordings", arguments))
    worker.interrupt()
    assert worker.poll(patience=60).value is None
    worker.stop()


def test_a_take_of_two_plays_and_tracks_from_its_recordings(bpy, capture, studio, tmp_path):
    capture.take, capture.rig = str(shutil.copytree(studio / "pair", tmp_path / "pair")), str(studio / "rig.json")
    assert bpy.ops.volpose.add_capture_take() == {"FINISHED"}
    assert sorted(bpy.data.objects.keys()) == ["pair_1", "pair_2"] and bpy.context.scene.frame_end == 3
    middles = []
    for number in (1, 3):
        bpy.context.scene.frame_set(number)
        middles.append(np.median([vertex.co for vertex in bpy.data.objects["pair_1"].data.vertices], axis=0))
    assert middles[1] - middles[0] == pytest.approx([0, 0.04, 0], abs=0.015)
    assert bpy.ops.volpose.track() == {"FINISHED"}
    assert bpy.context.object.type == "ARMATURE" and tuple(bpy.context.object.animation_data.action.frame_range) == (
        1,
        3,
    )


def test_people_are_separated_in_a_scan_and_in_a_sequence(bpy, capture, studio, tmp_path):
    capture.take, capture.rig = str(studio / "pair"), str(studio / "rig.json")
    bpy.ops.volpose.fuse(), bpy.ops.volpose.preview_capture()
    assert bpy.ops.volpose.separate_people() == {"FINISHED"}
    with pytest.raises(RuntimeError, match="does not show several people"):
        bpy.ops.volpose.separate_people()
    bpy.ops.volpose.import_sequence(filepath=capture.clouds)
    assert bpy.ops.volpose.separate_people() == {"FINISHED"}
    shown = {each.name: len(each.data.vertices) for each in bpy.context.visible_objects}
    assert sorted(shown) == ["out_1", "out_2", "pair 1_1", "pair 1_2"] and min(shown.values()) > 5000


def test_tracking_a_folder_of_two_gives_each_a_character(bpy, capture, studio):
    capture.take, capture.rig = str(studio / "pair"), str(studio / "rig.json")
    bpy.ops.volpose.fuse(), bpy.ops.volpose.import_sequence(filepath=capture.clouds)
    assert bpy.ops.volpose.track() == {"FINISHED"}
    shown = {each.name: each for each in bpy.context.visible_objects if each.type == "ARMATURE"}
    assert sorted(shown) == ["out_1 Character", "out_2 Character"]
    hips = [each.matrix_world @ each.pose.bones[0].head for _, each in sorted(shown.items())]
    assert [place.x for place in hips] == pytest.approx([-0.5, 0.5], abs=0.05)
