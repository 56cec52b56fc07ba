from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from volpose_addon.core.body_fit.landmarks import BODY
from volpose_addon.core.body_model.joint_limits import HIGHEST, LOWEST, SPREAD, USUAL
from volpose_addon.core.body_model.pose import Pose
from volpose_addon.core.body_model.solver import FreeParameters, PointConstraint, advanced, equations, step
from volpose_addon.core.body_model.template import JOINT, template
from volpose_addon.core.model.skeleton import ALL_JOINTS, opposite

SKIN = template().body[:900]
FREE = FreeParameters(BODY, template().modes("build", "size"), scale=True)


def random_pose(seed, boldness=0.5):
    rng = np.random.default_rng(seed)
    angles = np.clip(USUAL + boldness * rng.normal(size=USUAL.shape) * SPREAD, LOWEST, HIGHEST)
    angles[0] = 0
    shape = np.zeros(len(template().mode_names))
    shape[FREE.modes] = rng.normal(0, boldness, len(FREE.modes))
    return Pose(rng.normal(size=3), Rotation.random(random_state=seed).as_matrix(), angles, 1.1, shape)


@pytest.mark.parametrize("seed", range(3))
def test_the_analytic_gradient_is_the_numeric_one(seed):
    pose = random_pose(seed)
    constraint = PointConstraint(template().joints, random_pose(seed + 10).joints, np.full(len(ALL_JOINTS), 0.1))
    gradient = equations(pose, [constraint], FREE)[1] - equations(pose, [], FREE)[1]

    def cost(change):
        return np.sum(constraint(advanced(pose, FREE, change)).residuals.astype(float) ** 2) / 2

    numeric = [(cost(increment) - cost(-increment)) / 0.02 for increment in 0.01 * np.eye(len(gradient))]
    assert np.allclose(gradient, numeric, rtol=0.01, atol=0.002 * np.abs(gradient).max())


@pytest.mark.parametrize("seed", range(3))
def test_a_pose_is_recovered_from_its_skin(seed):
    true = random_pose(seed)
    constraint = PointConstraint(SKIN, true.skinned(SKIN), np.full(len(SKIN), 0.001))
    pose = replace(Pose.usual(), place=true.place + 0.1, heading=true.heading)
    for _ in range(15):
        pose = step(pose, [constraint], FREE)
    assert np.linalg.norm(pose.joints - true.joints, axis=1)[BODY].max() < 0.005


def test_angles_and_rotations_agree():
    pose = random_pose(0)
    assert np.allclose(Pose.usual().turned_to(dict(enumerate(pose.rotations))).angles, pose.angles, atol=1e-4)


def test_the_same_angles_on_the_other_side_give_the_mirror_image():
    twins = [JOINT[opposite(name)] for name in ALL_JOINTS]
    pose = replace(random_pose(1), place=np.zeros(3), heading=np.eye(3))
    pose.angles[:6] = 0
    assert np.allclose(replace(pose, angles=pose.angles[twins]).joints[twins] * [-1, 1, 1], pose.joints, atol=1e-3)
