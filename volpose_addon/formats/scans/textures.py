"""A scan's pictures: where they lie, how large they may be, and their pixels."""

import re
from functools import lru_cache
from pathlib import Path, PureWindowsPath
from typing import BinaryIO

import numpy as np

from ...core.model.arrays import Bytes
from ..errors import UnreadableError

MAX_TEXTURE_PIXELS = 300_000_000  # a 16K square has 268 million
_PICTURES = (".jpg", ".jpeg", ".png", ".webp", ".tif", ".tiff", ".bmp")
_OTHER_MAPS = re.compile(r"normal|rough|metal|occlusion|specular|depth|mask|thumb|preview", re.IGNORECASE)


def texture_places(folder: Path, name: str) -> list[Path]:
    """A full path names the exporting machine's disk or network, so only the scan's own folder is searched."""
    written = PureWindowsPath(name.replace("\0", ""))
    return [folder / written.name] if written.anchor else [folder / written.as_posix(), folder / written.name]


def find_texture(folder: Path, name: str) -> Path | None:
    return next((place for place in texture_places(folder, name) if place.is_file() and place.stat().st_size), None)


def picture_beside(scan: Path) -> Path | None:
    """The picture with the scan's name; else the only one with its numbers, as Atlas-F01.png is for Mesh-F01.drc."""
    for suffix in _PICTURES:
        if (picture := scan.with_suffix(suffix)).is_file():
            return picture
    alike = _pictures_by_number(scan.parent, scan.parent.stat().st_mtime_ns).get(_numbers(scan), [])
    named = [picture for picture in alike if picture.stem.casefold() == scan.stem.casefold()]
    colours = [picture for picture in alike if not _OTHER_MAPS.search(picture.stem.removeprefix(scan.stem))]
    if not _numbers(scan):
        colours = [picture for picture in colours if picture.stem.startswith(scan.stem)]
    return named[0] if named else colours[0] if len(colours) == 1 else None


def _numbers(file: Path) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d+", file.stem)))


@lru_cache(maxsize=4)
def _pictures_by_number(folder: Path, _date: int) -> dict[tuple[int, ...], list[Path]]:
    pictures: dict[tuple[int, ...], list[Path]] = {}
    for file in sorted(folder.iterdir()):
        if file.suffix.lower() in _PICTURES and file.name[0] != ".":
            pictures.setdefault(_numbers(file), []).append(file)
    return pictures


def check_texture_size(picture: Path | BinaryIO, name: str) -> None:
    """From its header, before anything decodes it."""
    from PIL import Image

    own_limit, Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS, None  # it is lower, and other add-ons rely on it
    try:
        with Image.open(picture) as opened:
            pixels = opened.width * opened.height
    except (OSError, ValueError):
        return
    finally:
        Image.MAX_IMAGE_PIXELS = own_limit
    if pixels > MAX_TEXTURE_PIXELS:
        problem = f"uses a texture, {name}, of {pixels:,} pixels, over the limit of {MAX_TEXTURE_PIXELS:,}"
        raise UnreadableError(problem, "scale it down to 16,384 pixels a side")


def read_texture(folder: Path, name: str) -> Bytes | None:
    """None for an image that is missing or damaged: the shape alone is enough to rig."""
    import cv2

    if (file := find_texture(folder, name)) is None:
        return None
    check_texture_size(file, file.name)
    try:
        image = cv2.imdecode(np.fromfile(file, np.uint8), cv2.IMREAD_COLOR | cv2.IMREAD_IGNORE_ORIENTATION)
    except cv2.error as error:
        raise UnreadableError(f"uses a texture, {file.name}, that is too large", "scale it down") from error
    return None if image is None else np.asarray(cv2.flip(cv2.cvtColor(image, cv2.COLOR_BGR2RGB), 0), np.uint8)
