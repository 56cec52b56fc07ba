import json

import cv2
import numpy as np
import pytest

from volpose_addon.core.lifting.keypoints import Person
from volpose_addon.core.lifting.kinematic_model import spans
from volpose_addon.core.model.errors import VolPoseError
from volpose_addon.core.model.keypoint_layouts import ORDERS, our_names
from volpose_addon.core.model.skeleton import BODY_JOINTS, PAPER_JOINTS
from volpose_addon.formats.rgbd.recordings import open_recordings
from volpose_addon.formats.video.bone_lengths import read_bone_lengths
from volpose_addon.formats.video.camera_file import read_viewpoint
from volpose_addon.formats.video.keypoint_files import read_keypoints
from volpose_addon.formats.video.video import open_footage
from volpose_addon.workflows.lift import lift_file

K = [[900, 0, 640], [0, 900, 360], [0, 0, 1]]
HUMAN36M = (
    "Hip RHip RKnee RFoot LHip LKnee LFoot Spine Thorax Neck/Nose Head LShoulder LElbow LWrist RShoulder RElbow RWrist"
)


def saved(path, value):
    path.write_text(json.dumps(value))
    return path


def test_each_models_names_are_known():
    assert tuple(our_names(HUMAN36M.split())) == ORDERS["Human3.6M-17"]
    assert our_names(["MidHip", "Neck", "LBigToe", "REye"]) == ["pelvis", "neck", "left_toe_tip", None]
    assert our_names(["RIGHT_FOOT_INDEX", "left knee", "wrist.L"]) == ["right_toe_tip", "left_knee", "left_wrist"]


@pytest.mark.parametrize("model", ORDERS)
def test_each_models_keypoints_are_lifted(stage, tmp_path, model):
    keypoints, order = stage.keypoints(), ORDERS[model]
    known = np.array([name in PAPER_JOINTS for name in order])[:, None]
    columns = [PAPER_JOINTS.index(name) if name in PAPER_JOINTS else 0 for name in order]
    arrays = {"points2d": keypoints.points2d[:, columns] * known, "points3d": keypoints.points3d[:, columns]}
    np.savez(tmp_path / "take.npz", joint_names=model, fps=25, **arrays)
    lifted = lift_file(tmp_path / "take.npz", stage.viewpoint, Person(height=1.72))[0].lifted
    assert lifted.motion.fps == 25 and stage.error(lifted) < 0.05


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"joint_names": np.array(PAPER_JOINTS, object)}, "Python objects"),
        ({"joint_names": PAPER_JOINTS[:9]}, "9 joint_names for 15"),
        ({"joint_names": list("abcdefghijklmno")}, "left_shoulder"),
        ({"joint_names": []}, "does not say"),
        ({"points3d": np.zeros((3, 15, 3))}, "same frames"),
        ({"points2d": np.zeros((0, 15, 2))}, "shape"),
        ({"fps": 0}, "for fps"),
    ],
)
def test_bad_keypoint_files_name_the_cause(tmp_path, change, words):
    arrays = {"joint_names": PAPER_JOINTS, "points2d": np.ones((4, 15, 2)), "points3d": np.ones((4, 15, 3))}
    np.savez(tmp_path / "take.npz", **arrays | change)
    with pytest.raises(VolPoseError, match=f"take.npz .*{words}"):
        read_keypoints(tmp_path / "take.npz")


@pytest.mark.parametrize(
    ("camera", "words"),
    [
        ({"K": [[0.7, 0, 0.5], [0, 1.2, 0.5], [0, 0, 1]]}, "in pixels"),
        ({"K": K, "R": np.eye(3).tolist()}, "has no t"),
        ({"K": K, "R": [[1, 0, 0], [0, 0, -1], [0, 1, 0]], "t": [0, 1500, 4000]}, "in metres"),
        ({"K": K, "R": [[1, 0, 0], [0, 0, -1], [0, 1, 0]], "t": [0, -4, 1.5]}, "world to the camera"),
    ],
)
def test_bad_cameras_name_the_cause(tmp_path, camera, words):
    with pytest.raises(VolPoseError, match=words):
        read_viewpoint(saved(tmp_path / "camera.json", camera), None)


def test_a_camera_at_the_origin_has_no_place(tmp_path):
    camera = {"K": K, "R": np.eye(3).tolist(), "t": [0, 0, 0]}
    assert read_viewpoint(saved(tmp_path / "camera.json", camera), (1280, 720)).to_camera is None


def test_bones_hold_for_both_sides_and_find_their_start(tmp_path):
    lengths = read_bone_lengths(saved(tmp_path / "bones.json", {"pelvis": 0, "LKnee": 0.4, "left_index_1": 0.09}))
    assert lengths == {"left_knee": 0.4, "right_knee": 0.4}
    for bones, start in (({}, "neck"), ({"left_clavicle": 0.16}, "left_clavicle"), ({"left_shoulder": 0.46}, "pelvis")):
        assert (BODY_JOINTS.index(start), BODY_JOINTS.index("left_shoulder")) in spans({"left_shoulder": 0.16} | bones)


@pytest.mark.parametrize(
    ("bones", "words"), [({"left_knee": 42}, "metres"), ({"left_kne": 0.4}, "no joint"), ({}, "no bone")]
)
def test_bad_bones_name_the_cause(tmp_path, bones, words):
    with pytest.raises(VolPoseError, match=words):
        read_bone_lengths(saved(tmp_path / "bones.json", bones))


@pytest.mark.parametrize("turns", [0, 1, 2, 3])
def test_a_rotation_tag_is_honoured(tmp_path, pictures, write_video, turns):
    footage = open_footage(write_video(tmp_path / "café.mp4", pictures[:2], quarter_turns=turns))
    assert (footage.width, footage.height, footage.span, footage.fps) == (360, 480, (1, 2), 30)
    assert np.abs(next(footage.pictures((1, 2)))[1].astype(int) - pictures[0]).mean() < 3


def test_a_varying_rate_keeps_its_times(tmp_path, pictures, write_video):
    times = [0, 33, 67, 100, 150, 200, 233, 267]
    footage = open_footage(write_video(tmp_path / "phone.mp4", pictures, times))
    places = [place for place, _ in footage.pictures(footage.span)]
    assert np.allclose((np.array(places) - 1) / footage.fps, np.array(times) / 1000, atol=0.002)
    assert 25 <= footage.fps <= 60


def test_pictures_keep_their_numbers(tmp_path, pictures):
    for number in (9, 10, 12):
        cv2.imwrite(str(tmp_path / f"shot_{number}.PNG"), pictures[0])
    (tmp_path / "shot_11.PNG").write_bytes(b"")
    for footage in (open_footage(tmp_path), open_footage(tmp_path / "shot_10.PNG", as_series=True)):
        assert [number for number, _ in footage.pictures(footage.span)] == [9, 10, 12]
    assert open_footage(tmp_path / "shot_10.PNG").span == (1, 1)


@pytest.mark.parametrize("name", ["notes.mp4", "notes.npz", "notes.png"])
def test_other_files_are_refused(tmp_path, stage, name):
    (tmp_path / name).write_text("not a take")
    with pytest.raises(VolPoseError, match=name):
        lift_file(tmp_path / name, stage.viewpoint)


PLAYLISTS = {
    "concat": "ffconcat version 1.0\nfile other.ts\n",
    "hls": "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\nother.ts\n#EXT-X-ENDLIST\n",
}


@pytest.mark.parametrize("kind", PLAYLISTS)
@pytest.mark.parametrize("name", ["take.mp4", "take.mkv", "take.m3u8"])
def test_a_playlist_opens_no_other_file(tmp_path, pictures, write_video, name, kind):
    write_video(tmp_path / "other.ts", pictures)
    saved(tmp_path / "intrinsics.json", {"K": [[620, 0, 180], [0, 620, 240], [0, 0, 1]]})
    (tmp_path / name).write_text(PLAYLISTS[kind])
    with pytest.raises(VolPoseError, match=f"{name} cannot be read as a video"):
        open_footage(tmp_path / name)
    with pytest.raises(VolPoseError, match=f"{name} is not a readable recording"):
        open_recordings([tmp_path / name])


def test_a_board_video_that_becomes_a_playlist_gives_no_picture(tmp_path, pictures, write_video):
    write_video(tmp_path / "other.ts", pictures)
    saved(tmp_path / "intrinsics.json", {"K": [[620, 0, 180], [0, 620, 240], [0, 0, 1]]})
    (recording,) = open_recordings([write_video(tmp_path / "take.mp4", pictures)])
    (tmp_path / "take.mp4").write_text(PLAYLISTS["concat"])
    assert recording.colour(0) is None


def test_blender_is_never_handed_a_playlist_among_pictures(tmp_path, pictures):
    (tmp_path / "shot_1.png").write_text(PLAYLISTS["concat"])
    cv2.imwrite(str(tmp_path / "shot_2.png"), pictures[0])
    footage = open_footage(tmp_path)
    assert (footage.path.name, footage.span) == ("shot_2.png", (2, 2))


@pytest.mark.parametrize("suffix", ["mkv", "avi", "ts", "flv", "h264"])
def test_the_usual_containers_open(tmp_path, pictures, write_video, suffix):
    footage = open_footage(write_video(tmp_path / f"take.{suffix}", pictures))
    assert len(list(footage.pictures(footage.span))) == len(pictures)
