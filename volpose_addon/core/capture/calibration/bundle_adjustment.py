"""All cameras and board poses refined together, which closes the ring that no single pair can."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...geometry.intrinsics import Lens
from ...geometry.transforms import moved, se3_increment, se3_jacobian
from ...model.arrays import Floats
from .board_observation import BoardObservation
from .pose_graph import SyncedFrame, board_pose

PIXEL_NOISE = 0.4
DEPTH_NOISE = 0.003  # metres
OUTLIER = 3.0  # in units of the noise
STEPS = 40


@dataclass(frozen=True)
class Adjusted:
    cameras: list[Floats]  # each (4, 4), from the colour camera to the world
    boards: list[Floats]  # each (4, 4), from the board to the world
    scale: float  # the board's size by depth, over its stated size
    pixel_errors: list[Floats]  # for each camera, of every corner
    depth_errors: list[Floats]  # metres


def adjust(
    frames: Sequence[SyncedFrame], corners: Floats, lenses: Sequence[Lens], cameras: Sequence[Floats], free_scale: bool
) -> Adjusted:
    """Robust Gauss-Newton on the corners' pixels and depths. The first camera stays where it is."""
    clearest = [max(frame.items(), key=lambda item: np.ptp(item[1].pixels, axis=0).prod()) for frame in frames]
    poses = [*cameras, *(cameras[camera] @ board_pose(observation, corners) for camera, observation in clearest)]
    observations = [
        (c, len(cameras) + m, observation) for m, frame in enumerate(frames) for c, observation in frame.items()
    ]
    scale, size = 1.0, 6 * len(poses) + 1
    free = slice(6, size if free_scale else size - 1)
    for _ in range(STEPS):
        normal, gradient = 1e-3 * np.eye(size), np.zeros(size)
        for camera, board, observation in observations:
            errors, jacobian = _residuals(observation, corners * scale, lenses[camera], poses[camera], poses[board])
            weighted = jacobian.T / np.hypot(1, errors / OUTLIER)
            own = np.r_[6 * camera : 6 * camera + 6, 6 * board : 6 * board + 6, size - 1]
            normal[np.ix_(own, own)] += weighted @ jacobian
            gradient[own] += weighted @ errors
        step = np.zeros(size)
        step[free] = -np.linalg.solve(normal[free, free], gradient[free])
        poses = [pose @ se3_increment(own) for pose, own in zip(poses, step[:-1].reshape(-1, 6), strict=True)]
        scale *= 1 + step[-1]
        if np.abs(step[: 6 * len(cameras)]).max() < 1e-5:
            break
    in_pixels: list[list[float]] = [[] for _ in cameras]
    in_metres: list[list[float]] = [[] for _ in cameras]
    for camera, board, observation in observations:
        points = moved(np.linalg.inv(poses[camera]) @ poses[board], corners[observation.ids] * scale)
        in_pixels[camera].extend(np.linalg.norm(lenses[camera].project(points) - observation.pixels, axis=1))
        if observation.lifted is not None:
            in_metres[camera].extend(np.linalg.norm(points - observation.lifted, axis=1))
    pixel_errors, depth_errors = ([np.array(own) for own in errors] for errors in (in_pixels, in_metres))
    return Adjusted(poses[: len(cameras)], poses[len(cameras) :], scale, pixel_errors, depth_errors)


def _residuals(
    observation: BoardObservation, corners: Floats, lens: Lens, camera: Floats, board: Floats
) -> tuple[Floats, Floats]:
    """Each measure's miss, in units of its noise, and its 13 slopes: by the camera, the board and the scale."""
    corners, relative = corners[observation.ids], np.linalg.inv(camera) @ board
    points = moved(relative, corners)
    probes = lens.project(points[:, None] + 1e-6 * np.eye(4, 3))
    errors = (probes[:, 3] - observation.pixels) / PIXEL_NOISE
    gradients = (probes[:, :3] - probes[:, 3:]).swapaxes(1, 2) / (1e-6 * PIXEL_NOISE)
    if observation.lifted is not None:
        errors = np.column_stack([errors, (points - observation.lifted)[:, 2] / DEPTH_NOISE])
        gradients = np.concatenate([gradients, np.tile([0, 0, 1 / DEPTH_NOISE], (len(points), 1, 1))], axis=1)
    on_board = gradients @ relative[:3, :3]
    by_scale = np.sum(on_board * corners[:, None], axis=2, keepdims=True)
    jacobian = [-se3_jacobian(points[:, None], gradients), se3_jacobian(corners[:, None], on_board), by_scale]
    return errors.ravel(), np.concatenate(jacobian, axis=2).reshape(-1, 13)
