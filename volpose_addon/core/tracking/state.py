"""The tracker's record of every frame: all that a resumed run needs."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..model.arrays import Floats, Indices
from .backend import FrameResult

BAD, WAITING, ROUGH, FINAL = -1, 0, 1, 2  # a frame's stages
ROUGH_SHARE = 0.6  # of a frame's work
_COLUMNS = ("stages", "rows", "confidence", "distances", "misfits")


@dataclass
class TrackerState:
    stages: Indices
    rows: Floats
    confidence: Floats
    distances: Floats
    misfits: Floats
    bind: int  # the index of the bind frame
    faults: dict[int, str]  # by index
    learnt: bool

    @classmethod
    def opened(cls, numbers: Indices, bind: int, first: FrameResult) -> "TrackerState":
        rows, confidence = (np.zeros((len(numbers), len(row))) for row in (first.row, first.confidence))
        stages, distances, misfits = (np.full(len(numbers), value) for value in (WAITING, np.nan, 0.0))
        state = cls(stages, rows, confidence, distances, misfits, bind, {}, False)
        state.enter(bind, first, ROUGH)
        return state

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray[Any]]) -> "TrackerState":
        stages, rows, confidence, distances, misfits = (arrays[name].copy() for name in _COLUMNS)
        faults = dict(zip(arrays["fault_indices"].tolist(), arrays["faults"].tolist(), strict=True))
        return cls(stages, rows, confidence, distances, misfits, int(arrays["bind"]), faults, bool(arrays["learnt"]))

    def arrays(self) -> dict[str, NDArray[Any]]:
        arrays = {name: np.array(getattr(self, name)) for name in (*_COLUMNS, "bind", "learnt")}
        indices, faults = np.array(list(self.faults), int), np.array(list(self.faults.values()), str)
        return arrays | {"fault_indices": indices, "faults": faults}

    def enter(self, index: int, found: FrameResult, stage: int) -> None:
        self.stages[index], self.rows[index], self.confidence[index] = stage, found.row, found.confidence
        self.distances[index], self.misfits[index] = found.distance, found.misfit

    @property
    def done(self) -> float:
        return float(np.mean(np.where(self.stages == ROUGH, ROUGH_SHARE, self.stages != WAITING)))

    @property
    def posed(self) -> Indices:
        return np.flatnonzero(self.stages >= ROUGH)

    def trail(self, index: int, way: int) -> Indices:
        """The last two posed frames before one, going `way` through the take."""
        posed = self.posed[::way]
        return posed[posed * way < index * way][-2:]

    def sound(self) -> Indices:
        """The bind frame, and the posed frames whose least sure joint is not much less so than there."""
        ratios = (self.confidence / self.confidence[self.bind]).min(axis=1)
        return np.flatnonzero((self.stages >= ROUGH) & (ratios > 0.7))
