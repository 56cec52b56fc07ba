"""The rotation between two sets of directions, many of which may be outliers."""

import numpy as np

from ..model.arrays import Floats
from ..model.rotations import nearest_rotations, turn

HYPOTHESES, REFINEMENTS = 24, 4
PRIOR_FAVOUR = 2.0  # times the prior's support that another rotation needs


def fit_rotation(source: Floats, target: Floats, weights: Floats, noise: float, prior: Floats) -> Floats:
    """From (n, 3) unit vectors to their matches: RANSAC on pairs, then reweighted least squares.

    `noise` is the radians by which an inlier may be off.
    """
    first, second = np.random.default_rng(0).integers(len(source), size=(2, HYPOTHESES))
    first, second = first[first != second], second[first != second]
    hypotheses = np.vstack([prior[None], turn((source[first], source[second]), (target[first], target[second]))])

    def support(rotations: Floats) -> Floats:
        squares = np.square(source @ rotations.swapaxes(-1, -2) - target).sum(axis=-1)
        return weights / (1 + squares / noise**2) ** 2

    scores = support(hypotheses).sum(axis=1)
    scores[0] *= PRIOR_FAVOUR
    rotation = hypotheses[scores.argmax()]
    for _ in range(REFINEMENTS):
        rotation = nearest_rotations((target.T * support(rotation)) @ source)
    return rotation
