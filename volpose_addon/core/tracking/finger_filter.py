"""Tracked fingers, made calm: held where they are hidden, and rid of whatever movement is no larger than the noise."""

from itertools import pairwise

import numpy as np
from scipy.ndimage import gaussian_filter1d, median_filter

from ..model.arrays import Floats, Mask

LEVERS = np.array([0.09, 0.05, 0.025])  # metres from each joint of a finger to its tip
WIDTHS = (0.03, 0.06, 0.12, 0.25, 0.5, 1.0)  # seconds: the standard deviations of the blurs that part the bands
LEAST_MOVE = 0.002  # metres at a fingertip, in one band
SIGNIFICANT = 2.5  # times the noise
FADE = 0.15  # seconds
FEWEST_SHOWN = 0.1  # of the frames: a finger that is shown in fewer is shown by chance


def steadied(angles: Floats, shown: Floats, times: Floats, resting: Floats) -> Floats:
    """(frames, chains, 3 joints, 3) angles, of which the first chain is the arm. `shown` is (frames, chains).

    A chain that is never shown keeps its `resting` angles.
    """
    steady = np.repeat(resting[None], len(times), axis=0)
    for chain in range(angles.shape[1]):
        own, weights = angles[:, chain].reshape(len(times), -1), shown[:, chain]
        sure = weights > 0.5
        if sure.sum() >= min(FEWEST_SHOWN * len(times), 10) and sure.any():
            held = np.column_stack([np.interp(times, times[sure], column) for column in own[sure].T])
            # What a shown hand corrects in the arm is true of that frame only.
            steady[:, chain] = (_shrunk(held, times, sure) if chain else held * _faded(sure, times)).reshape(-1, 3, 3)
    return steady


def _faded(sure: Mask, times: Floats) -> Floats:
    """(frames, 1): from one at the sure frames to zero far from them."""
    after = np.searchsorted(times[sure], times)
    nearest = times[sure][np.clip([after - 1, after], 0, sure.sum() - 1)]
    return np.exp(-np.square(np.abs(nearest - times).min(axis=0) / FADE))[:, None]


def _shrunk(values: Floats, times: Floats, sure: Mask) -> Floats:
    """Wiener shrinkage of each band of frequencies, by how far it and the quicker ones move the tip at that time."""
    if len(times) < 4:
        return values
    interval = np.median(np.diff(times))
    # A third difference of white noise has 20 times its variance, and one of a real movement has next to none.
    noise = np.quantile(_at_the_tip(np.diff(values, 3, axis=0))[sure[1:-2] | ~sure[1:-2].any()], 0.7) / 20
    values = median_filter(values, (3, 1), mode="nearest")  # one frame's wrong pose
    blurs = [gaussian_filter1d(values, width / interval, axis=0, mode="nearest") for width in WIDTHS]
    levels = [values, *blurs, np.median(values, axis=0, keepdims=True)]
    least, result = max(LEAST_MOVE**2, SIGNIFICANT**2 * noise), levels[-1]
    for width, (fine, coarse) in zip((*WIDTHS, WIDTHS[-1]), pairwise(levels), strict=True):
        energy = gaussian_filter1d(_at_the_tip(values - coarse), 2 * width / interval + 1, mode="nearest")
        result = result + (energy**2 / (energy**2 + least**2))[:, None] * (fine - coarse)
    return result


def _at_the_tip(changes: Floats) -> Floats:
    """(frames,) square metres, from (frames, 9) changes of angle."""
    return np.square(LEVERS @ changes.reshape(-1, 3, 3)).sum(axis=1)
