"""The files that VolPose takes in, and what their formats say of unit and axes."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from ..core.model.errors import VolPoseError
from ..core.model.settings import Settings

if TYPE_CHECKING:
    from ..core.model.arrays import Floats

BLENDER_SUFFIXES = (".obj", ".glb", ".gltf", ".fbx", ".stl")
# Spelt out, since the module that reads them is too heavy to import at registration.
ALL_SUFFIXES = (".ply", ".pcd", ".xyz", ".pts", ".drc", ".spz", ".splat", *BLENDER_SUFFIXES)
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
    return path.is_dir() or (path.is_file() and path.suffix.lower() in (*CACHE_SUFFIXES, TAKE_SUFFIX, ".mkv"))


def check_input(path: Path) -> None:
    if path.is_dir():
        raise VolPoseError(f"{path.name} is a folder; choose one scan file in it.")
    if not path.exists():
        raise VolPoseError(f"{path} does not exist; check the path.")
    if path.suffix.lower() not in ALL_SUFFIXES:
        raise VolPoseError(f"{path.name} is not a kind of file that VolPose reads; use {', '.join(ALL_SUFFIXES)}.")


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
