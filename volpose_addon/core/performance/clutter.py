"""What a frame shows besides the person, and must not draw the skin to it. Lengths are in metres on an adult."""

import numpy as np

from ..geometry.planes import heights_over, ransac_plane
from ..model.arrays import Floats
from .oriented_points import FEWEST, OrientedPoints, quick_tree

APART = 0.04  # from the person
THICKNESS = 0.012  # round the floor, the scenery and a prop
LEAST = 0.01  # of the frame's points: fewer are noise
LEVEL = 0.8  # the cosine between a normal and the floor's


class Clutter:
    """The floor, and whatever else stands apart from the person in one frame."""

    def __init__(self, frame: OrientedPoints, person: Floats, size: float) -> None:
        self._reach, self._floor, self._scenery = THICKNESS * size, None, None
        gaps = quick_tree(person).query(frame.points, eps=0.3, distance_upper_bound=APART * size)[0]
        others, fewest = frame.where(np.isinf(gaps)), LEAST * len(gaps)
        if len(level := np.flatnonzero(np.abs(others.normals[:, 2]) > LEVEL)) > fewest:
            reaches, seeds = (2 * self._reach, self._reach), level[:: len(level) // 30 + 1]
            found = ransac_plane(others.points, others.normals, seeds, reaches, LEVEL, fewest)
            if found and abs(np.sign(heights_over(found[0], person)).mean()) > 0.9:
                self._floor, others = found[0], others.where(~found[1])
        if len(others.points) > fewest:
            self._scenery = quick_tree(others.points)

    def cleared(self, frame: OrientedPoints, props: Floats | None) -> OrientedPoints:
        """`props` are points on what is held in this frame."""
        is_kept = np.ones(len(frame.points), bool)
        if self._floor is not None:
            is_level = np.abs(frame.normals @ self._floor[:3]) > LEVEL
            is_kept = ~is_level | (np.abs(heights_over(self._floor, frame.points)) > self._reach)
        for tree in filter(None, (self._scenery, None if props is None else quick_tree(props))):
            is_kept &= np.isinf(tree.query(frame.points, eps=0.3, distance_upper_bound=self._reach)[0])
        return frame.where(is_kept) if FEWEST < is_kept.sum() < len(is_kept) else frame
