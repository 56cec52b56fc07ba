"""How any body behaves, whatever the picture shows: it stands on the ground, and it moves smoothly."""

import numpy as np
from scipy.ndimage import gaussian_filter1d

from ..body_model.template import JOINT
from ..geometry.smoothing import smooth
from ..model.arrays import Floats, Indices
from .keypoints import Observations
from .kinematic_model import BONES, size_of
from .normal_equations import DROP, TILT, NormalEquations, State, tilts
from .ray_method import ANKLE_HEIGHT

FOOT_HEIGHT_ERROR = 0.015  # metres
FOOT_SLIP = 0.1  # metres a second
STANDING_SPEED = 0.35  # metres a second across the picture, under which a foot may be standing
STANDING_HEIGHT = 0.07  # metres, likewise
JITTER = 0.17  # seconds: quicker wobbles in the picture say nothing of how briskly the person moves
LEAST_ACCELERATION = 1.0  # metres a second squared: what is expected even of a keypoint that seems at rest
ANGULAR_SPEED, ANGULAR_ACCELERATION = 8.0, 150.0  # radians, by the second and the second squared


def stand(equations: NormalEquations, state: State, observed: Observations, feet: Indices, slack: float) -> None:
    """Of the keypoints `feet`, none sinks into the ground, and the lowest rests on it if the picture shows it still.

    A foot that is well off the ground is left alone; `slack` widens that reach while the pose is rough.
    """
    points, times, rest = equations.points[:, feet], observed.times, state.body.rest
    soles = rest[BONES + feet, 2] - rest[JOINT["left_ankle"], 2] + ANKLE_HEIGHT * size_of(rest)
    heights = state.ground.heights(points) - soles
    travel = np.diff(gaussian_filter1d(observed.steady_rays[:, feet], 1.0, axis=0, mode="nearest"), axis=0)
    speeds = np.linalg.norm(travel, axis=2) * observed.to_own_camera(points)[1:, :, 2] / np.diff(times)[:, None]
    seen = observed.ray_weights[:, feet]
    still = np.exp(-((speeds / STANDING_SPEED) ** 2)) * np.minimum(seen[1:], seen[:-1])
    near = 1 / (1 + (heights / (slack * STANDING_HEIGHT)) ** 2) ** 2
    lowest = np.exp(-(((heights - heights.min(axis=1, keepdims=True)) / 0.02) ** 2))
    padded = np.pad(still, ((1, 1), (0, 0)), "edge") if len(still) else np.ones((2, len(feet)))
    resting = np.maximum(np.maximum(padded[1:], padded[:-1]), 0.1) * lowest
    weights = np.sqrt(np.where(heights < 0, np.maximum(resting, 0.3), resting) * near * seen) / FOOT_HEIGHT_ERROR
    rows = equations.along(weights[..., None, None] * state.ground.up, feet)[:, :, 0]
    rows[..., DROP], rows[..., TILT] = weights, weights[..., None] * points @ tilts(state.ground)
    equations.add(rows, weights * heights)
    slips = np.linalg.norm(np.diff(points, axis=0), axis=2) / np.diff(times)[:, None] / FOOT_SLIP
    held = np.zeros((len(still), equations.points.shape[1]))
    held[:, feet] = still**2 * near[1:] / (1 + (slips / (3 * slack)) ** 2) / FOOT_SLIP**2
    equations.steady_points(_speed(times), held)


def usual_accelerations(observed: Observations, depths: Floats) -> Floats:
    """(frames - 2, keypoints): twice what the picture shows round then, of each keypoint and of the whole body."""
    times = observed.times
    if len(times) < 3:
        return np.ones((0, len(observed.names)))
    stencils, rays = _acceleration(times), smooth(observed.steady_rays, times, JITTER)
    seen = sum(stencils[:, n, None, None] * rays[n : len(rays) - 2 + n] for n in range(3)) * depths[1:-1, None, None]
    squares = gaussian_filter1d(np.square(seen).sum(axis=2) / 2, 2.0, axis=0)
    return np.sqrt(LEAST_ACCELERATION**2 + 4 * (squares + 0.3 * squares.mean(axis=1, keepdims=True)))


def move_smoothly(equations: NormalEquations, times: Floats, accelerations: Floats) -> None:
    equations.steady_angles(_speed(times), ANGULAR_SPEED**-2)
    if len(times) >= 3:
        equations.steady_points(_acceleration(times), accelerations**-2)
        equations.steady_angles(_acceleration(times), ANGULAR_ACCELERATION**-2)


def _acceleration(times: Floats) -> Floats:
    speed = _speed(times)
    change = np.pad(speed[1:], ((0, 0), (1, 0))) - np.pad(speed[:-1], ((0, 0), (0, 1)))
    return 2 * change / (times[2:] - times[:-2])[:, None]


def _speed(times: Floats) -> Floats:
    return np.array([-1, 1]) / np.diff(times)[:, None]
