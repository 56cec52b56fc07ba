"""The one kind of error that users are meant to read."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager


class VolPoseError(Exception):
    """One sentence, in an artist's words: what is wrong, and what to do next."""


class NoPersonError(VolPoseError):
    """The search has found nobody, though markers may."""


@contextmanager
def naming(name: str) -> Iterator[None]:
    """Say which file or object an error is about."""
    try:
        yield
    except VolPoseError as error:
        raise VolPoseError(f"{name}: {error}") from error


def unexpected(error: Exception) -> str:
    """A sentence for a failure that no check foresaw."""
    if isinstance(error, MemoryError):
        return "There is not enough memory for this scan; close other programs, or decimate it."
    return f"VolPose failed on this scan ({type(error).__name__}: {error}); please report it."


def check_version(found: float, known: int, name: str) -> None:
    if found > known:
        raise VolPoseError(f"{name} was made by a newer VolPose; update VolPose to use it.")
