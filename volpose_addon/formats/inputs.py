"""The files that VolPose takes in, and what their formats say of unit and axes."""

from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING

from ..core.model.errors import VolPoseError
from ..core.model.settings import Settings
from . import zips
from .format_names import format_name

if TYPE_CHECKING:
    from ..core.model.arrays import Floats

GLTF_SUFFIXES = (".glb", ".gltf", ".vrm")
BLENDER_SUFFIXES = (".obj", *GLTF_SUFFIXES, ".fbx", ".stl")
TEXT_SUFFIXES = (".csv", ".txt", ".asc")  # which beside scans of another kind are notes on those
# Spelt out, since the module that reads them is too heavy to import at registration.
_OWN_SUFFIXES = (".ply", ".pcd", ".xyz", ".pts", ".drc", ".spz", ".splat", ".las", ".laz", ".off")
SHAPE_SUFFIXES = (*BLENDER_SUFFIXES[:-1], *_OWN_SUFFIXES, ".stl")  # those that hold the most come first
ALL_SUFFIXES = (*SHAPE_SUFFIXES, *TEXT_SUFFIXES)
CACHE_SUFFIXES = (".abc", ".usd", ".usda", ".usdc", ".usdz")
TAKE_SUFFIX = ".take"


@dataclass(frozen=True)
class Convention:
    """The unit and up axis that a file claims. Scans often break the claim."""

    unit: str | None = None
    up: str | None = None
    is_certain: bool = False  # as for clouds that were fused here


UPRIGHT = Convention("m", "z", is_certain=True)


def is_cache(path: Path) -> bool:
    return path.is_file() and path.suffix.lower() in CACHE_SUFFIXES


def is_sequence(path: Path) -> bool:
    if zips.is_zip(path):
        with suppress(VolPoseError):  # it will say so when it is read
            return len(_members(path)) > 1
    return path.is_dir() or (path.is_file() and path.suffix.lower() in (*CACHE_SUFFIXES, TAKE_SUFFIX, ".mkv"))


def check_input(path: Path) -> None:
    if path.is_dir():
        raise VolPoseError(f"{path.name} is a folder; choose one scan file in it.")
    if not path.exists():
        raise VolPoseError(f"{path} does not exist; check the path.")
    if zips.is_zip(path):
        if len(_members(path)) > 1:
            raise VolPoseError(f"{path.name} holds several scans; import it as a sequence, or unzip it and choose one.")
    elif path.suffix.lower() not in ALL_SUFFIXES:
        kind = f" ({name})" if (name := format_name(path.suffix)) else ""
        raise VolPoseError(
            f"{path.name} is not a kind of file that VolPose reads{kind}; use {', '.join(ALL_SUFFIXES)}."
        )


def needs_blender(path: Path) -> bool:
    """To read it as a single scan."""
    return (_members(path)[0] if zips.is_zip(path) else path).suffix.lower() in BLENDER_SUFFIXES


def scan_in(path: Path) -> Path:
    """The path itself; or for a zip, its scan or the first of its frames, unpacked."""
    return zips.unpacked(path, _members(path)[0]) if zips.is_zip(path) else path


def _members(path: Path) -> list[PurePosixPath]:
    if found := zips.scans_in(path, SHAPE_SUFFIXES) or zips.scans_in(path, TEXT_SUFFIXES):
        return found
    raise VolPoseError(f"{path.name} holds no scan that VolPose reads; zip one of {', '.join(ALL_SUFFIXES)}.")


def with_convention(settings: Settings, points: "Floats", convention: Convention) -> Settings:
    """The settings with Auto replaced by the file's claim, wherever the (n, 3) points bear it out."""
    import numpy as np

    from ..core.model.placement import METRES_PER_UNIT, ON_THE_GROUND, STATURES

    if convention.is_certain:
        unit, up = (convention.unit or "auto", convention.up or "auto")
        return replace(settings, unit=settings.unit.replace("auto", unit), up=settings.up.replace("auto", up))
    if convention == Convention() or not np.isfinite(points).all():
        return settings
    low, high = points.min(axis=0), points.max(axis=0)
    longest, size = int(np.argmax(high - low)), float(np.max(high - low))
    metres = size * METRES_PER_UNIT.get(convention.unit or "", 0)
    if settings.unit == "auto" and convention.unit and STATURES[0] < metres < STATURES[1]:
        settings = replace(settings, unit=convention.unit)
    if settings.up == "auto" and convention.up:
        axis = "xyz".index(convention.up[-1])
        grounded = np.abs(high if convention.up[0] == "-" else low) < ON_THE_GROUND * size
        if grounded[axis] and (longest == axis or not grounded[longest]):
            settings = replace(settings, up=convention.up)
    return settings
