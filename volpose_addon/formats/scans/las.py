"""LAS and LAZ clouds, in double precision."""

from pathlib import Path
from typing import Any

import numpy as np

from ...core.model.surface import Surface
from ..errors import CutShortError, UnreadableError, check_point_count
from .tables import COLOUR_NAMES, POSITION, as_bytes

BLOCK_POINTS = 1_000_000


def read_las(path: Path) -> Surface:
    import laspy

    points: list[Any] = []
    colours: list[Any] = []
    with path.open("rb") as stream:
        if stream.read(4) != b"LASF":
            raise UnreadableError("is not a LAS file inside", "export the scan as one")
        stream.seek(0)
        try:
            # The serial decoder, since threads must not outlive a call in Blender.
            reader = laspy.open(stream, closefd=False, laz_backend=laspy.LazBackend.Lazrs, read_evlrs=False)
            check_point_count(count := reader.header.point_count)
            has_colours = "red" in reader.header.point_format.dimension_names
            for block in reader.chunk_iterator(BLOCK_POINTS):
                points.append(np.column_stack([np.asarray(block[axis]) for axis in POSITION]))
                colours.append(np.column_stack([block[name] for name in COLOUR_NAMES[0]]) if has_colours else [])
        except (UnreadableError, KeyboardInterrupt):
            raise
        except BaseException as error:  # a panic in the decoder's Rust is no Exception
            raise UnreadableError("is cut short or damaged", "copy or export it again") from error
    if sum(map(len, points)) < count:
        raise CutShortError
    paint = np.concatenate(colours)
    return Surface(np.concatenate(points), as_bytes(paint) if paint.any() else None)
