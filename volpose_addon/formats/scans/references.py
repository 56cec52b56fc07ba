"""The other files that an input names."""

import json
import mmap
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote

from ...core.model.errors import VolPoseError
from ..errors import UnreadableError
from .obj import named_files
from .ply_elements import read_header
from .tables import open_table
from .textures import picture_beside, texture_places

_FBX_NAME = re.compile(rb"(?:RelativeFilename|FileName|Filename)S(.)\0\0\0", re.DOTALL)  # then that many bytes
_GLB_HEADER = 20  # bytes, which end with the length and the kind of the JSON chunk
_DAMAGE = (OSError, ValueError, TypeError, AttributeError, RecursionError, UnreadableError, VolPoseError)


def companions(scan: Path) -> list[Path]:
    """The materials, colour textures and buffers that shape a text scan's result. The scan's reader reports damage."""
    kind, folder = scan.suffix.lower(), scan.parent
    with suppress(*_DAMAGE):
        if kind == ".obj":
            return named_files(scan)
        if kind == ".ply":
            with open_table(scan) as stream:
                return [place for name in read_header(stream)[1] for place in texture_places(folder, name)]
        if kind == ".drc":
            return [picture_beside(scan) or scan.with_suffix(".jpg")]
        if kind == ".gltf":
            return [place for name in _gltf_names(scan.read_bytes()) for place in texture_places(folder, name)]
    return []


def referenced_files(scan: Path) -> Iterator[Path]:
    """Every place where a scan may look for a file, of whatever use."""
    yield from (found := companions(scan))
    with suppress(*_DAMAGE):
        for name in _other_names(scan, [file for file in found if file.suffix.lower() == ".mtl"]):
            yield from (scan.parent / name, *texture_places(scan.parent, name))


def _other_names(scan: Path, libraries: list[Path]) -> Iterator[str]:
    for line in (line for file in libraries for line in file.read_text("utf-8-sig", "replace").splitlines()):
        yield from (line.strip()[space.end() :] for space in re.finditer(r"\s+", line.strip()))  # past any options
    if scan.suffix.lower() in (".glb", ".vrm", ".fbx"):
        with scan.open("rb") as stream, mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ) as data:
            if scan.suffix.lower() != ".fbx":
                yield from _gltf_names(data[_GLB_HEADER : _GLB_HEADER + int.from_bytes(data[12:16], "little")])
            else:
                spans = [(found.end(), found[1][0]) for found in _FBX_NAME.finditer(data)]
                yield from (data[start : start + size].decode(errors="replace") for start, size in spans)


def _gltf_names(text: bytes) -> list[str]:
    document = json.loads(text)
    names = [entry.get("uri", "data:") for key in ("buffers", "images") for entry in document.get(key, ())]
    return [unquote(name) for name in names if not name.startswith("data:")]
