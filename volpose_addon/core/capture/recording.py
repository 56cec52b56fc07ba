"""One camera's recording, whatever file it came from, and the pairing of several by time."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from ..geometry.intrinsics import Lens
from ..model.arrays import Bytes, Floats, Indices
from ..model.errors import VolPoseError

MISSING = -1


@dataclass(frozen=True)
class Recording:
    """Pictures are read on demand. Their readers raise VolPoseError for a frame that is damaged."""

    name: str
    serial: str
    fps: float
    times: Floats  # (frames,), seconds, rising, with any delay of this camera taken off
    lens: Lens  # of the depth camera, if there is one; poses are this lens's
    depth: Callable[[int], Floats] | None  # (height, width), metres along Z, 0 where unknown
    colour_lens: Lens | None = None
    colour: Callable[[int], Bytes | None] = lambda index: None  # (height, width, 3), RGB; None where dropped
    to_colour: Floats = field(default_factory=lambda: np.eye(4))  # from `lens` to `colour_lens`
    synchronised: bool = True  # whether `times` are on the clock of the other cameras
    notes: tuple[str, ...] = ()


def pair_frames(recordings: Sequence[Recording]) -> dict[int, Indices]:
    """For each synced frame, by its number from 1, every camera's frame or MISSING."""
    lead = max(recordings, key=lambda recording: len(recording.times))
    for recording in recordings:
        if abs(recording.fps / lead.fps - 1) > 0.1:
            rates = f"{recording.name} runs at {recording.fps:g} frames a second and {lead.name} at {lead.fps:g}"
            raise VolPoseError(f"{rates}; record all cameras at one rate.")
    shared = all(recording.synchronised for recording in recordings)
    clocks = [(recording.times - (0 if shared else recording.times[0])) * lead.fps for recording in recordings]
    ticks = max(clocks, key=len)
    # Counting step by step follows a clock that runs a little fast or slow.
    drift = ticks - np.cumsum(np.maximum(np.rint(np.diff(ticks, prepend=ticks[0])), 1))
    slots = []
    for recording, clock in zip(recordings, clocks, strict=True):
        if clock[0] > ticks[-1] + 0.5 or clock[-1] < ticks[0] - 0.5:
            raise VolPoseError(f"{recording.name} and {lead.name} share no moment; choose recordings of one take.")
        places = clock - np.interp(clock, ticks, drift)
        # Without its steady lag, a camera half a frame behind would jitter between two frames.
        lag = np.angle(np.exp(2j * np.pi * places).mean()) / (2 * np.pi)
        slots.append(np.rint(places - lag).astype(int))
    numbers = np.unique(np.concatenate(slots))
    table = np.full((len(numbers), len(recordings)), MISSING)
    for camera, own in enumerate(slots):
        table[np.searchsorted(numbers, own), camera] = np.arange(len(own))
    return dict(zip((numbers - numbers[0] + 1).tolist(), table, strict=True))


def spread(items: Sequence[int], most: int) -> list[int]:
    """Up to `most` of the items, evenly from the first to the last."""
    return [items[index] for index in np.unique(np.linspace(0, len(items) - 1, most).round().astype(int))]
