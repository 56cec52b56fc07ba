from dataclasses import replace

import numpy as np
from scipy.spatial.transform import Rotation

from volpose_addon.core.model.motion import Motion
from volpose_addon.core.model.skeleton import HUMAN, PAPER_SKELETON, Joints


def random_joints(seed):
    positions, tails = np.random.default_rng(seed).normal(size=(2, 15, 3))
    return Joints(PAPER_SKELETON, positions, tails, Rotation.random(15, random_state=seed).as_matrix(), np.ones(15))


def test_a_still_gives_back_its_joints():
    for joints in map(random_joints, range(5)):
        again = Motion.still(joints).at(0)
        assert np.allclose(again.positions, joints.positions)
        assert np.allclose(again.tails, joints.tails)


def test_bridged_frames_lie_between_their_neighbours_and_have_no_confidence():
    still = Motion.still(random_joints(0))
    turned = Rotation.from_euler("z", [[0], [40]], degrees=True).as_matrix()[:, None] @ still.rotations
    ends = replace(
        still, frames=np.array([2, 6]), root=np.eye(3)[:2], rotations=turned, confidence=np.ones((2, 15))
    ).bridged(np.array([1, 2, 4, 6]))
    assert ends.confidence[:, 0].tolist() == [0, 1, 0, 1]
    assert np.allclose(ends.root, [[1, 0, 0], [1, 0, 0], [0.5, 0.5, 0], [0, 1, 0]])
    assert np.allclose(ends.rotations[2], Rotation.from_euler("z", 20, degrees=True).as_matrix() @ still.rotations[0])


def test_a_skeleton_takes_any_bone_and_any_bone_may_translate():
    from volpose_addon.core.model.skeleton import Role, Skeleton

    skeleton = HUMAN.only(("pelvis", "left_wrist")).with_bone("ball_1", "left_wrist", Role.PROP)
    assert skeleton.parents == (-1, 0, 1) and not skeleton.having(Role.FINGER).any()
    assert Skeleton.from_arrays({name: np.array(values) for name, values in vars(skeleton).items()}) == skeleton
    rest, quarter = np.array([[0.0, 0, 0], [1, 0, 0], [2, 0, 0]]), np.array([[0.0, -1, 0], [1, 0, 0], [0, 0, 1]])
    shifts = np.zeros((2, 3, 3))
    shifts[1, 1:] = (0, 0, 1), (2, 0, 0)
    turns = np.array([[np.eye(3), quarter, np.eye(3)]] * 2)
    motion = Motion(skeleton, rest, rest, np.array([1, 3]), 30, np.zeros((2, 3)), turns, np.ones((2, 3)), shifts)
    assert np.allclose(motion.bridged(np.array([1, 2, 3])).positions[:, 2], [[1, 1, 0], [1, 2, 0.5], [1, 3, 1]])
