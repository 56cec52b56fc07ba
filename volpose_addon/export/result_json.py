"""The result JSON: joints in the scan file's own coordinates and units."""

import json
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from ..core.cleanup.cleanup import clean
from ..core.geometry.transforms import moved
from ..core.model.arrays import Indices
from ..core.model.motion import Motion
from ..core.model.placement import IN_METRES, Placement
from ..core.model.settings import Settings
from ..core.model.skeleton import PAPER_JOINTS
from ..formats.atomic import atomic_path
from ..workflows.result import Result

if TYPE_CHECKING:
    from ..workflows.lift import Shot

FORMAT_VERSION = 1


def write_result(path: Path, result: Result) -> None:
    track, placement, more = result.track, result.raw.estimate.placement, {}
    if result.run:
        distances = track.distances / placement.metres_per_unit
        more = _take_fields(track.motion.doubtful, track.faults) | {
            "bind_frame": track.bind_frame,
            "surface_distance": [None if np.isnan(distance) else distance for distance in distances.tolist()],
        }
        if track.props:
            more["props"] = {name: _prop_fields(prop, placement) for name, prop in track.props.items()}
    else:  # where they were found, which a pin may have put off its bone
        more = {"positions": placement.to_scan(track.estimate.joints.positions[None]).tolist()}
    write_motion(path, track.motion, placement, result.settings.method, **more)


def write_shot(path: Path, shot: "Shot", settings: Settings) -> None:
    """In the first frame's camera. The geometric method's joints are the paper's own, without clean-up."""
    lifted, to_camera = shot.lifted, shot.lifted.to_camera
    more: dict[str, object] = {
        "up": "-y",
        "K": shot.lens.matrix.tolist(),
        "dist": shot.lens.distortion.tolist(),
        "R": to_camera[:3, :3].tolist(),
        "t": to_camera[:3, 3].tolist(),
        "scale_from": lifted.scale_from,
        **_take_fields(lifted.motion.doubtful, lifted.faults),
    }
    if lifted.camera_rotations is not None:
        more["camera_rotations"] = lifted.camera_rotations.tolist()
    if lifted.unknown_camera:
        more["unknown_camera_frames"] = lifted.unknown_camera
    if lifted.paper_joints is None:
        motion = clean(lifted.motion, settings)
    else:
        motion, more["positions"] = lifted.motion.only(PAPER_JOINTS), moved(to_camera, lifted.paper_joints).tolist()
    motion = replace(motion, root=moved(to_camera, motion.root), rotations=to_camera[:3, :3] @ motion.rotations)
    write_motion(path, motion, IN_METRES, settings.method, **more)


def _prop_fields(prop: Motion, placement: Placement) -> dict[str, object]:
    return {
        "positions": placement.to_scan(prop.root).tolist(),
        "rotations": np.round(placement.rotation.T @ prop.rotations[:, 0], 7).tolist(),
        "confidence": prop.confidence[:, 0].tolist(),
    }


def _take_fields(doubtful: Indices, faults: Mapping[int, str]) -> dict[str, object]:
    bridged = [{"frame": number, "reason": why} for number, why in sorted(faults.items())]
    return {"doubtful_frames": doubtful.tolist(), "bridged_frames": bridged}


def write_motion(path: Path, motion: Motion, placement: Placement, method: str, **more: object) -> None:
    result = {
        "format_version": FORMAT_VERSION,
        "method": method,
        "unit": placement.unit,
        "metres_per_unit": float(placement.metres_per_unit),
        "up": placement.up,
        "fps": motion.fps,
        "frames": motion.frames.tolist(),
        "joint_names": motion.names,
        "parents": motion.parents,
        "positions": placement.to_scan(motion.positions).tolist(),
        "rotations": np.round(placement.rotation.T @ motion.rotations, 7).tolist(),
        "confidence": motion.confidence.tolist(),
    }
    if motion.skeleton.absent:
        result["absent"] = motion.skeleton.absent
    with atomic_path(path) as temporary:
        temporary.write_text(json.dumps(result | more, allow_nan=False) + "\n", encoding="utf-8")
