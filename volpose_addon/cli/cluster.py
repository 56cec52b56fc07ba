"""Takes sent to a Dask cluster. Each worker runs the same job as --jobs does, since Blender needs a main thread."""

from collections.abc import Generator, Sequence
from concurrent.futures import CancelledError
from contextlib import closing, suppress
from pathlib import Path
from typing import Any, cast

from ..core.model.errors import VolPoseError
from ..core.model.progress import Progress
from .pool import spread
from .results import FAILED, Outcome
from .takes import BatchOptions, Take
from .terminal import progress_bar

PATIENCE = 10  # seconds for the scheduler to answer


def scatter(address: str, takes: Sequence[Take], options: BatchOptions) -> Generator[Outcome, None, None]:
    """Each take's outcome, in the takes' order. Dask gives a lost worker's take to another, a few times."""
    try:
        from distributed import Client, wait
    except ImportError as error:
        raise VolPoseError('--scheduler needs Dask; run pip install ".[cluster]" in VolPose\'s checkout.') from error
    try:
        client = Client(address, timeout=PATIENCE)
    except (OSError, ValueError, TypeError) as error:
        raise VolPoseError(f"No Dask scheduler answers at {address}; check the address, or start one.") from error
    with client:
        names = [take.name for take in takes]
        futures: list[Any] = []

        def outcome_of(turn: int, progress: Progress) -> Outcome:
            while turn >= len(futures) or not futures[turn].done():
                running, index = [future for future in futures[turn:] if not future.done()], len(futures)
                progress((index - len(running)) / len(names), "On the cluster")
                # Dask blames a worker's death on the takes queued there too, so none is sent before its turn.
                if index < len(names) and len(running) < max(1, sum(client.nthreads().values())):
                    futures.append(client.submit(_rig, takes[index], options, Path.cwd(), pure=False))
                elif running:
                    with suppress(TimeoutError, CancelledError):
                        wait(running, timeout=PATIENCE, return_when="FIRST_COMPLETED")
            return cast(Outcome, futures[turn].result())

        for turn, name in enumerate(names):
            try:
                with progress_bar(f"{turn}/{len(names)}") as progress:
                    outcome = outcome_of(turn, progress)
            except Exception as error:
                outcome = Outcome(FAILED, [f"{name}: The cluster lost it ({type(error).__name__}); run it again."])
            yield outcome


def _rig(take: Take, options: BatchOptions, folder: Path) -> Outcome:
    if not folder.is_dir():
        return Outcome(
            FAILED, [f"{take.name}: A worker cannot see {folder}; run from a folder that all of them share."]
        )
    with closing(spread([take], options, jobs=1, folder=folder)) as outcomes:
        return next(outcomes)
