"""The panel's rigging and tracking, which keep their last state so that a correction is answered at once."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from ..core.estimate import Estimate
from ..core.model.corrections import Corrections, Pins
from ..core.model.errors import VolPoseError
from ..core.model.motion import Motion
from ..core.model.progress import part_of
from ..core.model.settings import Settings
from ..core.model.surface import Surface
from ..core.tracking.track import Track
from ..core.tracking.tracker import Tracker
from ..formats.archive import Arrays
from ..formats.output_paths import writing_in
from ..formats.takes.checkpoint import Checkpoint, run_key
from ..formats.takes.frame_source import FrameSource
from ..formats.takes.take_record import Run
from ..formats.takes.virtual_take import open_source
from ..workflows.rig import Subject, subjects_in
from ..workflows.track import result_of, takes_for_scene, track
from .protocol import Link

if TYPE_CHECKING:
    from ..core.model.arrays import Floats
    from ..core.performance.skin import Skin
    from ..formats.video.audio import Audio
    from ..workflows.perform import Performance, Timing

CHANGED = "The frames have changed since they were tracked; re-solve them first."
_subjects: list[Subject] = []
_trackers: list[tuple[str, Arrays, Tracker]] = []


@dataclass(frozen=True)
class Rig:
    surface: Surface | None  # None to go on with the last one
    settings: Settings
    corrections: Corrections
    is_new: bool  # and so may show several people

    def answer(self, link: Link) -> list[tuple[Estimate, Surface | None]]:
        """For each person; with their own part of the scan, if they were cut out of it."""
        if self.surface is not None:
            _subjects.clear()  # first, so that two scans are never held at once
            unit = self.settings.unit if self.is_new and not self.corrections.markers else None
            _subjects.extend(subjects_in("", self.surface, unit, partial(link.ask, "render"), progress=link.report))
        count, found = len(_subjects), []
        for index, subject in enumerate(_subjects):
            result = subject.rig(self.settings, self.corrections, part_of(link.report, index, count))
            found.append((result.raw.estimate, subject.surface if subject.is_cut_out else None))
        return found


@dataclass(frozen=True)
class Tracked:
    track: Track
    run: Run
    path: Path | None  # of the frames
    checkpoint: Path  # to remove once the take is in the scene; until then Esc must not cost the tracking


@dataclass(frozen=True)
class TrackTake:
    path: Path | None  # for `open_source`; None to ask Blender for each frame
    read_times: bool
    numbers: Sequence[int]
    run: Run
    fps: float
    actor: Motion | None
    checkpoints: Path  # a folder
    pins: Pins  # in the tracker's coordinates
    pin: int | None = None  # the frame that has just been pinned; None to track
    is_new: bool = False  # and so may show several people

    def answer(self, link: Link) -> list[Tracked]:
        """For each person who was reached."""
        paths: Sequence[Path | None] = [self.path]
        if self.is_new and self.path and self.read_times and self.path.suffix != ".take":
            found = takes_for_scene([self.path], None, None, link.report, self.run.span)[0]
            paths = found if len(found) > 1 else paths
        results = (self._tracked(path, link, index, len(paths)) for index, path in enumerate(paths))
        return list(filter(None, results))

    def _tracked(self, path: Path | None, link: Link, index: int, count: int) -> Tracked | None:
        run = self.run
        if path is None:
            source = FrameSource("", self.numbers, partial(link.ask, "read"), lambda *_: None)
        else:
            source = open_source(path, read_times=self.read_times).within(run.span)
            if run.signature and not source.has_signature(run.signature):
                raise VolPoseError(CHANGED)
            run = replace(run, signature=run.signature or source.signature())
        source = source.moved(run.to_tracker)
        key = run_key(run.signature, run.settings, self.fps, self.actor, run.to_tracker.round(6).tolist())
        checkpoint = Checkpoint(self.checkpoints / f"{key}.npz", lambda _: key)
        tracker_of = partial(Tracker, source, run.settings, self.fps, self.actor, partial(link.ask, "render"))
        if self.pin is None:
            _trackers.clear()
            tracker = tracker_of(checkpoint.load_or_discard() or run.state)
            result = track(tracker, source, run, checkpoint, self.pins, part_of(link.progress, index, count))
            checkpoint.save(tracker.state())
        else:
            link.report(0.5, f"Pinning frame {self.pin}")
            tracker = _last_tracker(key, run.state or {}) or tracker_of(run.state)
            tracker.pin(self.pin, self.pins)
            result = result_of(tracker, source, run)
        if result is None or result.run is None:
            return None
        _trackers[:] = [(key, result.run.state or {}, tracker)]
        return Tracked(result.raw, result.run, path, checkpoint.path)


@dataclass(frozen=True)
class Perform:
    skin: "Skin"
    timing: "Timing"
    settings: Settings
    folder: Path
    # What `open_source` needs, and the 4x4 into the skin's space. Of frames that Blender reads: signature and sound.
    frames: "tuple[Path, bool, Floats] | tuple[str, Audio | None]"

    def answer(self, link: Link) -> "list[Performance | None]":
        """With None if it was stopped."""
        from ..workflows.perform import perform

        _trackers.clear()
        if len(self.frames) == 3:
            path, read_times, to_rig = self.frames
            source = open_source(path, read_times=read_times).within(self.timing.span).moved(to_rig)
            signature = source.signature()
        else:
            signature, audio = self.frames
            read, numbers = partial(link.ask, "read"), self.timing.numbers.tolist()
            source = FrameSource("", numbers, read, lambda *_: None, needs_blender=True, audio=audio)
        try:
            with writing_in(self.folder):
                return [perform(self.skin, source, self.timing, self.settings, self.folder, signature, link.progress)]
        except KeyboardInterrupt:
            return [None]


def _last_tracker(key: str, state: Arrays) -> Tracker | None:
    """If it is in this very state, which spares rigging the bind frame again."""
    if not _trackers:
        return None
    own, held, tracker = _trackers.pop()
    is_same = own == key and all(np.asarray(held.get(name)).tobytes() == each.tobytes() for name, each in state.items())
    return tracker if is_same else None
