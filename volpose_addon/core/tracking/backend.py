"""What the tracker asks of a method."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from ..body_model.pose import Pose
from ..model.arrays import Floats, Indices
from ..model.motion import Motion
from ..model.skeleton import Joints
from .followed_props import FollowedProp


@dataclass(frozen=True)
class FrameResult:
    row: Floats  # the pose, as the numbers that the method keeps; rows can be blended
    confidence: Floats  # (joints,)
    distance: float  # metres from the frame's points to the skinned surface; NaN with no skin
    misfit: float  # lower is better
    afresh: bool = False  # found anew, far from where the frames before it led


class TrackerBackend(Protocol):
    """Frames are named by number, and lengths are in metres. A bad frame raises VolPoseError."""

    def first(self) -> FrameResult:
        """The bind frame."""

    def next(self, number: int, trail: Sequence[tuple[int, Floats]]) -> FrameResult:
        """A frame, from the numbers and rows of the one or two that led up to it, nearest last."""

    def follow_props(self, numbers: Indices, rows: Floats) -> Iterator[int | FollowedProp]:
        """Through the posed frames: each one's number as it is looked at, and each prop once it has been followed."""
        yield from ()

    def follow_fingers(self, numbers: Indices, rows: Floats) -> Iterator[int]:
        """Through those of the posed frames that are still to be done, giving the number of each."""
        yield from ()

    def fingers_done(self) -> int:
        """In how many frames."""
        return 0

    def body(self, fitted: Pose, joints: Joints) -> Pose:
        """The bind frame's template, with what the take has shown of its hands."""
        return fitted

    def better_binds(self, rows: Floats, bind: Floats) -> Indices:
        """Those of the poses that would make a better bind frame, if they show the fit of `bind` to have been wrong."""
        return np.zeros(0, int)

    def learn(self, numbers: Indices, rows: Floats) -> None:
        """Take in what the whole take shows."""
        return

    def again(self, numbers: Sequence[int], rows: Floats) -> list[FrameResult]:
        """Some frames once more, after learning; none where nothing would change."""
        return []

    def pinned(self, number: int, row: Floats, pins: Mapping[str, Floats]) -> FrameResult:
        """A frame as it is found with the pins' help."""

    def motion(self, numbers: Indices, rows: Floats, confidence: Floats, fps: float) -> Motion: ...

    def arrays(self) -> dict[str, Floats]:
        """What has been learnt, to be handed to a later backend."""
        return {}
