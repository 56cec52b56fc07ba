"""Scan files that are read without Blender."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from ...core.model.surface import Surface
from ..config import reading
from ..errors import UnreadableError
from ..inputs import TEXT_SUFFIXES, scan_in
from .draco import read_draco
from .las import read_las
from .obj import read_obj
from .off import read_off
from .packed_splats import read_dot_splat, read_spz
from .pcd import read_pcd
from .ply import read_ply, splat_cloud
from .xyz import read_xyz

_READERS: dict[str, Callable[[Path], Surface]] = {
    ".ply": read_ply,
    ".obj": read_obj,
    ".pcd": read_pcd,
    ".drc": read_draco,
    ".off": read_off,
    ".spz": lambda path: splat_cloud(read_spz(path)),
    ".splat": lambda path: splat_cloud(read_dot_splat(path)),
    **dict.fromkeys((".las", ".laz"), read_las),
    **dict.fromkeys((".xyz", ".pts", *TEXT_SUFFIXES), read_xyz),
}
SUFFIXES = tuple(_READERS)


def read_scan(path: Path) -> Surface:
    """The mesh or cloud in a file, in the file's own coordinates and precision. Points that are NaN stay."""
    path = scan_in(path)
    reader = _READERS.get(path.suffix.lower())
    with reading(path):
        if reader is None:
            raise UnreadableError(
                "is not in a format that is read without Blender", f"export it as one of {', '.join(SUFFIXES)}"
            )
        if path.stat().st_size == 0:
            raise UnreadableError("is empty")
        with np.errstate(all="ignore"):  # a number too large for its type becomes infinite, and is dropped later
            return reader(path)
