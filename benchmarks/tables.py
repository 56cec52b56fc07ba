"""Markdown tables, for the manual."""

from collections.abc import Mapping
from math import isnan
from numbers import Integral
from typing import SupportsFloat

Cell = SupportsFloat | str
Rows = dict[str, dict[str, Cell]]


def markdown(title: str, rows: Mapping[str, Mapping[str, Cell]], digits: int | Mapping[str, int] = 1) -> str:
    """A column for every key of any row; a row that lacks one has an empty cell. Digits may go by column, or are 1."""
    columns = list(dict.fromkeys(name for row in rows.values() for name in row))
    places = {name: digits if isinstance(digits, int) else digits.get(name, 1) for name in columns}
    lines = [[title, *columns], ["---", *["---:"] * len(columns)]]
    lines += [[label, *(_text(row.get(name, ""), places[name]) for name in columns)] for label, row in rows.items()]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _text(cell: Cell, digits: int) -> str:
    if isinstance(cell, str):
        return cell
    return "" if isnan(cell) else f"{float(cell):z,.{0 if isinstance(cell, Integral) else digits}f}"
