from dataclasses import replace

import numpy as np
from scipy.spatial.transform import Rotation

from volpose_addon.core.body_fit.hands import borne_out, find_hand, finger_bones, hand_landmark_skin
from volpose_addon.core.body_model.sample import sample_figure, sample_pose
from volpose_addon.core.body_model.template import JOINT, template
from volpose_addon.core.geometry.point_cloud import sample as spread
from volpose_addon.core.geometry.spheres import fibonacci_directions
from volpose_addon.core.model.skeleton import SIDES
from volpose_addon.core.model.surface import Surface
from volpose_addon.core.pipeline import Session
from volpose_addon.core.scan.outer_surface import find_outer_surface

HAND = [JOINT[f"left_{kind}"] for kind in ("wrist", "middle_1", "middle_2", "middle_3")]
LENGTH = np.linalg.norm(template().tails.points - template().joints.points, axis=1)[HAND].sum()


def hand_of(surface):
    """The left one's length, and how far its tip is from its wrist."""
    joints = Session(surface).solve().joints
    reach = np.linalg.norm(joints.tails[HAND[-1]] - joints.positions[HAND[0]])
    return np.linalg.norm(joints.tails - joints.positions, axis=1)[HAND].sum(), reach


def test_a_lump_is_a_fist_and_no_tiny_hand(fuse):
    pose = sample_pose()
    for side in SIDES:
        pose.angles[np.reshape(finger_bones(side)[3:], (4, 3)), 2] = np.radians([80, 90, 50])
        pose.angles[finger_bones(side)[:3], 1:] = np.radians([[-10, 20], [-30, 15], [-30, 10]])
    cloud = spread(sample_figure(replace(pose)), 150_000)
    length, reach = hand_of(fuse(cloud.points, cloud.colours))
    assert abs(length / LENGTH - 1) < 0.13 and reach < 0.65 * length


def test_landmarks_that_take_a_palm_for_a_back_are_dropped(sample):
    pose, cloud, wrist = sample_pose(), spread(sample, 250_000), JOINT["left_wrist"]
    hand = find_hand("left", pose, cloud, find_outer_surface(cloud.points, 0.004, 0.02), fingers=False)
    true = pose.skinned(hand_landmark_skin("left"))
    half_turn = Rotation.from_rotvec(np.pi * pose.rotations[wrist][:, 0])
    for landmarks, is_kept in (true, True), (true[0] + half_turn.apply(true - true[0]), False):
        assert borne_out(pose, replace(hand, landmarks=landmarks, support=np.full(21, 0.4))).support.any() == is_kept


def test_fingers_do_not_grow_round_a_ball():
    pose = sample_pose()
    cloud, wrist = spread(sample_figure(pose), 150_000), JOINT["left_wrist"]
    centre = pose.joints[JOINT["left_middle_1"]] + pose.rotations[wrist] @ [0.01, 0, -0.125]
    own = np.linalg.norm(cloud.points - centre, axis=1) > 0.115
    points = np.vstack([cloud.points[own], centre + 0.115 * fibonacci_directions(15_000)])
    colours = np.vstack([cloud.colours[own], np.tile(np.uint8([205, 155, 125]), (15_000, 1))])
    assert abs(hand_of(Surface(points, colours))[0] / LENGTH - 1) < 0.1
