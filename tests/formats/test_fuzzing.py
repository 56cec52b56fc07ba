"""Damaged copies of good files give a result or a sentence; no other error escapes."""

import json

import cv2
import numpy as np
import pytest

from benchmarks.capture.mkv import Recorder, factory_calibration
from volpose_addon.core.capture.board import Board
from volpose_addon.core.model.errors import VolPoseError
from volpose_addon.core.model.settings import Settings
from volpose_addon.formats.archive import pack, unpack
from volpose_addon.formats.rgbd.board import read_board, write_board
from volpose_addon.formats.rgbd.camera_rig import read_camera_rig
from volpose_addon.formats.rgbd.matroska import find_blocks
from volpose_addon.formats.rgbd.recordings import open_recordings
from volpose_addon.formats.scans.obj import named_files, suits_blender
from volpose_addon.formats.scans.readers import read_scan
from volpose_addon.formats.settings_file import read_settings_file, write_settings_file
from volpose_addon.formats.video.bone_lengths import read_bone_lengths
from volpose_addon.formats.video.camera_file import read_viewpoint
from volpose_addon.formats.video.keypoint_files import read_keypoints

SPLICES = [b"", b"\n", b"\r", b" ", b"-", b"0", b"/", b"9" * 12, b"\xff\xff", b"\0", b"nan", b"1e999", b",", b"\x01"]
WRONG_VALUES = [None, True, "", "x", -1, 0, 1e300, 10**30, [], [[]], [1, "x"], {}, {"a": 1}, float("nan")]
LENS = {"K": [[500, 0, 320], [0, 500, 240], [0, 0, 1]], "dist": [0.1, 0, 0, 0, 0], "width": 640, "height": 480}
POSE = {"R": [[1, 0, 0], [0, 0, -1], [0, 1, 0]], "t": [0, 1, 3]}


def spliced(content, count, within=None):
    rng = np.random.default_rng(0)
    for _ in range(count):
        start, splice = rng.integers(within or len(content)), SPLICES[rng.integers(len(SPLICES))]
        yield content[:start] + splice + content[start + rng.choice([0, 1, len(splice), len(splice), len(content)]) :]


def with_wrong_values(document):
    """Every value in turn, at any depth, as each of the wrong ones."""
    yield from WRONG_VALUES
    if isinstance(document, dict):
        yield from (document | {key: wrong} for key in document for wrong in with_wrong_values(document[key]))
    elif isinstance(document, list):
        yield from ([wrong, *document[1:]] for wrong in with_wrong_values(document[0]))


def survives(read, path, copies):
    read(path)
    refused = 0
    for content in copies:
        path.write_bytes(content)
        try:
            read(path)
        except VolPoseError as error:
            assert path.name in str(error)
            refused += 1
    assert refused > 10


def test_obj_and_its_materials(tmp_path):
    def read(path):
        suits_blender(path), named_files(path)
        surface = read_scan(path)
        assert surface.faces is None or 0 <= surface.faces.min() <= surface.faces.max() < len(surface.points)
        assert surface.textures is None or surface.textures.uvs.shape == (len(surface.faces), 3, 2)

    scan = b"mtllib a.mtl\nv 0 0 0\nv 1 0 0\nv 1 1 0\nv 0 1 0\nvt 0 0\nvt 1 1\nusemtl m\nf 1/1 2/2 3/1 4/2\nf 1 2 -1\n"
    library = b"newmtl m\nmap_Kd -s 1 1 1 a.png\n"
    cv2.imwrite(str(tmp_path / "a.png"), np.zeros((2, 2, 3), np.uint8))
    (tmp_path / "a.obj").write_bytes(scan)
    for content in [*spliced(library, 200), library]:
        (tmp_path / "a.mtl").write_bytes(content)
        read(tmp_path / "a.obj")
    survives(read, tmp_path / "a.obj", spliced(scan, 1500))


def test_matroska_and_the_calibration_inside(tmp_path):
    def read(path):
        assert all(b.offset + b.length <= path.stat().st_size for track in find_blocks(path)[0] for b in track)
        (recording,) = open_recordings([path])
        assert recording.depth(0).ndim == 2

    path = tmp_path / "a.mkv"
    recorder = Recorder(path, factory_calibration(np.random.default_rng(0)), "NFOV_2X2BINNED", None, {})
    recorder.write(0, np.ones((288, 320), int), None)
    recorder.close()
    survives(read, path, spliced(path.read_bytes(), 400, within=path.stat().st_size - 2 * 288 * 320))


def test_archives(tmp_path):
    (path := tmp_path / "a.take").write_bytes(pack({"key": "a"}, {"points": np.ones((2, 3))}))
    survives(lambda path: unpack(path.read_bytes(), path.name), path, spliced(path.read_bytes(), 1000))


def test_keypoints(tmp_path):
    from volpose_addon.core.model.skeleton import PAPER_JOINTS

    points = np.random.default_rng(0).uniform(size=(2, len(PAPER_JOINTS), 3))
    np.savez(path := tmp_path / "a.npz", joint_names=PAPER_JOINTS, points2d=500 * points[..., :2], points3d=points)
    survives(read_keypoints, path, spliced(path.read_bytes(), 600))


def test_boards(tmp_path):
    write_board(path := tmp_path / "a.toml", Board(columns=4, rows=5, square=0.15, marker=0.11))
    survives(read_board, path, spliced(path.read_bytes(), 400))


def saved_settings(path):
    write_settings_file(path, Settings())
    return json.loads(path.read_text())


def saved_rig(_path):
    room = {"volume": {"min": [-1, -1, 0], "max": [1, 1, 2]}, "floor": True, "walls": [[1, 0, 0, 2]]}
    return {"format_version": 1, **room, "cameras": [{"serial": "1", "name": "a", "views": 3, **LENS, **POSE}]}


@pytest.mark.parametrize(
    ("read", "make"),
    [
        (read_settings_file, saved_settings),
        (read_camera_rig, saved_rig),
        (lambda path: read_viewpoint(path, (640, 480)), lambda _: LENS | POSE),
        (read_bone_lengths, lambda _: {"left_knee": 0.42, "left_ankle": 0.4}),
    ],
    ids=["settings", "rig", "camera", "bones"],
)
def test_documents(tmp_path, read, make):
    document = make(path := tmp_path / "a.json")
    path.write_text(json.dumps(document))
    wrong = [json.dumps(copy).encode() for copy in with_wrong_values(document)]
    survives(read, path, [*spliced(path.read_bytes(), 300), *wrong])
