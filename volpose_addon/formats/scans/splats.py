"""Gaussian splats with all their attributes, as the rows of a plain splat PLY."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib import recfunctions
from numpy.typing import NDArray

from ...core.geometry import harmonics
from ...core.geometry.gaussians import cofactors, mapped, matrices_of, polar_rotations, quaternions_of
from ...core.model.arrays import Floats
from ...core.model.kinematics import rotate, transform
from ...core.model.rotations import unit
from ..atomic import atomic_path
from ..config import reading
from ..errors import UnreadableError, check_point_count
from ..inputs import scan_in
from .packed_splats import BASE, PACKED_READERS, ROTATION, SCALE, Splats, is_packed, read_packed_ply
from .ply_elements import read_blocks, read_header
from .tables import POSITION, header_lines, open_table

NORMALS = (("nx", "ny", "nz"), ("nxx", "ny", "nz"), ("normal_x", "normal_y", "normal_z"))
_NEEDED = {*POSITION, *BASE, *ROTATION, *SCALE[:2]}
_FLAT = -20.0  # the logarithm of the thickness of a splat that has only two scales
_PLY_TYPES = {"i1": "char", "u1": "uchar", "i2": "short", "u2": "ushort", "i4": "int", "u4": "uint"}
_PLY_TYPES |= {"f4": "float", "f8": "double"}


def is_splat(path: Path) -> bool:
    """By its suffix or its header."""
    path = scan_in(path)
    if path.suffix.lower() == ".ply":
        with suppress(OSError, UnreadableError), open_table(path) as stream:
            elements = read_header(stream)[0]
            return is_packed(elements) or any(e.name == "vertex" and set(e.types) >= _NEEDED for e in elements)
    return path.suffix.lower() in PACKED_READERS


def read_splats(path: Path) -> Splats:
    """Faint ones too, in the file's order."""
    path = scan_in(path)
    with reading(path), np.errstate(all="ignore"):
        if reader := PACKED_READERS.get(path.suffix.lower()):
            return reader(path)
        with open_table(path) as stream:
            elements = read_header(stream)[0]
            if is_packed(elements):
                return read_packed_ply(stream, elements)
            for element in elements:
                blocks = list(read_blocks(stream, element))
                if element.name == "vertex" and set(element.types) >= _NEEDED and not element.length_types:
                    check_point_count(element.count)
                    stream.seek(0)
                    spelt = _spellings(header_lines(stream))
                    kinds = [(spelt.get(name, name), kind.newbyteorder("<")) for name, kind in element.types.items()]
                    return np.concatenate([np.asarray(block).astype(kinds) for block in blocks])
        raise UnreadableError("holds no Gaussian splats", "export it again as a splat PLY")


def _spellings(lines: Iterable[str]) -> dict[str, str]:
    """The reader's names are in lower case, which only attributes that are merely carried along need not be."""
    names = {}
    for words in map(str.split, lines):
        if words == ["end_header"]:
            break
        if words and (name := words[-1].lower()) not in _NEEDED and not name.startswith(("f_rest_", "scale_")):
            names[name] = words[-1]
    return names


def columns(splats: Splats, names: Sequence[str], kind: type = np.float32) -> NDArray[Any]:
    return recfunctions.structured_to_unstructured(splats[list(names)], kind, copy=True)


def deformed(splats: Splats, transforms: Floats) -> Splats:
    """Each under its own (3, 4) transform. Whatever has no direction stays as it is."""
    names, moved, linear = splats.dtype.names or (), splats.copy(), transforms[..., :3].astype(np.float32)

    def put(own: Sequence[str], values: Floats) -> None:
        for name, column in zip(own, values.T, strict=False):
            moved[name] = column

    put(POSITION, transform(transforms, columns(splats, POSITION, float)))
    scales, old = [name for name in SCALE if name in names], columns(splats, ROTATION)
    sizes = np.pad(columns(splats, scales), ((0, 0), (0, 3 - len(scales))), constant_values=_FLAT)
    axes, sizes = mapped(matrices_of(old), sizes, linear)
    new = quaternions_of(axes)
    put(ROTATION, np.where(np.einsum("nc,nc->n", new, old)[:, None] < 0, -new, new))
    put(scales, sizes)
    if normal := next((own for own in NORMALS if set(own) <= set(names)), None):
        normals = columns(splats, normal)
        put(normal, unit(rotate(cofactors(linear), normals)) * np.linalg.norm(normals, axis=1, keepdims=True))
    rest = [name for index in range(len(names)) if (name := f"f_rest_{index}") in names]
    if rest and len(rest) % 3 == 0:
        turned = harmonics.rotated(columns(splats, rest).reshape(len(splats), 3, -1), polar_rotations(linear))
        put(rest, turned.reshape(len(splats), -1))
    return moved


def write_splats(path: Path, like: Splats, blocks: Iterable[Splats], comments: Sequence[str] = ()) -> None:
    """The blocks together have as many rows as `like`, and its columns."""
    fields = [f"property {_PLY_TYPES[like.dtype[name].str[1:]]} {name}" for name in like.dtype.names or ()]
    header = ["ply", "format binary_little_endian 1.0", *comments, f"element vertex {len(like)}", *fields]
    with atomic_path(path) as temporary, temporary.open("wb") as stream:
        stream.write("\n".join([*header, "end_header\n"]).encode())
        stream.writelines(block.tobytes() for block in blocks)
