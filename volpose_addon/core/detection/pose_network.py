"""MediaPipe's pose landmark network."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from ..model.arrays import Bytes, Floats
from ..views.roi import Roi
from .detector import Detection
from .network import shared_network

SIDE = 256  # pixels
_HEAT_REACH = 3  # cells each way over which MediaPipe averages a heatmap round its landmark
_HEAT_FLOOR = 0.5  # a weaker peak leaves the landmark where it is
# The two landmarks whose middle is each of KEYPOINTS.
_LAYOUT = np.array(
    [(n, n) for n in (0, 7, 8, 11, 12, 13, 14, 15, 16)] + [(17, 19), (18, 20)] + [(n, n) for n in range(23, 33)]
)


@dataclass(frozen=True)
class PoseLandmarks:
    points: Floats  # (39, 2), column and row, in MediaPipe's order; the first 33 are the body
    heat: Floats  # (39,), the heatmap's peak near each point
    presence: float
    relative: Floats  # (39, 3), metres from between the hips: the region's right, down and ahead


def pose_landmarks(picture: Bytes, region: Roi, mirrored: bool = False) -> PoseLandmarks:
    """With `mirrored` the network sees a mirror image, so it calls the person's left their right."""
    crop, network = region.crop(picture, SIDE), shared_network("pose_landmark_full.tflite")
    table, presence, heatmaps, relative = network(crop[:, :, ::-1] if mirrored else crop, (0, 1, 3, 4))
    (points, heat), relative = _sharpened(table.reshape(-1, 5)[:, :2], heatmaps), relative.reshape(-1, 3)
    if mirrored:
        points[:, 0], relative[:, 0] = SIDE - points[:, 0], -relative[:, 0]
    return PoseLandmarks(region.to_picture(points, SIDE), heat, float(presence[0]), relative)


def detect_pose(picture: Bytes, region: Roi) -> Detection:
    found = pose_landmarks(picture, region)
    return Detection(found.points[_LAYOUT].mean(axis=1), found.heat[_LAYOUT].mean(axis=1), found.presence)


def _sharpened(points: Floats, heatmaps: Floats) -> tuple[Floats, Floats]:
    """Each point moved to the centre of its heatmap nearby, and that heatmap's peak."""
    cells = len(heatmaps)
    steps = np.arange(-_HEAT_REACH, _HEAT_REACH + 1)
    around = np.stack(np.meshgrid(steps, steps), axis=-1).reshape(-1, 2)
    places = (points * (cells / SIDE)).astype(int)[:, None] + around
    column, row = np.clip(places, 0, cells - 1).transpose(2, 0, 1)
    heat = expit(heatmaps[row, column, np.arange(len(points))[:, None]]) * ((places >= 0) & (places < cells)).all(-1)
    peak = heat.max(axis=1)
    centres = np.einsum("ln,lnc->lc", heat, places) / (heat.sum(axis=1, keepdims=True) + 1e-12) * (SIDE / cells)
    return np.where(peak[:, None] >= _HEAT_FLOOR, centres, points), peak
