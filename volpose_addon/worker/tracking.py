"""Tracking a take in the worker, which reads the frames itself unless only Blender can."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..core.errors import VolPoseError
from .link import Link
from .messages import Read

if TYPE_CHECKING:
    from ..core.motion import Motion
    from ..core.sequence.pins import Pins
    from ..core.sequence.track import Track
    from ..core.sequence.tracker import Tracker
    from ..formats.archive import Arrays
    from ..sequences.record import Run

CHANGED = "The frames have changed since they were tracked; re-solve them first."
_last: "list[tuple[Arrays, Tracker]]" = []  # so that one pin after another does not rig the bind frame again


@dataclass(frozen=True)
class Followed:
    track: "Track | None"
    run: "Run"


@dataclass(frozen=True)
class Follow:
    path: Path | None  # for `open_source`; None to ask Blender for each frame
    read_times: bool
    numbers: Sequence[int]
    run: "Run"
    fps: float
    actor: "Motion | None"
    checkpoints: Path  # a folder
    pins: "Pins"  # in the tracker's coordinates
    pin: int | None = None  # the frame that has just been pinned; None to track

    def answer(self, link: Link) -> Followed:
        import numpy as np

        from ..core.sequence.tracker import Tracker
        from ..sequences.running import Checkpoint, follow, run_key
        from ..sequences.sources import Source, open_source

        run, state = self.run, self.run.state
        if self.path is None:
            source = Source("", self.numbers, lambda number: link.ask(Read(number)), lambda *_: None)
        else:
            link.progress(0.0, "Reading")
            source = open_source(self.path, read_times=self.read_times).within(run.span)
            if run.signature and not source.has_signature(run.signature):
                raise VolPoseError(CHANGED)
            run = replace(run, signature=run.signature or source.signature())
        source = source.moved(run.to_tracker)
        key = run_key(run.signature, run.settings, self.fps, self.actor, run.to_tracker.round(6).tolist())
        checkpoint = Checkpoint(self.checkpoints / f"{key}.npz", lambda _: key)
        held, tracker = _last.pop() if _last else ({}, None)
        if self.pin is None:
            state, tracker = checkpoint.load_or_discard() or state, None
        elif state is None or held.get("key") != key or not all(_same(held.get(n), a) for n, a in state.items()):
            tracker = None
        tracker = tracker or Tracker(source, run.settings, self.fps, self.actor, link.render, state)
        if self.pin is None:
            done = follow(tracker, checkpoint, link.progress, link.is_stopped)
            for number in self.pins if done else ():
                with suppress(VolPoseError):  # outside this run, or bridged: the pin holds all the same
                    tracker.pin(number, self.pins)
            checkpoint.path.unlink(missing_ok=True)
        else:
            link.progress(0.5, f"Pinning frame {self.pin}")
            tracker.pin(self.pin, self.pins)
            done = run.done
        track = tracker.track()
        state = {name: np.copy(array) for name, array in tracker.state().items()}
        _last.append(({**state, "key": np.array(key)}, tracker))
        return Followed(track, replace(run, state=state, done=done))


def _same(one: Any, other: Any) -> bool:
    return one is not None and one.tobytes() == other.tobytes()
