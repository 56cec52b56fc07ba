"""From a raw motion to one that an artist can use. It is quick, so its settings can be tried live."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from ..geometry.smoothing import smooth, smooth_motion
from ..model.arrays import Floats
from ..model.loops import is_loop
from ..model.motion import Motion
from ..model.settings import Settings
from .foot_lock import ankle_drift, plant_feet
from .footholds import reach_footholds

TRAVEL = 1.0  # seconds: the pelvis's slower movements are travel, and its quicker ones are sway
LONGEST_CYCLE = 5.0  # seconds: a longer loop may well wander


def clean(raw: Motion, settings: Settings) -> Motion:
    motion = raw
    if settings.smoothing > 0:
        motion = smooth_motion(motion, settings.smoothing)
    if settings.plant_feet:
        motion = plant_feet(motion, ankle_drift(raw)) if raw.footholds is None else reach_footholds(motion)
    motion = replace(motion, footholds=None)
    return in_place(motion, raw) if settings.in_place else motion


def in_place(motion: Motion, raw: Motion) -> Motion:
    """Over the origin, without its travel across the ground but with its sway."""
    return replace(motion, root=motion.root - _travel(motion, raw))


def clean_props(props: Mapping[str, Motion], body: Motion, settings: Settings) -> dict[str, Motion]:
    """They are smoothed as the raw `body` is, and lose its travel if it does."""
    travel = _travel(body, body) if props and settings.in_place else 0
    smoothed = {n: smooth_motion(prop, settings.smoothing) if settings.smoothing else prop for n, prop in props.items()}
    return {name: replace(prop, root=prop.root - travel) for name, prop in smoothed.items()}


def _travel(motion: Motion, raw: Motion) -> Floats:
    """A cycle's is steady, so that it still ends as it begins. Only `raw` closes exactly enough to tell one."""
    if is_loop(raw.rotations) and motion.frames[-1] - motion.frames[0] < LONGEST_CYCLE * motion.fps:
        steady = np.linspace(0, motion.root[-1] - motion.root[0], len(motion.root))
        return (steady + (motion.root - steady).mean(axis=0)) * [1, 1, 0]
    return np.pad(smooth(motion.root[:, :2], motion.frames / motion.fps, TRAVEL * np.pi), ((0, 0), (0, 1)))
