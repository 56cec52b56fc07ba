"""The rig file: where each camera stands, and the capture volume."""

import json
from pathlib import Path

import numpy as np

from ...core.capture.camera_rig import FARTHEST, CameraRig, RigCamera, Room
from ..atomic import atomic_path
from ..config import Table, number, numbers, read_document, reading, switch, whole_number
from ..errors import UnreadableError
from ..intrinsics import lens_from, stated_size, transform_from

FORMAT_VERSION = 1


def write_camera_rig(path: Path, rig: CameraRig) -> None:
    document = {
        "format_version": FORMAT_VERSION,
        "volume": {"min": rig.room.volume[0].tolist(), "max": rig.room.volume[1].tolist()},
        "floor": rig.room.has_floor,
        "walls": rig.room.walls.tolist(),
        "cameras": [_written(camera) for camera in rig.cameras],
    }
    with atomic_path(path) as temporary:
        temporary.write_text(json.dumps(document, indent=2, allow_nan=False) + "\n", encoding="utf-8")


def _written(camera: RigCamera) -> Table:
    lens, to_camera = camera.lens, np.linalg.inv(camera.pose)
    return {
        "name": camera.name,
        "serial": camera.serial,
        "views": camera.views,
        "residual_px": camera.residual_px,
        "residual_mm": camera.residual_mm,
        "R": to_camera[:3, :3].tolist(),
        "t": to_camera[:3, 3].tolist(),
        "size": [lens.width, lens.height],
        "K": lens.matrix.tolist(),
        "dist": lens.distortion.tolist(),
    }


def read_camera_rig(path: Path) -> CameraRig:
    with reading(path):
        document = read_document(path)
        cameras, volume = document.get("cameras"), document.get("volume")
        has_cameras = isinstance(cameras, list) and cameras and all(isinstance(camera, dict) for camera in cameras)
        if "format_version" in document and whole_number(document, "format_version", 1, 10**6) > FORMAT_VERSION:
            raise UnreadableError("was written by a newer VolPose", "update VolPose, or calibrate again")
        if "format_version" not in document or not has_cameras or not isinstance(volume, dict):
            raise UnreadableError("is not a rig file", "choose the file that calibrating wrote")
        corners = np.array([numbers(volume, "min", 3), numbers(volume, "max", 3)])
        if (corners[0] >= corners[1]).any() or np.abs(corners).max() > FARTHEST:
            raise UnreadableError("has a volume that is empty or huge", "give min below max, in metres")
        walls = numbers(document, "walls", -1, 4) if document.get("walls") else np.empty((0, 4))
        rig = CameraRig(tuple(map(_camera, document["cameras"])), Room(corners, switch(document, "floor"), walls))
        if len({camera.serial for camera in rig.cameras}) < len(rig.cameras):
            raise UnreadableError("lists one serial number twice", "remove the wrong camera, or calibrate again")
        return rig


def _camera(table: Table) -> RigCamera:
    size, pose = stated_size(table), np.linalg.inv(transform_from(table))
    if size is None or min(size) < 1 or table.get("serial") is None:
        raise UnreadableError("has a camera without its size or serial number", "calibrate again")
    if np.linalg.norm(pose[:3, 3]) > FARTHEST:
        raise UnreadableError(f"has a camera over {FARTHEST:g} m away", "give t in metres")
    views, pixels, millimetres = (
        None if table.get(name) is None else number(table, name, 0, 1e9)
        for name in ("views", "residual_px", "residual_mm")
    )
    serial = str(table["serial"]).strip()
    name = str(table.get("name", serial))
    return RigCamera(name, serial, lens_from(table, *size), pose, int(views or 0), pixels, millimetres)
