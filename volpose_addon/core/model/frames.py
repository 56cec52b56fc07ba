"""What the tracker asks of a take."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Protocol

from .surface import Surface


class Frames(Protocol):
    @property
    def numbers(self) -> Sequence[int]:
        """Rising. A gap keeps its place in time."""

    def read(self, number: int) -> Surface:
        """One frame, in the take's own coordinates. A bad frame raises VolPoseError, naming it."""


_shape_only = ContextVar("shape_only", default=False)


@contextmanager
def shape_only() -> Iterator[None]:
    """A frame that is read meanwhile may come without its textures, through however many wrappers."""
    token = _shape_only.set(True)
    try:
        yield
    finally:
        _shape_only.reset(token)


def is_shape_only() -> bool:
    return _shape_only.get()


_expected: ContextVar[Sequence[int] | None] = ContextVar("expected", default=None)


@contextmanager
def expecting(numbers: Sequence[int]) -> Iterator[None]:
    """A source that is read from meanwhile learns whose shapes will be asked for next, and may start on them."""
    token = _expected.set(numbers)
    try:
        yield
    finally:
        _expected.reset(token)


def expected_frames() -> Sequence[int] | None:
    return _expected.get()
