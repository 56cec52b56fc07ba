"""The images that Blender's importers bring, and the files behind them."""

import io
from collections.abc import Iterable
from pathlib import Path, PureWindowsPath

import bpy

from ..core.model.errors import VolPoseError
from ..formats.errors import UnreadableError
from ..formats.scans.textures import check_texture_size, find_texture


def file_of(image: bpy.types.Image) -> Path:
    return Path(bpy.path.abspath(image.filepath, library=image.library))


def file_name(image: bpy.types.Image) -> str:
    return PureWindowsPath(image.filepath.removeprefix("//")).name or str(image.name)


def relink(images: Iterable[bpy.types.Image], folder: Path) -> None:
    """Look for lost pictures as our own readers do, since an importer takes a Windows path literally elsewhere."""
    for image in images:
        if image.source == "FILE" and not image.packed_file and not file_of(image).is_file():
            name = str(file_of(image)).removeprefix(f"{folder}/")
            if found := find_texture(folder, name):
                image.filepath = str(found)


def check_size(image: bpy.types.Image) -> None:
    """Blender decodes a picture only when it is first used, and then without a limit."""
    if image.source == "FILE" and not image.has_data:
        try:
            check_texture_size(
                io.BytesIO(image.packed_file.data) if image.packed_file else file_of(image), file_name(image)
            )
        except UnreadableError as fault:
            raise VolPoseError(f"The scan {fault.problem}; {fault.remedy}.") from fault
