"""A few steps of preconditioned conjugate gradients, without the overhead of SciPy's on small systems."""

from collections.abc import Callable

import numpy as np

from ..model.arrays import Floats


def conjugate_gradients(
    system: Callable[[Floats], Floats],
    right: Floats,
    start: Floats,
    precondition: Callable[[Floats], Floats],
    steps: int,
) -> Floats:
    """For a system that is given as a function. The unknowns may have any shape, and keep their precision."""
    solution, residual, direction, last = start, right - system(start), 0 * start, 1.0
    for _ in range(steps):
        guess = precondition(residual)
        if (size := float(np.vdot(residual, guess))) < 1e-14:
            break
        direction, last = guess + size / last * direction, size
        pushed = system(direction)
        step = size / float(np.vdot(direction, pushed))
        solution, residual = solution + step * direction, residual - step * pushed
    return solution
