"""The one pose solver: Gauss-Newton on a skinned body, with analytic Jacobians.

Whatever is asked of the body is a Term: some of its points, each to be moved along one direction.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial.transform import Rotation

from ..geometry.transforms import se3_jacobian
from ..model.arrays import Floats, Indices
from ..model.kinematics import forward_kinematics
from ..model.rotations import cross
from .joint_limits import ANCESTORS, AXES, HIERARCHY, HIGHEST, LOWEST, PARENTS, SPREAD, USUAL
from .pose import Pose, PosedSkin
from .template import JOINT, Skin

LIMIT_SPREAD = np.radians(3)  # how far past its limit a joint may be forced
SHAPE_TAIL = 4.0  # standard deviations
PIN_ERROR = 0.0003  # metres
LARGEST_TURN = 0.5  # radians in one step
# The sizes of step that cost as much as one standard deviation of error: they keep a step where it is linear.
_STEP_ANGLE, _STEP_PLACE, _STEP_SCALE, _STEP_SHAPE = 0.25, 0.05, 0.05, 1.5
_HELD = 1e14  # a damping so huge that it holds what is not free


@dataclass(frozen=True)
class Residuals:
    """Residuals in standard deviations: `gradient . (where a skin's point is - where it should be)`."""

    posed: PosedSkin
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

    @classmethod
    def pinning(cls, joints: Skin, pins: Mapping[str, Floats], error: float = PIN_ERROR) -> "PointConstraint":
        return cls(joints[[JOINT[name] for name in pins]], np.array(list(pins.values())), np.full(len(pins), error))

    def __call__(self, pose: Pose) -> Residuals:
        posed = pose.posed(self.skin)
        residuals = (posed.points - self.places) / self.errors[:, None]
        weights = robust_weight(residuals, self.reach)
        gradients = ((weights / self.errors[:, None])[..., None] * np.eye(3)).reshape(-1, 3)
        return Residuals(posed, np.repeat(np.arange(len(self.skin)), 3), gradients, (residuals * weights).ravel())


def robust_weight(residuals: Floats, reach: float) -> Floats:
    """(..., 1): Cauchy's, for (..., n) residuals."""
    return 1 / np.sqrt(1 + np.sum(residuals**2, axis=-1, keepdims=True) / reach**2)


def step(
    pose: Pose, terms: Sequence[Term], free: FreeParameters, usual: Floats = USUAL, spread: Floats = SPREAD
) -> Pose:
    """One step towards the terms, against the priors of `usual` angles, the joints' limits and a usual shape."""
    hessian, gradient = equations(pose, terms, free, usual, spread)
    return advanced(pose, free, -balanced_solve(hessian, gradient))


def bounded_step(
    pose: Pose, terms: Sequence[Term], free: FreeParameters, least: Floats, usual: Floats, spread: Floats
) -> Pose:
    """As `step`, but no free mode goes under its least amount, and the rest are solved for with those held there."""
    hessian, gradient = equations(pose, terms, free, usual, spread)
    rows, room = len(gradient) - len(least) + np.arange(len(least)), least - pose.shape[list(free.modes)]
    change = -balanced_solve(hessian, gradient)
    for _ in range(3):
        if not (under := change[rows] < room - 1e-3).any():
            break
        hessian[rows[under], rows[under]] += _HELD
        gradient[rows[under]] -= _HELD * room[under]
        change = -balanced_solve(hessian, gradient)
    return advanced(pose, free, change)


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
        self._screws = screw_axes(pose, pose.joints)[bones].reshape(-1, 6).astype(np.float32)
        self._carried = np.ascontiguousarray(ANCESTORS[:, bones].T)
        if len(modes):
            bound = pose.bind_pose.joints.modes[:, :, modes]
            shifts = forward_kinematics(HIERARCHY, pose.linear, bound) - pose.linear @ bound
            self._shifts = shifts.reshape(len(bound), -1).astype(np.float32)

    def of(self, rows: Residuals) -> Floats:
        """(unknowns, n): transposed, so that each unknown's row is filled in place and in one run."""
        skin, gradients, angles = rows.posed.skin, rows.gradients.astype(np.float32), len(self._screws)
        points, weights = rows.posed.points.take(rows.chosen, axis=0), skin.weights.take(rows.chosen, axis=0)
        jacobian = np.empty((angles + 4 + len(self._modes), len(weights)), np.float32)
        np.matmul(self._screws, se3_jacobian(points, gradients).T, out=jacobian[:angles])
        jacobian[:angles].reshape(-1, 3, len(weights))[:] *= (self._carried @ weights.T)[:, None]
        jacobian[angles : angles + 3] = gradients.T
        jacobian[angles + 3] = np.einsum("nc,nc->n", gradients, points - self._pose.place.astype(np.float32))
        if len(self._modes):
            along = gradients[:, None]
            unturned = along @ rows.posed.blend.take(rows.chosen, axis=0)[..., :3]
            own = (unturned @ skin.modes.take(rows.chosen, axis=0))[:, 0, self._modes]
            jacobian[angles + 4 :] = (own + (along @ (weights @ self._shifts).reshape(len(weights), 3, -1))[:, 0]).T
        return jacobian


def screw_axes(pose: Pose, joints: Floats) -> Floats:
    """(..., bones, 3 angles, 6): how each angle turns its bone. Times a point's `se3_jacobian`, it is the pose's."""
    count = pose.angles.shape[-2]
    swings, twisting, swinging = pose.swings[..., None, :], AXES[:count, :1], AXES[:count, 1:]
    size = np.linalg.norm(swings, axis=-1, keepdims=True) + 1e-4
    once = cross(swings, swinging)
    rates = swinging + (1 - np.cos(size)) / size**2 * once + (size - np.sin(size)) / size**3 * cross(swings, once)
    undo = pose.rotations.swapaxes(-1, -2)
    axes = np.concatenate([twisting @ undo, rates @ undo.take(PARENTS[:count], axis=-3)], axis=-2)
    axes[..., 0, :, :] = np.eye(3)
    return np.concatenate([axes, cross(joints[..., None, :], axes)], axis=-1)
