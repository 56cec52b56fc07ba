"""Geomview's OFF, as text: points with or without normals and colours, and polygons."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from ...core.model.surface import Surface
from ..errors import MAX_FACES, CutShortError, UnreadableError, check_limit, check_point_count
from .ply import checked, fans
from .tables import as_bytes

_HEADER = re.compile(rb"\s*(?:ST)?(C?)(N?)OFF\s*(\d{1,18})\s+(\d{1,18})[^\n]*", re.IGNORECASE)


def read_off(path: Path) -> Surface:
    text = re.sub(rb"#[^\n]*", b"", path.read_bytes().removeprefix(b"\xef\xbb\xbf").replace(b"\r", b"\n"))
    if (header := _HEADER.match(text)) is None:
        raise UnreadableError("is not a text OFF file inside", "export the scan as one, or as PLY")
    count, face_count = int(header[3]), int(header[4])
    check_point_count(count)
    check_limit(face_count, MAX_FACES, "faces")
    lines = list(filter(bytes.strip, text[header.end() :].split(b"\n")))
    if len(lines) < count + face_count:
        raise CutShortError
    try:
        first = 6 if header[2] else 3  # the colour's column
        used = [0, 1, 2, *range(first, first + 3 * len(header[1]))]
        table = np.loadtxt(lines[:count], usecols=used, ndmin=2, encoding="latin-1")
        rows = [line.split() for line in lines[count : count + face_count]]
        sides = np.array([int(row[0]) for row in rows], np.int64)
        indices = np.array([int(word) for row in rows for word in row[1 : 1 + int(row[0])]], np.int64)
    except (ValueError, OverflowError, IndexError) as error:
        raise UnreadableError("has a row of numbers that does not match its header") from error
    if len(indices) != sides.sum() or (sides < 0).any():
        raise CutShortError
    cloud = Surface(table[:, :3].copy(), as_bytes(table[:, 3:]))
    if not (sides > 2).any():
        return cloud
    return replace(cloud, faces=checked(indices, count).astype(np.int32)[fans(sides)[1]])
