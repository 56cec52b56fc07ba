"""What any job finds about one person, for every output format."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..core.cleanup.cleanup import clean, clean_props
from ..core.estimate import Estimate
from ..core.model.messages import missing_textures, placement_label, summary, take_summary
from ..core.model.motion import Motion
from ..core.model.settings import Settings
from ..core.model.surface import Surface
from ..core.tracking.track import Track
from ..formats.takes.frame_source import FrameSource
from ..formats.takes.take_record import Run

FAULTS_SHOWN = 5


@dataclass(frozen=True)
class Result:
    """A single scan is a track of one frame, with no run."""

    source: FrameSource
    settings: Settings
    raw: Track
    run: Run | None = None

    @classmethod
    def of_scan(cls, name: str, surface: Surface, estimate: Estimate) -> "Result":
        track = Track(Motion.still(estimate.joints), 0, estimate, np.full(1, np.nan), {})
        return cls(FrameSource(name, [1], lambda _: surface, lambda *_: None), estimate.settings, track)

    @cached_property
    def track(self) -> Track:
        """Cleaned up."""
        if not self.run:
            return self.raw
        props = clean_props(self.raw.props, self.raw.motion, self.settings)
        return replace(self.raw, motion=clean(self.raw.motion, self.settings), props=props)

    @cached_property
    def surface(self) -> Surface:
        """The frame that the skin is made from, in its file's coordinates."""
        return self.source.read(self.raw.bind_frame)

    @property
    def lines(self) -> list[str]:
        """What was found, and then the notes."""
        track, placement = self.raw, self.raw.estimate.placement
        skeleton = track.motion.skeleton
        found = summary(len(skeleton.present), track.estimate.joints.doubtful, skeleton.absent)
        if self.run:
            found = take_summary(track.motion.frames.tolist(), track.motion.doubtful.tolist(), sorted(track.faults))
        faults = [f"Frame {number}: {why}" for number, why in sorted(track.faults.items())]
        more = [f"And {len(faults) - FAULTS_SHOWN} more, which the JSON lists."] * (len(faults) > FAULTS_SHOWN)
        notes = [*self.source.notes, *missing_textures(self.surface), *faults[:FAULTS_SHOWN], *more]
        return [f"{placement_label(placement.unit, placement.up)}; {found}", *notes]
