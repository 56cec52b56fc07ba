"""Rotation matrices from directions, for any number of leading axes."""

import numpy as np
from scipy.spatial.transform import Rotation

from .arrays import Floats

_ASKEW = np.array([0.3, -0.8, 0.5])  # along no axis


def unit(vectors: Floats) -> Floats:
    return vectors / (np.sqrt(np.einsum("...c,...c->...", vectors, vectors))[..., None] + np.float32(1e-12))


def cross(first: Floats, second: Floats) -> Floats:
    """As np.cross, whose handling of axes costs more than the solver's small products do."""
    ahead, behind = [1, 2, 0], [2, 0, 1]
    return first[..., ahead] * second[..., behind] - first[..., behind] * second[..., ahead]


def plane_across(normal: Floats) -> Floats:
    """(2, 3): unit axes at right angles to a (3,) normal and to each other."""
    return np.linalg.svd(normal[None])[2][1:]


def frame(first: Floats, second: Floats) -> Floats:
    """The right-handed axes, as columns, with one along `first` and the next towards `second`.

    Where a direction is zero or the two are parallel, any axes that suit the rest are given.
    """
    first = unit(_or_else(first, (0.6, 0.0, 0.8)))
    third = unit(_or_else(cross(first, np.asarray(second)), cross(first, _ASKEW)))
    return np.stack([np.broadcast_to(first, third.shape), cross(third, first), third], axis=-1)


def _or_else(vectors: Floats, other: Floats | tuple[float, ...]) -> Floats:
    empty = np.einsum("...c,...c->...", vectors, vectors) < 1e-18
    return np.where(empty[..., None], other, vectors) if empty.any() else vectors


def turn(source: tuple[Floats, Floats], target: tuple[Floats, Floats]) -> Floats:
    """The rotation that takes one pair of directions to another; the first of each matches exactly."""
    return frame(*target) @ frame(*source).swapaxes(-1, -2)


def swing(source: Floats, target: Floats) -> Floats:
    """The smallest rotation that takes one direction to another."""
    # The tiny offset picks an axis for directions that are parallel or opposite.
    axis = cross(unit(source), unit(target)) + 1e-7 * _ASKEW
    return turn((source, axis), (target, axis))


def nearest_rotations(matrices: Floats) -> Floats:
    """To (..., 3, 3) blends of rotations."""
    left, _, right = np.linalg.svd(matrices)
    left[..., 2] *= np.linalg.det(left @ right)[..., None]
    return left @ right


def continuous_quaternions(matrices: Floats) -> Floats:
    """(frames, 4) with the scalar last. Either sign is the same turn, but between opposite signs a bone would spin."""
    turns = Rotation.from_matrix(matrices).as_quat()
    flips = np.append(turns[0, 3], np.sum(turns[1:] * turns[:-1], axis=1)) < 0
    return turns * np.cumprod(np.where(flips, -1, 1))[:, None]


def squared(rotation: Floats) -> Floats:
    """The nearest rotation to a (3, 3) one that takes axes to axes."""
    axes = np.vstack([np.eye(3), -np.eye(3)])
    cube = np.array([np.column_stack([x, y, np.cross(x, y)]) for x in axes for y in axes if x @ y == 0])
    return cube[np.einsum("nab,ab->n", cube, rotation).argmax()]
