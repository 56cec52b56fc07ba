"""Takes spread over processes. Each is told on its input the command's arguments, and then which take to rig."""

import json
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Generator, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any

from ..core.progress import Progress
from ..terminal import progress_bar
from .outcomes import FAILED, Outcome

JOB_FLAG = "--as-job"
MOST_BY_DEFAULT = 8  # each holds a take in memory
_MARK = "volpose-job:"  # sets our lines apart from Blender's


def usual_jobs() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(cores, MOST_BY_DEFAULT)


def job_arguments() -> list[str]:
    """They come on the input, since a command line on Windows holds only 32,767 characters."""
    return list(json.loads(sys.stdin.readline() or "[]"))


def serve(rig: Callable[[int, Progress], Outcome]) -> None:
    """The life of one job."""
    # A copy of the stream, which silencing Blender does not reach.
    with os.fdopen(os.dup(1), "w", encoding="ascii") as stream:

        def say(**message: object) -> None:
            print(f"\n{_MARK}{json.dumps(message)}", file=stream, flush=True)

        for line in sys.stdin:
            say(**asdict(rig(int(line), lambda share, text: say(share=share, text=text))))


def spread(
    arguments: Sequence[str], names: Mapping[int, str], jobs: int, verbose: bool = False, folder: Path | None = None
) -> Generator[Outcome, None, None]:
    """The outcomes, in order, of the command's takes that have these places and names. Jobs start in `folder`."""
    waiting, shares = list(reversed([*names])), dict.fromkeys(names, 0.0)
    messages: SimpleQueue[tuple[_Job, dict[str, Any] | None]] = SimpleQueue()
    running: dict[_Job, int] = {}
    outcomes: dict[int, Outcome] = {}
    started: list[_Job] = []

    def start() -> _Job:
        started.append(_Job(arguments, messages, verbose, folder))
        return started[-1]

    def hand_out(job: "_Job | None") -> None:
        if waiting:
            job = job or start()
            running[job] = waiting.pop()
            job.give(running[job])
        elif job:
            job.dismiss()

    def listen(progress: Progress) -> None:
        try:
            job, message = messages.get(timeout=0.5)  # on Windows, Ctrl+C cannot end a longer wait
        except Empty:
            return
        if (take := running.get(job)) is None:
            return
        if message and "share" in message:
            shares[take] = message["share"]
            progress(sum(shares.values()) / len(shares), f"{names[take]}: {message['text']}")
            return
        lost = f"{names[take]}: Its process stopped, on a damaged file or for lack of memory; try --jobs 1."
        outcomes[take], shares[take] = Outcome(**message) if message else Outcome(FAILED, [lost]), 1.0
        del running[job]
        hand_out(job if message else None)

    try:
        for job in [start() for _ in range(jobs)]:  # all first, since a long command waits for its reader
            hand_out(job)
        for turn in names:
            with progress_bar(f"{turn}/{len(names)}") as progress:
                while turn not in outcomes:
                    listen(progress)
            yield outcomes.pop(turn)
    finally:
        for job in running:
            job.interrupt()
        for job in started:
            job.dismiss()
            job.listener.join()


class _Job:
    def __init__(
        self, arguments: Sequence[str], messages: SimpleQueue[Any], verbose: bool, folder: Path | None
    ) -> None:
        here, bpy = Path(__file__).parents[1], sys.modules.get("bpy")
        command, paths = [sys.executable, "-P", "-m", here.name], [str(here.parent), os.environ.get("PYTHONPATH")]
        environment = os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, paths))}
        if bpy and bpy.app.binary_path:
            command = [bpy.app.binary_path, "-b", "--python", str(here / "launcher.py"), "--"]
            environment = dict(os.environ)
        self._process = subprocess.Popen(
            [*command, JOB_FLAG],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=None if verbose else subprocess.DEVNULL,
            env=environment | {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1", "VOLPOSE_WORKER": "1"},
            cwd=folder,
            encoding="latin-1",
            start_new_session=True,  # so that Ctrl+C reaches it once, through us
        )
        self._preamble = json.dumps(list(arguments)) + "\n"
        self.listener = threading.Thread(target=self._listen, args=(messages,))
        self.listener.start()

    def give(self, take: int) -> None:
        with suppress(OSError):  # the listener reports a process that has gone
            print(f"{self._preamble}{take}", file=self._process.stdin, flush=True)
        self._preamble = ""

    def dismiss(self) -> None:
        assert self._process.stdin is not None
        with suppress(OSError):
            self._process.stdin.close()

    def interrupt(self) -> None:
        """Windows has sent Ctrl+C to the whole console already."""
        if sys.platform != "win32":
            self._process.send_signal(signal.SIGINT)

    def _listen(self, messages: SimpleQueue[Any]) -> None:
        assert self._process.stdout is not None
        with self._process.stdout as lines:
            for line in lines:
                if line.startswith(_MARK) and line.endswith("}\n"):
                    messages.put((self, json.loads(line.removeprefix(_MARK))))
        self._process.wait()
        messages.put((self, None))
