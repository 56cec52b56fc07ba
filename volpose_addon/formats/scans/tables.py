"""Tables with a row for each point, read a block at a time so that little but the result is held."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any, BinaryIO, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ...core.model.arrays import Bytes
from ..errors import MAX_HEADER_BYTES, CutShortError, UnreadableError, check_room

Block: TypeAlias = NDArray[np.void] | Mapping[str, NDArray[Any]]  # columns by name
Types: TypeAlias = Mapping[str, np.dtype[Any]]

POSITION = ("x", "y", "z")
COLOUR_NAMES = (("red", "green", "blue"), ("diffuse_red", "diffuse_green", "diffuse_blue"), ("r", "g", "b"))
BLOCK_BYTES = 1 << 20  # fits a processor's cache
_HEADER_WITHOUT_LF = re.compile(rb"(?i)[^\n]*?\r[ \t]*(end_header|data[ \t]+\w+)[ \t]*\r")


@contextmanager
def open_table(path: Path) -> Iterator[BinaryIO]:
    """A PLY or PCD file whose lines end in LF: a copy, if they end in a bare CR. Binary data stays as it is."""
    with path.open("rb") as stream:
        header = _HEADER_WITHOUT_LF.match(stream.read(MAX_HEADER_BYTES))
        stream.seek(header.end() if header else 0)
        if header is None:
            yield stream
            return
        is_text = re.search(rb"(?i)\r[ \t]*(format|data)\s+ascii", header[0])
        with TemporaryFile() as copy:
            copy.write(header[0].replace(b"\r", b"\n"))
            while block := stream.read(BLOCK_BYTES):
                copy.write(block.replace(b"\r", b"\n") if is_text else block)
            copy.seek(0)
            yield copy


def header_lines(stream: BinaryIO) -> Iterator[str]:
    """The stripped lines at the top of a file, leaving the stream just after the last one taken."""
    while line := stream.readline(MAX_HEADER_BYTES - stream.tell()):
        yield line.decode("utf-8-sig", "replace").strip()


def blocks(stream: BinaryIO, types: Types, count: int, text: bool) -> Iterator[Block]:
    """The next `count` rows of a file."""
    row = np.dtype(list(types.items()))
    check_room(stream, count * (len(types) if text else row.itemsize))
    step = BLOCK_BYTES // row.itemsize + 1
    sizes = (min(step, count - start) for start in range(0, count, step))
    return (_text_rows(stream, types, n) if text else np.frombuffer(stream.read(n * row.itemsize), row) for n in sizes)


def text_lines(stream: BinaryIO, count: int) -> list[bytes]:
    """The next `count` lines that are not blank."""
    lines = list(islice(filter(bytes.strip, stream), count))
    if len(lines) < count:
        raise CutShortError
    return lines


def _text_rows(stream: BinaryIO, types: Types, count: int) -> NDArray[np.void]:
    # Some exporters write 255.0 for a byte.
    loose = [(name, kind if kind.base.kind == "f" else (float, kind.shape)) for name, kind in types.items()]
    try:
        return np.loadtxt(text_lines(stream, count), loose, comments=None, ndmin=1, encoding="latin-1")
    except ValueError as error:
        raise UnreadableError("has a row of numbers that does not match its header") from error


def first_present(types: Types, choices: Iterable[tuple[str, ...]]) -> tuple[str, ...]:
    """The first group of column names that the table has, or none."""
    return next((names for names in choices if all(name in types for name in names)), ())


def gather(table: Iterable[Block], types: Types, count: int, *groups: Sequence[str]) -> list[NDArray[Any]]:
    """(rows, 3) floating-point positions, then a (rows, columns) array for each group of names.

    The table may have fewer rows than `count`.
    """
    if not first_present(types, [POSITION]):
        raise UnreadableError("has no x, y and z for its points", "export it as a plain, uncompressed cloud or mesh")
    groups = (POSITION, *groups)
    arrays = [
        np.empty((count, len(names)), np.result_type(least, *(types[name] for name in names)))
        for names, least in zip(groups, [np.float32] + [np.uint8] * (len(groups) - 1), strict=True)
    ]
    start = 0
    for block in table:
        end = start + len(block["x"])
        for array, names in zip(arrays, groups, strict=True):
            for column, name in enumerate(names):
                array[start:end, column] = block[name]
        start = end
    return [array[:start] for array in arrays]


def as_bytes(colours: NDArray[Any]) -> Bytes | None:
    """(n, 3) colours that run to 1, 255 or 65,535 as bytes; None for a table with no columns."""
    if colours.size == 0:
        return None
    if colours.dtype == np.uint8:
        return colours
    values = np.nan_to_num(colours.astype(np.float32, copy=False), copy=False, posinf=0, neginf=0)
    # Filtered or high-range colours overshoot 1 a little.
    top = next((top for top, most in ((1, 4), (255, 256)) if values.max() <= most), 65_535)
    values *= 255 / top
    return np.rint(values, out=values).clip(0, 255, out=values).astype(np.uint8)
