"""The artist's corrections, applied to what the views found."""

import numpy as np

from ..model.arrays import Floats, Mask
from ..model.corrections import Corrections
from ..model.keypoints import KEYPOINTS, OPPOSITE, both
from .robust_triangulation import Consensus

# A swap leaves each limb on its own shoulder or hip, as only a flip can change those.
FOREARMS = both("elbow", "wrist", "knuckles")
LOWER_LEGS = both("knee", "ankle", "heel", "toe")


def swaps_for(corrections: Corrections) -> Mask:
    """(KEYPOINTS,): those that change sides. Turned front for back, every left is a right."""
    swaps = np.full(len(KEYPOINTS), corrections.flip_front)
    swaps[FOREARMS] ^= corrections.swap_arms
    swaps[LOWER_LEGS] ^= corrections.swap_legs
    return swaps


def corrected(consensus: Consensus, corrections: Corrections) -> Consensus:
    swaps = swaps_for(corrections)
    points = np.where(swaps[:, None], consensus.points[OPPOSITE], consensus.points)
    return Consensus(consensus.rays.swapped(swaps[None]), points)


def facing(keypoints: Floats, flipped: bool) -> Floats:
    """With the nose and toes sent the other way, if the body has been `flipped`."""
    if not flipped:
        return keypoints
    points = keypoints.copy()
    points[0] = keypoints[both("ear")].sum(axis=0) - keypoints[0]
    points[both("heel", "toe")] = keypoints[both("toe", "heel")]
    return points
