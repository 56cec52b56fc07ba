"""One Gauss-Newton step for a whole take: the pose solver's axes and priors, with frames tied to their neighbours."""

from dataclasses import dataclass, replace

import numpy as np

from ..body_model.joint_limits import ANCESTORS, AXES
from ..body_model.pose import Pose
from ..body_model.solver import LARGEST_TURN, angle_prior, moved, screw_axes
from ..body_model.template import JOINT
from ..geometry.transforms import se3_jacobian
from ..model.arrays import Floats, Indices
from ..model.kinematics import forward_kinematics
from ..model.rotations import frame, unit
from ..model.skeleton import BODY_JOINTS, kind_of
from .banded import solve_banded
from .keypoints import Ground
from .kinematic_model import BONES, KinematicModel

GAIN, DROP, TILT = -4, -3, slice(-2, None)  # the last of the shared unknowns, after the body's modes
_OTHERS = 4
_STEP_PLACE = 0.3  # metres: the step that costs as much as one standard deviation of error
_ROUNDING = 2e-6  # of single precision, which could otherwise leave the equations without a solution
_BODY = np.arange(BONES)
_SPINE = ("spine", "chest", "upper_chest")


@dataclass(frozen=True)
class State:
    pose: Pose  # with a leading axis of frames
    body: KinematicModel
    gain: float  # the pose model's metres for each true one
    ground: Ground


@dataclass(frozen=True)
class FreeParameters:
    """The angles that the keypoints can tell, and how each frame's unknowns map to them."""

    angles: Indices  # (free,), into a pose's flattened angles
    basis: Floats  # (free, unknowns)

    @classmethod
    def of(cls, body: KinematicModel, names: tuple[str, ...]) -> "FreeParameters":
        offsets = body.rest[BONES:] - body.rest[body.carriers]
        surface = ~np.isin(names, BODY_JOINTS)
        groups: dict[tuple[str, int], list[int]] = {}
        for name in BODY_JOINTS:
            bone = JOINT[name]
            below = ANCESTORS[body.carriers, bone].astype(bool) & ((body.carriers != bone) | surface)
            lines = (body.rest[body.carriers] + offsets * surface[:, None] - body.rest[bone])[below]
            # A twist shows only in points off the bone's line, or past a joint that bends.
            twists = np.cross(lines, AXES[bone, 0]).any() or kind_of(name) in ("shoulder", "hip")
            twists &= kind_of(name) not in ("clavicle", "wrist", "knee") and (name != "neck" or surface[below].any())
            for angle in range(0 if twists else 1, 3 * below.any()):
                tied = "spine" if name in _SPINE and "chest" not in names else name
                tied = "neck" if name == "head" and "head" not in names else tied
                groups.setdefault((tied, angle), []).append(3 * bone + angle)
        angles = np.sort(np.concatenate(list(groups.values())))
        return cls(angles, np.array([np.isin(angles, group) for group in groups.values()], np.float32).T)


class NormalEquations:
    """Terms add their rows, in standard deviations. A frame's unknowns are its angles and then its place."""

    def __init__(self, state: State, free: FreeParameters) -> None:
        self._state, self._free = state, free
        posed = state.body.posed(state.pose)
        self.points = posed[:, BONES:]
        self._size = free.basis.shape[1] + 3
        self.jacobian = self._jacobian(posed)  # (frames, keypoints, 3, a frame's unknowns and the shared ones)
        count, shared = len(posed), self.jacobian.shape[-1] - self._size
        self._rows: list[Floats] = []
        self._residuals: list[Floats] = []
        self._corner, self._shared_gradient = np.zeros((shared, shared)), np.zeros(shared)
        # For each keypoint and each unknown angle: the weights between a frame and those 0, 1 and 2 after it.
        self._point_ties = np.zeros((3, count, self.points.shape[1]))
        self._angle_ties = np.zeros((3, count, self._size - 3))

    def _jacobian(self, posed: Floats) -> Floats:
        pose, body, free = self._state.pose, self._state.body, self._free
        count, bones = len(posed), free.angles // 3
        offsets = (posed - pose.place[:, None]).astype(np.float32)
        screws = screw_axes(pose, offsets[:, :BONES]).reshape(count, -1, 6)[:, free.angles].astype(np.float32)
        directions = np.broadcast_to(np.eye(3, dtype=np.float32), (*self.points.shape, 3))
        levers = se3_jacobian(offsets[:, BONES:, None], directions).reshape(count, -1, 6)
        turning = levers @ screws.swapaxes(1, 2) * np.repeat(ANCESTORS[body.carriers][:, bones], 3, axis=0)
        turning = (turning.reshape(-1, len(bones)) @ free.basis).reshape(*self.points.shape, -1)
        shaping = forward_kinematics(body.parents, pose.rotations.astype(np.float32), body.modes.astype(np.float32))
        others = np.zeros((*self.points.shape, _OTHERS), np.float32)
        return np.concatenate([turning, directions, shaping[:, BONES:], others], axis=3)

    def along(self, gradients: Floats, keypoints: Indices | slice = slice(None)) -> Floats:
        """(frames, keypoints, n, unknowns): the rows for (frames, keypoints, n, 3) gradients."""
        return gradients.astype(np.float32) @ self.jacobian[:, keypoints]

    def add(self, rows: Floats, residuals: Floats) -> None:
        """Rows that each concern one frame."""
        self._rows.append(rows.reshape(len(rows), -1, rows.shape[-1]))
        self._residuals.append(residuals.reshape(len(rows), -1).astype(np.float32))

    def add_shared(self, rows: Floats, residuals: Floats) -> None:
        """(n, shared) rows that concern no frame; those that are shorter concern the modes alone."""
        width = rows.shape[1]
        self._corner[:width, :width] += rows.T @ rows
        self._shared_gradient[:width] += residuals @ rows

    def steady_points(self, stencils: Floats, weights: Floats) -> None:
        """Holds to zero a (frames - n + 1, n) blend of neighbouring frames, with a weight for each keypoint."""
        _tie(self._point_ties, stencils, weights)

    def steady_angles(self, stencils: Floats, weight: float) -> None:
        """The same for every angle but the pelvis's, which are not kept as angles."""
        _tie(self._angle_ties, stencils, np.where(np.arange(self._size - 3) < 3, 0, weight)[None])

    def solved(self) -> State:
        size = self._size
        rows, residuals = np.concatenate(self._rows, axis=1), np.concatenate(self._residuals, axis=1)
        products, gradients = rows[..., :size].swapaxes(1, 2) @ rows, (residuals[:, None] @ rows)[:, 0].astype(float)
        bands, own_gradients = self._between_frames()
        bands[0] += products[..., :size]
        np.einsum("fii->fi", bands[0])[:] *= 1 + _ROUNDING
        shared = rows[..., size:].reshape(-1, len(self._corner)).astype(float)
        corner = (self._corner + shared.T @ shared) * (1 + _ROUNDING * np.eye(len(self._corner)))
        downhill = -own_gradients - gradients[:, :size], -self._shared_gradient - gradients[:, size:].sum(axis=0)
        return self._advanced(*solve_banded(bands, products[..., size:], corner, *downhill))

    def _between_frames(self) -> tuple[list[Floats], Floats]:
        """The bands and the gradients of the ties, with the usual angles and the joints' limits."""
        pose, free, count = self._state.pose, self._free, len(self.points)
        own = np.ascontiguousarray(self.jacobian[..., : self._size]).reshape(count, -1, self._size)
        ties = np.repeat(self._point_ties, 3, axis=2).astype(np.float32)[..., None]
        bands = [(ties[k] * own)[: count - k].swapaxes(1, 2) @ own[k:] for k in range(min(3, count))]
        by_point = _tied(self._point_ties[..., None], self.points).reshape(count, 1, -1)
        gradients = (by_point.astype(np.float32) @ own)[:, 0].astype(float)
        stiffness, prior = (part[:, free.angles] @ free.basis for part in angle_prior(pose, _BODY))
        angles = pose.angles.reshape(count, -1)[:, free.angles] @ free.basis / free.basis.sum(axis=0)
        gradients[:, :-3] += prior + _tied(self._angle_ties, angles)
        for band, weights in zip(bands, self._angle_ties, strict=False):
            np.einsum("fii->fi", band)[:, :-3] += weights[: len(band)]
        np.einsum("fii->fi", bands[0])[:] += np.pad(stiffness, ((0, 0), (0, 3)), constant_values=_STEP_PLACE**-2)
        return bands, gradients

    def _advanced(self, steps: Floats, change: Floats) -> State:
        state, turns = self._state, np.zeros((len(steps), 3 * BONES))
        turns[:, self._free.angles] = steps[:, :-3] @ self._free.basis.T
        pose = moved(state.pose, _BODY, turns.clip(-LARGEST_TURN, LARGEST_TURN), steps[:, -3:])
        body = replace(state.body, shape=state.body.shape + change[:GAIN])
        up = unit(state.ground.up + tilts(state.ground) @ change[TILT])
        return State(pose, body, state.gain * np.exp(change[GAIN]), Ground(up, state.ground.drop + change[DROP]))


def tilts(ground: Ground) -> Floats:
    """(3, 2): two ways for the ground's normal to lean."""
    return frame(ground.up, np.array([0.8, 0.1, 0.6]))[:, 1:]


def _tie(ties: Floats, stencils: Floats, weights: Floats) -> None:
    count, length = stencils.shape
    for first in range(length):
        for second in range(first, length):
            ties[second - first, first : first + count] += (stencils[:, first] * stencils[:, second])[:, None] * weights


def _tied(ties: Floats, values: Floats) -> Floats:
    """The symmetric banded matrix of `ties`, times (frames, ...) values."""
    product = ties[0] * values
    for reach in (1, 2):
        product[:-reach] += ties[reach, :-reach] * values[reach:]
        product[reach:] += ties[reach, :-reach] * values[:-reach]
    return product
