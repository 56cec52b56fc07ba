"""How far cameras disagree about where things are."""

from itertools import combinations

import numpy as np

from volpose_addon.core.geometry.transforms import align, moved


def registration(found: list[np.ndarray], true: list[np.ndarray], points: np.ndarray) -> tuple[float, np.ndarray]:
    """The error in millimetres, and the transform from the true world to the rig's."""
    ideas = [moved(own @ np.linalg.inv(other), points) for own, other in zip(found, true, strict=True)]
    error = np.mean([np.linalg.norm(one - other, axis=1) for one, other in combinations(ideas, 2)])
    return 1000 * float(error), align(points, np.mean(ideas, axis=0))
