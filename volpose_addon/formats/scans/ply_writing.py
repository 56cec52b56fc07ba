"""Point clouds as binary PLY files."""

import re
from contextlib import suppress
from pathlib import Path

import numpy as np

from ...core.model.surface import Surface
from ..atomic import atomic_path
from ..inputs import UPRIGHT, Convention

_RATE, _UPRIGHT = "comment VolPose: {} frames a second", "comment VolPose: metres, Z up"


def write_cloud(path: Path, cloud: Surface, fps: float | None = None, is_upright: bool = False) -> None:
    columns = [np.ascontiguousarray(cloud.points, "<f4").view(np.uint8)]
    properties = [f"property float {axis}" for axis in "xyz"]
    if cloud.colours is not None:
        columns.append(cloud.colours)
        properties += [f"property uchar {channel}" for channel in ("red", "green", "blue")]
    header = ["ply", "format binary_little_endian 1.0", *comments(fps, is_upright)]
    header += [f"element vertex {len(cloud.points)}", *properties]
    with atomic_path(path) as temporary, temporary.open("wb") as stream:
        stream.write("\n".join([*header, "end_header\n"]).encode())
        stream.write(np.hstack(columns).data)


def comments(fps: float | None, is_upright: bool) -> list[str]:
    return [_RATE.format(fps)] * bool(fps) + [_UPRIGHT] * is_upright


def stated_in(path: Path) -> tuple[float | None, Convention]:
    """The rate, and the unit and up axis, that `write_cloud` put in a file."""
    head = ""
    with suppress(OSError), path.open("rb") as stream:
        head = stream.read(200).decode("latin-1")
    rate = re.search(_RATE.format(r"(\d+(?:\.\d+)?)"), head)
    return float(rate[1]) if rate else None, UPRIGHT if _UPRIGHT in head else Convention()
