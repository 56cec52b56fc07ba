"""Cuts that the background does not show: the person is suddenly somewhere else, and stays there."""

from dataclasses import replace

import numpy as np
from scipy.ndimage import median_filter, uniform_filter1d

from .keypoints import Keypoints, Observations
from .observations import TRUNK
from .ray_method import hip_depths

LEAP, LEAP_SPEED = 0.15, 3.0  # metres, and more for each second between two frames, beyond the person's own pace
AROUND = 7  # frames: the pose model's own slips are over sooner


def with_jump_cuts(keypoints: Keypoints, observed: Observations) -> Keypoints:
    """The camera is unknown at each; and from then on, unless the background shows that it has stayed."""
    camera, intervals = keypoints.camera, np.diff(observed.times)[:, None]
    if camera is None or len(intervals) < AROUND:
        return keypoints
    trunk = observed.steady_rays[:, observed.columns(*TRUNK)].mean(axis=1)
    steps = np.diff(trunk, axis=0) * median_filter(hip_depths(observed), AROUND)[1:, None]
    leaps = steps - intervals * median_filter(steps / intervals, (AROUND, 1), mode="mirror")
    lasting = AROUND * uniform_filter1d(leaps, AROUND, axis=0, mode="constant")
    is_cut = np.linalg.norm([leaps, lasting], axis=2).min(axis=0) > LEAP + LEAP_SPEED * intervals[:, 0]
    is_cut &= observed.ray_weights[:, observed.columns(*TRUNK)].mean(axis=1)[1:] > 0.5
    cuts = np.isin(keypoints.frames / keypoints.fps, observed.times[1:][is_cut])
    unknown = camera.unknown | cuts | np.logical_or.accumulate(cuts & camera.assumed)
    return replace(keypoints, camera=replace(camera, unknown=unknown))
