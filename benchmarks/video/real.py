"""Pose2Sim's two real videos, beside that project's triangulation from four cameras.

The error is the mean over the twelve limb joints, from between the hips. The reference is itself centimetres off.
"""

import tomllib
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from volpose_addon.core.geometry.intrinsics import Lens
from volpose_addon.core.model.motion import Motion

from ..measures import SCORED


def reference(folder: Path) -> np.ndarray:
    """(frames, SCORED, 3), in the calibration's world."""
    lines = (folder / "joints.trc").read_text().splitlines()
    names, table = lines[3].split()[2:], np.loadtxt(lines[5:])[:, 2:]
    columns = [names.index(joint[0].upper() + joint.partition("_")[2].title()) for joint in SCORED]
    return table.reshape(len(table), -1, 3)[:, columns][..., [2, 0, 1]]


def errors(motion: Motion, to_camera: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """(frames, SCORED) millimetres, from joints in the camera's axes."""
    found = motion.positions[:, list(map(motion.names.index, SCORED))] @ to_camera[:3, :3].T
    hips = [SCORED.index(f"{side}_hip") for side in ("left", "right")]
    apart = found - truth[motion.frames - 1]
    return 1000 * np.linalg.norm(apart - apart[:, hips].mean(axis=1, keepdims=True), axis=2)


def calibration(folder: Path, number: int) -> tuple[Lens, np.ndarray]:
    """Of the first or the second camera: its lens, and the rotation from a world with Z up to its axes."""
    camera = tomllib.loads((folder / "calib.toml").read_text())[f"cam_0{number}"]
    lens = Lens(1080, 1920, np.array(camera["matrix"]), np.zeros(8))
    return lens, Rotation.from_rotvec(camera["rotation"]).as_matrix()
