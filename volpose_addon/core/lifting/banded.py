"""Normal equations in which each frame meets only its neighbours, and a few unknowns that all frames share."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.linalg import cholesky_banded, lapack

from ..model.arrays import Floats


def solve_banded(
    bands: list[Floats], border: Floats, corner: Floats, gradients: Floats, shared_gradient: Floats
) -> tuple[Floats, Floats]:
    """The (frames, n) and (shared,) solution, by a banded Cholesky factorisation in time that grows with the frames.

    `bands[k][t]` is the (n, n) block in frame t's rows and frame t + k's columns. `border` is (frames, n, shared).
    """
    count, size = gradients.shape
    blocks = np.zeros((count, size, (len(bands) + 1) * size))
    for reach, band in enumerate(bands):
        blocks[: len(band), :, reach * size : (reach + 1) * size] = band
    # LAPACK wants each row from its diagonal onwards.
    rows = sliding_window_view(blocks.reshape(count, -1), len(bands) * size, axis=1)[:, :: blocks.shape[2] + 1]
    factor = cholesky_banded(rows.reshape(count * size, -1).T, lower=True, overwrite_ab=True, check_finite=False)
    reduced = lapack.dtbtrs(factor, np.dstack([border, gradients]).reshape(count * size, -1), "L")[0]
    schur = reduced.T @ reduced
    shared = np.linalg.solve(corner - schur[:-1, :-1], shared_gradient - schur[:-1, -1])
    solution = lapack.dtbtrs(factor, reduced[:, -1] - reduced[:, :-1] @ shared, "L", "T")[0]
    return solution.reshape(count, size), shared
