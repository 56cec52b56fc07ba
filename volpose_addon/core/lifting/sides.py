"""Left, right, front and back, settled over a whole take.

Where it sees no face, a pose model can take someone's front for their back, and exchanges their sides. A body that
really turns brings its sides together first, so the labelling in which the keypoints move least is the true one.
"""

from dataclasses import replace

import numpy as np
from scipy.ndimage import median_filter

from ..model.arrays import Floats, Indices
from ..model.skeleton import kind_of, opposite
from .keypoints import Keypoints, resampled

LIMBS = ("shoulder", "elbow", "wrist", "hip", "knee", "ankle")
# Costs are in mean steps of a keypoint, as shares of the body's size in the picture.
DISBELIEF = 0.6  # for each second in which the model's sides are overruled
DROPPING = 5.0  # for each second that is left out, beyond the steps that are usual round then
LONGEST_DROP = 0.2  # seconds
# Starting or ceasing to overrule them costs the first, and the step across counts as many times more as the second.
CHANGE, STRICTNESS = 0.15, 3
KEPT, TURNED, DROPPED = 0, 1, -1


def sides_of(keypoints: Keypoints) -> Indices:
    """For each frame, whether it is KEPT, TURNED round, or DROPPED as fitting neither way between its neighbours."""
    mirror, states = _mirror(keypoints), np.full(len(keypoints.frames), KEPT)
    limbs = [at for at, name in enumerate(keypoints.names) if kind_of(name) in LIMBS and mirror[at] != at]
    rows = np.flatnonzero(np.isfinite(keypoints.points2d[:, limbs]).all(axis=(1, 2)))
    if len(rows) > 2 and limbs:
        both = keypoints.points2d[rows][:, [limbs, mirror[limbs]]]
        states[rows] = _viterbi(both, keypoints.frames[rows] / keypoints.fps)
    return states


def with_sides(keypoints: Keypoints, states: Indices) -> Keypoints:
    """The depths of a frame that is turned round were those of another pose, so they come from its neighbours."""
    kept, turned, mirror = states == KEPT, states == TURNED, _mirror(keypoints)
    if kept.all() or not kept.any():
        return keypoints
    points2d, points3d, scores = (each.copy() for each in (keypoints.points2d, keypoints.points3d, keypoints.scores))
    for values in (points2d, points3d, scores):
        values[turned] = values[turned][:, mirror]
    points3d[turned, :, 2] = resampled(points3d[kept, :, 2], keypoints.frames[kept], keypoints.frames[turned])
    points2d[states == DROPPED] = np.nan
    return replace(keypoints, points2d=points2d, points3d=points3d, scores=scores)


def _mirror(keypoints: Keypoints) -> Indices:
    names = keypoints.names
    return np.array([names.index(opposite(name)) if opposite(name) in names else at for at, name in enumerate(names)])


def _viterbi(both: Floats, times: Floats) -> Indices:
    """For (frames, 2 ways round, keypoints, 2) places: each frame's state."""
    both = both - both.mean(axis=2, keepdims=True)
    both /= np.median(np.linalg.norm(both[:, 0], axis=2).mean(axis=1)) + 1e-9
    step = float(np.median(np.diff(times)))
    reach, count = 1 + round(LONGEST_DROP / step), len(times)
    own, changing = np.array([0, DISBELIEF * step]), 1 - np.eye(2)
    steps = np.linalg.norm(both[1:] - both[:-1, :1], axis=-1).mean(axis=-1).min(axis=1)
    dropping = DROPPING * step + 2 * median_filter(steps, 2 * reach + 1)
    totals, origins = np.tile(own, (count, 1)), np.zeros((count, 2), int)
    for frame in range(1, count):
        first = max(frame - reach, 0)
        moves = np.linalg.norm(both[first:frame, :, None] - both[frame], axis=-1).mean(axis=-1)
        skipped = dropping[frame - 1] * np.arange(frame - first)[::-1, None, None]
        costs = (totals[first:frame, :, None] + moves + skipped + changing * (CHANGE + STRICTNESS * moves)).reshape(
            -1, 2
        )
        totals[frame], origins[frame] = own + costs.min(axis=0), 2 * first + costs.argmin(axis=0)
    states, frame, way = np.full(count, DROPPED), count - 1, int(totals[-1].argmin())
    while frame:
        states[frame] = way
        frame, way = divmod(int(origins[frame, way]), 2)
    states[0] = way
    return states
