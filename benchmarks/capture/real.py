"""VolPose on real recordings, against Microsoft's SDK and against Caliscope's own solution."""

import tomllib
from pathlib import Path

import numpy as np
from scipy.optimize import least_squares
from scipy.spatial.transform import Rotation

from volpose_addon.core.capture.calibration.board_observation import BoardObservation, observe_board
from volpose_addon.core.capture.calibration.pipeline import calibrate
from volpose_addon.core.geometry.intrinsics import Lens
from volpose_addon.core.geometry.transforms import align, moved, rigid, se3_increment
from volpose_addon.formats.rgbd.board import read_board
from volpose_addon.formats.rgbd.recordings import open_recordings


def against_sdk(path: Path, stride: int = 3) -> dict[str, float]:
    """The largest differences over every `stride`th pixel that has a depth."""
    from pyk4a import CalibrationType, PyK4APlayback

    (recording,) = open_recordings([path])
    assert recording.depth and recording.colour_lens
    with PyK4APlayback(path) as playback:
        sdk, depth = playback.calibration, playback.get_next_capture().depth
    rows, columns = np.argwhere(depth)[::stride].T
    pixels = zip(columns.tolist(), rows.tolist(), strict=True)
    points = [sdk.convert_2d_to_3d((x, y), float(depth[y, x]), CalibrationType.DEPTH) for x, y in pixels]
    places = [sdk.convert_3d_to_2d(point, CalibrationType.DEPTH, CalibrationType.COLOR) for point in points]
    ours = (recording.lens.grid * recording.depth(0)[..., None])[rows, columns]
    in_colour = recording.colour_lens.project(moved(recording.to_colour, ours))
    return {
        "pixels": len(rows),
        "point mm": np.linalg.norm(1000 * ours - points, axis=1).max(),
        "colour px": np.linalg.norm(in_colour - places, axis=1).max(),
    }


def against_reference(folder: Path) -> tuple[dict[str, dict[str, float]], dict[str, dict[str, float]]]:
    """Each camera's distance from the reference, and both solutions' reprojection of the same corners."""
    recordings, board = open_recordings([folder]), read_board(folder / "charuco.toml")
    ours = np.array([camera.pose for camera in calibrate(recordings, board, lambda share, doing: None)[0].cameras])
    solution = tomllib.loads((folder / "camera_array.toml").read_text())["cameras"].values()
    theirs = np.linalg.inv([rigid(camera["rotation"], camera["translation"]) for camera in solution])
    # Each camera and a point a metre ahead of it, since four cameras at one height fix no tilt by themselves.
    marks = np.array([[0.0, 0, 0], [0, 0, 1]])
    ours = align(*(np.vstack([moved(pose, marks) for pose in poses]) for poses in (ours, theirs))) @ ours
    turns = Rotation.from_matrix(ours[:, :3, :3].swapaxes(1, 2) @ theirs[:, :3, :3]).magnitude()
    apart = {
        recording.name: {"mm": 1000 * float(np.linalg.norm((own - other)[:3, 3])), "degrees": np.degrees(turn)}
        for recording, own, other, turn in zip(recordings, ours, theirs, turns, strict=True)
    }
    frames = range(min(len(recording.times) for recording in recordings))
    moments = [{c: s for c, r in enumerate(recordings) if (s := observe_board(board, r, frame))} for frame in frames]
    lenses = [recording.lens for recording in recordings]
    errors: dict[str, dict[str, float]] = {}
    for name, poses in (("VolPose", ours), ("reference", theirs)):
        errors[name] = {}
        for model, is_rigid in (("rigid board", True), ("free corners", False)):
            distances = np.concatenate(
                [_distances(m, board.corners, lenses, poses, is_rigid) for m in moments if len(m) > 1]
            )
            errors[name] |= {
                f"{model}, rms px": np.sqrt(np.mean(distances**2)),
                f"{model}, median": np.median(distances),
            }
    return apart, errors


def _distances(
    moment: dict[int, BoardObservation], corners: np.ndarray, lenses: list[Lens], poses: np.ndarray, is_rigid: bool
) -> np.ndarray:
    """Pixels, once the board or each of its corners is placed as well as the fixed cameras allow."""
    first = next(iter(moment))
    start, views = poses[first] @ moment[first].pose, np.linalg.inv(poses)
    shared = (
        np.bincount(np.concatenate([observation.ids for observation in moment.values()]), minlength=len(corners)) > 1
    )

    def offsets(step: np.ndarray) -> np.ndarray:
        points = (
            moved(start @ se3_increment(step), corners) if is_rigid else moved(start, corners) + step.reshape(-1, 3)
        )
        each = [
            (lenses[c].project(moved(views[c], points[s.ids])) - s.pixels)[shared[s.ids]] for c, s in moment.items()
        ]
        return np.concatenate(each).ravel()

    if not shared.any():
        return np.empty(0)
    return np.linalg.norm(least_squares(offsets, np.zeros(6 if is_rigid else corners.size)).fun.reshape(-1, 2), axis=1)
