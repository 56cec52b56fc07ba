"""From a raw motion to one that an artist can use. It is quick, so its settings can be tried live."""

from dataclasses import replace

import numpy as np

from ..geometry.smoothing import smooth, smooth_motion
from ..model.motion import Motion
from ..model.settings import Settings
from .foot_lock import ankle_drift, plant_feet

TRAVEL = 1.0  # seconds: the pelvis's slower movements are travel, and its quicker ones are sway


def clean(raw: Motion, settings: Settings) -> Motion:
    motion = raw
    if settings.smoothing > 0:
        motion = smooth_motion(motion, settings.smoothing)
    if settings.plant_feet:
        motion = plant_feet(motion, ankle_drift(raw))
    return in_place(motion) if settings.in_place else motion


def in_place(motion: Motion) -> Motion:
    """Over the origin, without its travel across the ground but with its sway."""
    travel = smooth(motion.root[:, :2], motion.frames / motion.fps, TRAVEL * np.pi)
    return replace(motion, root=motion.root - np.pad(travel, ((0, 0), (0, 1))))
