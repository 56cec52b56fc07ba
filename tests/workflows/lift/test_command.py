import json

import numpy as np
import pytest

from volpose_addon.cli import main
from volpose_addon.core.model.skeleton import PAPER_JOINTS


def run(*arguments):
    return main(["lift", *map(str, arguments)])


def joints_in(path):
    result = json.loads(path.read_text())
    return np.array(result["positions"])[:, [result["joint_names"].index(name) for name in PAPER_JOINTS]], result


@pytest.mark.parametrize("method", ["fit", "geometric"])
def test_the_json_is_in_camera_coordinates(stage, tmp_path, method):
    take, camera, bones = stage.write(tmp_path)
    given = take, "--camera", camera, "--bones", bones, "--out", tmp_path, "--format", "json", "--frames", "5-30"
    assert run(*given, "--method", method) == 0
    joints, result = joints_in(tmp_path / "dance.json")
    assert result["frames"] == list(range(5, 31)) and result["scale_from"] == "bones"
    assert np.linalg.norm(joints - stage.truth[4:30], axis=2).mean() < 0.025
    assert run(*given) == 1


def test_the_camera_file_is_never_replaced(stage, tmp_path):
    take, camera, _ = stage.write(tmp_path)
    camera = camera.rename(tmp_path / "dance.json")
    assert run(take, "--camera", camera, "--out", tmp_path, "--overwrite") == 1
    assert "positions" not in camera.read_text()


def test_a_phone_video_goes_through_the_networks(stage, tmp_path, pictures, write_video):
    empty = np.full_like(pictures[0], 150)
    video = write_video(tmp_path / "phone.mov", [*pictures[:3], empty, *pictures[4:]], quarter_turns=3)
    assert run(video, "--camera", stage.write(tmp_path)[1], "--out", tmp_path, "--format", "json") == 0
    joints, result = joints_in(tmp_path / "phone.json")
    assert [entry["frame"] for entry in result["bridged_frames"]] == [4]
    assert np.linalg.norm(joints - stage.truth[:8], axis=2).mean() < 0.15


def test_footage_without_a_person_is_refused(stage, tmp_path, write_video, capfd):
    noise = np.random.default_rng(0).integers(0, 255, (4, 12, 9, 3), np.uint8).repeat(40, axis=1).repeat(40, axis=2)
    video = write_video(tmp_path / "wall.mp4", noise)
    assert run(video, "--camera", stage.write(tmp_path)[1], "--out", tmp_path / "out") == 1
    assert "wall.mp4: No frame shows a person" in capfd.readouterr().err
    assert not list((tmp_path / "out").iterdir())


def test_a_drawing_on_a_mug_is_no_person(real_scans, tmp_path, capfd):
    (tmp_path / "camera.json").write_text('{"K": [[600, 0, 640], [0, 600, 360], [0, 0, 1]]}')
    desk = real_scans.parent / "rgbd" / "azure_kinect" / "recording.mkv"
    assert run(desk, "--camera", tmp_path / "camera.json", "--out", tmp_path) == 1
    assert "No frame shows a person" in capfd.readouterr().err
