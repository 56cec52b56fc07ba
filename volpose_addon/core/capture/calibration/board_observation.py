"""What one camera knows of the board in one frame."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from ...geometry.transforms import moved, rigid
from ...model.arrays import Floats, Indices
from ..board import Board
from ..recording import Recording

WORST_FIT = 3.0  # pixels in a thousand of focal length; a flat board fits its own corners better
FEWEST_DEPTHS = 40
ROUGHEST = 0.012  # metres: the median distance of a board's depths from its plane


@dataclass(frozen=True)
class BoardObservation:
    """In the colour camera's coordinates."""

    ids: Indices  # (n,)
    pixels: Floats  # (n, 2)
    pose: Floats  # (4, 4), from the board, by its known geometry alone
    lifted: Floats | None  # (n, 3), the corners by depth

    def scaled(self, scale: float) -> "BoardObservation":
        """Of a board that many times larger."""
        return replace(self, pose=rigid(self.pose[:3, :3], self.pose[:3, 3] * scale))


def observe_board(board: Board, recording: Recording, index: int) -> BoardObservation | None:
    lens, picture = recording.colour_lens, recording.colour(index)
    if lens is None or picture is None:
        return None
    ids, pixels = board.find(picture)
    if len(ids) == 0 or not np.isfinite(rays := lens.rays(pixels)).all():
        return None
    corners, flat = board.corners[ids], rays[:, :2].copy()
    _, turn, shift = cv2.solvePnP(corners, flat, np.eye(3), np.zeros(4), flags=cv2.SOLVEPNP_SQPNP)
    pose = rigid(np.asarray(cv2.Rodrigues(turn)[0], float), np.asarray(shift, float))
    errors = np.linalg.norm(lens.project(moved(pose, corners)) - pixels, axis=1)
    if not np.median(errors) < WORST_FIT * lens.focal / 1e3:
        return None
    lifted = _lift(rays, recording, recording.depth(index)) if recording.depth else None
    return BoardObservation(ids, pixels, pose, lifted)


def _lift(rays: Floats, recording: Recording, depth: Floats) -> Floats | None:
    """Where the corners' rays meet the board's plane. Single depths are noisy, and often missing on black."""
    points = moved(recording.to_colour, (recording.lens.grid[::2, ::2] * depth[::2, ::2, None])[depth[::2, ::2] > 0])
    projected = points[:, :2] / points[:, 2:]
    near = ((projected > rays[:, :2].min(axis=0)) & (projected < rays[:, :2].max(axis=0))).all(axis=1)
    points, projected = points[near].astype(float), projected[near]
    outline = cv2.convexHull(rays[:, :2].astype(np.float32))[:, 0]
    edges, offsets = np.roll(outline, -1, axis=0) - outline, projected[:, None] - outline
    points = points[(edges[:, 0] * offsets[..., 1] >= edges[:, 1] * offsets[..., 0]).all(axis=1)]
    if len(points) < FEWEST_DEPTHS:
        return None
    # Depth errs along its ray, and a plane is linear in the inverse of depth, so this fit has no bias.
    design, inverse = points / points[:, 2:], 1 / points[:, 2]
    errors = np.abs(points[:, 2] - np.median(points[:, 2]))
    for _ in range(5):
        kept = errors <= 4 * np.median(errors)
        plane = np.linalg.lstsq(design[kept], inverse[kept], rcond=None)[0]
        errors = np.abs(points @ plane - 1) / np.linalg.norm(plane)
    return rays / (rays @ plane)[:, None] if np.median(errors) < ROUGHEST else None
