from dataclasses import replace

import numpy as np
import pytest

from volpose_addon.core.body_fit.hands import finger_bones, posed_hand
from volpose_addon.core.body_model.sample import sample_figure, sample_pose
from volpose_addon.core.body_model.template import JOINT
from volpose_addon.core.geometry.point_cloud import sample
from volpose_addon.core.model.settings import Settings
from volpose_addon.core.model.surface import Surface
from volpose_addon.core.tracking.finger_filter import steadied
from volpose_addon.core.tracking.tracker import Tracker

LEFT, RIGHT = finger_bones("left"), finger_bones("right")
SETTINGS = Settings(track_fingers=True, renderer="points")


def closing(number):
    """The right hand closes, its index finger last. The left stays as it is."""
    pose = sample_pose()
    pose.angles[RIGHT[3:], 2] = np.repeat([0.05, 0.1, 0.1, 0.1], 3) * number
    return replace(pose, place=pose.place + np.array([0.01 * number, 0, 0]))


class Take:
    numbers = range(10)

    def __init__(self, points=None):
        self._frames = [sample_figure(closing(number)) for number in self.numbers]
        if points:
            clouds = (sample(frame, points + index) for index, frame in enumerate(self._frames))
            self._frames = [Surface(cloud.points, cloud.colours) for cloud in clouds]

    def read(self, number):
        return self._frames[number]


def in_the_hand(motion, bones):
    wrist = motion.parents[bones[0]]
    return (motion.positions[:, bones] - motion.positions[:, [wrist]]) @ motion.rotations[:, wrist]


def test_a_closing_hand_is_followed_through_a_stop_while_the_other_stays_still():
    stopped = Tracker(take := Take(), SETTINGS)
    shares = []
    for share, doing in stopped.run():
        shares.append(share)
        if doing.startswith("Fingers") and share > 0.6:
            break
    resumed = Tracker(take, SETTINGS, state={name: array.copy() for name, array in stopped.state().items()})
    shares += [share for share, _ in resumed.run()][1:]
    motion = resumed.track().motion
    errors = np.linalg.norm(motion.positions - [closing(number).joints for number in take.numbers], axis=2)
    assert errors[:, RIGHT].mean(axis=1).max() < 0.008 and errors[:, LEFT].mean() < 0.008
    assert np.ptp(in_the_hand(motion, RIGHT), axis=0).max() > 0.03 > 0.002 > np.ptp(in_the_hand(motion, LEFT), 0).max()
    assert motion.confidence[:, RIGHT].min() > 0.5 and shares == sorted(shares)


def test_fingers_that_the_frames_are_too_coarse_to_show_keep_one_pose_and_are_doubted():
    tracker = Tracker(Take(points=15_000), SETTINGS)
    list(tracker.run())
    motion = tracker.track().motion
    assert np.ptp(in_the_hand(motion, RIGHT), axis=0).max() < 1e-6 and motion.confidence[:, RIGHT].max() < 0.5


def test_noise_is_taken_out_a_movement_is_kept_and_a_hidden_finger_is_bridged():
    rng, times = np.random.default_rng(0), np.arange(90) / 30
    true, shown = np.zeros((90, 4, 3, 3)), np.ones((90, 4))
    true[:, 2, :, 2] = 0.5 * np.sin(2 * np.pi * times)[:, None]
    noisy = true + rng.normal(0, 0.015, true.shape)
    noisy[30:50, 3], shown[30:50, 3] = rng.normal(0, 1, (20, 3, 3)), 0
    steady = steadied(noisy, shown, times, np.zeros((4, 3, 3)))
    assert np.ptp(steady[:, [1, 3]], axis=0).max() < 0.02
    assert steady[:, 2] == pytest.approx(true[:, 2], abs=0.08)


def test_a_hand_that_the_body_has_the_wrong_way_round_is_turned_over(monkeypatch):
    def turned_over(pose, hand):
        angles = (pose := posed_hand(pose, hand)).angles.copy()
        angles[[JOINT["right_elbow"], JOINT["right_wrist"]], 0] += 1.4 * (hand.side == "right")
        return replace(pose, angles=angles)

    monkeypatch.setattr("volpose_addon.core.body_fit.fit.posed_hand", turned_over)
    monkeypatch.setattr("volpose_addon.core.body_fit.hands.RESOLVED", 2)
    take, errors = Take(), []
    take.numbers = range(4, 8)
    for settings in (replace(SETTINGS, track_fingers=False), SETTINGS):
        list((tracker := Tracker(take, settings)).run())
        true = [closing(number).joints for number in take.numbers]
        errors.append(np.linalg.norm(tracker.track().motion.positions - true, axis=2)[:, RIGHT].mean())
    assert errors[0] > 0.03 and errors[1] < 0.008
