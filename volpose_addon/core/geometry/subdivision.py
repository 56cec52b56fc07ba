"""Making triangles finer."""

import numpy as np

from ..model.arrays import Floats, Indices
from .half_edges import edge_keys


def split_long_edges(points: Floats, faces: Indices, longest: float, fixed: int = 0) -> tuple[Floats, Indices]:
    """Halve the inner edges that are too long, and those that join two of the first few, fixed points."""
    keys = edge_keys(faces.ravel(), faces[:, [1, 2, 0]].ravel())
    keys, edge_of, uses = np.unique(keys, return_inverse=True, return_counts=True)
    first, second = keys >> 32, keys & 0xFFFFFFFF
    long = (uses == 2) & ((np.linalg.norm(points[first] - points[second], axis=1) > longest) | (second < fixed))
    middles = np.where(long, len(points) + np.cumsum(long) - 1, -1)[edge_of].reshape(-1, 3)
    points, split = np.vstack([points, (points[first[long]] + points[second[long]]) / 2]), middles >= 0
    # Each face is turned so that its split edges come first.
    turns = (np.argmax(split & ~np.roll(split, 1, axis=1), axis=1)[:, None] + np.arange(3)) % 3
    six = np.hstack([np.take_along_axis(faces, turns, axis=1), np.take_along_axis(middles, turns, axis=1)])
    patterns = ([0, 1, 2], [0, 3, 2, 3, 1, 2], [3, 1, 4, 0, 3, 4, 0, 4, 2], [0, 3, 5, 3, 1, 4, 5, 4, 2, 3, 4, 5])
    counts = split.sum(axis=1)
    return points, np.vstack(
        [six[counts == count][:, pattern].reshape(-1, 3) for count, pattern in enumerate(patterns)]
    )
