from dataclasses import replace

import numpy as np
import pytest

from volpose_addon.core.lifting import batch_solve
from volpose_addon.core.lifting.keypoints import Person, Viewpoint
from volpose_addon.core.lifting.pipeline import lift
from volpose_addon.core.lifting.ray_method import bone_lengths
from volpose_addon.core.model.errors import VolPoseError
from volpose_addon.core.model.skeleton import PAPER_JOINTS

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


@pytest.mark.parametrize(("method", "most"), [("fit", 0.01), ("geometric", 0.025)])
def test_known_bones_give_absolute_joints(stage, method, most):
    lifted = lift(stage.keypoints(), stage.viewpoint, Person(bones=stage.bones), method)
    assert stage.error(lifted) < most
    limbs = [name.endswith(("elbow", "wrist", "knee", "ankle")) for name in PAPER_JOINTS]
    assert np.abs(bone_lengths(stage.joints_of(lifted)) - bone_lengths(stage.truth))[:, limbs].max() < 0.001


@pytest.mark.parametrize("method", ["fit", "geometric"])
def test_the_ground_overrules_a_pose_model_of_the_wrong_size(stage, method):
    keypoints = stage.keypoints()
    lifted = lift(replace(keypoints, points3d=1.2 * keypoints.points3d), stage.viewpoint, method=method)
    assert lifted.scale_from == "ground"
    assert np.abs(bone_lengths(stage.joints_of(lifted)) - bone_lengths(stage.truth)).mean() < 0.01


def test_the_height_sets_the_scale_and_the_ground_is_found(stage):
    tall, short = (lift(stage.keypoints(), Viewpoint(stage.viewpoint.lens), Person(height=h)) for h in (1.72, 1.29))
    assert stage.error(tall) < 0.04
    assert np.allclose(stage.joints_of(short), 0.75 * stage.joints_of(tall), atol=0.03)
    assert tall.to_camera[:3, 2] @ stage.viewpoint.to_camera[:3, 2] > np.cos(np.radians(8))
    assert np.abs(tall.motion.positions[:, tall.motion.names.index("right_ankle"), 2] - 0.095).max() < 0.02


def test_feet_off_the_ground_stay_off_it(stage):
    rises = np.maximum(0.3 - 4.9 * ((np.arange(40) - 20) / 30) ** 2, 0)
    poses = [replace(p, place=p.place + np.r_[0, 0, rise]) for p, rise in zip(stage.poses, rises, strict=True)]
    jump = replace(stage, poses=poses)
    for method in ("fit", "geometric"):
        assert jump.error(lift(jump.keypoints(), jump.viewpoint, method=method)) < 0.06


@pytest.mark.parametrize("method", ["fit", "geometric"])
def test_gaps_are_bridged_and_marked(stage, method):
    keypoints = stage.keypoints()
    keypoints.points2d[10:14] = keypoints.points2d[25:35, PAPER_JOINTS.index("left_wrist")] = np.nan
    keypoints.points3d[5, 3] = np.nan
    lifted = lift(keypoints, stage.viewpoint, Person(bones=stage.bones), method)
    assert lifted.unseen.tolist() == [11, 12, 13, 14]
    assert {11, 30} <= set(lifted.motion.doubtful.tolist()) and 20 not in lifted.motion.doubtful
    assert stage.error(lifted) < 0.03


def test_uneven_frames_land_on_the_timeline(stage):
    keypoints, kept = stage.keypoints(), np.flatnonzero(np.arange(40) % 3 != 1)
    parts = {name: getattr(keypoints, name)[kept] for name in ("points2d", "points3d", "scores")}
    lifted = lift(
        replace(keypoints, frames=1 + kept / 2, fps=15.0, **parts), stage.viewpoint, Person(bones=stage.bones)
    )
    assert np.linalg.norm(stage.joints_of(lifted)[:20] - stage.truth[::2], axis=2).mean() < 0.015


@pytest.mark.parametrize("count", [1, 2, 3])
def test_the_shortest_takes_are_solved(stage, count):
    short = replace(stage, poses=stage.poses[:count])
    assert short.error(lift(short.keypoints(), short.viewpoint, Person(bones=stage.bones))) < 0.05


def test_windows_leave_no_seam(stage, monkeypatch):
    monkeypatch.setattr(batch_solve, "WINDOW", 16)
    monkeypatch.setattr(batch_solve, "EXCERPTS", 2)
    lifted = lift(stage.keypoints(), stage.viewpoint, Person(bones=stage.bones))
    assert np.abs(np.diff(stage.joints_of(lifted) - stage.truth, axis=0)).max() < 0.02


@pytest.mark.parametrize("names", [None, PAPER_JOINTS])
def test_an_actor_keeps_its_bones(stage, names):
    actor = lift(stage.keypoints(0.001), stage.viewpoint, Person(bones=stage.bones)).motion
    if names:
        actor = actor.only(names)
    lifted = lift(stage.keypoints(), stage.viewpoint, Person(actor))
    assert lifted.motion.names == actor.names and np.allclose(lifted.motion.rest, actor.rest)
    assert stage.error(lifted) < 0.025


@pytest.mark.parametrize(
    ("field", "factor", "words"),
    [
        ("points3d", 1000, "in metres"),
        ("points3d", [1, -1, -1], "camera's axes"),
        ("points2d", 1 / 480, "in pixels"),
        ("points2d", np.nan, "No frame shows a person"),
    ],
)
def test_keypoints_of_another_kind_are_refused(stage, field, factor, words):
    keypoints = stage.keypoints()
    with pytest.raises(VolPoseError, match=words):
        lift(replace(keypoints, **{field: getattr(keypoints, field) * factor}), stage.viewpoint)


def test_a_ground_that_makes_a_giant_is_refused(stage):
    to_camera = stage.viewpoint.to_camera.copy()
    to_camera[:3, 3] *= 3.28
    with pytest.raises(VolPoseError, match="m tall"):
        lift(stage.keypoints(), replace(stage.viewpoint, to_camera=to_camera))


def test_a_foot_that_the_network_puts_too_far_off_does_not_tip_the_ground(stage):
    long = replace(stage, poses=stage.poses[:1] * 200)
    keypoints = long.keypoints()
    keypoints.points3d[:, keypoints.names.index("left_ankle"), 2] += 0.2
    lifted = lift(replace(keypoints, from_network=True), Viewpoint(stage.viewpoint.lens))
    tilt = np.degrees(np.arccos(lifted.to_camera[:3, 2] @ stage.viewpoint.to_camera[:3, 2]))
    assert tilt < 2.5
