"""From keypoints as they were given to ones that can be solved for: checked, undistorted, and with gaps filled."""

import numpy as np

from ..geometry.intrinsics import Lens
from ..model.errors import VolPoseError
from ..model.skeleton import SIDES
from .keypoints import Keypoints, Observations, centred, resampled
from .noise_model import weight_from_heat

TRUNK = tuple(f"{side}_{name}" for name in ("shoulder", "hip") for side in SIDES)
FEWEST = 6  # keypoints in a frame that shows a person
TRUNK_LENGTHS = (0.15, 1.0)  # metres


def observations_of(keypoints: Keypoints, lens: Lens) -> Observations:
    flat = keypoints.points2d.reshape(-1, 2)
    rays = (lens.rays(np.nan_to_num(flat)) if len(flat) else flat).reshape(keypoints.points3d.shape)
    seen = np.isfinite(rays).all(axis=2) & np.isfinite(keypoints.points2d).all(axis=2) & (keypoints.scores > 0)
    placed = np.isfinite(keypoints.points3d).all(axis=2)
    kept = (seen & placed).sum(axis=1) >= FEWEST
    found = (seen & placed)[kept].any(axis=0)
    if not kept.any():
        raise VolPoseError("No frame shows a person; use footage in which one whole body is plain to see.")
    names = tuple(name for name, there in zip(keypoints.names, found, strict=True) if there)
    if lacking := [name for name in TRUNK if name not in names]:
        raise VolPoseError(f"No frame has the keypoint {lacking[0]}; both shoulders and both hips are needed.")
    times = keypoints.frames[kept] / keypoints.fps
    rays, relative, scores, seen, placed = (
        values[kept][:, found] for values in (rays, keypoints.points3d, keypoints.scores, seen, placed)
    )
    rays = resampled(np.where(seen[..., None], rays, np.nan), times, times)
    relative = resampled(np.where(placed[..., None], relative, np.nan), times, times)
    weight = np.nan_to_num(scores).clip(0, 1)
    weight = weight_from_heat(weight) if keypoints.from_network else weight
    weights = weight * seen, np.maximum(weight, 0.3) * placed
    turns = keypoints.camera.rotations if keypoints.camera else None
    rotations = None if turns is None else turns[kept]
    observed = Observations(names, times, rays, relative, *weights, keypoints.from_network, rotations)
    _check(observed)
    return observed


def _check(observed: Observations) -> None:
    trunk = np.median(np.linalg.norm(observed.middle("shoulder") - observed.middle("hip"), axis=2))
    if not TRUNK_LENGTHS[0] <= trunk <= TRUNK_LENGTHS[1]:
        raise VolPoseError(f"The 3D keypoints have a trunk {trunk:.3g} long; save points3d in metres.")
    weights = (observed.ray_weights * observed.relative_weights)[..., None]
    flat, solid = (np.sqrt(weights) * centred(values, weights) for values in (observed.rays, observed.relative))
    across, upright = np.sum(flat * solid, axis=1)[:, :2].T
    sizes = np.linalg.norm(flat, axis=(1, 2))
    if np.median(sizes / np.sqrt(weights.sum(axis=(1, 2)))) < 0.004:
        raise VolPoseError("The 2D keypoints cover only a speck of the picture; save points2d in pixels.")
    correlation = (across + upright) / (sizes * np.linalg.norm(solid[..., :2], axis=(1, 2)) + 1e-12)
    if np.median(correlation) < 0.7 or min(across.sum(), upright.sum()) < 0:
        raise VolPoseError(
            "The 3D keypoints do not look like the 2D ones; save points3d in the camera's axes: right, down and ahead."
        )
