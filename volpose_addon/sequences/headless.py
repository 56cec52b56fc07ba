"""One sequence on the command line, from its frames to its results."""

import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from ..core.motion import Motion
from ..core.sequence.cleaning import clean
from ..core.sequence.track import Track
from ..core.sequence.tracker import Tracker
from ..core.settings import Settings
from ..formats.archive import Arrays
from ..formats.output_paths import spare_inputs, writing_in
from ..formats.result import write_result
from ..inputs import CACHE_SUFFIXES, with_convention
from ..reporting import missing_textures, naming, placement_label, take_summary
from ..takes import FROM_BLENDER, Order, Take, write_preview
from .record import onto
from .running import Checkpoint, follow, run_key
from .sources import Source, open_source

if TYPE_CHECKING:
    from ..core.pipeline import Progress, Renderer
    from ..scene.importing import Imported

FAULTS_SHOWN = 5


@dataclass(frozen=True)
class Tracked:
    path: Path
    is_alone: bool  # one scan, solved onto an actor
    source: Source
    imported: "Imported | None"  # a cache's objects
    settings: Settings
    track: Track
    state: Arrays
    checkpoint: Path  # to remove once the results are written


def rig_sequence(take: Take, order: Order, render: "Renderer", progress: "Progress") -> list[str]:
    with writing_in(order.folder):
        tracked = _track(take, order, render, progress)
        progress(1.0, "Writing")
        notes = _write(order.paths(take), tracked, order.actor)
        tracked.checkpoint.unlink(missing_ok=True)
    track, placement = tracked.track, tracked.track.estimate.placement
    found = take_summary(track.motion.frames.tolist(), track.doubtful.tolist(), sorted(track.faults))
    faults = [f"Frame {number}: {why}" for number, why in sorted(track.faults.items())]
    more = [f"And {len(faults) - FAULTS_SHOWN} more, which the JSON lists."] * (len(faults) > FAULTS_SHOWN)
    rate = [str(tracked.source.rate(order.fps))] * take.is_sequence
    notes = [*rate, *tracked.source.notes, *notes, *faults[:FAULTS_SHOWN], *more]
    return [f"{placement_label(placement.unit, placement.up)}; {found}", *notes]


def _write(paths: dict[str, Path], tracked: Tracked, actor: Path | None) -> list[str]:
    track = replace(tracked.track, motion=clean(tracked.track.motion, tracked.settings))
    if "json" in paths:
        write_result(paths["json"], track.estimate, track)
    bound = tracked.source.read(int(track.motion.frames[track.bind]))
    if "png" in paths:
        write_preview(paths["png"], bound, replace(track.estimate, joints=track.motion.at(track.bind)))
    if "html" in paths:
        from .report import write_report

        write_report(paths["html"], track, tracked.source.read)
    if in_blender := {kind: path for kind, path in paths.items() if kind in FROM_BLENDER}:
        from ..scene.sequence.document import save_take

        return [*missing_textures(bound), *save_take(in_blender, tracked, actor)]
    return missing_textures(bound)


def _track(take: Take, order: Order, render: "Renderer", progress: "Progress") -> Tracked:
    name, path = take.name, take.path
    assert path is not None
    actor = _actor(order.actor) if order.actor else None
    source, imported = _open(path, order, alone=not take.is_sequence)
    if actor or imported:
        from ..scene.document import linked_files

        spare_inputs(order.paths(take).values(), linked_files())
    with naming(path.name):
        source = source.within(order.frames)
        settings, fps = order.settings, source.rate(order.fps).fps
        if actor:
            settings = onto(actor, settings)
        if source.convention.up:
            settings = with_convention(settings, source.first_readable().points, source.convention)
        key = cache(lambda hasher: run_key(source.signature(hasher), settings, fps, actor))
        checkpoint = Checkpoint(order.folder / f"{name}.resume.npz", key)
        state = checkpoint.load_or_discard() if order.overwrite else checkpoint.load()
        tracker = Tracker(source, settings, fps, actor, render, state)
        with _interruption() as interrupted:
            if not follow(tracker, checkpoint, progress, interrupted):
                raise KeyboardInterrupt
        track = tracker.track()
    assert track is not None
    return Tracked(path, not take.is_sequence, source, imported, settings, track, tracker.state(), checkpoint.path)


def _open(path: Path, order: Order, alone: bool) -> "tuple[Source, Imported | None]":
    is_cache = path.is_file() and path.suffix.lower() in CACHE_SUFFIXES
    if not is_cache and not (source := open_source(path, alone)).needs_blender:
        return source, None
    from ..scene.document import start_document
    from ..scene.sequence.frames import import_cache

    if order.actor is None:  # whose file is open, and takes the frames in
        start_document()
    if not is_cache:
        return source, None
    with naming(path.name):
        imported, source = import_cache(path, order.fps)
    return source, imported


def _actor(path: Path) -> Motion:
    from ..scene.sequence.actions import skeleton_of
    from ..scene.sequence.document import open_actor

    return skeleton_of(open_actor(path))


@contextmanager
def _interruption() -> Iterator[Callable[[], bool]]:
    """Ctrl+C waits for the end of the frame, where the tracker can be saved. A second one does not wait."""
    caught: list[int] = []

    def catch(number: int, _frame: object) -> None:
        if caught:
            raise KeyboardInterrupt
        caught.append(number)

    before = {number: signal.signal(number, catch) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield lambda: bool(caught)
    finally:
        for number, handler in before.items():
            signal.signal(number, handler or signal.SIG_DFL)
