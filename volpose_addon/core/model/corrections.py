"""What an artist has put right by hand."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

Pins = Mapping[int, Mapping[str, Sequence[float]]]  # by frame number and joint: a place


@dataclass(frozen=True)
class Corrections:
    pins: Mapping[str, tuple[float, float, float]] = field(default_factory=dict)  # the scan's coordinates
    swap_arms: bool = False
    swap_legs: bool = False
    flip_front: bool = False


UNCORRECTED = Corrections()
