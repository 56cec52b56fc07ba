"""The OBJ frames of a sequence, and the scans that Blender would misread.

Blender's importer reads other scans. It is an operator, which a worker lacks and which is too slow for playback.
"""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ...core.model.arrays import Floats, Indices
from ...core.model.frames import is_shape_only
from ...core.model.surface import Surface, Textures
from ..errors import MAX_FACES, MAX_HEADER_BYTES, UnreadableError, check_limit, check_point_count
from .ply import checked, fans
from .ply_elements import places_in_rows
from .tables import as_bytes
from .textures import read_texture, texture_places
from .words import Words

_FAR = 8192  # from here on, single precision has steps of a thousandth of a unit
_LIBRARY = re.compile(rb"\nmtllib[ \t]+([^\n]*)")
_MAP = re.compile(r"^\s*map_Kd\s+(?:-\w+(?:\s+(?:[-+.\d]+|on|off)(?=\s))+\s+)*(.+?)\s*$", re.MULTILINE | re.IGNORECASE)


def read_obj(path: Path) -> Surface:
    text = _lines(path.read_bytes())
    try:
        return _surface(text, path.parent)
    except (ValueError, IndexError) as error:
        raise UnreadableError("is cut short or damaged", "copy or export it again") from error


def suits_blender(path: Path) -> bool:
    """Its importer rounds to single precision, ends lines only at LF, and loses a first line that has a BOM."""
    head = _head(path)
    if (b"\n" not in head and b"\r" in head) or re.match(rb"\xef\xbb\xbf[^#\r\n]", head):
        return False
    try:
        return not any(abs(float(number)) > _FAR for row in _rows(_lines(head), b"v")[:1] for number in row.split()[:3])
    except ValueError:
        return True


def _head(path: Path) -> bytes:
    with path.open("rb") as stream:
        return stream.read(MAX_HEADER_BYTES)


def _lines(text: bytes) -> bytes:
    """With LF before every line."""
    text = text.removeprefix(b"\xef\xbb\xbf")
    return b"\n" + (text if b"\n" in text else text.replace(b"\r", b"\n"))


def _rows(text: bytes, keyword: bytes) -> list[bytes]:
    return re.findall(rb"\n[ \t]*" + keyword + rb"[ \t]+([^\n#]*)", text)


def _table(rows: list[bytes]) -> Floats:
    if not any(map(bytes.strip, rows)):
        raise ValueError(rows)
    return np.loadtxt(rows, ndmin=2, encoding="latin-1")


@dataclass(frozen=True)
class _Contents:
    vertices: Floats  # (n, 3 or more)
    sides: Indices  # (polygons,)
    indices: Indices  # (corners, 1 or more): each one's vertex, then its UV or zero, counted from one
    names: list[str]  # of the material at each `usemtl`
    polygons: list[int]  # how many come before the first of those, and after each
    uvs: Callable[[], Floats]


def _plain(text: bytes) -> _Contents:
    """Several times as fast as `_any`. Raises ValueError for comments after numbers, relative indices and so on."""
    words = Words.of(text)

    def table(keyword: bytes, most: int) -> Floats:
        lines = words.lines(keyword)
        count = words.counts[lines].max(initial=0)
        if (words.counts[lines] != count).any() or count < 3:
            raise ValueError(keyword)
        return words.floats(words.firsts[lines, None] + np.arange(1, min(count, most + 1)))

    vertices, lines, uses = table(b"v", 6), words.lines(b"f"), words.lines(b"usemtl")
    sides = words.counts[lines] - 1
    places = words.starts[np.repeat(words.firsts[lines] + 1, sides) + places_in_rows(sides)]
    points, lengths = words.digits(places)
    after = words.data[places + lengths]
    is_parted, columns = after == ord("/"), [points]
    if not ((lengths > 0) & (is_parted | (after <= ord(" ")))).all():
        raise ValueError(after)
    if is_parted.any() and not is_shape_only():
        uvs, more = words.digits(places + lengths + is_parted)
        if not np.isin(words.data[places + lengths + is_parted + more], list(b"/ \t\r\n")).all():
            raise ValueError(uvs)
        columns.append(uvs)
    heads = words.starts[words.firsts[uses]].tolist()
    names = [_decoded(words.text[head + len(b"usemtl") : words.text.index(b"\n", head)]) for head in heads]
    polygons = np.diff([0, *np.searchsorted(lines, uses), len(lines)]).tolist()

    def uv_table() -> Floats:
        with suppress(ValueError):
            return table(b"vt", 2)
        return _table(_rows(text, b"vt"))

    return _Contents(vertices, sides, np.column_stack(columns), names, polygons, uv_table)


def _any(text: bytes) -> _Contents:
    if not (rows := _rows(text, b"v")):
        raise UnreadableError("holds no points", "export the scan as OBJ again")
    check_point_count(len(rows))
    unnamed, *named = re.split(rb"\n[ \t]*usemtl", text) if b"usemtl" in text else [text]
    parts = [_rows(part, b"f") for part in (unnamed, *named)]
    polygons = [polygon for part in parts for polygon in part]
    sides, indices = _corners(polygons) if polygons else (np.zeros(0, int), np.zeros((0, 1), int))
    names, counts = [_decoded(part.partition(b"\n")[0]) for part in named], [*map(len, parts)]
    indices = _absolute(indices, sides, text) if polygons else indices
    return _Contents(_table(rows), sides, indices, names, counts, lambda: _table(_rows(text, b"vt")))


def _surface(text: bytes, folder: Path) -> Surface:
    try:
        contents = _plain(text)
    except ValueError:
        contents = _any(text)
    vertices, indices, names = contents.vertices, contents.indices, contents.names
    check_point_count(len(vertices))
    check_limit(len(contents.sides), MAX_FACES, "faces")
    cloud = Surface(vertices[:, [0, 1, 2]], as_bytes(vertices[:, 3:6]) if vertices.shape[1] >= 6 else None)
    polygon, corners = fans(contents.sides)
    if not len(corners):
        return cloud
    mesh = replace(cloud, faces=checked(indices[:, 0] - 1, len(vertices)).astype(np.int32).take(corners))
    if is_shape_only():
        return mesh
    libraries = _libraries(text, folder)
    materials = _materials(libraries)
    # With only one material, capture systems often leave out `usemtl`, and re-exports give it another name.
    if len(materials) == len(set(names)) == 1:
        names = list(materials) * len(names)
    used = {name: text for name, text in materials.items() if name in names or not names}
    maps = {name: found[1] for name, text in used.items() if (found := _MAP.search(text))}
    pictures = {file: read_texture(folder, file) for file in set(maps.values())}
    images = {name: picture for name, file in maps.items() if (picture := pictures[file]) is not None}
    lost = sorted(file for file, picture in pictures.items() if picture is None)
    mesh = replace(mesh, missing=(*(library.name for library in libraries if not library.is_file()), *lost))
    if not images or indices.shape[1] < 2 or not indices[:, 1].any():
        return mesh
    slots = [list(images).index(name) if name in images else -1 for name in ("", *names)] if names else [0]
    uvs = contents.uvs()[:, :2].astype(np.float32)
    face_image = np.repeat(slots, contents.polygons)[polygon]
    corner_uvs = uvs.take(checked(np.where(indices[:, 1] == 0, 0, indices[:, 1] - 1), len(uvs)).take(corners), axis=0)
    return replace(mesh, textures=Textures(tuple(images.values()), face_image, corner_uvs))


def _corners(polygons: list[bytes]) -> tuple[Indices, Indices]:
    """Each polygon's number of sides, and for each corner its vertex, then its UV and normal or zero."""
    sides = np.fromiter(map(len, map(bytes.split, polygons)), np.int32, len(polygons))
    joined = b" ".join(polygons).replace(b"//", b"/0/")
    width = joined.split(maxsplit=1)[0].count(b"/") + 1
    if joined.count(b"/") != (width - 1) * sides.sum():
        joined, width = b" ".join(b"/".join([*corner.split(b"/"), b"0"][:2]) for corner in joined.split()), 2
    return sides, np.loadtxt([joined.replace(b"/", b" ").replace(b"\r", b" ")], np.int32).reshape(sides.sum(), width)


def _absolute(indices: Indices, sides: Indices, text: bytes) -> Indices:
    """A negative index counts back from its face's own line. One that reaches past the top stays negative."""
    if indices[:, :2].min() >= 0:
        return indices
    keywords, indices = np.array(re.findall(rb"\n[ \t]*(v|vt|f)[ \t]", text)), indices.copy()
    for column, keyword in zip(indices.T, (b"v", b"vt"), strict=False):
        back = column + np.repeat(np.cumsum(keywords == keyword)[keywords == b"f"], sides)
        column[:] = np.where(column < 0, back + (back >= 0), column)
    return indices


def _decoded(name: bytes) -> str:
    return name.decode("utf-8-sig", "replace").strip()


def named_files(path: Path) -> list[Path]:
    """The material libraries that the top of an OBJ names, and the places of their colour textures."""
    libraries = list(filter(Path.is_file, _libraries(_lines(_head(path)), path.parent)))
    names = [name for library in libraries for name in _MAP.findall(_decoded(library.read_bytes()))]
    return [*libraries, *(place for name in names for place in texture_places(path.parent, name))]


def missing_libraries(path: Path) -> list[str]:
    return [library.name for library in _libraries(_lines(_head(path)), path.parent) if not library.is_file()]


def _libraries(text: bytes, folder: Path) -> list[Path]:
    return [folder / re.split(r"[\\/]", _decoded(name))[-1] for name in _LIBRARY.findall(text)]


def _materials(libraries: list[Path]) -> dict[str, str]:
    """Each one's text, by its name."""
    texts = (_decoded(library.read_bytes()) for library in libraries if library.is_file())
    materials = (material for each in texts for material in re.split(r"(?m)^\s*newmtl", each)[1:])
    return {each.partition("\n")[0].strip(): each for each in materials}


def has_one_textured_material(path: Path) -> bool:
    materials = _materials(_libraries(_lines(_head(path)), path.parent))
    return len(materials) == 1 and any(map(_MAP.search, materials.values()))
