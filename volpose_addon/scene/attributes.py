"""Arrays into and out of Blender's data, in bulk."""

from typing import Any

import bpy
import numpy as np
from numpy.typing import DTypeLike, NDArray

from ..core.model.arrays import Bytes, Floats

# The field, width and type of every kind of attribute that holds numbers.
LAYOUTS: dict[str, tuple[str, int, DTypeLike]] = {
    "FLOAT": ("value", 1, np.float32),
    "INT": ("value", 1, np.int32),
    "INT8": ("value", 1, np.int32),
    "BOOLEAN": ("value", 1, bool),
    "FLOAT2": ("vector", 2, np.float32),
    "INT32_2D": ("value", 2, np.int32),
    "FLOAT_VECTOR": ("vector", 3, np.float32),
    "FLOAT_COLOR": ("color", 4, np.float32),
    "BYTE_COLOR": ("color_srgb", 4, np.float32),
    "QUATERNION": ("value", 4, np.float32),
}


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
    field, _, dtype = LAYOUTS[kind]
    attribute.data.foreach_set(field, np.ascontiguousarray(values, dtype).ravel())


def values_of(attribute: bpy.types.Attribute) -> NDArray[Any]:
    return read(attribute.data, *LAYOUTS[attribute.data_type])


def srgb_to_linear(srgb: Floats) -> Floats:
    return np.where(srgb < 0.04045, srgb / 12.92, ((srgb + 0.055) / 1.055) ** 2.4)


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
