"""A camera's turn is taken out, and whatever else it does is doubted."""

import json
from dataclasses import replace

import numpy as np
import pytest

from benchmarks.video.moving_camera import MOVES, TURNS, Room, View, measure, pinhole, worst_degrees
from volpose_addon.cli import main
from volpose_addon.core.geometry.transforms import rigid
from volpose_addon.core.lifting.keypoints import CameraMotion, Person, Viewpoint
from volpose_addon.core.lifting.pipeline import lift
from volpose_addon.workflows.lift import lift_file

LENS, FPS = pinhole(400, 240, 300), 15


def filmed(view_at, contrast=1.0, lens=LENS):
    views = [view_at(index / FPS) for index in range(2 * FPS)]
    return measure(Room(0, contrast).film(LENS, views), lens, FPS), views


@pytest.mark.parametrize("name", ["slow pan", "pan", "tilt and roll", "hand-held"])
def test_a_turn_is_measured(name):
    motion, views = filmed(TURNS[name])
    assert worst_degrees(motion, views) < 0.3 and not motion.unknown.any()


@pytest.mark.parametrize(("name", "contrast"), [("still", 1), ("still", 0), ("flash", 1), ("dimmed", 1)])
def test_a_still_camera_stays_exactly_still(name, contrast):
    motion, _ = filmed(TURNS[name], contrast)
    assert motion.rotations is None and not motion.unknown.any()


def test_grain_on_a_plain_wall_is_no_background():
    grain = np.random.default_rng(0).normal(90, 14, (20, 80, 134, 1)).repeat(3, axis=1).repeat(3, axis=2)[:, :, :400]
    motion = measure(iter(grain.repeat(3, axis=3).astype(np.uint8)), LENS, FPS)
    assert motion.rotations is None and not motion.unknown.any()


@pytest.mark.parametrize(("view_at", "contrast"), [(TURNS["pan"], 0.15), (lambda t: View((10 * (t > 1), 0, 0)), 1)])
def test_a_faint_background_and_a_jerk_are_followed(view_at, contrast):
    motion, views = filmed(view_at, contrast)
    assert worst_degrees(motion, views) < 0.5 and not motion.unknown.any()


def test_something_that_passes_by_does_not_turn_the_camera():
    pictures, thing = list(Room(0).film(LENS, [View()] * 30)), next(Room(1).film(LENS, [View()]))[40:, :110]
    for index, picture in enumerate(pictures):
        picture[40:, 6 * index : 6 * index + 110] = thing
    motion = measure(iter(pictures), LENS, FPS)
    assert motion.rotations is None and not motion.unknown.any()


def test_a_roughly_known_lens_does_not_make_a_pan_doubtful():
    assert not filmed(TURNS["pan"], lens=pinhole(400, 240, 335))[0].unknown.any()


@pytest.mark.parametrize("name", MOVES)
def test_any_other_move_is_doubted_from_its_start(name):
    unknown = filmed(MOVES[name])[0].unknown
    assert not unknown[:6].any() and unknown[12:].all()


@pytest.mark.parametrize("method", ["fit", "geometric"])
def test_the_motion_is_the_same_however_the_camera_turns(stage, method):
    """Even upside down, where no single pinhole could hold the whole take."""
    still = stage.keypoints()
    turns = np.array([View((8 * np.sin(n / 5), 5 * np.sin(n / 3), 4.5 * n)).turn for n in range(40)])
    truth, relative = (points @ turns.swapaxes(1, 2) for points in (stage.truth, still.points3d))
    camera = CameraMotion(turns, np.zeros(40, bool))
    turning = replace(still, points2d=stage.viewpoint.lens.project(truth), points3d=relative, camera=camera)
    errors = [stage.error(lift(keypoints, stage.viewpoint, method=method)) for keypoints in (still, turning)]
    assert errors[1] < errors[0] + 0.005


def test_frames_after_a_zoom_are_doubted_and_leave_the_others_alone(stage):
    keypoints, zoomed = stage.keypoints(), np.arange(40) >= 20
    points = np.where(zoomed[:, None, None], 1.4 * keypoints.points2d - 90, keypoints.points2d)
    keypoints = replace(keypoints, points2d=points, camera=CameraMotion(None, zoomed))
    lifted = lift(keypoints, Viewpoint(stage.viewpoint.lens), Person(bones=stage.bones))
    assert lifted.motion.doubtful.tolist() == list(lifted.unknown_camera) == list(range(17, 41))
    assert np.linalg.norm(stage.joints_of(lifted) - stage.truth, axis=2)[:16].mean() < 0.025


@pytest.mark.parametrize(("moved_until", "is_plain", "doubted_until"), [(40, True, 40), (40, False, 25), (22, True, 0)])
def test_a_jump_cut_is_doubted_and_a_slip_of_the_network_is_not(stage, moved_until, is_plain, doubted_until):
    keypoints = stage.keypoints()
    keypoints.points2d[20:moved_until, :, 0] += 70
    lifted = lift(replace(keypoints, camera=CameraMotion(None, np.zeros(40, bool), is_plain)), stage.viewpoint)
    assert lifted.unknown_camera == tuple(range(17, doubted_until + 1))


def test_a_pan_is_no_travel_and_the_json_lines_up_with_the_footage(stage, panning, tmp_path):
    video, turns = panning
    assert (
        main(
            ["lift", str(video), "--camera", str(stage.write(tmp_path)[1]), "--out", str(tmp_path), "--format", "json"]
        )
        == 0
    )
    result = json.loads((tmp_path / "pan.json").read_text())
    pelvis, truth = np.array(result["positions"])[:, 0], stage.truth[: len(turns), 0]
    assert np.allclose(rigid(result["R"], result["t"]), stage.viewpoint.to_camera) and not result["doubtful_frames"]
    assert np.ptp(pelvis[:, 0]) < 0.05
    found, true = (np.einsum("fab,fb->fa", *each) for each in ((result["camera_rotations"], pelvis), (turns, truth)))
    assert np.abs(stage.viewpoint.lens.project(found) - stage.viewpoint.lens.project(true))[:, 0].max() < 8


def test_the_shared_pan_gives_the_still_cameras_motion(real_scans):
    folder = real_scans.parent / "faults"
    pan, still = (lift_file(folder / f"{name}.mp4", folder / "camera.json")[0].lifted for name in ("pan", "still"))
    assert still.camera_rotations is None and not len(pan.motion.doubtful)
    assert np.ptp(pan.motion.root[:, 0]) == pytest.approx(np.ptp(still.motion.root[:, 0]), abs=0.05)
