"""Nearest neighbours by FLANN's single k-d tree, which is built and searched in about half the time of SciPy's."""

from typing import Any

import cv2
import numpy as np

from ..model.arrays import Floats, Indices

_TREE: dict[str, Any] = {"algorithm": 4, "leaf_max_size": 16}


class NearestPoint:
    """Among at least one (n, dimensions) point, all finite, in single precision."""

    def __init__(self, points: Floats) -> None:
        self._points = np.ascontiguousarray(points, np.float32)
        self._index = cv2.flann.Index(self._points, _TREE)

    def query(self, places: Floats, slack: float) -> tuple[Floats, Indices]:
        """Distances and indices. What is found may be further than the nearest, by `slack` of its distance."""
        if not len(places):
            return np.zeros(0, np.float32), np.zeros(0, np.intp)
        roughly: dict[str, Any] = {"eps": (1 + slack) ** 2 - 1}
        found, squares = self._index.knnSearch(np.ascontiguousarray(places, np.float32), 1, params=roughly)
        return np.sqrt(squares[:, 0]), np.asarray(found[:, 0], np.intp)
