"""What the whole-take solve asks the body to match: the picture, the pose model's 3D pose, and known lengths."""

import numpy as np

from ..model.arrays import Floats, Indices
from ..model.rotations import unit
from .keypoints import Observations
from .noise_model import NoiseModel
from .normal_equations import GAIN, NormalEquations

REACH = 3.0  # standard deviations past which a keypoint is distrusted


def ray_misses(points: Floats, sightings: Observations, depths: Floats) -> Floats:
    """(frames, keypoints, 2): the reprojection error, as metres at the person's distance."""
    points = sightings.to_own_camera(points)
    return (points[..., :2] / np.maximum(points[..., 2:], 0.1) - sightings.rays[..., :2]) * depths[:, None, None]


def match_picture(equations: NormalEquations, sightings: Observations, depths: Floats, errors: Floats) -> None:
    points = sightings.to_own_camera(equations.points)
    misses = ray_misses(equations.points, sightings, depths)
    weights = _trusted(misses, sightings.ray_weights[..., None] / errors[:, None])
    ahead = np.maximum(points[..., 2:], 0.1)
    gradients = np.zeros((*misses.shape, 3))
    gradients[..., :2], gradients[..., 2] = np.eye(2), -points[..., :2] / ahead
    gradients = sightings.to_first_camera(gradients)
    equations.add(equations.along(gradients * (weights * depths[:, None, None] / ahead)[..., None]), weights * misses)


def relative_misses(points: Floats, sightings: Observations, gain: float) -> Floats:
    """(frames, keypoints, 3): from the pose model's 3D pose, laid over the points."""
    misses, weights = gain * sightings.to_own_camera(points) - sightings.relative, sightings.relative_weights[..., None]
    return misses - np.sum(weights * misses, axis=1, keepdims=True) / weights.sum(axis=1, keepdims=True)


def match_pose_model(equations: NormalEquations, sightings: Observations, gain: float, errors: Floats) -> None:
    """Its pose has no place of its own, so the mean is taken out of both sides."""
    misses = relative_misses(equations.points, sightings, gain)
    weights = _trusted(misses, sightings.relative_weights[..., None] / errors).astype(np.float32)
    shares = weights**2 / np.sum(weights**2, axis=1, keepdims=True)
    rows = equations.jacobian.copy()
    rows[..., GAIN] = equations.points - equations.points[:, :1]
    rows = sightings.jacobian_in_own_camera(rows)
    rows -= np.einsum("fkc,fkcn->fcn", shares, rows)[:, None]
    rows *= np.float32(gain) * weights[..., None]
    equations.add(rows, weights * (misses - np.sum(shares * misses, axis=1, keepdims=True)))


def match_network(equations: NormalEquations, sightings: Observations, gain: float, habits: NoiseModel) -> None:
    """Bone by bone, since a wrong elbow carries the wrist along. A hidden bone is still a fair guess."""
    bones = habits.bones
    lines = sightings.to_own_camera(bones @ equations.points)
    misses = gain * lines - habits.stretches[:, None] * (bones @ sightings.relative)
    sure = (sightings.relative_weights @ np.abs(bones).T / 2)[..., None] ** 0.7
    weights = _trusted(misses, sure / habits.bone_errors)
    jacobian = equations.jacobian
    rows = (bones.astype(np.float32) @ jacobian.reshape(*jacobian.shape[:2], -1)).reshape(*misses.shape, -1)
    rows = sightings.jacobian_in_own_camera(rows)
    rows[..., GAIN] = lines
    equations.add(rows * (gain * weights[..., None]).astype(np.float32), weights * misses)


def match_spans(equations: NormalEquations, ends: Indices, lengths: Floats, errors: Floats) -> None:
    """Distances between (n, 2) pairs of keypoints that have a joint between them, and so vary a little."""
    lines = equations.points[:, ends[:, 1]] - equations.points[:, ends[:, 0]]
    misses = np.linalg.norm(lines, axis=2, keepdims=True) - lengths[:, None]
    weights = _trusted(misses, 1 / errors[:, None])
    gradients = (weights * unit(lines))[:, :, None]
    equations.add(equations.along(gradients, ends[:, 1]) - equations.along(gradients, ends[:, 0]), weights * misses)


def _trusted(misses: Floats, weights: Floats) -> Floats:
    return weights / np.sqrt(1 + np.sum((weights * misses) ** 2, axis=-1, keepdims=True) / REACH**2)
