import json
import shutil

import numpy as np
import pytest
from scipy.spatial import KDTree

from benchmarks.capture.registration import registration
from volpose_addon.cli import main
from volpose_addon.core.geometry.point_cloud import sample as spread
from volpose_addon.core.geometry.transforms import moved
from volpose_addon.formats.inputs import UPRIGHT
from volpose_addon.formats.rgbd.camera_rig import read_camera_rig
from volpose_addon.formats.scans.readers import read_scan
from volpose_addon.formats.takes.virtual_take import open_source
from volpose_addon.workflows.fuse import open_take


def fuse(take, out, *more):
    return main(["fuse", str(take), "--out", str(out), *map(str, more)])


def test_each_frame_is_the_person_alone_at_that_moment_in_colour(studio, stage, sample, tmp_path, capsys):
    assert fuse(studio / "take", tmp_path, "--rig", studio / "rig.json") == 0
    assert "some are missing" in capsys.readouterr().out
    poses = [camera.pose for camera in read_camera_rig(studio / "rig.json").cameras]
    to_true, skin = np.linalg.inv(registration(poses, stage.poses, sample.points)[1]), spread(sample, 200_000)
    files, tree = sorted(tmp_path.iterdir()), KDTree(skin.points)
    assert [file.name for file in files] == [f"frame_{number:06}.ply" for number in range(1, 7)]
    for frame, file in enumerate(files):
        cloud = read_scan(file)
        distances, nearest = tree.query(moved(to_true, cloud.points) - [0.04 * frame, 0, 0])
        assert len(distances) > 8000 and np.mean(distances < 0.01) > 0.995
        assert cloud.points[:, 2].min() < 0.015
        assert np.mean(np.abs(cloud.colours.astype(int) - skin.colours[nearest]).max(axis=1) < 40) > 0.88


def test_the_volume_crops_and_keep_room_does_not(studio):
    def points(**choices):
        return open_take([studio / "take"], studio / "rig.json", **choices)[0].read(2).points

    assert 0.5 <= points(volume=[1, 1, 1.0, -1, -1, 0.5])[:, 2].min() < 0.51
    assert points(volume=[-1, -1, 0.5, 1, 1, 1.0])[:, 2].max() <= 1
    assert len(points(volume=[-9, -9, -1, 9, 9, 9])) < 1.2 * len(points())
    assert len(points(keep_room=True)) > 8 * len(points())


def test_one_camera_is_stood_upright_unless_its_room_is_kept(studio, tmp_path):
    own = open_take([studio / "board" / "camera_1.mkv"], None, keep_room=True)[0].read(1).points
    assert own[:, 2].min() > 0.5 and len(own) > 80_000
    assert fuse(studio / "take" / "camera_1.mkv", tmp_path, "--frames", "1-2") == 0
    frames, recorded = open_source(tmp_path), open_take([studio / "take" / "camera_1.mkv"], None)[0]
    assert str(frames.rate()) == f"{recorded.fps:g} frames a second, from the recordings"
    assert frames.convention == UPRIGHT
    upright = frames.read(frames.numbers[0]).points
    assert np.quantile(upright[:, 2], [0.002, 0.998]) == pytest.approx([0.02, 1.65], abs=0.1)


def test_a_rig_of_other_cameras_is_refused(studio, tmp_path, capsys):
    rig = json.loads((studio / "rig.json").read_text())
    rig["cameras"][2]["serial"] = "000987654321"
    (tmp_path / "rig.json").write_text(json.dumps(rig))
    assert fuse(studio / "take", tmp_path / "out", "--rig", tmp_path / "rig.json") == 1
    assert "camera_3.mkv (serial number 000000000003)" in capsys.readouterr().err
    assert fuse(studio / "take", tmp_path / "out") == 1
    assert "need a rig file" in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def test_a_truncated_camera_is_reported_and_the_others_go_on(studio, tmp_path, capsys):
    take = shutil.copytree(studio / "take", tmp_path / "take")
    data = (take / "camera_2.mkv").read_bytes()
    (take / "camera_2.mkv").write_bytes(data[: len(data) // 2])
    assert fuse(take, tmp_path / "out", "--rig", studio / "rig.json") == 0
    assert "camera_2.mkv is cut short" in capsys.readouterr().out
    assert len(list((tmp_path / "out").iterdir())) == 6


def test_frames_are_replaced_only_when_asked_and_leave_none_of_an_older_take(studio, tmp_path):
    for name in ("frame_000099.ply", "notes.txt"):
        (tmp_path / name).write_text("old")
    arguments = studio / "take", tmp_path, "--rig", studio / "rig.json"
    assert fuse(*arguments) == 1
    assert fuse(*arguments, "--overwrite", "--frames", "2-3") == 0
    assert sorted(file.stem[-2:] for file in tmp_path.glob("*.ply")) == ["02", "03", "99"]
    assert fuse(*arguments, "--overwrite") == 0
    assert len(list(tmp_path.glob("*.ply"))) == 6 and (tmp_path / "notes.txt").read_text() == "old"
