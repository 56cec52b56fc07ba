from dataclasses import replace

import numpy as np
import pytest

from volpose_addon.core.body_model.sample import sample_pose
from volpose_addon.core.body_model.template import JOINT, template
from volpose_addon.core.cleanup.cleanup import clean
from volpose_addon.core.geometry.smoothing import smooth
from volpose_addon.core.model.motion import Motion
from volpose_addon.core.model.settings import Settings
from volpose_addon.core.model.skeleton import HUMAN, Joints

RNG = np.random.default_rng(0)
RAW = Settings(smoothing=0, plant_feet=False)
ANKLE = JOINT["left_ankle"]


def standing(root):
    pose, count = sample_pose(), len(root)
    still = Motion.still(Joints(HUMAN, pose.joints, pose.skinned(template().tails), pose.rotations, np.ones(52)))
    rotations = np.repeat(still.rotations, count, axis=0)
    return replace(still, frames=np.arange(count), root=root, rotations=rotations, confidence=np.ones((count, 52)))


def test_smoothing_takes_out_noise_with_no_lag_even_across_gaps():
    times = np.delete(np.arange(200), [50, 51, 120]) / 30
    swing = np.sin(2 * np.pi * times)
    assert np.abs(smooth(swing, times, 0.14) - swing).max() < 0.002
    noise = RNG.normal(0, 0.05, len(times))
    assert np.diff(smooth(swing + noise, times, 0.14) - swing, 2).std() < np.diff(noise, 2).std() / 3


def test_a_trembling_foot_is_held_and_a_moving_one_is_not():
    trembling = standing(RNG.normal(0, 0.0006, (60, 3)))
    held = clean(trembling, replace(RAW, plant_feet=True))
    assert np.ptp(held.positions[:, ANKLE], axis=0).max() < 1e-4 and np.array_equal(held.root, trembling.root)
    gliding = standing(np.arange(60)[:, None] * [0.005, 0, 0])
    assert np.allclose(clean(gliding, Settings()).positions, gliding.positions, atol=1e-4)


def test_in_place_takes_out_travel_and_keeps_height_and_sway():
    times = np.arange(150) / 30
    root = np.column_stack([1.4 * times, 0.03 * np.sin(2 * np.pi * times), 1 + 0.02 * np.sin(4 * np.pi * times)])
    kept = clean(standing(root), replace(RAW, in_place=True)).root
    assert np.abs(kept[:, 0]).max() < 0.001 and np.array_equal(kept[:, 2], root[:, 2])
    assert np.allclose(kept[30:-30, 1], root[30:-30, 1], atol=0.004)


@pytest.mark.parametrize("fps", [60, 240])
def test_cleaning_gives_the_same_motion_at_any_frame_rate(fps):
    def cleaned(rate):
        times = np.arange(6 * rate + 1) / rate
        root = np.column_stack([40 + 1.4 * times, 0.03 * np.sin(2 * np.pi * times) + np.sin(times / 2), 1 + 0 * times])
        return clean(replace(standing(root), fps=rate), Settings(in_place=True)).root[:: rate // 10]

    assert np.abs(cleaned(fps)[:, 0]).max() < 1e-4
    assert np.abs(cleaned(fps) - cleaned(30)).max() < 0.003


def test_takes_too_short_to_clean_are_left_whole():
    for count in (1, 2, 3):
        motion = standing(RNG.normal(size=(count, 3)))
        assert np.allclose(clean(motion, Settings()).positions, motion.positions, atol=1e-5)
