"""The Point Cloud Library's PCD: text, binary or compressed."""

from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from ...core.model.surface import Surface
from ..errors import CutShortError, UnreadableError, check_point_count, check_room
from .tables import COLOUR_NAMES, Block, Types, as_bytes, blocks, first_present, gather, header_lines, open_table

_PACKED_COLOUR_NAMES = (("rgb",), ("rgba",))  # blue, green, red and alpha as the bytes of one number
_MOST_LZF_EXPANSION = 88  # three bytes can stand for 264


def read_pcd(path: Path) -> Surface:
    with open_table(path) as stream:
        types, count, encoding = _read_header(stream)
        check_point_count(count)
        singles = {name: kind for name, kind in types.items() if not kind.shape}
        packed = first_present({n: kind for n, kind in singles.items() if kind.itemsize == 4}, _PACKED_COLOUR_NAMES)
        if encoding == "binary_compressed":
            table = iter([_decompress(stream, types, count)])
        else:
            table = blocks(stream, types, count, text=encoding == "ascii")
        points, colours = gather(table, singles, count, packed or first_present(singles, COLOUR_NAMES))
    if packed:
        colours = np.ascontiguousarray(colours.astype(types[packed[0]], copy=False).view(np.uint8)[:, 2::-1])
    return Surface(points, as_bytes(colours))


def _read_header(stream: BinaryIO) -> tuple[Types, int, str]:
    header = {}
    for key, *values in (line.lower().split() for line in header_lines(stream) if line):
        header[key] = values
        if key == "data":
            break
    if "fields" not in header:
        raise UnreadableError("is not a PCD file inside", "export the scan as PCD or PLY")
    try:
        names = header["fields"]
        widths = header.get("count", ["1"] * len(names))
        types: dict[str, np.dtype[Any]] = {}
        for name, letter, size, width in zip(names, header["type"], header["size"], widths, strict=True):
            if letter not in ("f", "i", "u"):
                raise ValueError(letter)
            # Padding fields are all named "_".
            unique = f"{name} {len(types)}" if name in types else name
            types[unique] = np.dtype((f"<{letter}{int(size)}", () if width == "1" else (int(width),)))
        count = int(header["points"][0]) if "points" in header else int(header["width"][0]) * int(header["height"][0])
        (encoding,) = header["data"]
        if count < 0 or encoding not in ("ascii", "binary", "binary_compressed") or not _row_size(types):
            raise ValueError(encoding)
    except (LookupError, ValueError, TypeError, OverflowError) as error:
        raise UnreadableError("has a damaged or unfinished header") from error
    return types, count, encoding


def _row_size(types: Types) -> int:
    return np.dtype(list(types.items())).itemsize


def _decompress(stream: BinaryIO, types: Types, count: int) -> Block:
    """Compressed data holds one whole field after another."""
    import lzf

    check_room(stream, 8)
    compressed, size = np.frombuffer(stream.read(8), "<u4").tolist()
    check_room(stream, compressed)
    if not count * _row_size(types) == size <= compressed * _MOST_LZF_EXPANSION:
        raise CutShortError
    try:
        data = lzf.decompress(stream.read(compressed), size)
    except ValueError:
        data = None
    if data is None or len(data) != size:
        raise UnreadableError("has damaged compressed data", "copy or export it again")
    columns, offset = {}, 0
    for name, kind in types.items():
        if not kind.shape:
            columns[name] = np.frombuffer(data, kind, count, offset)
        offset += count * kind.itemsize
    return columns
