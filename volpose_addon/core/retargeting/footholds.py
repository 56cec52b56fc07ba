"""Where a body must put its root and its feet, so that what is planted in the source is planted on it."""

from dataclasses import replace

import numpy as np
from scipy import linalg, ndimage

from ..model.arrays import Floats, Mask
from ..model.motion import Motion
from ..model.rotations import unit
from ..model.skeleton import SIDES
from .ground import DRIFT, Foot, runs

# Seconds over which a correction fades.
HELD, FREE = 2000.0, 0.06  # of a foot, while it is planted and while it is not
ROOT_HELD, ROOT_FREE = 0.5, 0.15
SLIDING = 0.2  # seconds over which a slow slide is told from noise


def with_footholds(motion: Motion, feet: dict[str, Foot], leg: float, floor: float) -> Motion:
    """`leg` is the motion's own length of it, and `floor` is where the floor is in its T-pose."""
    if len(motion.frames) < 2:
        return motion
    fps, joints = motion.fps, {s: [motion.names.index(f"{s}_{kind}") for kind in ("ankle", "toe")] for s in SIDES}
    slides = {side: _slides(feet[side], fps) * leg for side in SIDES}
    # The body moves over its standing foot, which leaves the legs little to make up.
    places = motion.positions[:, [*joints["left"], *joints["right"]]].swapaxes(0, 1)
    held = np.concatenate([foot.planted for foot in feet.values()])
    missed = (np.diff(np.concatenate([foot.places for foot in feet.values()]) * leg - places, axis=1)) * held[..., None]
    sway = _offsets(
        missed.sum(axis=0) / np.maximum(held.sum(axis=0), 1)[:, None], held.any(axis=0), fps, ROOT_HELD, ROOT_FREE
    )
    motion = replace(motion, root=motion.root + sway * [1, 1, 0])
    footholds = np.full(motion.positions.shape, np.nan, np.float32)
    for side, both in joints.items():
        (ankle, ball), own, slide = motion.positions[:, both].swapaxes(0, 1), feet[side].planted, slides[side]
        foot = ball - ankle
        change = (slide[1] - slide[0] - np.diff(foot, axis=0)) * own.all(axis=0)[:, None]
        foot = unit(foot + _offsets(change, own.all(axis=0), fps)) * np.linalg.norm(foot, axis=1, keepdims=True)
        steps = np.where(own[0, :, None], slide[0], slide[1] - np.diff(foot, axis=0))
        footholds[:, both] = _placed(ankle, foot, steps, feet[side], motion.rest[both, 2] - floor, leg)
    return replace(motion, footholds=footholds)


def _placed(ankle: Floats, foot: Floats, steps: Floats, source: Foot, levels: Floats, leg: float) -> Floats:
    """(frames, 2, 3): the ankle and the ball through each contact, and NaN between them."""
    placed = np.full((len(ankle), 2, 3), np.nan)
    for run in runs(source.planted.any(axis=0)):
        frames = slice(run.start, run.stop + 1)
        path = np.vstack([np.zeros(3), np.cumsum(steps[run], axis=0)])
        path += (ankle[frames] - path).mean(axis=0)
        both = np.stack([path, path + foot[frames]], axis=1)
        both[..., 2] += np.median(source.clearance[frames]) * leg - np.median((both[..., 2] - levels).min(axis=1))
        placed[frames] = both
    return placed


def _slides(foot: Foot, fps: float) -> Floats:
    """(2, frames - 1, 3): the steps that a planted point does take, where it creeps too far to be held."""
    slides = np.zeros((*foot.planted.shape, 3))
    for places, own, slide in zip(foot.places, foot.planted, slides, strict=True):
        for run in runs(own):
            path = places[run.start : run.stop + 1]
            if (share := min(float(np.linalg.norm(np.ptp(path, axis=0))) / DRIFT - 1, 1)) > 0:
                slide[run] = share * ndimage.gaussian_filter1d(np.diff(path, axis=0), SLIDING * fps, axis=0)
    return slides


def _offsets(steps: Floats, held: Mask, fps: float, held_for: float = HELD, free_for: float = FREE) -> Floats:
    """(frames, 3): the smallest offsets that take these steps, by least squares, most firmly where they are `held`."""
    weights = (np.where(held, held_for, free_for) * fps) ** 2
    bands = np.array([np.append(0, -weights), 1 + np.append(0, weights) + np.append(weights, 0)])
    return linalg.solveh_banded(bands, -np.diff(weights[:, None] * steps, axis=0, prepend=0, append=0))
