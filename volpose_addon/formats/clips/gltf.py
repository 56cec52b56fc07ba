"""The skeleton and the animations of a GLB or a glTF. Meshes are not read."""

import base64
import json
import struct
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np
from scipy.spatial.transform import Rotation

from ...core.model.arrays import Floats
from ...core.model.settings import USUAL_FPS
from ...core.retargeting.clip import Clip, Poses, distinct, sharing_openings
from ..errors import UnreadableError
from ..scans.meshopt_gltf import unpacked_gltf
from .limits import AGAIN, USUAL_RATES, check_size

_TYPES = {5120: "i1", 5121: "u1", 5122: "<i2", 5123: "<u2", 5125: "<u4", 5126: "<f4"}
_WIDTHS = {"SCALAR": 1, "VEC3": 3, "VEC4": 4, "MAT4": 16}
_UNMOVED = {"translation": (0, 0, 0), "rotation": (0, 0, 0, 1), "scale": (1, 1, 1)}
RATES = (10, 480)  # frames a second that keys are taken to be baked at; sparser ones were set by hand
OFF_GRID_FPS = 60.0
_DAMAGE = (ValueError, KeyError, IndexError, TypeError, AttributeError, OverflowError, RecursionError, struct.error)

Sampler = tuple[Floats, Floats, str]  # times, values, and the interpolation


def read_gltf(path: Path) -> list[Clip]:
    """A file without animations gives one clip of no frames."""
    try:
        with np.errstate(all="ignore"), unpacked_gltf(path) as plain:
            return _Document(plain).clips()
    except _DAMAGE as error:
        raise UnreadableError("is not whole glTF; it may be cut short", "copy or export it again") from error


def buffer_files(path: Path) -> list[Path]:
    """Those that a .gltf keeps its arrays in."""
    try:
        uris = [buffer["uri"] for buffer in json.loads(path.read_bytes())["buffers"]]
        return [path.parent / unquote(uri) for uri in uris if not uri.startswith("data:")]
    except (OSError, *_DAMAGE):
        return []


class _Document:
    def __init__(self, path: Path) -> None:
        data = path.read_bytes()
        self.path, self.buffers = path, dict[int, bytes | memoryview]()
        if data.startswith(b"glTF"):
            (length,) = struct.unpack_from("<I", data, 12)
            data, self.buffers[0] = data[20 : 20 + length], memoryview(data)[28 + length :]
        self.json: dict[str, Any] = json.loads(data)
        nodes = self.json.get("nodes", [])
        above = {child: index for index, node in enumerate(nodes) for child in node.get("children", [])}
        joints = [joint for skin in self.json.get("skins", []) for joint in skin["joints"]]
        self.rows: dict[int, int] = {}  # by node, with parents first
        check_size(len(set(joints) or nodes), 1)

        def add(node: int) -> None:
            if node not in self.rows:
                if node in above:
                    add(above[node])
                self.rows[node] = len(self.rows)

        for node in joints or range(len(nodes)):
            add(node)
        for node, parent in above.items():  # tips and unweighted bones
            if parent in joints and "mesh" not in nodes[node]:
                add(node)
        self.nodes = [nodes[node] for node in self.rows]
        self.parents = tuple(self.rows[above[node]] if node in above else -1 for node in self.rows)

    def clips(self) -> list[Clip]:
        if not self.nodes:
            raise UnreadableError("holds no skeleton", "choose a file with an animated character")
        names = distinct(
            [str(node.get("name") or f"Node {index}") for index, node in zip(self.rows, self.nodes, strict=True)]
        )
        rest = self._posed({}, np.zeros(1))
        rests = Poses.of_matrices(np.concatenate([rest, *self._bind_poses(rest)]))
        animations = [
            (each.get("name"), own) for each in self.json.get("animations", []) if (own := self._samplers(each))
        ]
        keys = [[times for times, _, _ in samplers.values()] for _, samplers in animations]
        usual, clips = _rate([times for own in keys for times in own], USUAL_FPS), []
        for number, ((name, samplers), moments) in enumerate(zip(animations, keys, strict=True), 1):
            first, last = min(times[0] for times in moments), max(times[-1] for times in moments)
            fps = _rate(moments, usual)
            check_size(len(names), (last - first) * fps)
            frames = self._posed(samplers, first + np.arange(round((last - first) * fps) + 1) / fps)
            label = self.path.stem if len(animations) == 1 else str(name or f"{self.path.stem} {number}")
            clips.append(Clip(label, names, self.parents, rests, Poses.of_matrices(frames), fps, "y"))
        return sharing_openings(clips or [Clip(self.path.stem, names, self.parents, rests, rests[:0], USUAL_FPS, "y")])

    def _bind_poses(self, rest: Floats) -> list[Floats]:
        """The nodes may have been saved in any pose, while the largest skin remembers the one it was bound in."""
        skin: Any = max(self.json.get("skins", []), key=lambda skin: len(skin["joints"]), default={})
        if "inverseBindMatrices" not in skin:
            return []
        matrices = np.linalg.pinv(self._array(skin["inverseBindMatrices"]).reshape(-1, 4, 4).swapaxes(1, 2))
        bound, pose = dict(zip((self.rows[joint] for joint in skin["joints"]), matrices, strict=False)), rest[0].copy()
        for row, parent in enumerate(self.parents):
            if row in bound or parent >= 0:
                pose[row] = (
                    bound[row] if row in bound else pose[parent] @ np.linalg.pinv(rest[0, parent]) @ rest[0, row]
                )
        return [pose[None]]

    def _samplers(self, animation: dict[str, Any]) -> dict[tuple[int, str], Sampler]:
        samplers = {}
        for channel in animation["channels"]:
            target, sampler = channel["target"], animation["samplers"][channel["sampler"]]
            if target.get("node") in self.rows and target["path"] in _UNMOVED:
                times, values = self._array(sampler["input"])[:, 0], self._array(sampler["output"])
                samplers[self.rows[target["node"]], target["path"]] = (
                    times,
                    values,
                    sampler.get("interpolation", "LINEAR"),
                )
        return samplers

    def _array(self, index: int) -> Floats:
        accessor = self.json["accessors"][index]
        kind, shape = np.dtype(_TYPES[accessor["componentType"]]), (accessor["count"], _WIDTHS[accessor["type"]])
        if "sparse" in accessor:
            raise UnreadableError("has its animation in sparse arrays", "export it again without them")
        view = self.json["bufferViews"][accessor["bufferView"]]
        start, stride = view.get("byteOffset", 0) + accessor.get("byteOffset", 0), view.get("byteStride")
        strides = (stride or kind.itemsize * shape[1], kind.itemsize)
        values = np.ndarray(shape, kind, self._buffer(view["buffer"]), start, strides).astype(float)
        if not np.isfinite(values).all():
            raise UnreadableError("has keys that are not numbers", AGAIN)
        return values / np.iinfo(kind).max if accessor.get("normalized") else values

    def _buffer(self, index: int) -> bytes | memoryview:
        if index not in self.buffers or "uri" in self.json["buffers"][index]:
            uri = self.json["buffers"][index].pop("uri")
            if uri.startswith("data:"):
                self.buffers[index] = base64.b64decode(uri.partition(",")[2])
            elif (file := self.path.parent / unquote(uri)).is_file():
                self.buffers[index] = file.read_bytes()
            else:
                raise UnreadableError(f"needs {unquote(uri)[:80]}, which is missing", "put that beside it")
        return self.buffers[index]

    def _posed(self, samplers: dict[tuple[int, str], Sampler], times: Floats) -> Floats:
        """(times, nodes, 4, 4), in world space."""
        parts = {}
        for part, unmoved in _UNMOVED.items():
            parts[part] = np.repeat(np.array([[node.get(part, unmoved)] for node in self.nodes], float), len(times), 1)
        for (row, part), sampler in samplers.items():
            parts[part][row] = _sampled(*sampler, times)
        matrices = np.tile(np.eye(4), (len(self.nodes), len(times), 1, 1))
        turns = Rotation.from_quat(parts["rotation"].reshape(-1, 4)).as_matrix().reshape(len(self.nodes), -1, 3, 3)
        matrices[..., :3, :3], matrices[..., :3, 3] = turns * parts["scale"][..., None, :], parts["translation"]
        for row, (node, parent) in enumerate(zip(self.nodes, self.parents, strict=True)):
            if "matrix" in node and not any((row, part) in samplers for part in _UNMOVED):
                matrices[row] = np.reshape(node["matrix"], (4, 4)).T
            if parent >= 0:
                matrices[row] = matrices[parent] @ matrices[row]
        if not (np.abs(matrices) < 1e12).all():
            raise UnreadableError("has bones that are out of all range", AGAIN)
        return matrices.swapaxes(0, 1)


def _rate(keys: list[Floats], otherwise: float) -> float:
    """The rate at whose frames all the keys lie. glTF itself has only seconds."""
    dense = max(keys, key=len, default=np.zeros(1))
    if len(dense) < 3:
        return otherwise
    times = np.unique(np.concatenate(keys))
    times, step = times - times[0], np.diff(dense).min()
    span = dense[-1] - dense[0]
    measured = [np.round(span / step) / span] if step > 0 else []
    rates = [next((rate for rate in USUAL_RATES if abs(rate / own - 1) < 1e-4), round(own, 3)) for own in measured]
    fitting = (
        r
        for r in (*rates, *USUAL_RATES)
        if RATES[0] <= r <= RATES[1] and abs(times * r - (times * r).round()).max() < 0.05
    )
    return float(next(fitting, OFF_GRID_FPS))


def _sampled(keys: Floats, values: Floats, interpolation: str, times: Floats) -> Floats:
    if len(keys) == 1 or (interpolation != "CUBICSPLINE" and (values == values[0]).all()):
        return values[len(values) // 2]
    places = np.interp(times, keys, np.arange(len(keys)))
    if interpolation == "STEP":
        return values[(places + 1e-3).astype(int)]
    before = np.minimum(places.astype(int), len(keys) - 2)
    t = (places - before)[:, None]
    if interpolation == "CUBICSPLINE":
        start, leaving, arriving, end = (values[3 * before + at] for at in (1, 2, 3, 4))
        tangents = np.diff(keys)[before, None] * t * (1 - t) * ((1 - t) * leaving - t * arriving)
        return start + t * t * (3 - 2 * t) * (end - start) + tangents
    start, end = values[before], values[before + 1]
    if values.shape[1] == 3:
        return start + t * (end - start)
    cosine = np.sum(start * end, axis=1, keepdims=True)
    angle = np.arccos(np.minimum(abs(cosine), 1 - 1e-9))
    return np.sin((1 - t) * angle) * start + np.sin(t * angle) * np.where(cosine < 0, -end, end)
