"""The PLY container: a header, then tables whose cells are numbers or lists of numbers.

The tables go straight to numpy. General PLY libraries read text and mixed polygons cell by cell, which takes
seconds on a scan, and allocate whatever a header claims.
"""

import struct
import warnings
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any, BinaryIO, Literal

import numpy as np
from numpy.typing import NDArray

from ..errors import CutShortError, UnreadableError, check_room
from .tables import Block, blocks, header_lines, text_lines

_BYTE_ORDERS: dict[str, Literal["=", "<", ">"]] = {"ascii": "=", "binary_little_endian": "<", "binary_big_endian": ">"}
_SIZED = ("int8", "uint8", "int16", "uint16", "int32", "uint32", "float32", "float64")
_TYPES = dict(zip(("char", "uchar", "short", "ushort", "int", "uint", "float", "double"), _SIZED, strict=True))
_TYPES |= {name: name for name in _SIZED}


@dataclass(frozen=True)
class Element:
    name: str
    count: int
    text: bool
    types: dict[str, np.dtype[Any]] = field(default_factory=dict)  # of each property's values
    length_types: dict[str, np.dtype[Any]] = field(default_factory=dict)  # for the properties that are lists


@dataclass(frozen=True)
class Table:
    values: dict[str, NDArray[Any]]  # a list property's rows are laid end to end
    lengths: dict[str, NDArray[np.intp]]  # of each row of each list property


def read_header(stream: BinaryIO) -> tuple[list[Element], list[str]]:
    """The elements in file order, and the names of the texture files."""
    lines = filter(None, header_lines(stream))
    if next(lines, "").lower() != "ply":
        raise UnreadableError("is not a PLY file inside", "export the scan as PLY")
    elements: list[Element] = []
    textures, order = [], None
    for line in lines:
        try:
            match line.lower().split():
                case ["format", encoding, *_]:
                    order = _BYTE_ORDERS[encoding]
                case ["comment", "texturefile", _, *_]:
                    textures.append(line.split(maxsplit=2)[2].strip('"'))
                case ["element", name, count] if count.isdecimal() and order:
                    elements.append(Element(name, int(count), text=order == "="))
                case ["property", *kinds, name] if order and name not in elements[-1].types and len(kinds) in (1, 3):
                    *length, elements[-1].types[name] = (np.dtype(_TYPES[k]).newbyteorder(order) for k in kinds[-2:])
                    if length:
                        elements[-1].length_types[name] = length[0]
                case ["element" | "property", *_]:
                    raise ValueError(line)
                case ["end_header"]:
                    return elements, textures
        except (LookupError, ValueError) as error:
            raise UnreadableError(f"has a header line that makes no sense ({line[:60]!r})") from error
    raise UnreadableError("has a header that never ends", "copy or export it again")


def read_blocks(stream: BinaryIO, element: Element) -> Iterable[Block]:
    if element.length_types:
        return [read_table(stream, element).values]
    return blocks(stream, element.types, element.count, element.text) if element.types else []


def read_table(stream: BinaryIO, element: Element) -> Table:
    """The whole of an element that has lists."""
    check_room(stream, element.count * len(element.types))
    if element.text:
        return _text_table(text_lines(stream, element.count), element)
    start, data = stream.tell(), stream.read()
    if even := _even_rows(data, element):
        table, size = even
    else:
        bounds = _row_bounds(data, element, element.count)
        table, size = _rows_between(bounds, data, element), int(bounds[-1])
    stream.seek(start + size)
    return table


def _text_table(lines: list[bytes], element: Element) -> Table:
    """Each line is one row; some exporters end it with more numbers than the header lists."""
    with warnings.catch_warnings(action="error"):  # numpy 1 only warns of text that is no number
        try:
            numbers = np.fromstring(b"".join(lines), sep=" ")
        except (ValueError, DeprecationWarning) as error:
            raise UnreadableError("has words where there should be numbers") from error
    bounds = np.cumsum([0, *(len(line.split()) for line in lines)]) * numbers.itemsize
    types, length_types = (dict.fromkeys(names, numbers.dtype) for names in (element.types, element.length_types))
    table = _rows_between(bounds, numbers.tobytes(), replace(element, types=types, length_types=length_types))
    singles = {name: table.values[name].astype(kind) for name, kind in element.types.items() if kind == np.float32}
    return Table(table.values | singles, table.lengths)


def _row_bounds(data: bytes, element: Element, rows: int) -> NDArray[np.intp]:
    """Where each binary row starts, and where the last one ends."""
    steps, gap = [], 0
    for name, kind in element.types.items():
        if (counter := element.length_types.get(name)) is None:
            gap += kind.itemsize
        else:
            code = (">" if counter.byteorder == ">" else "<") + {1: "B", 2: "H"}.get(counter.itemsize, "I")
            steps.append((gap, struct.Struct(code).unpack_from, counter.itemsize, kind.itemsize))
            gap = 0
    bounds, offset = [0], 0
    try:
        for _ in range(rows):
            for before, length_at, counter_size, value_size in steps:
                offset += before + counter_size + length_at(data, offset + before)[0] * value_size
            offset += gap
            bounds.append(offset)
    except struct.error as error:
        raise CutShortError from error
    return np.array(bounds)


def _rows_between(bounds: NDArray[np.intp], data: bytes, element: Element) -> Table:
    """The rows that start at known offsets, a property at a time."""
    if bounds[-1] > len(data):
        raise CutShortError
    cursors, ends = bounds[:-1].copy(), bounds[1:]

    def take(kind: np.dtype[Any], counts: NDArray[Any]) -> NDArray[Any]:
        if not ((counts >= 0) & (counts <= (ends - cursors) // kind.itemsize)).all():
            raise CutShortError
        counts = counts.astype(np.intp)
        at_every_byte: NDArray[Any] = np.ndarray((max(0, len(data) - kind.itemsize + 1),), kind, data, strides=(1,))
        values = at_every_byte[np.repeat(cursors, counts) + places_in_rows(counts) * kind.itemsize]
        cursors[:] += counts * kind.itemsize
        return values

    table, once = Table({}, {}), np.ones(len(cursors), np.intp)
    for name, kind in element.types.items():
        counts = take(element.length_types[name], once) if name in element.length_types else once
        table.values[name] = take(kind, counts)
        if name in element.length_types:
            table.lengths[name] = counts.astype(np.intp)
    return table


def _even_rows(data: bytes, element: Element) -> tuple[Table, int] | None:
    """The table and its size in bytes, if every row has lists as long as the first row's."""
    bounds = _row_bounds(data, element, 1)
    if bounds[1] * element.count > len(data):
        return None
    widths = {name: lengths[0] for name, lengths in _rows_between(bounds, data, element).lengths.items()}
    fields: list[tuple[Any, ...]] = []
    for name, kind in element.types.items():
        counter = element.length_types.get(name)
        fields += [(name, kind)] if counter is None else [(f"{name} length", counter), (name, kind, (widths[name],))]
    rows = np.frombuffer(data, fields, element.count)
    if any((rows[f"{name} length"] != width).any() for name, width in widths.items()):
        return None
    lengths = {name: np.broadcast_to(width, element.count) for name, width in widths.items()}
    return Table({name: rows[name].reshape(-1) for name in element.types}, lengths), rows.nbytes


def places_in_rows(lengths: NDArray[np.intp]) -> NDArray[np.intp]:
    """For rows laid end to end, each item's place in its own row: lengths 2, 3 give 0, 1, 0, 1, 2."""
    return np.arange(lengths.sum()) - np.repeat(lengths.cumsum() - lengths, lengths)
