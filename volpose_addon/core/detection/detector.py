"""What the pipeline asks of a 2D pose detector."""

from collections.abc import Callable
from dataclasses import dataclass

from ..model.arrays import Bytes, Floats
from ..views.roi import Roi


@dataclass(frozen=True)
class Detection:
    points: Floats  # (KEYPOINTS, 2), column and row
    scores: Floats  # (KEYPOINTS,), from 0 to 1: how plainly each is seen
    presence: float  # from 0 to 1: whether there is a person at all


# The pose of the person who stands upright in a region of a picture, hips in its middle. Thread-safe.
Detector = Callable[[Bytes, Roi], Detection]
