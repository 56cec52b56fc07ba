"""What can be wrong with a scan file, and the limits on its size."""

import os
from typing import BinaryIO

MAX_POINTS = 100_000_000
MAX_FACES = 50_000_000
MAX_HEADER_BYTES = 65_536
LAST_FRAME = 1_048_574  # where Blender's timeline ends


class UnreadableError(Exception):
    """The two halves of a sentence that begins with the file's name."""

    def __init__(self, problem: str, remedy: str = "export the scan again") -> None:
        super().__init__(problem)
        self.problem, self.remedy = problem, remedy


class CutShortError(UnreadableError):
    def __init__(self) -> None:
        super().__init__("is cut short: it holds less than its header lists", "copy or export it again")


def check_limit(count: int, limit: int, things: str) -> None:
    if count > limit:
        raise UnreadableError(f"lists {count:,} {things}, over the limit of {limit:,}", "thin it out or crop it first")


def check_point_count(count: int) -> None:
    if count == 0:
        raise UnreadableError("holds no points")
    check_limit(count, MAX_POINTS, "points")


def check_room(stream: BinaryIO, size: int) -> None:
    """Refuse a file with fewer than `size` bytes left, before anything is allocated for them."""
    if size > os.fstat(stream.fileno()).st_size - stream.tell():
        raise CutShortError
