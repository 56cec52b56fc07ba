"""VolPose on arrays, with no Blender. docs/python.md is the manual."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from .core.arrays import Floats, Indices
from .core.detection.own_model import OwnModel, PoseModel
from .core.errors import VolPoseError
from .core.estimate import Corrections, Estimate
from .core.motion import Motion
from .core.pipeline import DEFAULTS, Session
from .core.scan.person import without_gaps
from .core.sequence.cleaning import clean
from .core.sequence.tracker import Tracker
from .core.settings import Settings
from .core.skeleton import ALL_JOINTS, PAPER_JOINTS
from .core.skin.binding import bind
from .core.skin.guide import body_guide, bone_guide
from .core.skin.rest import with_whole_body
from .core.surface import Surface
from .formats.scans import read_scan

__all__ = ["Result", "Settings", "Surface", "VolPoseError", "read", "rig", "scan", "track"]


@dataclass(frozen=True)
class Result:
    """A skeleton over one frame or many, in the scan's own coordinates and units."""

    joint_names: tuple[str, ...]
    parents: tuple[int, ...]  # -1 for the pelvis
    frames: Indices  # (frames,), their numbers
    positions: Floats  # (frames, joints, 3)
    rotations: Floats  # (frames, joints, 3, 3): from a T-pose that stands on Z and faces -Y
    confidence: Floats  # (frames, joints); under 0.5 is doubtful
    unit: str
    up: str
    bind_frame: int  # the number of the frame that `weights` is for
    bridged: Mapping[int, str]  # by frame number: why it could not be used
    _bound: tuple[Surface, Estimate]

    def joint(self, name: str) -> Floats:
        """(frames, 3)"""
        return self.positions[:, self.joint_names.index(name)]

    def weights(self) -> tuple[Indices, Floats]:
        """For each point of the bind frame, (points, influences) joints and their weights, which sum to one."""
        surface, estimate = self._bound
        surface = replace(surface, points=estimate.placement.to_metres(surface.points))
        is_finite, surface = np.isfinite(surface.points).all(axis=1), without_gaps(surface)
        joints = with_whole_body(Motion.still(estimate.joints)).at(0)
        guide = body_guide(estimate.body) if estimate.body else bone_guide(surface, joints)
        weights = bind(surface, joints, guide, estimate.settings.influences).weights
        # A bone that the geometric method lacks is carried by its nearest ancestor that it has.
        owners = list(range(len(joints.names)))
        for bone, name in enumerate(joints.names):
            owners[bone] = self.joint_names.index(name) if name in self.joint_names else owners[joints.parents[bone]]
        bones = np.zeros((len(is_finite), weights.bones.shape[1]), int)
        values = np.tile(np.eye(bones.shape[1], dtype=np.float32)[0], (len(bones), 1))
        bones[is_finite], values[is_finite] = np.array(owners)[weights.bones], weights.values
        return bones, values


def scan(points: ArrayLike, colours: ArrayLike | None = None, faces: ArrayLike | None = None) -> Surface:
    """From (n, 3) points, (n, 3) sRGB colours as integers to 255 or floats to 1, and (m, 3) triangles."""
    places = _rows_of_three(points, "points")
    if places.dtype.kind != "f":
        places = places.astype(float)
    paint = None if colours is None else _rows_of_three(colours, "colours")
    if paint is not None:
        paint = paint * 255 if paint.dtype.kind == "f" else paint
        if len(paint) != len(places) or not ((paint >= 0) & (paint <= 255)).all():
            raise VolPoseError("colours must give each point integers from 0 to 255, or floats from 0 to 1.")
        paint = np.rint(paint).astype(np.uint8)
    triangles = None if faces is None else _rows_of_three(faces, "faces")
    if triangles is not None and (triangles.dtype.kind == "f" or ((triangles < 0) | (triangles >= len(places))).any()):
        raise VolPoseError(f"faces must be whole numbers from 0 to {len(places) - 1}.")
    return Surface(places, paint, triangles)


def read(path: str | PathLike[str]) -> Surface:
    """A PLY, PCD, XYZ or PTS file."""
    return read_scan(Path(path))


def rig(
    surface: Surface,
    settings: Settings = DEFAULTS,
    *,
    pins: Mapping[str, tuple[float, float, float]] | None = None,
    detector: PoseModel | None = None,
) -> Result:
    """The skeleton of one scan. `pins` hold named joints at places in the scan's coordinates."""
    if unknown := set(pins or ()) - set(ALL_JOINTS if settings.method == "fit" else PAPER_JOINTS):
        raise VolPoseError(f"There is no joint named {', '.join(sorted(unknown))} to pin.")
    session = Session(surface, detector=OwnModel(detector) if detector else None)
    estimate = session.solve(settings, Corrections(dict(pins or {})))
    return _result(Motion.still(estimate.joints), 1, {}, surface, estimate)


def track(
    frames: Sequence[Surface] | Mapping[int, Surface],
    settings: Settings = DEFAULTS,
    *,
    fps: float = 30.0,
    detector: PoseModel | None = None,
    progress: Callable[[float, str], None] | None = None,
) -> Result:
    """One skeleton through a take. A sequence is numbered from 0, and may read its frames as they are asked for."""
    if not fps > 0:
        raise VolPoseError(f"fps must be above 0, not {fps}.")
    take = _Take(sorted(frames) if isinstance(frames, Mapping) else range(len(frames)), frames)
    tracker = Tracker(take, settings, fps, detector=OwnModel(detector) if detector else None)
    for share, doing in tracker.run():
        if progress:
            progress(share, doing)
    found = tracker.track()
    assert found is not None
    number = int(found.motion.frames[found.bind])
    return _result(clean(found.motion, settings), number, found.faults, take.read(number), found.estimate)


@dataclass(frozen=True)
class _Take:
    numbers: Sequence[int]
    frames: Sequence[Surface] | Mapping[int, Surface]

    def read(self, number: int) -> Surface:
        return self.frames[number]


def _rows_of_three(values: ArrayLike, name: str) -> np.ndarray:
    array = np.asarray(values)
    if array.ndim != 2 or array.shape[1] != 3 or array.dtype.kind not in "fiu":
        raise VolPoseError(f"{name} must be numbers of shape (n, 3), not {array.dtype} of shape {array.shape}.")
    return array


def _result(motion: Motion, bind_frame: int, bridged: Mapping[int, str], surface: Surface, found: Estimate) -> Result:
    placement = found.placement
    return Result(
        motion.names,
        motion.parents,
        motion.frames,
        placement.to_scan(motion.positions),
        placement.rotation.T @ motion.rotations,
        motion.confidence,
        placement.unit,
        placement.up,
        bind_frame,
        bridged,
        (surface, found),
    )
