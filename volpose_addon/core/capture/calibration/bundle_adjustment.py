"""All cameras and board poses refined together, which closes the ring that no single pair can."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.spatial.transform import Rotation

from ...geometry.intrinsics import Lens
from ...geometry.transforms import se3_increment
from ...model.arrays import Floats
from ...model.kinematics import transform
from .pose_graph import SyncedFrame, board_pose

PIXEL_NOISE = 0.4
DEPTH_NOISE = 0.003  # metres
OUTLIER = 3.0  # in units of the noise
SOLVER = {"loss": "soft_l1", "f_scale": OUTLIER, "x_scale": "jac", "ftol": 1e-7, "max_nfev": 60}
SOLVER |= {"tr_options": {"atol": 1e-8, "btol": 1e-8}}  # LSMR's own would stop a few tenths of a millimetre short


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
    """Robust least squares on the corners' pixels and depths. The first camera stays where it is."""
    from scipy.optimize import least_squares

    clearest = [max(frame.items(), key=lambda item: np.ptp(item[1].pixels, axis=0).prod()) for frame in frames]
    start = np.array([*cameras, *(cameras[camera] @ board_pose(seen, corners) for camera, seen in clearest)])
    vectors = np.hstack([Rotation.from_matrix(start[:, :3, :3]).as_rotvec(), start[:, :3, 3]])
    views = [(c, board, seen) for board, frame in enumerate(frames, len(cameras)) for c, seen in frame.items()]
    # From here on, a row for each corner of each view.
    camera, board = np.repeat([view[:2] for view in views], [len(seen.ids) for *_, seen in views], axis=0).T
    flat, pixels = np.vstack([corners[seen.ids] for *_, seen in views]), np.vstack([seen.pixels for *_, seen in views])
    lifted = np.vstack([corners[seen.ids] * np.nan if seen.lifted is None else seen.lifted for *_, seen in views])

    def solution(unknowns: Floats) -> tuple[Floats, Floats, Floats]:
        """The poses, and each corner's error in pixels and in metres. The last unknown is the board's growth."""
        poses = se3_increment(np.append(vectors[0], unknowns[:-1]).reshape(-1, 6))
        relative = (np.linalg.inv(poses[: len(cameras), None]) @ poses)[camera, board, :3]
        points, projected = transform(relative, flat * (1 + free_scale * unknowns[-1])), np.empty_like(pixels)
        for index, lens in enumerate(lenses):
            projected[camera == index] = lens.project(points[camera == index])
        return poses, projected - pixels, points - lifted

    def residuals(unknowns: Floats) -> Floats:
        _, in_pixels, in_metres = solution(unknowns)
        return np.column_stack([in_pixels / PIXEL_NOISE, np.nan_to_num(in_metres[:, 2]) / DEPTH_NOISE]).ravel()

    each = sparse.identity(len(start), format="csr")
    by_pose = sparse.kron((each[camera] + each[board])[:, 1:], np.ones((3, 6)))
    sparsity = sparse.hstack([by_pose, np.ones((3 * len(flat), 1))])
    found = least_squares(residuals, np.append(vectors[1:], 0), jac_sparsity=sparsity, **SOLVER).x
    poses, *errors = solution(found)
    in_pixels, in_metres = (np.linalg.norm(part, axis=1) for part in errors)
    own = [camera == index for index in range(len(cameras))]
    by_camera = [in_pixels[rows] for rows in own], [in_metres[rows & np.isfinite(in_metres)] for rows in own]
    return Adjusted(list(poses[: len(cameras)]), list(poses[len(cameras) :]), 1 + free_scale * found[-1], *by_camera)
