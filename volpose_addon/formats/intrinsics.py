"""Lenses and poses as people and other tools write them."""

import re
from pathlib import Path

import numpy as np

from ..core.geometry.intrinsics import Lens
from ..core.geometry.transforms import rigid
from ..core.model.arrays import Floats
from .config import Table, first_key, numbers, read_document
from .errors import UnreadableError

SHARED_NAMES = ("intrinsics", "intrinsic", "camera_intrinsic", "camera_array")


def find_intrinsics(recording: Path) -> Path | None:
    """The file in a folder of pictures; or beside it or a video, under its own name or one for all cameras."""
    places = [(recording, SHARED_NAMES)] if recording.is_dir() else []
    for folder, stems in (*places, (recording.absolute().parent, (recording.stem.lower(), *SHARED_NAMES))):
        files = {file.name.lower(): file for file in folder.iterdir()}
        for name in (stem + suffix for stem in stems for suffix in (".json", ".toml")):
            if name in files:
                return files[name]
    return None


def camera_table(path: Path, name: str) -> Table:
    """The file's one camera, or the one of its `cameras` that has this name, or the number that ends it."""
    document = read_document(path)
    cameras = document.get("cameras")
    if not isinstance(cameras, dict):
        return document
    table = cameras.get(name.lower()) or cameras.get(re.sub(r"^.*?0*(\d+)$", r"\1", name))
    if not isinstance(table, dict):
        raise UnreadableError(f"lists no camera {name}, only {', '.join(cameras)}", "add it, or rename the recording")
    return table


def matrix_from(table: Table) -> Floats:
    if key := first_key(table, "K", "matrix", "camera_matrix", "intrinsic_matrix"):
        matrix = numbers(table, key, 3, 3)
        matrix = matrix.T if matrix[2, 0] and not matrix[0, 2] else matrix  # Open3D and MATLAB write it by columns
    elif "fx" in table:
        centre = ("ppx", "ppy") if "ppx" in table else ("cx", "cy")
        fx, fy, cx, cy = (numbers(table, name) for name in ("fx", "fy", *centre))
        matrix = np.array([[fx, 0, cx], [0, fy, cy], [0, 0, 1]])
    else:
        raise UnreadableError("has no K, nor fx, fy, cx and cy", "add the camera's intrinsics")
    return matrix


def lens_from(table: Table, width: int, height: int) -> Lens:
    """The lens for pictures of the given size."""
    matrix = matrix_from(table)
    stated = stated_size(table)
    if stated and stated != (width, height):
        sizes = f"is for pictures of {stated[0]} by {stated[1]}, but they are {width} by {height}"
        raise UnreadableError(sizes, "use the intrinsics of this resolution")
    (fx, _, cx), (_, fy, cy), last = matrix
    if (
        min(fx, fy) < width / 20
        or abs(cx / width - 0.5) > 0.2
        or abs(cy / height - 0.5) > 0.2
        or any(last != [0, 0, 1])
    ):
        raise UnreadableError(f"has intrinsics that do not suit pictures of {width} by {height}", "give them in pixels")
    key = first_key(table, "dist", "distortion", "distortions", "dist_coeffs", "coeffs")
    terms = numbers(table, key, -1) if key else np.zeros(0)
    if terms[8:].any() or "fisheye" in str(table.get("model", "")).lower() or table.get("fisheye") is True:
        raise UnreadableError("uses a lens model that is not supported", "give k1, k2, p1, p2 and up to k6")
    return Lens(width, height, matrix, np.append(terms, np.zeros(8))[:8])


def stated_size(table: Table) -> tuple[int, int] | None:
    if "size" in table:
        width, height = numbers(table, "size", 2)
        return int(width), int(height)
    return (int(numbers(table, "width")), int(numbers(table, "height"))) if "width" in table else None


def transform_from(table: Table) -> Floats:
    """(4, 4), from `R` and `t`."""
    rotation = numbers(table, "R", 3, 3)
    if not np.allclose(rotation @ rotation.T, np.eye(3), atol=2e-3) or np.linalg.det(rotation) < 0:
        raise UnreadableError("has an R that is not a rotation", "restore it, with all its digits")
    return rigid(rotation, numbers(table, "t", 3))
