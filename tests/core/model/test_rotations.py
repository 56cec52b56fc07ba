import numpy as np
from scipy.spatial.transform import Rotation

from volpose_addon.core.model.rotations import frame, nearest_rotations, swing, turn, unit

FIRST, SECOND = np.random.default_rng(0).normal(size=(2, 200, 3))


def test_a_swing_reaches_its_target_by_the_least_angle():
    turns = swing(FIRST, SECOND)
    assert np.allclose(np.einsum("nab,nb->na", turns, unit(FIRST)), unit(SECOND), atol=1e-5)
    between = np.arccos(np.sum(unit(FIRST) * unit(SECOND), axis=1))
    assert np.allclose(Rotation.from_matrix(turns).magnitude(), between, atol=1e-4)


def test_parallel_and_opposite_directions_still_give_rotations():
    assert np.allclose(swing(FIRST, FIRST), np.eye(3), atol=1e-3)
    assert np.allclose(np.einsum("nab,nb->na", swing(FIRST, -FIRST), FIRST), -FIRST, atol=1e-3)


def test_two_turned_directions_give_back_their_rotation():
    turns = Rotation.random(200, random_state=1)
    assert np.allclose(turn((FIRST, SECOND), (turns.apply(FIRST), turns.apply(SECOND))), turns.as_matrix(), atol=1e-6)


def test_any_matrix_has_a_proper_rotation_nearest_to_it():
    nearest = nearest_rotations(np.random.default_rng(2).normal(size=(100, 3, 3)))
    assert np.allclose(np.linalg.det(nearest), 1)
    assert np.allclose(nearest_rotations(3 * nearest), nearest)


def test_directions_that_are_zero_or_parallel_still_give_axes():
    firsts = np.array([[0.0, 0, 0], [0, 0, 2], [0, 0, 2]])
    axes = frame(firsts, np.array([[1.0, 0, 0], [0, 0, 1], [0, 0, 0]]))
    assert np.allclose(np.linalg.det(axes), 1) and np.allclose(axes[1:, :, 0], [0, 0, 1])
