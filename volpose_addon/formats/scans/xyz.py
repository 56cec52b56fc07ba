"""XYZ, PTS, CSV, TXT and ASC: a line of text for each point, with any separators and extra columns."""

import codecs
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import TextIO

import numpy as np

from ...core.model.arrays import Floats
from ...core.model.surface import Surface
from ..errors import MAX_HEADER_BYTES, CutShortError, UnreadableError, check_point_count
from .spreadsheets import COMMENTS, column_name, guessed_sheet, named_sheet, read_sheet
from .tables import BLOCK_BYTES, COLOUR_NAMES, POSITION, as_bytes, first_present, gather

_QUOTED = re.compile(r'"([^"\n]*)"')
_NO_COMMA_BETWEEN = re.compile(r";|\d[ \t]+[-+]?\d")


@dataclass(frozen=True)
class _Layout:
    decimal_comma: bool
    header: list[str]  # the lines above the first point
    width: int  # numbers on a line


def read_xyz(path: Path) -> Surface:
    """A table of numbers alone is read many times as fast as one with words in it."""
    with path.open("rb") as binary:
        encoding = "utf-16" if binary.read(2) in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE) else "utf-8-sig"
    with path.open(encoding=encoding, errors="replace") as stream:
        head = stream.read(MAX_HEADER_BYTES).split("\n")
        sheet = named_sheet(head) or guessed_sheet(head)
        try:
            layout = _find_layout(head)
            if sheet is None or (len(layout.header) == sheet.start and (_named_columns(layout) or not sheet.names)):
                return _read_numbers(stream, layout, intensity_first=path.suffix.lower() == ".pts")
        except UnreadableError as fault:
            if sheet is None or isinstance(fault, CutShortError):
                raise
        stream.seek(0)
        table = read_sheet(stream, sheet)
    names = sheet.names or _guess_columns(table[:10_000], intensity_first=False)
    colours = [names.index(name) for name in first_present(dict.fromkeys(names, table.dtype), COLOUR_NAMES)]
    return Surface(table[:, :3].copy(), as_bytes(table[:, colours]))


def _read_numbers(stream: TextIO, layout: _Layout, intensity_first: bool) -> Surface:
    stream.seek(0)
    lines = 1 + sum(text.count("\n") for text in iter(lambda: stream.read(BLOCK_BYTES), ""))
    check_point_count(lines - len(layout.header) - 1 or 1)
    stream.seek(0)
    tables = _tables(stream, layout)
    first = next(tables)
    names = _named_columns(layout) or _guess_columns(first, intensity_first)
    types = {name: np.dtype(np.float64 if name in POSITION else np.float32) for name in names}
    rows = (dict(zip(names, table.T, strict=True)) for table in chain([first], tables))
    points, colours = gather(rows, types, lines, first_present(types, COLOUR_NAMES))
    promised = _words(layout.header[-1], layout.decimal_comma) if layout.header else []
    if len(promised) == 1 and promised[0].isdecimal() and float(promised[0]) > len(points):
        raise CutShortError
    return Surface(points, as_bytes(colours))


def _spaced(text: str, decimal_comma: bool) -> str:
    """The same numbers with decimal points, parted by spaces."""
    if '"' in text:
        text = _QUOTED.sub(lambda quoted: quoted[1] if "." in quoted[1] else quoted[1].replace(",", "."), text)
    return text.replace(",", "." if decimal_comma else " ").replace(";", " ")


def _words(line: str, decimal_comma: bool) -> list[str]:
    for mark in COMMENTS:
        line = line.partition(mark)[0]
    return _spaced(line, decimal_comma).split()


def _numbers(words: list[str]) -> list[float]:
    """No numbers at all unless every word is one."""
    try:
        return [float(word) for word in words]
    except ValueError:
        return []


def _find_layout(lines: list[str]) -> _Layout:
    for index, line in enumerate(lines):
        decimal_comma = bool(_NO_COMMA_BETWEEN.search(line))
        if (width := len(_numbers(_words(line, decimal_comma)))) >= 3:
            return _Layout(decimal_comma, lines[:index], width)
    raise UnreadableError("has no lines of x, y and z numbers", "export the scan as plain XYZ text or as PLY")


def _tables(stream: TextIO, layout: _Layout) -> Iterator[Floats]:
    """(points, width) numbers for each block of lines."""
    for _ in layout.header:
        stream.readline()
    line_number = len(layout.header) + 1
    while text := stream.read(BLOCK_BYTES) + stream.readline(MAX_HEADER_BYTES):
        spaced = _spaced(text, layout.decimal_comma)
        try:
            # A first row of zeros holds every block to the same width.
            table = np.loadtxt(["0 " * layout.width, *spaced.split("\n")], comments=None, ndmin=2)[1:]
        except ValueError:
            table = _line_by_line(text, layout, line_number)
        yield table
        line_number += text.count("\n")


def _line_by_line(text: str, layout: _Layout, first_number: int) -> Floats:
    """Passes over comments and the count that opens each scan of a PTS file, and names any other odd line."""
    rows = []
    for number, line in enumerate(text.split("\n"), first_number):
        words = _words(line, layout.decimal_comma)
        if len(row := _numbers(words)) == layout.width:
            rows.append(row)
        elif words and not (len(words) == 1 and words[0].isdecimal()):
            problem = f"should have {layout.width} numbers on line {number:,} but has {line.strip()[:60]!r}"
            raise UnreadableError(problem, "correct that line or export the scan again")
    return np.array(rows).reshape(-1, layout.width)


def _named_columns(layout: _Layout) -> list[str] | None:
    for line in reversed(layout.header):
        names = re.findall(r"\w+", re.sub(r"\(.*?\)|\[.*?\]", "", line.lower()))
        if len(set(names)) == len(names) == layout.width and set(POSITION) <= set(names):
            return [*map(column_name, names)]
    return None


def _guess_columns(table: Floats, intensity_first: bool) -> list[str]:
    """Position comes first. Colour is the three columns in a row that look most like it."""
    names = [*POSITION, *(f"column {index}" for index in range(3, table.shape[1]))]
    table = table[np.isfinite(table).all(axis=1)]

    def lengths_are_one(start: int) -> bool:
        lengths = np.linalg.norm(table[:, start : start + 3].clip(-2, 2), axis=1)
        return bool(lengths.any() and (np.abs(lengths[lengths > 0] - 1) < 0.02).all())

    starts = range(3, table.shape[1] - 2) if len(table) else range(0)
    normals = [start for start in starts if lengths_are_one(start)]

    def could_be_colour(start: int) -> bool:
        values = table[:, start : start + 3]
        whole, fractions = (values % 1 == 0).all() and values.max() <= 65_535, values.max() <= 1
        return bool(values.min() >= 0 and (whole or fractions) and all(abs(start - other) > 2 for other in normals))

    def colour_score(start: int) -> tuple[int, bool, float]:
        values = table[:, start : start + 3]
        varying = np.count_nonzero(np.ptp(values, axis=0))
        return varying, intensity_first and start == 4, -float(np.ptp(values, axis=1).mean() / (values.max() or 1))

    if (best := max(filter(could_be_colour, starts), key=colour_score, default=None)) is not None:
        names[best : best + 3] = COLOUR_NAMES[0]
    return names
