"""Rigid transforms, as (4, 4) matrices."""

import numpy as np
from scipy.spatial.transform import Rotation

from ..model.arrays import Floats
from ..model.rotations import cross


def rigid(rotation: Floats, translation: Floats) -> Floats:
    matrix = np.eye(4)
    matrix[:3, :3], matrix[:3, 3] = rotation, np.ravel(translation)
    return matrix


def moved(matrix: Floats, points: Floats, precise: bool = False) -> Floats:
    """(..., 3) points under a transform: in their own precision, or in double where they may land far away."""
    if precise and np.array_equal(matrix, np.eye(4)):
        return points
    matrix = matrix.astype(float if precise else points.dtype)
    return points @ matrix[:3, :3].T + matrix[:3, 3]


def moved_frame(matrix: Floats, points: Floats) -> Floats:
    """(n, 3) points under a transform, rounded to single precision as Blender holds them. The identity keeps them."""
    if np.array_equal(matrix, np.eye(4)):
        return points
    columns = matrix[:3, :3] @ points.T + matrix[:3, 3:]  # far quicker than rows of three
    return columns.T.astype(np.float32, order="C")


def se3_increment(step: Floats) -> Floats:
    """The transforms of (..., 6) steps: a rotation vector, then a translation."""
    matrices = np.tile(np.eye(4), (*step.shape[:-1], 1, 1))
    matrices[..., :3, :3], matrices[..., :3, 3] = Rotation.from_rotvec(step[..., :3]).as_matrix(), step[..., 3:]
    return matrices


def se3_jacobian(points: Floats, gradients: Floats) -> Floats:
    """(..., 6): how measures of the points change with an increment, given their (..., 3) gradients."""
    return np.concatenate([cross(points, gradients), gradients], axis=-1)


def align(source: Floats, target: Floats) -> Floats:
    """The transform with the least mean squared distance between matching (n, 3) points.

    This is the paper's objective. It has a closed solution, so it needs no gradient descent.
    """
    start, end = source.mean(axis=0), target.mean(axis=0)
    rotation = Rotation.align_vectors(target - end, source - start)[0].as_matrix()
    return rigid(rotation, end - rotation @ start)
