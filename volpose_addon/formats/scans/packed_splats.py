"""SPZ, .splat and SuperSplat's compressed PLY, unpacked into the columns of a plain splat PLY."""

import gzip
import struct
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any, BinaryIO, TypeAlias

import numpy as np
from numpy.lib import recfunctions
from numpy.typing import NDArray

from ...core.geometry.harmonics import CONSTANT
from ...core.model.arrays import Floats, Indices
from ..errors import CutShortError, UnreadableError, check_point_count
from .ply_elements import Element, read_blocks
from .tables import POSITION

Splats: TypeAlias = NDArray[np.void]
BASE, SCALE, ROTATION = (tuple(f"{n}_{at}" for at in range(c)) for n, c in (("f_dc", 3), ("scale", 3), ("rot", 4)))
CHUNK = 256  # splats that share their bounds in a compressed PLY
SPZ_COLOUR = 0.15  # what SPZ scales the base colour's coefficient by
_PACKED = ("packed_position", "packed_rotation", "packed_scale", "packed_color")
_SPLAT_ROW = np.dtype([("position", "<f4", 3), ("scale", "<f4", 3), ("colour", "u1", 4), ("rotation", "u1", 4)])
_SPZ_HEADER, _SPZ_4_HEADER = struct.Struct("<4sIIBBBB"), struct.Struct("<4sIIBBBBI")


def _table(positions: Floats, base: Floats, rest: Floats, alphas: Floats, scales: Floats, turns: Floats) -> Splats:
    """`rest` is (n, terms), channel by channel; `scales` are logarithms, and `turns` have the scalar first."""
    alphas = np.clip(alphas, 0.001, 0.999)
    names = [*POSITION, *BASE, *(f"f_rest_{at}" for at in range(rest.shape[1])), "opacity", *SCALE, *ROTATION]
    values = np.hstack([positions, base, rest, np.log(alphas / (1 - alphas))[:, None], scales, turns], dtype="<f4")
    return values.view([(name, "<f4") for name in names])[:, 0]


def _with_largest(three: Floats, largest: Indices) -> Floats:
    """(n, 4) unit quaternions, from their three smallest components and the place of the fourth."""
    turns, is_largest = np.empty((len(three), 4), np.float32), np.arange(4) == largest[:, None]
    turns[~is_largest], turns[is_largest] = three.ravel(), np.sqrt(np.maximum(1 - np.square(three).sum(axis=1), 0))
    return turns


def _fields(packed: NDArray[Any], *bits: int) -> NDArray[np.uint32]:
    """(n, fields), from the highest bits down."""
    shifts = (sum(bits) - np.cumsum(bits)).astype(np.uint32)
    return packed.astype(np.uint32)[:, None] >> shifts & (2 ** np.array(bits) - 1).astype(np.uint32)


def read_dot_splat(path: Path) -> Splats:
    """It has no header, so only its numbers can show that a file is one."""
    size = path.stat().st_size
    if size % _SPLAT_ROW.itemsize:
        raise UnreadableError("is cut short, or is no .splat file", "export the scan as one again")
    check_point_count(size // _SPLAT_ROW.itemsize)
    rows: NDArray[Any] = np.fromfile(path, _SPLAT_ROW)
    if not (rows["scale"] >= 0).mean() > 0.99:
        raise UnreadableError("is not a .splat file inside", "export the scan as one")
    colours, turns = rows["colour"] / np.float32(255), (rows["rotation"] - np.float32(128)) / 128
    scales = np.log(np.maximum(rows["scale"], 1e-12))
    return _table(rows["position"], (colours[:, :3] - 0.5) / CONSTANT, turns[:, :0], colours[:, 3], scales, turns)


def read_spz(path: Path) -> Splats:
    """Versions 2 and 3 are one gzip stream, and version 4 a Zstandard stream for each attribute."""
    import zstandard

    with path.open("rb") as file:
        is_zipped, _ = file.read(2) == b"\x1f\x8b", file.seek(0)
        try:
            stream: Any = gzip.GzipFile(fileobj=file) if is_zipped else file
            magic, version, count, degree, fraction, _, streams = _SPZ_HEADER.unpack(stream.read(_SPZ_HEADER.size))
            if magic != b"NGSP" or degree > 4 or (version, is_zipped) not in ((2, True), (3, True), (4, False)):
                raise UnreadableError("is not an SPZ file of version 2, 3 or 4", "export the scan as one, or as PLY")
            check_point_count(count)
            if not is_zipped:
                file.seek(int.from_bytes(file.read(4), "little") + 16 * streams)  # past the table of their sizes
                stream = zstandard.ZstdDecompressor().stream_reader(file, read_across_frames=True)
            widths = 9, 1, 3, 3, 3 if version == 2 else 4, 3 * ((degree + 1) ** 2 - 1)
            places, alphas, colours, scales, packed, rest = (_rows(stream, count, width) for width in widths)
        except (struct.error, EOFError, zlib.error, gzip.BadGzipFile, zstandard.ZstdError) as error:
            raise UnreadableError("is cut short or damaged", "copy or export it again") from error
    fixed = np.pad(places.reshape(-1, 3), ((0, 0), (1, 0))).view("<i4").reshape(-1, 3) >> 8
    if version == 2:
        turns = _with_largest(packed / np.float32(127.5) - 1, np.full(count, 3))
    else:
        bits = _fields(packed.view("<u4")[:, 0], 2, 10, 10, 10)
        turns = _with_largest(np.where(bits[:, 1:] >> 9, -1, 1) * (bits[:, 1:] & 511) / (511 * 2**0.5), bits[:, 0])
    rest = ((rest - np.float32(128)) / 128).reshape(count, -1, 3).swapaxes(1, 2).reshape(count, widths[-1])
    base, sizes = (colours / np.float32(255) - 0.5) / SPZ_COLOUR, scales / np.float32(16) - 10
    return _table(fixed / 2.0**fraction, base, rest, alphas[:, 0] / 255, sizes, np.roll(turns, 1, axis=1))


def _rows(stream: BinaryIO, count: int, width: int) -> NDArray[Any]:
    """A little at a time, so that memory is taken only for what the file truly holds."""
    data = bytearray()
    while len(data) < count * width:
        if not (block := stream.read(min(count * width - len(data), 1 << 24))):
            raise CutShortError
        data += block
    return np.frombuffer(data, np.uint8).reshape(count, width)


def is_packed(elements: Sequence[Element]) -> bool:
    return any(element.name == "vertex" and set(element.types) >= set(_PACKED) for element in elements)


def read_packed_ply(stream: BinaryIO, elements: Sequence[Element]) -> Splats:
    """From just after its header."""
    plain = [element for element in elements if element.count and element.types and not element.length_types]
    check_point_count(next((element.count for element in plain if element.name == "vertex"), 0))
    tables = {element.name: np.concatenate([*map(np.asarray, read_blocks(stream, element))]) for element in plain}
    rows, chunks = tables["vertex"], tables.get("chunk", ())
    bounded = {f"{end}_{kind}{axis}" for end in ("min", "max") for kind in ("", "scale_") for axis in POSITION}
    if not isinstance(chunks, np.ndarray) or len(chunks) * CHUNK < len(rows) or bounded - set(chunks.dtype.names or ()):
        raise UnreadableError("lacks the bounds of its compressed splats")
    has_colour_bounds = {f"{end}_{c}" for end in ("min", "max") for c in "rgb"} <= set(chunks.dtype.names or ())

    def spread(shares: Floats, names: Sequence[str]) -> Floats:
        low, high = (np.column_stack([chunks[f"{end}_{name}"] for name in names]) for end in ("min", "max"))
        owners = np.arange(len(rows)) // CHUNK
        return low[owners] + shares * (high - low)[owners]

    places, sizes = (_fields(rows[name], 11, 10, 11) / np.array([2047, 1023, 2047]) for name in _PACKED[::2])
    colours, bits = _fields(rows["packed_color"], 8, 8, 8, 8) / 255, _fields(rows["packed_rotation"], 2, 10, 10, 10)
    base = ((spread(colours[:, :3], "rgb") if has_colour_bounds else colours[:, :3]) - 0.5) / CONSTANT
    rest = np.empty((len(rows), 0))
    if len(tables.get("sh", ())) == len(rows):
        rest = (recfunctions.structured_to_unstructured(tables["sh"], np.float32) + 0.5) / 32 - 4
    turns, sizes = (
        _with_largest((bits[:, 1:] / 1023 - 0.5) * 2**0.5, bits[:, 0]),
        spread(sizes, [f"scale_{a}" for a in POSITION]),
    )
    return _table(spread(places, POSITION), base, rest, colours[:, 3], sizes, turns)


PACKED_READERS = {".spz": read_spz, ".splat": read_dot_splat}
