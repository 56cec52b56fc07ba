"""A scan's pictures: where they lie, how large they may be, and their pixels."""

from pathlib import Path, PureWindowsPath
from typing import BinaryIO

import numpy as np

from ...core.model.arrays import Bytes
from ..errors import UnreadableError

MAX_TEXTURE_PIXELS = 300_000_000  # a 16K square has 268 million


def texture_places(folder: Path, name: str) -> list[Path]:
    """A full path names the exporting machine's disk or network, so only the scan's own folder is searched."""
    written = PureWindowsPath(name.replace("\0", ""))
    return [folder / written.name] if written.anchor else [folder / written.as_posix(), folder / written.name]


def find_texture(folder: Path, name: str) -> Path | None:
    return next((place for place in texture_places(folder, name) if place.is_file() and place.stat().st_size), None)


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
