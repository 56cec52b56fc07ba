"""Real spherical harmonics, in the order and with the signs that Gaussian splats use."""

from functools import cache
from math import factorial, isqrt, pi, sqrt

import numpy as np

from ..model.arrays import Floats

CONSTANT = 0.5 / sqrt(pi)  # the harmonic of degree zero, which scales a splat's base colour


def band(degree: int, directions: Floats) -> Floats:
    """(..., 2 * degree + 1): the harmonics of one degree at (..., 3) unit directions."""
    x, y, z = np.moveaxis(directions, -1, 0)
    values = np.empty((*z.shape, 2 * degree + 1), directions.dtype)
    cosine, sine, first = np.ones_like(z), np.zeros_like(z), 1.0
    for order in range(degree + 1):
        # Legendre's recurrence, less the power of the polar sine that `cosine` and `sine` hold.
        before, legendre = np.zeros_like(z), np.full_like(z, first)
        for step in range(order + 1, degree + 1):
            before, legendre = legendre, ((2 * step - 1) * z * legendre - (step + order - 1) * before) / (step - order)
        ratio = factorial(degree - order) / factorial(degree + order)
        legendre *= sqrt((2 * degree + 1) * ratio * (2 if order else 1)) * CONSTANT
        values[..., degree - order], values[..., degree + order] = legendre * sine, legendre * cosine
        cosine, sine, first = cosine * x - sine * y, sine * x + cosine * y, -first * (2 * order + 1)
    return values


def rotated(coefficients: Floats, rotations: Floats) -> Floats:
    """(n, channels, terms) from degree one up, for functions that are each turned by their (n, 3, 3) rotation."""
    turned = coefficients.copy()
    for degree in range(1, isqrt(coefficients.shape[2] + 1)):
        # A band is fixed by its values in as many directions as it has terms.
        own, (directions, inverse) = slice(degree**2 - 1, (degree + 1) ** 2 - 1), _probes(degree)
        values = coefficients[..., own] @ band(degree, directions @ rotations).swapaxes(1, 2)
        turned[..., own] = values @ inverse.T
    return turned


@cache
def _probes(degree: int) -> tuple[Floats, Floats]:
    """Directions, and the matrix from a band's values there to its coefficients."""
    trials = np.random.default_rng(0).normal(size=(300, 2 * degree + 1, 3))
    trials /= np.linalg.norm(trials, axis=2, keepdims=True)
    best = trials[np.linalg.cond(band(degree, trials)).argmin()]
    return best.astype(np.float32), np.linalg.inv(band(degree, best)).astype(np.float32)
