"""What tracking finds about a take, before any smoothing."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from ..estimate import Estimate
from ..model.arrays import Floats
from ..model.motion import Motion
from ..skinning.known_props import KnownProp


@dataclass(frozen=True)
class Track:
    motion: Motion  # in metres with Z up, with a pose for every frame, bridged ones included
    bind: int  # the index in the motion of the frame that the skin is bound in
    estimate: Estimate  # of that frame; its placement holds for the whole take
    distances: Floats  # (frames,): mean metres from each frame's points to the skinned surface; NaN if bridged
    faults: Mapping[int, str]  # by frame number: why a frame was bridged
    props: Mapping[str, Motion] = field(default_factory=dict)  # by bone: a motion of one joint, the prop's centre
    known_props: Sequence[KnownProp] = ()  # the same, for the skin to be parted from

    @property
    def bind_frame(self) -> int:
        return int(self.motion.frames[self.bind])
