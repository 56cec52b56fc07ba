"""Busts and amputees get the bones that they have, and limbs that are only hidden keep theirs."""

from dataclasses import replace

import numpy as np
import pytest

from volpose_addon import api
from volpose_addon.core.body_model.sample import sample_pose
from volpose_addon.core.body_model.template import JOINT
from volpose_addon.core.geometry.point_cloud import sample as spread
from volpose_addon.core.model.corrections import Corrections
from volpose_addon.core.model.settings import Settings
from volpose_addon.core.model.skeleton import BODY_JOINTS
from volpose_addon.core.model.surface import Surface
from volpose_addon.core.pipeline import Session

QUICK, TRUE = Settings(fingers=False), sample_pose().joints
LEGS = {f"{side}_{joint}" for side in ("left", "right") for joint in ("hip", "knee", "ankle", "toe")}


def absent_of(joints):
    return set(joints.skeleton.absent) & set(BODY_JOINTS)


def test_a_bust_has_its_true_size_and_only_its_own_bones(sample):
    cloud = spread(sample, 150_000)
    cloud = cloud.where(cloud.points[:, 2] > 1.25)
    result = api.rig(api.scan(100 * cloud.points[:, [0, 2, 1]] * [1, 1, -1], cloud.colours), QUICK)
    assert (result.unit, result.up) == ("cm", "y") and len(result.joint_names) == 52
    assert LEGS | {"pelvis", "spine", "left_wrist"} <= set(result.absent)
    for name in ("neck", "head", "left_shoulder", "right_shoulder"):
        assert np.linalg.norm(result.joint(name)[0, [0, 2, 1]] * [1, -1, 1] / 100 - TRUE[JOINT[name]]) < 0.025
    absent, (bones, weights) = [JOINT[name] for name in result.absent], result.weights()
    assert not result.confidence[0, absent].any() and not np.isin(bones[weights > 0], absent).any()


def test_a_stump_keeps_the_bones_that_it_holds_and_a_take_keeps_all(amputee):
    session = Session(amputee.surface)
    joints = session.solve(QUICK).joints
    assert absent_of(joints) == {"right_wrist", "left_knee", "left_ankle", "left_toe"}
    assert np.abs(np.subtract(joints.skeleton.extents, amputee.joints.skeleton.extents)).max() < 0.2
    body = [JOINT[name] for name in joints.skeleton.present if name in BODY_JOINTS]
    assert np.linalg.norm(joints.positions - TRUE, axis=1)[body].max() < 0.03
    pinned = session.solve(QUICK, Corrections({"left_elbow": tuple(TRUE[JOINT["left_elbow"]] + 0.01)})).joints
    assert absent_of(pinned) == absent_of(joints)
    assert not session.solve(replace(QUICK, method="geometric")).joints.skeleton.absent
    assert not Session(amputee.surface).solve(QUICK, is_whole=True).joints.skeleton.absent


@pytest.mark.parametrize("hidden", ["from one side", "under a gown", "in a pocket"])
def test_hidden_limbs_keep_their_bones(sample, hidden):
    cloud = spread(sample, 60_000)
    points, colours = cloud.points, cloud.colours
    if hidden == "from one side":
        kept = points[:, 0] > -0.02
    elif hidden == "under a gown":
        kept = (points[:, 2] > 0.9) | (np.abs(points[:, 0]) > 0.3)
    else:
        kept = np.linalg.norm(points - TRUE[JOINT["left_middle_1"]], axis=1) > 0.11
    points, colours = points[kept], colours[kept]
    angles, heights = np.random.default_rng(0).random((2, 30_000)) * [[2 * np.pi], [1]]
    if hidden == "under a gown":
        radii = 0.34 - 0.17 * heights
        more = np.column_stack([radii * np.cos(angles), radii * np.sin(angles), 0.9 * heights])
    elif hidden == "in a pocket":
        rings = np.sqrt(1 - (2 * heights - 1) ** 2)
        ball = np.column_stack([rings * np.cos(angles), rings * np.sin(angles), 2 * heights - 1])[:4000]
        more = TRUE[JOINT["left_middle_1"]] + 0.11 * ball
    else:
        more = points[:0]
    surface = Surface(np.vstack([points, more]), np.vstack([colours, np.full((len(more), 3), 90, np.uint8)]))
    assert not Session(surface).solve(QUICK).joints.skeleton.absent
