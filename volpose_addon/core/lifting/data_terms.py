"""What the whole-take solve asks the body to match: the picture, the pose model's 3D pose, and known lengths."""

import numpy as np

from ..body_model.solver import robust_weight
from ..model.arrays import Floats, Indices
from ..model.rotations import unit
from .keypoints import Observations, centred
from .noise_model import NoiseModel
from .normal_equations import GAIN, NormalEquations

REACH = 3.0  # standard deviations past which a keypoint loses weight


def ray_residuals(points: Floats, observed: Observations, depths: Floats) -> Floats:
    """(frames, keypoints, 2): the reprojection error, as metres at the person's distance."""
    points = observed.to_own_camera(points)
    return (points[..., :2] / np.maximum(points[..., 2:], 0.1) - observed.rays[..., :2]) * depths[:, None, None]


def match_picture(equations: NormalEquations, observed: Observations, depths: Floats, errors: Floats) -> None:
    points = observed.to_own_camera(equations.points)
    residuals = ray_residuals(equations.points, observed, depths)
    weights = _robust_weights(residuals, observed.ray_weights[..., None] / errors[:, None])
    ahead = np.maximum(points[..., 2:], 0.1)
    gradients = np.zeros((*residuals.shape, 3))
    gradients[..., :2], gradients[..., 2] = np.eye(2), -points[..., :2] / ahead
    gradients = observed.to_first_camera(gradients)
    equations.add(
        equations.along(gradients * (weights * depths[:, None, None] / ahead)[..., None]), weights * residuals
    )


def relative_residuals(points: Floats, observed: Observations, gain: float) -> Floats:
    """(frames, keypoints, 3): from the pose model's 3D pose, laid over the points."""
    return centred(gain * observed.to_own_camera(points) - observed.relative, observed.relative_weights[..., None])


def match_pose_model(equations: NormalEquations, observed: Observations, gain: float, errors: Floats) -> None:
    """Its pose has no place of its own, so the mean is taken out of both sides."""
    residuals = relative_residuals(equations.points, observed, gain)
    weights = _robust_weights(residuals, observed.relative_weights[..., None] / errors).astype(np.float32)
    shares = weights**2 / np.sum(weights**2, axis=1, keepdims=True)
    rows = equations.jacobian.copy()
    rows[..., GAIN] = equations.points - equations.points[:, :1]
    rows = observed.jacobian_in_own_camera(rows)
    rows -= np.einsum("fkc,fkcn->fcn", shares, rows)[:, None]
    rows *= np.float32(gain) * weights[..., None]
    equations.add(rows, weights * centred(residuals, shares))


def match_network(equations: NormalEquations, observed: Observations, gain: float, noise: NoiseModel) -> None:
    """Bone by bone, since a wrong elbow carries the wrist along. A hidden bone is still a fair guess."""
    bones = noise.bones
    lines = observed.to_own_camera(bones @ equations.points)
    residuals = gain * lines - noise.stretches[:, None] * (bones @ observed.relative)
    sure = (observed.relative_weights @ np.abs(bones).T / 2)[..., None] ** 0.7
    weights = _robust_weights(residuals, sure / noise.bone_errors)
    jacobian = equations.jacobian
    rows = (bones.astype(np.float32) @ jacobian.reshape(*jacobian.shape[:2], -1)).reshape(*residuals.shape, -1)
    rows = observed.jacobian_in_own_camera(rows)
    rows[..., GAIN] = lines
    equations.add(rows * (gain * weights[..., None]).astype(np.float32), weights * residuals)


def match_spans(equations: NormalEquations, ends: Indices, lengths: Floats, errors: Floats) -> None:
    """Distances between (n, 2) pairs of keypoints that have a joint between them, and so vary a little."""
    lines = equations.points[:, ends[:, 1]] - equations.points[:, ends[:, 0]]
    residuals = np.linalg.norm(lines, axis=2, keepdims=True) - lengths[:, None]
    weights = _robust_weights(residuals, 1 / errors[:, None])
    gradients = (weights * unit(lines))[:, :, None]
    equations.add(equations.along(gradients, ends[:, 1]) - equations.along(gradients, ends[:, 0]), weights * residuals)


def _robust_weights(residuals: Floats, weights: Floats) -> Floats:
    return weights * robust_weight(weights * residuals, REACH)
