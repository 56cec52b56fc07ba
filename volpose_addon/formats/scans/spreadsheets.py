"""A text cloud that has more than numbers in it: labels, remarks or empty cells."""

import csv
import re
from array import array
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np

from ...core.model.arrays import Floats
from ..errors import UnreadableError, check_point_count
from .tables import COLOUR_NAMES, POSITION

DELIMITERS = ("\t", ";", ",", "|", " ")  # each is less likely to be inside a cell than the next
COMMENTS = ("#", "//")
SAMPLED = 200  # lines from which the columns are told
_ALIASES = {"rf": "r", "gf": "g", "bf": "b"}


@dataclass(frozen=True)
class Sheet:
    delimiter: str
    start: int  # the lines above the first point
    columns: list[int]  # those that are read
    names: list[str] | None  # of those, where a header gives them


def column_name(title: str) -> str:
    """Without its unit, its case or a comment's mark."""
    name = " ".join(re.findall(r"\w+", re.sub(r"\(.*?\)|\[.*?\]", "", title.lower())))
    return _ALIASES.get(name, name)


def named_sheet(lines: Sequence[str]) -> Sheet | None:
    """From a header that names x, y and z."""
    for index, line in enumerate(lines[:SAMPLED]):
        for delimiter in DELIMITERS:
            titles = re.sub(r"\(.*?\)|\[.*?\]|^\s*(#|//)\s*", "", line)
            names = [*map(column_name, next(_rows([titles], delimiter), []))]
            if all(names.count(axis) == 1 for axis in POSITION):
                wanted = [*POSITION, *next((own for own in COLOUR_NAMES if set(own) <= set(names)), ())]
                columns = [names.index(name) for name in wanted]
                below = enumerate(_rows(lines[index + 1 : index + 4], delimiter), index + 1)
                points = (at for at, row in below if sum(len(_numbers(row, [column])) for column in columns) > 1)
                if (start := next(points, None)) is not None:
                    return Sheet(delimiter, start, columns, wanted)
    return None


def guessed_sheet(lines: Sequence[str]) -> Sheet | None:
    """Without a header: the columns that hold numbers on every line, if there are others that never do."""
    filled = [line for line in lines[:SAMPLED] if line.strip() and not line.lstrip().startswith(COMMENTS)][:-1]
    for delimiter in DELIMITERS if len(filled) > 10 else ():
        rows = list(_rows(filled[len(filled) // 2 :], delimiter))
        width = min(map(len, rows), default=0)
        counts = [sum(bool(_numbers(row, [at])) for row in rows) for at in range(width)]
        columns = [at for at, count in enumerate(counts) if count == len(rows)]
        if len(columns) >= 3 and set(counts) == {0, len(rows)}:
            start = next(at for at, row in enumerate(_rows(lines, delimiter)) if _numbers(row, columns))
            return Sheet(delimiter, start, columns, None)
    return None


def read_sheet(lines: Iterable[str], sheet: Sheet) -> Floats:
    """(points, columns)"""
    values = array("d")
    for number, row in enumerate(_rows(islice(lines, sheet.start, None), sheet.delimiter), sheet.start + 1):
        if numbers := _numbers(row, sheet.columns):
            values.extend(numbers)
        elif any(map(str.strip, row)) and not row[0].lstrip().startswith(COMMENTS):
            problem = f"should have a point on line {number:,} but has {sheet.delimiter.join(row)[:60]!r}"
            raise UnreadableError(problem, "correct that line or export the scan again")
    check_point_count(len(values) // len(sheet.columns))
    return np.frombuffer(values).reshape(-1, len(sheet.columns))


def _rows(lines: Iterable[str], delimiter: str) -> Iterator[list[str]]:
    try:
        yield from csv.reader(
            map(str.strip, lines) if delimiter == " " else lines, delimiter=delimiter, skipinitialspace=True
        )
    except csv.Error as error:
        raise UnreadableError("is not a table of text", "export the scan as plain XYZ text or as PLY") from error


def _numbers(row: Sequence[str], columns: Sequence[int]) -> list[float]:
    """None at all unless every cell is one. A comma inside a cell is a decimal mark."""
    try:
        return [float(row[at].replace(",", ".")) for at in columns]
    except (ValueError, IndexError):
        return []
