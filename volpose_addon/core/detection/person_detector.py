"""MediaPipe's person detector, which finds the region for the landmark network in an ordinary picture."""

import numpy as np
from scipy.special import expit

from ..model.arrays import Bytes, Floats
from ..views.roi import Roi
from .network import shared_network

SIDE = 224  # pixels
LIKELY = 0.5
MARGIN = 1.25  # the region's size, in diameters of the circle round the body
_GRIDS = ((28, 2), (14, 2), (7, 6))  # cells a side, and the guesses that each cell makes
_ANCHORS = np.vstack([np.repeat((np.indices((n, n)).T.reshape(-1, 2) + 0.5) * SIDE / n, k, axis=0) for n, k in _GRIDS])


def body_region(hips: Floats, above: Floats) -> Roi:
    """From the middle of the hips, and the point over the head on the circle round the body."""
    across, down = above - hips
    return Roi(hips, 2 * MARGIN * float(np.hypot(across, down)), float(np.arctan2(across, -down)))


def detect_people(picture: Bytes, within: Roi) -> list[Roi]:
    """A region for each person whose head shows."""
    table, logits = shared_network("pose_detection.tflite")(2 * within.crop(picture, SIDE) - 1, outputs=(0, 1))
    scores = expit(logits[:, 0])
    likely = scores >= LIKELY
    table, scores, anchors = table[likely].reshape(-1, 6, 2), scores[likely], _ANCHORS[likely]
    heads, keypoints, regions = table[:, 0] + anchors, table[:, 2:4] + anchors[:, None], []
    while scores.any():
        best = scores.argmax()
        same = np.linalg.norm(heads - heads[best], axis=1) <= abs(table[best, 1, 0]) / 2
        regions.append(body_region(*within.to_picture(np.average(keypoints, axis=0, weights=scores * same), SIDE)))
        scores = scores * ~same
    return regions
