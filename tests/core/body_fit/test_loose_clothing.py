from dataclasses import replace

import numpy as np

from volpose_addon.core.body_model.sample import sample_figure, sample_pose
from volpose_addon.core.body_model.template import JOINT
from volpose_addon.core.geometry.point_cloud import sample as spread
from volpose_addon.core.model.settings import Settings
from volpose_addon.core.model.surface import Surface
from volpose_addon.core.pipeline import Session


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
