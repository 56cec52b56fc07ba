"""Smoothing without lag: each frame is weighed against those on both sides of it."""

from dataclasses import replace

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

from ..model.arrays import Floats
from ..model.motion import Motion
from ..model.rotations import nearest_rotations
from ..model.skeleton import DOUBTFUL

NOISE_REACH = 3.0  # times a quiet frame's wobble
ORDER = 3  # it is changes of acceleration that are damped, so that a swing keeps its reach
WELL_CONDITIONED = 1000.0  # the largest penalty whose square leaves the normal equations nine digits


def smooth(values: Floats, times: Floats, period: float, firmness: Floats | None = None) -> Floats:
    """(frames, ...) values with wobbles of `period` seconds halved, and quicker ones all but gone.

    A frame with more `firmness` than 1 is moved less.
    """
    if len(times) <= ORDER:
        return values
    derivative = sparse.identity(len(times), format="csr")
    for order in range(1, ORDER + 1):
        derivative = sparse.diags(order / (times[order:] - times[:-order])) @ (derivative[1:] - derivative[:-1])
    firm = sparse.identity(len(times)) if firmness is None else sparse.diags(firmness)
    penalty = (period / (2 * np.pi)) ** ORDER * derivative
    flat = values.reshape(len(times), -1)
    if abs(penalty).max() < WELL_CONDITIONED:
        return splu((firm + penalty.T @ penalty).tocsc()).solve(firm @ flat).reshape(values.shape)
    # The normal equations would square a condition number that grows with the cube of the frame rate.
    augmented = sparse.bmat([[firm, penalty.T], [penalty, -sparse.identity(len(times) - ORDER)]], format="csc")
    # Solving for the change keeps the rounding as small as the wobbles, however far the take travels.
    change = splu(augmented).solve(np.vstack([np.zeros(flat.shape), -(penalty @ (flat - flat[0]))]))[: len(times)]
    return values + change.reshape(values.shape)


def smooth_motion(motion: Motion, period: float) -> Motion:
    """Turns are smoothed as matrices in the world, which have no flips and keep a still limb still."""
    times = motion.frames / motion.fps

    def smoothed(firmness: Floats | None) -> Motion:
        root, rotations = (smooth(values, times, period, firmness) for values in (motion.root, motion.rotations))
        return replace(motion, root=root, rotations=rotations)

    # A punch or a landing is no noise: sure frames that would move far more than the rest hold firm.
    moved = np.linalg.norm(smoothed(None).positions - motion.positions, axis=2) * (motion.confidence > DOUBTFUL)
    most = moved.max(axis=1)
    firm = smoothed(np.minimum(1 + (most / (NOISE_REACH * np.quantile(most, 0.3) + 1e-4)) ** 4, 100))
    return replace(firm, rotations=nearest_rotations(firm.rotations))
