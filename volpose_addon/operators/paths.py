"""The files and folders that a panel's fields name."""

from pathlib import Path

import bpy

from ..core.model.errors import VolPoseError


def chosen_path(group: bpy.types.PropertyGroup, name: str) -> Path | None:
    text = getattr(group, name).strip()
    if text.startswith("//") and not bpy.data.filepath:
        raise VolPoseError(f"{text} is relative to a .blend file that is not saved yet; save it, or give a full path.")
    return Path(bpy.path.abspath(text)).resolve() if text else None


def needed_path(group: bpy.types.PropertyGroup, name: str) -> Path:
    if path := chosen_path(group, name):
        return path
    raise VolPoseError(f"{group.bl_rna.properties[name].name} is empty; choose it first.")
