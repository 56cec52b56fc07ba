"""How long work says where it is."""

from collections.abc import Callable

Progress = Callable[[float, str], None]  # the share that is done, and what is being done


def no_progress(share: float, doing: str) -> None:
    pass


def part_of(progress: Progress, index: int, count: int) -> Progress:
    """For one of several people."""
    if count == 1:
        return progress
    return lambda share, doing: progress((index + share) / count, f"Person {index + 1}: {doing}")
