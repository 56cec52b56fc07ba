"""Takes spread over workers, so that they run side by side and a crash costs only its own take."""

import os
import sys
import time
import traceback
from collections.abc import Generator, Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from multiprocessing.connection import wait
from pathlib import Path

from ..core.detection import cpp_runtime
from ..core.model.errors import VolPoseError, unexpected
from ..core.model.progress import Progress
from ..formats.inputs import BLENDER_SUFFIXES, is_cache
from ..formats.output_paths import claimed
from ..worker.client import Worker, WorkerLostError
from ..worker.inference import infer_in_worker
from ..worker.protocol import Link
from .manifest import rig_what_is_left
from .results import FAILED, Outcome
from .takes import BatchOptions, Take
from .terminal import progress_bar, silenced
from .wildcards import is_pattern

MOST_BY_DEFAULT = 8  # each holds a take in memory
_LOST = "Its process stopped, on a damaged file or for lack of memory; export it again, or try --jobs 1."


def usual_jobs() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(cores, MOST_BY_DEFAULT)


def may_crash_blender(path: Path) -> bool:
    """Such a file is best read in a worker, since anywhere else it would be read twice."""
    return is_cache(path) or (path.suffix.lower() in BLENDER_SUFFIXES and path.is_file())


def outcome_of(take: Take, options: BatchOptions, progress: Progress) -> Outcome:
    if take.path and is_pattern(take.path):
        return Outcome(FAILED, [f"No file matches {take.path}; check the path."])
    started = time.perf_counter()
    try:
        with nullcontext() if options.verbose else silenced():
            state, lines = rig_what_is_left(take, options, progress)
    except Exception as error:
        if options.verbose:
            traceback.print_exc()
        reason = error if isinstance(error, VolPoseError) else f"{take.path or take.name}: {unforeseen(error)}"
        return Outcome(FAILED, [str(reason)])
    return Outcome(state, lines, time.perf_counter() - started)


def unforeseen(error: Exception) -> str:
    if isinstance(error, ImportError):  # the bpy module needs Microsoft's C++ runtime too
        try:
            cpp_runtime.has_usable_runtime()
        except VolPoseError as missing:
            return str(missing)
    return unexpected(error)


@dataclass(frozen=True)
class _RigTake:
    take: Take
    options: BatchOptions

    def answer(self, link: Link) -> Outcome:
        cpp_runtime.run_elsewhere = infer_in_worker
        return outcome_of(self.take, self.options, link.progress)


def spread(
    takes: Sequence[Take], options: BatchOptions, jobs: int, one_core: bool = True, folder: Path | None = None
) -> Generator[Outcome, None, None]:
    """The takes' outcomes, in order. The workers start in `folder`."""
    waiting, shares, bpy = list(reversed(takes)), dict.fromkeys(takes, 0.0), sys.modules.get("bpy")
    running: dict[Worker, Take] = {}
    outcomes: dict[Take, Outcome] = {}

    def hand_out(worker: Worker | None) -> None:
        if waiting:
            program = bpy.app.binary_path if bpy else ""
            worker = worker or Worker(blender=program, quiet=not options.verbose, one_core=one_core, folder=folder)
            running[worker] = waiting.pop()
            with suppress(WorkerLostError):  # which polling it reports
                worker.request(_RigTake(running[worker], options))
        elif worker:
            worker.stop()

    def listen(worker: Worker, take: Take, progress: Progress) -> None:
        try:
            if (answer := worker.poll()) is None:
                shares[take] = worker.status.share
                return progress(sum(shares.values()) / len(shares), f"{take.name}: {worker.status.text}")
            if answer.value is None:  # Ctrl+C reached it first
                del running[worker]
                worker.stop()
                raise KeyboardInterrupt
            outcomes[take] = answer.value
        except VolPoseError as error:
            lost = _LOST if isinstance(error, WorkerLostError) else error
            outcomes[take] = Outcome(FAILED, [f"{take.path.name if take.path else take.name}: {lost}"])
            with suppress(VolPoseError), claimed(options.folder, take.name):  # which clears the claim that it left
                pass
        shares[running.pop(worker)] = 1.0
        hand_out(worker if worker.is_alive else None)

    try:
        for _ in range(jobs):
            hand_out(None)
        for turn, take in enumerate(takes):
            with progress_bar(f"{turn}/{len(takes)}") as progress:
                while take not in outcomes:
                    if all(worker.is_alive for worker in running):
                        wait([worker.pipe for worker in running], 0.5)  # on Windows, Ctrl+C cannot end a longer wait
                    for worker, own in list(running.items()):
                        listen(worker, own, progress)
            yield outcomes.pop(take)
    finally:
        try:
            for action in (Worker.interrupt, Worker.wait):
                for worker in running:
                    with suppress(VolPoseError):
                        action(worker)
        finally:
            for worker in running:
                worker.stop()
