import json
import re
import shutil
import zlib

import numpy as np
import pytest

from benchmarks.capture.real import against_reference
from benchmarks.capture.registration import registration
from volpose_addon.cli import main
from volpose_addon.core.capture.board import Board
from volpose_addon.formats.rgbd.board import read_board
from volpose_addon.formats.rgbd.camera_rig import read_camera_rig


def error_of(path, stage, sample):
    return registration([camera.pose for camera in read_camera_rig(path).cameras], stage.poses, sample.points[::10])


def test_the_cameras_agree_and_stand_on_the_floor(studio, stage, sample):
    error, to_rig = error_of(studio / "rig.json", stage, sample)
    assert error < 2
    assert np.allclose(to_rig[2], [0, 0, 1, 0], atol=0.002)
    rig = read_camera_rig(studio / "rig.json")
    assert rig.room.has_floor and len(rig.room.walls) >= 4
    assert rig.cameras[0].pose[:2, 3] == pytest.approx([0, -2], abs=0.3)
    assert all(camera.residual_px < 0.5 and camera.residual_mm < 3 and camera.views for camera in rig.cameras)


def test_a_misprinted_and_misdescribed_board_is_measured_by_depth(studio, stage, sample, tmp_path, capsys):
    board = tmp_path / "board.toml"
    board.write_text('columns = 5\nrows = 4\nsquare_mm = 120\ndictionary = "4x4_50"\ninverted = true')
    assert main(["calibrate", str(studio / "board"), "--board", str(board), "--out", str(tmp_path / "r.json")]) == 0
    said = capsys.readouterr().out
    assert float(re.search(r"measure ([\d.]+) mm", said)[1]) == pytest.approx(150, abs=0.5)
    assert said.count(" px, ") == 4
    assert error_of(tmp_path / "r.json", stage, sample)[0] < 2


def test_a_camera_that_never_shared_the_board_is_named(studio, tmp_path, capsys):
    files = [studio / "board" / f"camera_{n}.mkv" for n in (1, 2, 3)] + [studio / "take" / "camera_4.mkv"]
    arguments = ["--board", str(studio / "board.toml"), "--out", str(tmp_path / "rig.json")]
    assert main(["calibrate", *map(str, files), *arguments]) == 1
    assert "camera_4.mkv cannot be linked to camera_1.mkv" in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


def test_an_existing_rig_file_is_kept(studio, tmp_path, capsys):
    rig = shutil.copy(studio / "rig.json", tmp_path)
    assert main(["calibrate", str(studio / "board"), "--out", rig]) == 1
    assert "already exists" in capsys.readouterr().err
    assert json.loads((tmp_path / "rig.json").read_text())["format_version"] == 1


def test_the_printed_board_is_found_and_has_its_true_size(tmp_path):
    assert main(["board", "--out", str(tmp_path / "board.pdf")]) == 0
    page, board = (tmp_path / "board.pdf").read_bytes(), read_board(tmp_path / "board.toml")
    assert board == Board()
    width, height = (int(re.search(rb"/%b (\d+)" % name, page)[1]) for name in (b"Width", b"Height"))
    picture = np.frombuffer(zlib.decompress(page.split(b">>\nstream\n")[2]), np.uint8).reshape(height, width)
    assert len(board.find(np.pad(picture[::6, ::6], 20, constant_values=255)[..., None].repeat(3, 2))[0]) == 24
    assert float(re.search(rb"re f ([\d.]+)", page)[1]) / 72 * 25.4 == pytest.approx(400, abs=0.01)


def test_the_real_videos_give_the_reference_solution(real_scans):
    apart, errors = against_reference(real_scans.parent / "rgbd" / "charuco_4cam")
    assert all(camera["mm"] < 15 and camera["degrees"] < 0.5 for camera in apart.values())
    assert errors["VolPose"]["rigid board, rms px"] < errors["reference"]["rigid board, rms px"]
