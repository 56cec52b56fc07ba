from dataclasses import replace
from io import BytesIO
from itertools import islice
from unittest.mock import patch

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from volpose_addon.core.body_model.sample import sample_figure, sample_pose
from volpose_addon.core.body_model.template import JOINT
from volpose_addon.core.cleanup.pins import hold_pins
from volpose_addon.core.geometry.point_cloud import sample as spread
from volpose_addon.core.model.errors import VolPoseError
from volpose_addon.core.model.settings import Settings
from volpose_addon.core.model.skeleton import PAPER_JOINTS
from volpose_addon.core.model.surface import Surface
from volpose_addon.core.tracking.hinges import ARMS, ELBOWS, rehinged, unwound
from volpose_addon.core.tracking.tracker import Tracker

LIMBS = PAPER_JOINTS[3:]
SETTINGS = Settings(fingers=False)


def waving(number):
    pose, phase = sample_pose(), np.sin(number / 4)
    pose.angles[[JOINT["left_elbow"], JOINT["right_knee"], JOINT["right_shoulder"]], 1] += 0.4 * (1 + phase)
    heading = Rotation.from_euler("z", 0.03 * number).as_matrix()
    return replace(pose, place=pose.place + np.array([0.02 * number, 0, 0]), heading=heading)


class Take:
    """In millimetres."""

    def __init__(self, numbers, pose=waving, bad=()):
        self.numbers, self.pose, self._bad, self._made = list(numbers), pose, bad, {}

    def read(self, number):
        if number in self._bad:
            raise VolPoseError(f"frame {number} is cut short")
        if number not in self._made:
            cloud = spread(sample_figure(self.pose(number)), 40_000)
            self._made[number] = Surface(cloud.points * 1000, cloud.colours)
        return self._made[number]


def tracked(take, settings=SETTINGS, **options):
    tracker = Tracker(take, settings, **options)
    shares = [share for share, _ in tracker.run()]
    assert shares == sorted(shares) and shares[-1] == 1
    return tracker


def errors(track, take):
    motion = track.motion
    found = motion.positions[:, [motion.names.index(name) for name in LIMBS]]
    true = [take.pose(number).joints[[JOINT[name] for name in LIMBS]] for number in motion.frames]
    return np.linalg.norm(found - true, axis=2)


def stored(state):
    file = BytesIO()
    np.savez(file, **state)
    return dict(np.load(BytesIO(file.getvalue()), allow_pickle=False))


@pytest.fixture(scope="module")
def take():
    return Take([*range(1, 12), *range(14, 20)], bad={7})


@pytest.fixture(scope="module")
def tracker(take):
    return tracked(take)


def test_a_take_is_followed_across_gaps_and_a_bad_frame_is_named_bridged_and_doubted(tracker, take):
    track = tracker.track()
    assert track.motion.frames.tolist() == take.numbers and track.estimate.placement.unit == "mm"
    assert errors(track, take).mean() < 0.01 and errors(track, take).max() < 0.03
    assert track.faults == {7: "frame 7 is cut short"} and track.motion.doubtful.tolist() == [7]
    assert np.nanmax(track.distances) < 0.004
    assert np.allclose(track.estimate.joints.positions, track.motion.positions[track.bind])


def test_a_cancelled_run_keeps_what_is_done_and_resumes_to_the_same_end(tracker, take):
    cancelled = Tracker(take, SETTINGS)
    assert cancelled.track() is None
    list(islice(cancelled.run(), 8))
    assert 1 < len(cancelled.track().motion.frames) < len(take.numbers)
    resumed = tracked(take, state=stored(cancelled.state()))
    assert np.abs(resumed.track().motion.positions - tracker.track().motion.positions).max() < 0.002
    with pytest.raises(VolPoseError, match="changed"):
        Tracker(Take(range(5)), SETTINGS, state=cancelled.state())


def test_a_cut_to_quite_another_pose_is_recovered_from():
    def cut(number):
        pose = waving(number)
        if number > 3:
            pose.angles[[JOINT["left_shoulder"], JOINT["right_shoulder"]], 2] = -0.9
            pose = replace(pose, place=pose.place + 1, heading=Rotation.from_euler("z", 2.5).as_matrix())
        return replace(pose)

    take = Take(range(8), cut)
    assert errors(tracked(take).track(), take).max() < 0.04


def test_an_elbow_that_is_forced_backwards_is_bent_forwards_by_twisting_the_arm():
    pose, arms = sample_pose(), np.ravel(ARMS)
    assert rehinged(pose) is None
    pose = replace(pose, angles=pose.angles.copy())
    pose.angles[arms] = np.radians([[-100, 10, 40], [40, -35, 30], [80, 10, 20]] * 2)
    turned = rehinged(pose)
    assert np.allclose(np.degrees(turned.angles[ELBOWS, 1:]), [np.hypot(35, 30), 0])
    assert np.abs(turned.angles[arms, 0]).max() < np.radians(60)
    assert np.abs(turned.rotations[arms[2::3]] - pose.rotations[arms[2::3]]).max() < 1e-4
    assert np.linalg.norm(turned.joints - pose.joints, axis=1).max() < 0.03


def test_a_straight_arm_that_is_wound_to_its_limit_is_tried_unwound_with_the_hand_as_it_was():
    pose = sample_pose()
    pose.angles[np.ravel(ARMS)] = np.radians([[-110, 80, -40], [45, 5, 0], [75, 20, -40]] * 2)
    pose.angles[ELBOWS[1], 1] = np.radians(80)
    turned = unwound(pose, 0)
    assert np.abs(turned.angles[ARMS[0], 0]).max() < np.radians(50)
    assert np.abs(turned.rotations[ARMS[0][2]] - pose.rotations[ARMS[0][2]]).max() < 1e-4
    assert unwound(turned, 0) is None and unwound(pose, 1) is None


def test_arms_that_turn_over_unseen_while_they_are_straight_still_bend_as_elbows_do():
    def reaching(number):
        pose, twist = sample_pose(), -75 if number < 3 else 85
        arm = [[twist, 10, 10], [-twist / 2, abs(number - 3) * 13, 0], [-twist / 2, 0, 0]]
        pose.angles[np.ravel(ARMS)] = np.radians(arm * 2)
        return replace(pose)

    take = Take(range(11), reaching)
    with patch("volpose_addon.core.tracking.tracker.by_clearness", return_value=[0]):
        turns = tracked(take).track().motion.rotations[6:, np.ravel(ARMS)[::3]]
    true = np.array([reaching(number).rotations[np.ravel(ARMS)[::3]] for number in range(6, 11)])
    assert Rotation.from_matrix((turns @ true.swapaxes(2, 3)).reshape(-1, 3, 3)).magnitude().max() < np.radians(25)


def test_a_second_take_keeps_the_actors_skeleton(tracker):
    actor, other = tracker.track().motion, Take(range(30, 35))
    track = tracked(other, actor=actor).track()
    assert np.allclose(track.motion.rest, actor.rest, atol=1e-6) and errors(track, other).mean() < 0.012
    with pytest.raises(VolPoseError, match="other method"):
        Tracker(other, Settings(method="geometric"), actor=actor)


def test_a_pin_is_met_and_fades_over_its_neighbours(tracker, take):
    before, wrist = tracker.track().motion, JOINT["left_wrist"]
    pin = before.positions[2, wrist] + [0, 0, 0.04]
    again = Tracker(take, SETTINGS, state=stored(tracker.state()))
    again.pin(3, {3: {"left_wrist": pin * 1000}})
    after = hold_pins(again.track().motion, {3: {"left_wrist": pin}})
    moved = np.linalg.norm(after.positions - before.positions, axis=2)[:, wrist]
    assert np.linalg.norm(after.positions[2, wrist] - pin) < 0.004
    assert moved[2] > moved[4] > moved[8] > 0.002 > moved[-1]


def test_the_geometric_method_keeps_its_sides_and_its_bone_lengths():
    take = Take(range(0, 12, 3))
    track = tracked(take, Settings(method="geometric", views=6)).track()
    assert track.motion.names == PAPER_JOINTS
    assert errors(track, take).mean() < 0.035 and errors(track, take).max() < 0.1


def test_a_take_of_only_bad_frames_fails_with_the_first_reason():
    with pytest.raises(VolPoseError, match="frame 0 is cut short"):
        tracked(Take(range(3), bad={0, 1, 2}))
