"""What tracking finds about a take, before any smoothing."""

from collections.abc import Mapping
from dataclasses import dataclass

from ..estimate import Estimate
from ..model.arrays import Floats
from ..model.motion import Motion


@dataclass(frozen=True)
class Track:
    motion: Motion  # in metres with Z up, with a pose for every frame, bridged ones included
    bind: int  # the index in the motion of the frame that the skin is bound in
    estimate: Estimate  # of that frame; its placement holds for the whole take
    distances: Floats  # (frames,): mean metres from each frame's points to the skinned surface; NaN if bridged
    faults: Mapping[int, str]  # by frame number: why a frame was bridged

    @property
    def bind_frame(self) -> int:
        return int(self.motion.frames[self.bind])
