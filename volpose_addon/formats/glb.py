"""Changing a GLB file: its JSON, and arrays added to its buffer."""

import json
import struct
from collections.abc import Collection
from pathlib import Path
from typing import Any

import numpy as np

VERTICES, INDICES = 34962, 34963  # a buffer view's target
_COMPONENTS = {"uint8": 5121, "uint16": 5123, "uint32": 5125, "float32": 5126}


class Glb:
    def __init__(self, path: Path) -> None:
        data = memoryview(path.read_bytes())
        (length,) = struct.unpack_from("<I", data, 12)
        self.json: dict[str, Any] = json.loads(bytes(data[20 : 20 + length]))
        self._parts = [data[28 + length :]]
        self._size = len(self._parts[0])

    def add(self, values: np.ndarray, target: int | None = VERTICES, **fields: Any) -> int:
        """The index of a new accessor for (n,) or (n, width) values."""
        start, data = self._size, np.ascontiguousarray(values).data.cast("B")
        self._parts += [data, memoryview(bytes(-len(data) % 4))]
        views, accessors = self.json["bufferViews"], self.json["accessors"]
        views.append(
            {"buffer": 0, "byteOffset": start, "byteLength": len(data)} | ({"target": target} if target else {})
        )
        self._size += len(data) + -len(data) % 4
        kind = "SCALAR" if values.ndim == 1 else f"VEC{values.shape[1]}"
        layout = {"componentType": _COMPONENTS[values.dtype.name], "count": len(values), "type": kind}
        accessors.append({"bufferView": len(views) - 1} | layout | fields)
        return len(accessors) - 1

    def extend(self, owner: dict[str, Any], extension: str, values: dict[str, Any]) -> None:
        owner.setdefault("extensions", {})[extension] = values
        self.json["extensionsUsed"] = sorted({*self.json.get("extensionsUsed", ()), extension})

    def detach(self, nodes: Collection[int]) -> None:
        """Take some nodes out of the scene."""
        for node in self.json["nodes"]:
            if children := [child for child in node.pop("children", ()) if child not in nodes]:
                node["children"] = children
        for scene in self.json["scenes"]:
            scene["nodes"] = [node for node in scene["nodes"] if node not in nodes]

    def write(self, path: Path) -> None:
        size = self.json["buffers"][0]["byteLength"] = self._size
        text = json.dumps(self.json, separators=(",", ":")).encode()
        text += b" " * (-len(text) % 4)
        with path.open("wb") as file:
            file.write(struct.pack("<4s3I4s", b"glTF", 2, 28 + len(text) + size, len(text), b"JSON") + text)
            file.write(struct.pack("<I4s", size, b"BIN\0"))
            file.writelines(self._parts)
