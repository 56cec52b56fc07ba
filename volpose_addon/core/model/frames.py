"""What the tracker asks of a take."""

from collections.abc import Sequence
from typing import Protocol

from .surface import Surface


class Frames(Protocol):
    @property
    def numbers(self) -> Sequence[int]:
        """Rising. A gap keeps its place in time."""

    def read(self, number: int) -> Surface:
        """One frame, in the take's own coordinates. A bad frame raises VolPoseError, naming it."""
