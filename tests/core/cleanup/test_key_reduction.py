from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation, Slerp

from volpose_addon.core.body_model.sample import sample_pose
from volpose_addon.core.cleanup.key_reduction import needed_keys
from volpose_addon.core.model.motion import Motion
from volpose_addon.core.model.skeleton import ALL_JOINTS, HUMAN


def posed(frames, root, local):
    rotations, rest = local.copy(), sample_pose().joints - sample_pose().joints[0]
    for joint, parent in enumerate(HUMAN.parents[1:], 1):
        rotations[:, joint] = rotations[:, parent] @ local[:, joint]
    return Motion(HUMAN, rest, rest + 0.02, frames, 30.0, root, rotations, np.ones(local.shape[:2]))


@pytest.mark.parametrize("tolerance", [0.001, 0.01])
def test_no_joint_strays_past_the_tolerance_and_still_bones_keep_two_keys(tolerance):
    rng, frames = np.random.default_rng(0), np.delete(np.arange(120), [30, 31, 77])
    waves = 0.4 * np.sin(frames[:, None, None] * rng.uniform(0.02, 0.1, (len(ALL_JOINTS), 3)))
    waves[:, 0, 2], waves[:, 22:] = frames * 0.1, 0  # two whole turns, with still fingers
    local = Rotation.from_rotvec(waves.reshape(-1, 3)).as_matrix().reshape(*waves.shape, 3)
    motion = posed(frames, waves[:, 1], local)
    places, turns = needed_keys(motion, tolerance)
    root = np.column_stack([np.interp(frames, frames[places], axis[places]) for axis in motion.root.T])
    drawn = [Slerp(frames[k], Rotation.from_matrix(local[k, j]))(frames).as_matrix() for j, k in enumerate(turns.T)]
    strays = np.linalg.norm(posed(frames, root, np.stack(drawn, axis=1)).positions - motion.positions, axis=2)
    assert tolerance / 2 < strays.max() < 1.1 * tolerance  # Blender's blend differs a little from a slerp
    assert turns[:, :22].mean() < 0.6 and (turns[:, 22:].sum(axis=0) == 2).all()
    lone = replace(motion, frames=frames[:1], root=motion.root[:1], rotations=motion.rotations[:1])
    assert needed_keys(lone, tolerance)[1].all()
