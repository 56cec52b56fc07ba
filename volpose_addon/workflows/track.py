"""From a take's frames to the motion of each person in them."""

import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import count
from pathlib import Path

from ..core.capture.person_tracking import split_people
from ..core.model.corrections import Pins
from ..core.model.errors import VolPoseError, naming
from ..core.model.progress import Progress, no_progress
from ..core.tracking.tracker import Tracker
from ..formats.inputs import TAKE_SUFFIX
from ..formats.takes.checkpoint import Checkpoint
from ..formats.takes.frame_source import FrameSource, Span
from ..formats.takes.take_record import Run
from ..formats.takes.virtual_take import Origin, write_takes
from .result import Result

CHECKPOINT_INTERVAL = 5.0  # seconds
SETTLING = 1.0  # seconds of progress before its pace means anything


def people_of(source: FrameSource, unit: str, progress: Progress = no_progress) -> list[FrameSource]:
    return [replace(source, numbers=own.numbers, read=own.read) for own in split_people(source, unit, progress)]


def make_takes(
    origin: Origin,
    stem: Path,
    span: Span | None = None,
    unit: str = "auto",
    overwrite: bool = False,
    progress: Progress = no_progress,
) -> list[Path]:
    """The same people as files, which a .blend can play."""
    progress(0.0, "Reading")
    source = origin.open()
    if source.needs_blender:
        return [origin.path]
    with naming(origin.path.name):
        people = split_people(source.within(span), "m" if origin.is_recorded else unit, progress)
    return write_takes(origin, stem, people, overwrite)


def takes_for_scene(
    paths: Sequence[Path],
    rig_file: Path | None,
    volume: Sequence[float] | None,
    progress: Progress,
    span: Span | None = None,
) -> tuple[list[Path], list[str]]:
    """What to play, and notes. Take files go beside the take, under a free name: a scene may play the old ones."""
    (path,) = paths
    origin, names = Origin.of(path, rig_file, volume), {file.name for file in path.parent.iterdir()}
    name = path.name if path.is_dir() else path.stem
    stems = (name if number == 1 else f"{name}.{number:03}" for number in count(1))
    stem = next(stem for stem in stems if not names & {stem + TAKE_SUFFIX, f"{stem}_1{TAKE_SUFFIX}"})
    return make_takes(origin, path.with_name(stem), span, "auto", False, progress), origin.notes()


def track(
    tracker: Tracker,
    source: FrameSource,
    run: Run,
    checkpoint: Checkpoint | None = None,
    pins: Pins | None = None,
    progress: Progress = no_progress,
) -> Result | None:
    """What the tracker reaches, if anything. A KeyboardInterrupt from `progress` stops it, with the run not done."""
    start: tuple[float, float] | None = None
    saved, is_done = time.monotonic(), True
    for share, doing in tracker.run():
        now = time.monotonic()
        start = start or (now, share)
        if now - start[0] > SETTLING and start[1] < share < 1:
            doing = f"{doing}, {duration((now - start[0]) * (1 - share) / (share - start[1]))} left"
        try:
            progress(share, doing)
        except KeyboardInterrupt:
            is_done = share == 1
        if checkpoint and (not is_done or now - saved > CHECKPOINT_INTERVAL):
            checkpoint.save(tracker.state())
            saved = now
        if not is_done:
            break
    for number in pins or () if is_done else ():
        with suppress(VolPoseError):  # outside this run, or bridged: the pin holds all the same
            tracker.pin(number, pins or {})
    return result_of(tracker, source, replace(run, done=is_done))


def result_of(tracker: Tracker, source: FrameSource, run: Run) -> Result | None:
    found, state = tracker.track(), {name: array.copy() for name, array in tracker.state().items()}
    return Result(source, run.settings, found, replace(run, state=state)) if found else None


def duration(seconds: float) -> str:
    minutes = round(seconds / 60)
    if seconds < 90:
        return f"{seconds + 0.5:.0f} s"
    return f"{minutes} min" if minutes < 90 else f"{minutes // 60} h {minutes % 60} min"
