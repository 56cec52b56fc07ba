"""Decoding a take's next frames on another core, while the tracker is busy with this one."""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import copy_context

from ...core.model.frames import is_shape_only
from ...core.model.parallel import THREADS
from ...core.model.surface import Surface


class ReadAhead:
    """Only while shapes alone are read in order, so never in playback. Each thread ends with its frame."""

    def __init__(self, read: Callable[[int], Surface], numbers: Sequence[int]) -> None:
        self._read, self._numbers = read, numbers
        self._last: int | None = None
        self._coming: dict[int, Future[Surface]] = {}

    def __call__(self, number: int) -> Surface:
        if not is_shape_only():
            return self._read(number)
        at, own = bisect_left(self._numbers, number), self._coming.pop(number, None)
        way, self._last = 0 if self._last is None else at - self._last, at
        places = (at + way * step for step in range(1, THREADS + 1) if abs(way) == 1 and THREADS > 1)
        wanted = [self._numbers[place] for place in places if 0 <= place < len(self._numbers)]
        self._coming = {each: self._coming.get(each) or self._started(each) for each in wanted}
        return own.result() if own else self._read(number)

    def _started(self, number: int) -> "Future[Surface]":
        pool = ThreadPoolExecutor(1)
        future = pool.submit(copy_context().run, self._read, number)
        pool.shutdown(wait=False)
        return future
