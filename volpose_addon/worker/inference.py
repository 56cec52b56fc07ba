"""The networks in processes of their own, for a Blender whose C++ runtime would crash LiteRT."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from threading import Semaphore
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ..core.model.arrays import Floats
    from .client import Worker
    from .protocol import Link

# One process for each thread that calls, but a single one for a job that has been given a single core.
_turns = Semaphore(1 if os.environ.get("OMP_NUM_THREADS") == "1" else os.cpu_count() or 1)
_idle: "list[Worker]" = []


@dataclass(frozen=True)
class Infer:
    file_name: str
    picture: "Floats"
    outputs: Sequence[int]

    def answer(self, _link: "Link") -> "list[Floats]":
        from ..core.detection.network import shared_network

        return shared_network(self.file_name)(self.picture, self.outputs)


def infer_in_worker(file_name: str, picture: "Floats", outputs: Sequence[int]) -> "list[Floats]":
    """Callable from several threads at once."""
    from .client import Worker

    with _turns:
        try:
            worker = _idle.pop()
        except IndexError:
            worker = Worker()
        try:
            worker.request(Infer(file_name, picture, outputs))
            found: list[Floats] = worker.wait()
        except BaseException:
            worker.stop()
            raise
        _idle.append(worker)
        return found


def stop_workers() -> None:
    while _idle:
        _idle.pop().stop()
