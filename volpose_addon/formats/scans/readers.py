"""Scan files that are read without Blender."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from ...core.model.errors import VolPoseError
from ...core.model.surface import Surface
from ..errors import UnreadableError
from .pcd import read_pcd
from .ply import read_ply
from .xyz import read_xyz

_READERS = {".ply": read_ply, ".pcd": read_pcd, ".xyz": read_xyz, ".pts": read_xyz}
SUFFIXES = tuple(_READERS)


def read_scan(path: Path, reader: Callable[[Path], Surface] | None = None) -> Surface:
    """The mesh or cloud in a file, in the file's own coordinates and precision. Points that are NaN stay."""
    reader = reader or _READERS.get(path.suffix.lower())
    try:
        if reader is None:
            raise UnreadableError("is not a PLY, PCD, XYZ or PTS file", "export the scan as one of those")
        if path.stat().st_size == 0:
            raise UnreadableError("is empty")
        with np.errstate(all="ignore"):  # a number too large for its type becomes infinite, and is dropped later
            return reader(path)
    except UnreadableError as fault:
        raise VolPoseError(f"{path.name} {fault.problem}; {fault.remedy}.") from fault
    except OSError as error:
        raise VolPoseError(f"{path} cannot be opened ({error.strerror}); check its name and permissions.") from error
