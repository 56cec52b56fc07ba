"""What an artist has put right by hand."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

Pins = Mapping[int, Mapping[str, Sequence[float]]]  # by frame number and joint: a place
Places = Mapping[str, tuple[float, float, float]]  # by name, in the scan's coordinates
MARKERS = ("chin", *(f"{side}_{joint}" for joint in ("wrist", "elbow", "knee") for side in ("left", "right")), "groin")


@dataclass(frozen=True)
class Corrections:
    pins: Places = field(default_factory=dict)
    swap_arms: bool = False
    swap_legs: bool = False
    flip_front: bool = False
    markers: Places = field(default_factory=dict)  # all of MARKERS and any joints, from which the fit starts; or none


UNCORRECTED = Corrections()
