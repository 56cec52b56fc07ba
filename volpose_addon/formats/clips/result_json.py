"""A result JSON as a clip, so that any take or video can drive any scan."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np

from ...core.model.arrays import Floats, Indices
from ...core.model.errors import check_version
from ...core.model.motion import Motion
from ...core.model.placement import Placement
from ...core.model.skeleton import HUMAN, Joints
from ...core.retargeting.clip import Clip
from ..errors import UnreadableError
from .limits import check_size, rate_of

FORMAT_VERSION = 1


def read_result(path: Path) -> Clip:
    try:
        result = json.loads(path.read_bytes())
        check_version(result["format_version"], FORMAT_VERSION, path.name)
        positions, rotations = (np.array(result[field], float) for field in ("positions", "rotations"))
        if "R" in result:  # a video's is in its camera, which looks down on the ground from any angle
            upright, positions = np.array(result["R"], float).T, positions - result["t"]
        else:
            upright = Placement("m", result["up"], 1.0, np.zeros(3)).rotation
        frames, fps = np.array(result["frames"], int), rate_of(1 / result["fps"])
        if not (np.isfinite(positions).all() and np.isfinite(rotations).all() and (np.diff(frames) > 0).all()):
            raise ValueError
        return clip_of_joints(path.stem, result["joint_names"], frames, fps, positions @ upright.T, upright @ rotations)
    except (ValueError, KeyError, IndexError, TypeError, ArithmeticError, RecursionError) as error:
        raise UnreadableError("is not a whole result of VolPose", "choose one that --format json wrote") from error


def clip_of_joints(
    name: str, joints: tuple[str, ...], frames: Indices, fps: float, positions: Floats, rotations: Floats
) -> Clip:
    """From a result's arrays, with Z up."""
    rows = [row for row, joint in enumerate(joints) if joint in HUMAN.names]
    skeleton, positions, rotations = HUMAN.only([joints[row] for row in rows]), positions[:, rows], rotations[:, rows]
    check_size(len(rows), frames[-1] - frames[0])
    still = Motion.still(Joints(skeleton, positions[0], positions[0], rotations[0], np.ones(len(rows))))
    return Clip.of_motion(name, replace(still, frames=frames, fps=fps, root=positions[:, 0], rotations=rotations))
