"""A glTF that meshoptimizer has compressed, as a plain one that Blender's importer reads."""

import base64
import json
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from urllib.parse import quote, unquote

from ..errors import UnreadableError
from .textures import find_texture

EXTENSIONS = ("EXT_meshopt_compression", "KHR_meshopt_compression")
MAX_BYTES = 4_000_000_000  # unpacked, which is as much as a GLB can hold
_DAMAGE = (ValueError, KeyError, IndexError, TypeError, AttributeError, RuntimeError, OverflowError, struct.error)


@contextmanager
def unpacked_gltf(path: Path) -> Iterator[Path]:
    """The file itself, unless it is compressed."""
    with path.open("rb") as stream:
        head = stream.read(20)
        is_binary = head.startswith(b"glTF")
        size = min(int.from_bytes(head[12:16], "little"), path.stat().st_size)
        text = stream.read(size) if is_binary else head + stream.read()
        own = stream.read()[8:] if b"_meshopt_compression" in text else None
    if own is None:
        yield path
        return
    try:
        document = json.loads(text)
        data = _unpack(document, own, path.parent)
    except _DAMAGE as error:
        raise UnreadableError("is cut short or damaged", "copy or export it again") from error
    text = json.dumps(document).encode()
    text += b" " * (-len(text) % 4)
    with TemporaryDirectory() as folder:
        with (plain := Path(folder, f"{path.stem}.glb")).open("wb") as file:
            file.write(struct.pack("<4s3I4s", b"glTF", 2, 28 + len(text) + len(data), len(text), b"JSON") + text)
            file.writelines([struct.pack("<I4s", len(data), b"BIN\0"), data])
        yield plain


def _unpack(document: dict[str, Any], own: bytes, folder: Path) -> bytearray:
    """Every view goes into one new buffer, and the document is changed to match."""
    import meshopt

    buffers: dict[int, bytes] = {}

    def part(view: dict[str, Any]) -> bytes:
        if (index := view["buffer"]) not in buffers:
            buffers[index] = _buffer(document["buffers"][index].get("uri"), own, folder)
        return buffers[index][(start := view.get("byteOffset", 0)) : start + view["byteLength"]]

    data = bytearray()
    for view in document.get("bufferViews", ()):
        packed = next(filter(None, [view.get("extensions", {}).pop(name, None) for name in EXTENSIONS]), None)
        if len(data) + (packed["count"] * packed["byteStride"] if packed else view["byteLength"]) > MAX_BYTES:
            raise UnreadableError(f"unpacks to over {MAX_BYTES:,} bytes", "thin it out first")
        if packed:
            how = packed["count"], packed["byteStride"], packed["mode"], packed.get("filter", "NONE")
            content = meshopt.decode_gltf_buffer(part(packed), *how).tobytes()
        else:
            content = part(view)
        view.update(buffer=0, byteOffset=len(data), byteLength=len(content))
        data += content + bytes(-len(content) % 4)
    document["buffers"] = [{"byteLength": len(data)}]
    for key in ("extensionsUsed", "extensionsRequired"):
        document[key] = [name for name in document.get(key, ()) if name not in EXTENSIONS]
    for image in document.get("images", ()):
        if not image.get("uri", "data:").startswith("data:") and (file := find_texture(folder, unquote(image["uri"]))):
            image["uri"] = quote(file.absolute().as_posix(), "/:")
    return data


def _buffer(uri: str | None, own: bytes, folder: Path) -> bytes:
    if uri is None:
        return own
    if uri.startswith("data:"):
        return base64.b64decode(uri.partition(",")[2])
    if (file := find_texture(folder, unquote(uri))) is None:
        raise UnreadableError(f"needs {unquote(uri)}, which is missing", "put that beside it")
    return file.read_bytes()
