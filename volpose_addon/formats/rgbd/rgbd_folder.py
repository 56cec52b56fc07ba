"""Any depth camera's recording, as a folder of depth pictures, colour pictures and an intrinsics file."""

import re
from pathlib import Path

import cv2
import numpy as np

from ...core.capture.recording import Recording
from ...core.model.arrays import Bytes, Floats
from ...core.model.errors import VolPoseError
from ...core.model.settings import USUAL_FPS
from ..config import Table, first_key, number, reading
from ..errors import UnreadableError
from ..frame_times import frame_numbers, frame_rate, times_of, tokens
from ..intrinsics import camera_table, lens_from, transform_from
from .places import subfolder

PICTURES = (".png", ".jpg", ".jpeg", ".tif", ".tiff", ".pgm", ".bmp")
COLOUR_NAMES = ("colour", "color", "rgb", "image", "images")
LONGEST_BASELINE = 0.5  # metres between a device's depth and colour cameras


def read_picture_folder(folder: Path, intrinsics: Path) -> Recording:
    depths, is_timed = _stamped(subfolder(folder, "depth"))
    colours = _stamped(subfolder(folder, *COLOUR_NAMES))[0]
    if not depths:
        raise UnreadableError("has no numbered pictures in its depth folder", "add them as 16-bit PNG files")
    stamps, files = np.array(list(depths)), list(depths.values())
    first = _picture(files[0], cv2.IMREAD_UNCHANGED)
    if first.ndim != 2 or first.dtype == np.uint8:
        raise UnreadableError("has depth pictures of 8 bits or in colour", "export raw depth as 16-bit PNG files")
    shape = _picture(next(iter(colours.values())), cv2.IMREAD_COLOR_RGB).shape if colours else None
    with reading(intrinsics):
        table = camera_table(intrinsics, folder.name)
        inner = table.get("depth")
        lens = lens_from(inner if isinstance(inner, dict) else table, *first.shape[::-1])
        colour_table, to_colour = _colour_table(table)
        colour_lens = lens if shape == (*first.shape, 3) else None
        if shape and colour_table:
            colour_lens = lens_from(colour_table, shape[1], shape[0])
        elif shape and not colour_lens:
            raise UnreadableError("has no colour lens, though colour and depth differ in size", "add `colour`")
        metres = _depth_unit(table, first)
        named = frame_rate(frame_numbers(list(depths)), list(depths)) if is_timed else USUAL_FPS
        fps = number(table, "fps", 0.1, 1000) if "fps" in table else named
    times = stamps if is_timed else stamps / fps
    colour_stamps, colour_files = np.array(list(colours)), list(colours.values())
    step = np.median(np.diff(stamps)) if len(stamps) > 1 else np.inf

    def depth(index: int) -> Floats:
        return np.nan_to_num(_picture(files[index], cv2.IMREAD_UNCHANGED, first.shape).astype(np.float32) * metres)

    def colour(index: int) -> Bytes | None:
        lags = np.abs(colour_stamps - stamps[index])
        if not colours or lags.min() > step / 2:
            return None
        return _picture(colour_files[lags.argmin()], cv2.IMREAD_COLOR_RGB, shape)

    serial = str(table.get("serial", folder.name)).strip()
    return Recording(folder.name, serial, fps, times, lens, depth, colour_lens, colour, to_colour)


def _stamped(folder: Path | None) -> tuple[dict[float, Path], bool]:
    """The pictures in order; by their times in seconds if the names give those, or else by each name's last number."""
    pictures = (file for file in (folder.iterdir() if folder else ()) if file.suffix.lower() in PICTURES)
    last = {file: found[-1] for file in pictures if file.name[0] != "." and (found := tokens(file.stem))}
    times = times_of(list(last.values()))
    stamped: dict[float, Path] = {}
    for index, (file, token) in enumerate(last.items()):
        stamp = times[index] if times else float(re.findall(r"\d+(?:\.\d+)?", token)[-1])
        if (twin := stamped.setdefault(stamp, file)) != file:
            raise UnreadableError(f"has two pictures of one number, {twin.name} and {file.name}", "remove one")
    return dict(sorted(stamped.items())), times is not None


def _picture(path: Path, flags: int, shape: tuple[int, ...] | None = None) -> "np.ndarray":
    with reading(path):
        data = np.fromfile(path, np.uint8)
    picture = cv2.imdecode(data, flags) if len(data) else None
    if picture is None or picture.shape != (shape or picture.shape):
        raise VolPoseError(f"{path} is damaged, or differs in size from the first picture; export it again.")
    return picture


def _colour_table(table: Table) -> tuple[Table | None, Floats]:
    colour = table.get(first_key(table, "colour", "color") or "")
    if not isinstance(colour, dict):
        return None, np.eye(4)
    to_colour = transform_from(colour) if first_key(colour, "R", "t") else np.eye(4)
    if np.linalg.norm(to_colour[:3, 3]) > LONGEST_BASELINE:
        raise UnreadableError(f"puts the colour camera over {LONGEST_BASELINE} m from the depth", "give t in metres")
    return colour, to_colour


def _depth_unit(table: Table, picture: "np.ndarray") -> float:
    """Tools give `depth_scale` as metres a step or as steps a metre; no camera steps by more than a metre."""
    if "depth_scale" not in table:
        return 1.0 if picture.dtype.kind == "f" else 0.001
    scale = number(table, "depth_scale", 1e-6, 1e6)
    metres = min(scale, 1 / scale)
    if picture.any() and not 0.1 < np.nanmedian(picture[picture > 0]) * metres < 30:
        raise UnreadableError(f"has a depth_scale of {scale:g}, which no room suits", "write 0.001 for millimetres")
    return metres
