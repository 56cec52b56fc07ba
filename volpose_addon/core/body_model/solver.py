"""The one pose solver: Gauss-Newton on a skinned body, with analytic Jacobians.

Whatever is asked of the body is a Term: some of its points, each to be moved along one direction.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial.transform import Rotation

from ..model.arrays import Floats, Indices
from ..model.kinematics import forward_kinematics, transform
from ..model.rotations import cross
from .joint_limits import ANCESTORS, AXES, HIERARCHY, HIGHEST, LOWEST, PARENTS, SPREAD, USUAL
from .pose import Pose
from .template import Skin

LIMIT_SPREAD = np.radians(3)  # how far past its limit a joint may be forced
SHAPE_TAIL = 4.0  # standard deviations
LARGEST_TURN = 0.5  # radians in one step
# The sizes of step that cost as much as one standard deviation of error: they keep a step where it is linear.
_STEP_ANGLE, _STEP_PLACE, _STEP_SCALE, _STEP_SHAPE = 0.25, 0.05, 0.05, 1.5
_HELD = 1e14  # a damping so huge that it holds what is not free


@dataclass(frozen=True)
class Residuals:
    """Residuals in standard deviations: `gradient . (where a skin's point is - where it should be)`."""

    skin: Skin
    blend: Floats  # (len(skin), 3, 4)
    posed: Floats  # (len(skin), 3)
    chosen: Indices  # (n,), into the skin
    gradients: Floats  # (n, 3)
    residuals: Floats  # (n,)


Term = Callable[[Pose], Residuals]


@dataclass(frozen=True)
class FreeParameters:
    """What a solve may change. The pelvis's bone stands for the whole body's place and heading."""

    bones: Sequence[int]
    modes: Sequence[int] = ()
    scale: bool = False


@dataclass(frozen=True)
class PointConstraint:
    """Points of the body that are drawn towards given places."""

    skin: Skin
    places: Floats  # (n, 3)
    errors: Floats  # (n,), metres: one standard deviation
    reach: float = np.inf  # standard deviations past which a residual loses weight

    def __call__(self, pose: Pose) -> Residuals:
        blend = pose.blend(self.skin)
        posed = transform(blend, pose.shaped(self.skin))
        residuals = (posed - self.places) / self.errors[:, None]
        robust_weight = 1 / np.sqrt(1 + np.sum(residuals**2, axis=1) / self.reach**2)
        gradients = (robust_weight / self.errors)[:, None, None] * np.eye(3)
        chosen = np.repeat(np.arange(len(posed)), 3)
        return Residuals(
            self.skin, blend, posed, chosen, gradients.reshape(-1, 3), (residuals * robust_weight[:, None]).ravel()
        )


def step(
    pose: Pose, terms: Sequence[Term], free: FreeParameters, usual: Floats = USUAL, spread: Floats = SPREAD
) -> Pose:
    """One step towards the terms, against the priors of `usual` angles, the joints' limits and a usual shape."""
    hessian, gradient = equations(pose, terms, free, usual, spread)
    return advanced(pose, free, -balanced_solve(hessian, gradient))


def equations(
    pose: Pose, terms: Sequence[Term], free: FreeParameters, usual: Floats = USUAL, spread: Floats = SPREAD
) -> tuple[Floats, Floats]:
    """The damped normal equations, in the free bones' angles, the place, the scale and the free modes."""
    bones, modes = np.array(free.bones, int), np.array(free.modes, int)
    jacobians = _Jacobians(pose, bones, modes)
    stiffness, prior = angle_prior(pose, bones, usual, spread)
    # Characters are drawn far outside any population's proportions, so the prior on shape has heavy tails.
    common = 1 / (1 + (pose.shape[modes] / SHAPE_TAIL) ** 2)
    whole = [_STEP_PLACE**-2 if 0 in bones else _HELD] * 3 + [_STEP_SCALE**-2 if free.scale else _HELD]
    hessian = np.diag(np.concatenate([stiffness, whole, common + _STEP_SHAPE**-2]))
    gradient = np.concatenate([prior, np.zeros(4), common * pose.shape[modes]])
    for term in terms:
        rows = term(pose)
        jacobian = jacobians.of(rows)
        hessian += jacobian @ jacobian.T
        gradient += jacobian @ rows.residuals.astype(np.float32)
    return hessian, gradient


def angle_prior(pose: Pose, bones: Indices, usual: Floats = USUAL, spread: Floats = SPREAD) -> tuple[Floats, Floats]:
    """The damped diagonal and the gradient, each (..., 3 * bones), of the usual angles and the joints' limits."""
    angles = pose.angles.take(bones, axis=-2).reshape(*pose.angles.shape[:-2], -1)
    excess = angles - np.clip(angles, LOWEST[bones].ravel(), HIGHEST[bones].ravel())
    loose, limited = spread[bones].ravel() ** -2, np.where(excess != 0, LIMIT_SPREAD**-2, 0.0)
    return loose + limited + _STEP_ANGLE**-2, loose * (angles - usual[bones].ravel()) + limited * excess


def balanced_solve(hessian: Floats, gradient: Floats) -> Floats:
    """For one gradient, or several as columns. Scaled first, as pins and priors differ by many orders."""
    balance = hessian.diagonal() ** -0.5
    solved: Floats = np.linalg.solve(hessian * balance * balance[:, None], (balance * gradient.T).T)
    return np.asarray(balance * solved.T).T


def scale_change(hessian: Floats, gradient: Floats, free: FreeParameters) -> float:
    """The step in the scale's logarithm that equations which hold the scale would take if they did not."""
    at, loosened = 3 * len(free.bones) + 3, hessian.copy()
    loosened[at, at] += _STEP_SCALE**-2 - _HELD
    return float(-balanced_solve(loosened, gradient)[at])


def advanced(pose: Pose, free: FreeParameters, change: Floats) -> Pose:
    bones, modes = np.array(free.bones, int), np.array(free.modes, int)
    change = change * LARGEST_TURN / max(LARGEST_TURN, np.abs(change[: 3 * len(bones)]).max())
    turns, place, scale, reshaping = np.split(change, 3 * len(bones) + np.array([0, 3, 4]))
    shape = pose.shape.copy()
    shape[modes] += reshaping
    return replace(moved(pose, bones, turns, place), scale=pose.scale * float(np.exp(scale[0])), shape=shape)


def moved(pose: Pose, bones: Indices, turns: Floats, shift: Floats) -> Pose:
    """By (..., 3 * bones) changes of angle and a (..., 3) change of place."""
    turned = pose.angles.copy()
    turned[..., bones, :] += turns.reshape(*turns.shape[:-1], -1, 3)
    heading = Rotation.from_rotvec(turned[..., 0, :]).as_matrix() @ pose.heading
    turned[..., 0, :] = 0
    return replace(pose, place=pose.place + shift, heading=heading, angles=turned)


def pose_prior_cost(pose: Pose) -> Floats:
    """(bones,): how unusual each joint's angles are, in squared standard deviations."""
    excess = pose.angles - np.clip(pose.angles, LOWEST, HIGHEST)
    return np.sum(((pose.angles - USUAL) / SPREAD) ** 2 + (excess / LIMIT_SPREAD) ** 2, axis=1)


class _Jacobians:
    """How any point of the body moves with the free angles, the place, the scale and the free modes."""

    def __init__(self, pose: Pose, bones: Indices, modes: Indices) -> None:
        self._pose, self._modes = pose, modes
        axes = world_axes(pose)[bones]
        # A point p moves by axis x (p - joint), so along d by [p x d, d] . [axis, joint x axis].
        screws = np.concatenate([axes, cross(pose.joints[bones, None], axes)], axis=2)
        self._screws = screws.reshape(-1, 6).astype(np.float32)
        self._carried = np.ascontiguousarray(ANCESTORS[:, bones].T)
        if len(modes):
            bound = pose.bind_pose.joints.modes[:, :, modes]
            shifts = forward_kinematics(HIERARCHY, pose.linear, bound) - pose.linear @ bound
            self._shifts = shifts.reshape(len(bound), -1).astype(np.float32)

    def of(self, rows: Residuals) -> Floats:
        """(unknowns, n): transposed, so that each unknown's row is filled in place and in one run."""
        gradients = np.ascontiguousarray(rows.gradients.T, np.float32)
        posed, weights = rows.posed.take(rows.chosen, axis=0).T, rows.skin.weights.take(rows.chosen, axis=0)
        angles = len(self._screws)
        jacobian = np.empty((angles + 4 + len(self._modes), len(weights)), np.float32)
        np.matmul(self._screws, np.vstack([cross(posed.T, gradients.T).T, gradients]), out=jacobian[:angles])
        jacobian[:angles].reshape(-1, 3, len(weights))[:] *= (self._carried @ weights.T)[:, None]
        jacobian[angles : angles + 3] = gradients
        jacobian[angles + 3] = np.sum(gradients * (posed - self._pose.place[:, None].astype(np.float32)), axis=0)
        if len(self._modes):
            along = gradients.T[:, None].copy()
            unturned = along @ rows.blend.take(rows.chosen, axis=0)[..., :3]
            own = (unturned @ rows.skin.modes.take(rows.chosen, axis=0))[:, 0, self._modes]
            jacobian[angles + 4 :] = (own + (along @ (weights @ self._shifts).reshape(len(weights), 3, -1))[:, 0]).T
        return jacobian


def world_axes(pose: Pose) -> Floats:
    """(..., bones, 3 angles, 3): the axis that each angle turns its bone about, times how fast."""
    count = pose.angles.shape[-2]
    swings, twisting, swinging = pose.swings[..., None, :], AXES[:count, :1], AXES[:count, 1:]
    size = np.linalg.norm(swings, axis=-1, keepdims=True) + 1e-4
    once = cross(swings, swinging)
    rates = swinging + (1 - np.cos(size)) / size**2 * once + (size - np.sin(size)) / size**3 * cross(swings, once)
    undo = pose.rotations.swapaxes(-1, -2)
    axes = np.concatenate([twisting @ undo, rates @ undo.take(PARENTS[:count], axis=-3)], axis=-2)
    axes[..., 0, :, :] = np.eye(3)
    return axes
