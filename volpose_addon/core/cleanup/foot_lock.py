"""Keeping planted feet planted."""

from dataclasses import replace

import numpy as np
from scipy import ndimage

from ..model.arrays import Floats
from ..model.motion import Motion
from ..model.rotations import nearest_rotations, swing, unit
from ..model.skeleton import SIDES

# An ankle that stays within a few times its own noise of one place is standing still.
NOISES = 6
DRIFTS = (0.002, 0.009)  # metres, at least and at most
FOOT = 0.1  # metres from the ankle at which a foot's turn is measured
SHORTEST = 0.15  # seconds
EASE = 0.1  # seconds over which a foot is let go


def ankle_drift(raw: Motion) -> float:
    """How far noise alone moves an ankle of an unsmoothed motion, in metres."""
    ankles = raw.positions[:, [raw.names.index(f"{side}_ankle") for side in SIDES]]
    # A third difference has little motion left in it, and 20 times the variance of the noise.
    jerks = np.linalg.norm(np.diff(ankles, 3, axis=0), axis=2) / np.sqrt(20)
    return float(np.clip(NOISES * np.quantile(jerks, 0.4) if jerks.size else 0, *DRIFTS))


def plant_feet(motion: Motion, drift: float) -> Motion:
    """With each ankle held wherever it all but stands still, and the knee bent to suit."""
    times, rotations = motion.frames / motion.fps, motion.rotations.copy()
    for side in SIDES:
        hip, knee, ankle = (motion.names.index(f"{side}_{name}") for name in ("hip", "knee", "ankle"))
        hips, knees, ankles = (motion.positions[:, joint] for joint in (hip, knee, ankle))
        targets = _held(ankles, times, drift)
        bent = _knees(hips, knees, ankles, targets)
        rotations[:, hip] = swing(knees - hips, bent - hips) @ rotations[:, hip]
        rotations[:, knee] = swing(ankles - knees, targets - bent) @ rotations[:, knee]
        rotations[:, ankle] = nearest_rotations(_held(rotations[:, ankle], times, drift / FOOT))
    return replace(motion, rotations=rotations)


def _held(values: Floats, times: Floats, drift: float) -> Floats:
    """(frames, ...) values, constant over each stretch in which they stay within `drift` of their mean."""
    flat = values.reshape(len(times), -1)
    shifts, held = np.zeros_like(flat), np.zeros(len(times), bool)
    start, total = 0, flat[0].copy()
    for end in range(1, len(times) + 1):
        if end < len(times) and np.linalg.norm(flat[end] - total / (end - start)) < drift:
            total += flat[end]
            continue
        if times[end - 1] - times[start] >= SHORTEST:
            shifts[start:end], held[start:end] = total / (end - start) - flat[start:end], True
        start, total = end, flat[min(end, len(times) - 1)].copy()
    if not held.any():
        return values
    # A foot that creeps is held at one place after another, and must not jump between them.
    width = 2 * int(SHORTEST / np.median(np.diff(times))) + 1
    for (run,) in ndimage.find_objects(ndimage.label(held)[0]):
        shifts[run] = ndimage.uniform_filter1d(flat[run] + shifts[run], width, axis=0, mode="nearest") - flat[run]
    nearest = ndimage.distance_transform_edt(~held, return_distances=False, return_indices=True)[0]
    easing = np.maximum(1 - np.abs(times - times[nearest]) / EASE, 0)
    return values + (shifts[nearest] * easing[:, None]).reshape(values.shape)


def _knees(hips: Floats, knees: Floats, ankles: Floats, targets: Floats) -> Floats:
    """Where the knees go for the ankles to reach their targets, or as near as straight legs can."""
    thigh, shin, reach = (
        np.linalg.norm(v, axis=1, keepdims=True) for v in (knees - hips, ankles - knees, targets - hips)
    )
    line = unit(targets - hips)
    carried = np.einsum("fab,fb->fa", swing(ankles - hips, line), knees - hips)
    along = np.minimum((thigh**2 - shin**2 + reach**2) / (2 * reach), thigh)
    aside = carried - np.sum(carried * line, axis=1, keepdims=True) * line
    return hips + along * line + np.sqrt(thigh**2 - along**2) * unit(aside)
