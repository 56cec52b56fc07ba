"""Normal equations in which each frame meets only its neighbours, and a few unknowns that all frames share."""

import numpy as np
from scipy.linalg import lapack

from ..model.arrays import Floats


def solve_banded(
    bands: list[Floats], border: Floats, corner: Floats, gradients: Floats, shared_gradient: Floats
) -> tuple[Floats, Floats]:
    """The (frames, n) and (shared,) solution, by a block Cholesky factorisation in time that grows with the frames.

    `bands[k][t]` is the (n, n) block in frame t's rows and frame t + k's columns. `border` is (frames, n, shared).
    """
    count, size = gradients.shape
    later = size * (len(bands) - 1)
    # Each frame's rows, from its own block rightwards: later frames, the shared unknowns, and the gradient.
    rows = np.zeros((count + len(bands), size, size + later + len(corner) + 1))
    for reach, band in enumerate(bands):
        rows[: len(band), :, reach * size : (reach + 1) * size] = band
    rows[:count, :, size + later : -1], rows[:count, :, -1] = border, gradients
    inverses = np.empty((count, size, size))
    for frame in range(count):
        own = rows[frame]
        factor, failure = lapack.dpotrf(own[:, :size], lower=True)
        if failure:
            raise np.linalg.LinAlgError("The equations are not positive definite.")
        inverses[frame] = inverse = lapack.dtrtri(factor, lower=True, overwrite_c=True)[0]
        own[:, size:] = reduced = inverse @ own[:, size:]
        for reach in range(1, len(bands)):
            first = (reach - 1) * size
            update, target = reduced[:, first : first + size].T @ reduced[:, first:], rows[frame + reach]
            target[:, : later - first] -= update[:, : later - first]
            target[:, size + later :] -= update[:, later - first :]
    tails = rows[:count, :, size + later :].reshape(count * size, -1)
    schur = tails.T @ tails
    shared = np.linalg.solve(corner - schur[:-1, :-1], shared_gradient - schur[:-1, -1])
    remaining = (tails[:, -1] - tails[:, :-1] @ shared).reshape(count, size)
    solution = np.zeros((count + len(bands), size))
    for frame in reversed(range(count)):
        known = rows[frame, :, size : size + later] @ solution[frame + 1 : frame + len(bands)].ravel()
        solution[frame] = (remaining[frame] - known) @ inverses[frame]
    return solution[:count], shared
