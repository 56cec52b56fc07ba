"""Decoding a take's next frames on other cores, while the tracker is busy with this one or with the bind frame."""

from bisect import bisect_left
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from itertools import islice
from threading import Thread

from ...core.model.frames import expected_frames, is_shape_only, shape_only
from ...core.model.parallel import THREADS
from ...core.model.surface import Surface

MOST_FRAMES, MOST_BYTES = 48, 2**27  # that wait to be asked for


class ReadAhead:
    """Only shapes, and only those that are announced or read in order, so never in playback.

    The threads end as soon as they have nothing to decode.
    """

    def __init__(self, read: Callable[[int], Surface], numbers: Sequence[int]) -> None:
        self._read, self._numbers = read, numbers
        self._last: int | None = None
        self._depth = THREADS  # until a frame's size is known
        self._expected: dict[int, None] = {}  # in order
        self._coming: dict[int, Future[Surface]] = {}
        self._surveyed: dict[int, Surface] = {}  # read to choose the bind frame, and kept for their turn
        self._queue: deque[tuple[int, Future[Surface]]] = deque()
        self._threads: list[Thread] = []

    def __call__(self, number: int) -> Surface:
        own = self._coming.pop(number, None) if is_shape_only() else None
        if THREADS > 1 and (is_shape_only() or expected_frames() is not None):
            self._start(self._following(number))
        while own and not own.done() and self._decode_next():
            pass
        kept = self._surveyed.pop(number, None) if is_shape_only() else None
        surface = own.result() if own else kept or self._read(number)
        size = surface.points.nbytes + (0 if surface.faces is None else surface.faces.nbytes)
        self._depth = min(max(MOST_BYTES // (size + 1), THREADS), MOST_FRAMES)
        if is_shape_only() and expected_frames() is not None and len(self._surveyed) < self._depth // 4:
            self._surveyed[number] = surface
        return surface

    def _following(self, number: int) -> list[int]:
        if (expected := expected_frames()) is not None:
            self._expected = dict.fromkeys(expected)
        self._expected.pop(number, None)
        at = bisect_left(self._numbers, number)
        way, self._last = 0 if self._last is None else at - self._last, at
        if self._expected:
            return list(islice(self._expected, self._depth))
        places = (at + way * step for step in range(1, THREADS + 1) if abs(way) == 1)
        return [self._numbers[place] for place in places if 0 <= place < len(self._numbers)]

    def _start(self, wanted: list[int]) -> None:
        for number in self._coming.keys() - set(wanted):
            self._coming.pop(number).cancel()
        for number in (number for number in wanted if number not in self._coming and number not in self._surveyed):
            self._coming[number] = Future()
            self._queue.append((number, self._coming[number]))
        self._threads = [thread for thread in self._threads if thread.is_alive()]
        for _ in range(min(THREADS - 1, len(self._queue)) - len(self._threads)):
            self._threads.append(Thread(target=self._decode_all))
            self._threads[-1].start()

    def _decode_all(self) -> None:
        while self._decode_next():
            pass

    def _decode_next(self) -> bool:
        """Whether there was a frame left."""
        try:
            number, future = self._queue.popleft()
        except IndexError:
            return False
        if future.set_running_or_notify_cancel():
            try:
                with shape_only():
                    future.set_result(self._read(number))
            except Exception as error:  # raised again for whoever asks for the frame
                future.set_exception(error)
        return True
