import numpy as np
import pytest

from volpose_addon.core.geometry.rays import nearest_to_line, on_plane, on_sphere
from volpose_addon.core.lifting.banded import solve_banded
from volpose_addon.core.model.keypoints import KEYPOINTS, both
from volpose_addon.core.model.rotations import unit
from volpose_addon.core.triangulation.intersection import intersect
from volpose_addon.core.triangulation.robust_triangulation import Consensus, Rays


def test_a_ray_meets_its_sphere_at_the_nearer_answer():
    origins, centres, joints = np.random.default_rng(0).normal(size=(3, 200, 3))
    directions, radii = unit(joints - origins), np.linalg.norm(joints - centres, axis=1)
    assert np.allclose(on_sphere(origins, directions, centres, radii, joints), joints)
    ends = [on_sphere(origins, directions, centres, radii, joints + far * directions) for far in (-99, 99)]
    assert (np.sum((ends[1] - ends[0]) * directions, axis=1) > 0).all()


def test_a_ray_that_misses_keeps_the_length():
    met = on_sphere(np.zeros(3), np.array([0, 0, 1.0]), np.array([1.0, 0, 4]), 0.3, np.zeros(3))
    assert np.allclose(met, [0.7, 0, 4])


def test_rays_meet_lines_and_the_ground():
    starts, joints = np.random.default_rng(1).normal(size=(2, 50, 3))
    assert np.allclose(nearest_to_line(unit(joints), starts, unit(joints - starts)), joints)
    met = on_plane(unit(np.array([[0, 1.0, 2], [0, -1, 2]])), np.array([0, -1.0, 0]), 1.5)
    assert np.allclose(met[0], [0, 1.5, 3]) and np.isnan(met[1]).all()


@pytest.mark.parametrize("count", [1, 2, 3, 9])
def test_the_banded_solve_is_the_dense_one(count):
    rng, size, shared = np.random.default_rng(count), 4, 3
    frame = np.append(np.repeat(np.arange(count), size), [-1] * shared)
    reach = np.repeat(np.arange(count), 8)[:, None]
    rows = rng.normal(size=(len(reach), len(frame))) * ((np.abs(frame - reach) <= 1) | (frame < 0))
    matrix, slope = rows.T @ rows + np.eye(len(frame)), rng.normal(size=len(frame))
    blocks = matrix[:-shared, :-shared].reshape(count, size, count, size)
    bands = [np.array([blocks[t, :, t + k] for t in range(count - k)]) for k in range(min(3, count))]
    border, corner = matrix[:-shared, -shared:].reshape(count, size, shared), matrix[-shared:, -shared:]
    steps, change = solve_banded(bands, border, corner, slope[:-shared].reshape(count, size), slope[-shared:])
    assert np.allclose(np.append(steps, change), np.linalg.solve(matrix, slope))


def test_a_joint_that_one_view_sees_takes_the_other_sides_length():
    truth = np.random.default_rng(2).normal(0, 0.3, (len(KEYPOINTS), 3))
    elbows, (wrist, other) = both("elbow"), both("wrist")
    truth[[wrist, other]] = truth[elbows] + [[0.15, 0.2, 0], [0, 0, 0.25]]
    directions, weights = np.array([[0, 1.0, 0], [1, 0, 0]]), np.ones((2, len(KEYPOINTS)))
    origins, guess = truth - 3 * directions[:, None], truth.copy()
    origins[1, wrist] += 0.4
    weights[1, wrist] = 0.1
    guess[wrist, 1] += 0.1
    crossing = intersect(Consensus(Rays(origins, directions, weights), guess), 0.03, None)
    assert np.allclose(crossing.points, truth, atol=1e-6)
