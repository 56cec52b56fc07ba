"""Arrays into and out of Blender's data, in bulk."""

from typing import Any

import bpy
import numpy as np
from numpy.typing import DTypeLike, NDArray

from ..core.model.arrays import Bytes, Floats

_FIELD = {"FLOAT_VECTOR": "vector", "FLOAT2": "vector", "FLOAT": "value", "INT": "value", "BYTE_COLOR": "color_srgb"}


def read(items: Any, field: str, width: int = 1, dtype: DTypeLike = np.float32) -> NDArray[Any]:
    """One field of every item of a Blender collection, as (n,) or (n, width)."""
    values = np.empty(len(items) * width, dtype)
    items.foreach_get(field, values)
    return values if width == 1 else values.reshape(-1, width)


def positions(geometry: bpy.types.Mesh | bpy.types.PointCloud) -> Floats:
    attribute = geometry.attributes.get("position")
    return read(attribute.data, "vector", 3) if attribute else np.empty((0, 3), np.float32)


def write(mesh: bpy.types.Mesh, name: str, kind: str, domain: str, values: NDArray[Any]) -> None:
    attribute = mesh.attributes.get(name) or mesh.attributes.new(name, kind, domain)
    flat = np.ascontiguousarray(values, np.int32 if kind == "INT" else np.float32).ravel()
    attribute.data.foreach_set(_FIELD[kind], flat)


def opaque_floats(colours: Bytes) -> Floats:
    """(..., 3) bytes as the (..., 4) floats that Blender takes."""
    opaque = np.full((*colours.shape[:-1], 4), 255, np.uint8)
    for channel in range(3):  # several times as fast as one copy of rows of three
        opaque[..., channel] = colours[..., channel]
    return opaque * np.float32(1 / 255)


def to_bytes(colours: Floats) -> Bytes:
    """(..., 3 or 4) floats from 0 to 1 as (..., 3) bytes."""
    scaled = colours * 255
    scaled += 0.5
    return np.fmin(np.fmax(scaled, 0, out=scaled), 255, out=scaled).astype(np.uint8)[..., :3]


def linear_to_srgb(linear: Floats) -> Floats:
    return np.where(linear < 0.0031308, 12.92 * linear, 1.055 * np.abs(linear) ** (1 / 2.4) - 0.055)
