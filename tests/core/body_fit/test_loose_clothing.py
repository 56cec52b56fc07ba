from dataclasses import replace

import numpy as np
import pytest

from volpose_addon import api
from volpose_addon.core.body_model.sample import sample_figure, sample_pose
from volpose_addon.core.body_model.template import JOINT
from volpose_addon.core.geometry.point_cloud import sample as spread
from volpose_addon.core.model.settings import Settings
from volpose_addon.core.model.surface import Surface
from volpose_addon.core.pipeline import Session
from volpose_addon.core.skinning.binding import bind


def test_straight_legs_stay_straight_under_a_robe():
    legs, angles = (
        [index for name, index in JOINT.items() if name.endswith(("hip", "knee", "ankle"))],
        sample_pose().angles,
    )
    angles[legs, 1] = 0
    pose = replace(sample_pose(), angles=angles)
    cloud, (turns, heights) = spread(sample_figure(pose), 60_000), np.random.default_rng(0).random((2, 30_000))
    cloud = cloud.where((cloud.points[:, 2] > 0.95) | (cloud.points[:, 2] < 0.15) | (np.abs(cloud.points[:, 0]) > 0.28))
    radii = np.outer(1.25 - 0.35 * heights, [0.22, 0.17])
    rings = radii * np.column_stack([np.cos(2 * np.pi * turns), np.sin(2 * np.pi * turns)])
    points = np.vstack([cloud.points, np.column_stack([rings, 0.15 + 0.8 * heights])])
    colours = np.vstack([cloud.colours, np.full((len(rings), 3), 90, np.uint8)])
    body = Session(Surface(points, colours)).solve(Settings(fingers=False)).body
    knees = [JOINT["left_knee"], JOINT["right_knee"]]
    assert np.degrees(body.angles[knees, 1]).min() < 15
    assert np.linalg.norm(body.joints - pose.joints, axis=1)[knees].max() < 0.08


@pytest.fixture(scope="module")
def samba(real_scans):
    """A dancer in a knee-length skirt, who starts with her legs together."""
    stored = np.load(real_scans.parent / "takes/samba.npz")
    return [Surface(each, None, stored["faces"]) for each in np.cumsum(stored["steps"], 0) * stored["metres_per_step"]]


@pytest.mark.parametrize("frame", [0, 9, 21])
def test_a_narrow_skirt_is_neither_a_robe_nor_trousers(samba, frame):
    estimate = Session(scan := samba[frame]).solve()
    knees = [JOINT["left_knee"], JOINT["right_knee"]]
    assert estimate.joints.confidence[knees].min() > 0.6
    scan = replace(scan, points=estimate.placement.to_metres(scan.points))
    left, right = estimate.joints.positions[knees]
    across, height = (scan.points - (left + right) / 2) @ (left - right), scan.points[:, 2] - left[2]
    seam = (np.abs(across) < 0.03 * np.linalg.norm(left - right)) & (height > 0.08) & (height < 0.25)
    assert bind(scan, estimate.joints, estimate.proxy, 4).skirt[seam].mean() > 0.95


def test_a_swinging_skirt_does_not_draw_the_knees_together(samba):
    def between_knees(result, at):
        left, right = (result.positions[at, result.joint_names.index(f"{side}_knee")] for side in ("left", "right"))
        return np.linalg.norm(left - right)

    settings = api.Settings(fingers=False)
    take = api.track(dict(enumerate(samba[9:45:3])), settings, fps=10)
    assert between_knees(take, 4) > 0.85 * between_knees(api.rig(samba[21], settings), 0)
