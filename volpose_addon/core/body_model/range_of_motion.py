"""A short routine that takes each joint through its range, to show how a skin deforms."""

from dataclasses import replace

import numpy as np

from ..model.motion import Motion
from ..model.skeleton import ALL_JOINTS, FINGERS, HUMAN, Joints, kind_of
from .pose import Pose

STEP = 0.7  # seconds from one pose to the next
_FIST = {f"{finger}_{number}": (0, 0, 75) for finger in FINGERS[1:] for number in (1, 2, 3)}
_FIST |= {"thumb_1": (0, -15, 25), "thumb_2": (0, -40, 10), "thumb_3": (0, -45, 10)}
_ARMS_DOWN = {"shoulder": (0, 0, 70)}
# Degrees of twist, bend and lean, by joint. A name without a side means both.
_POSES: tuple[dict[str, tuple[int, int, int]], ...] = (
    {},
    {"clavicle": (0, 0, -25), "shoulder": (0, 0, -55)},
    {"shoulder": (0, 70, 15), "elbow": (0, 115, 0), **_FIST},
    {"elbow": (-45, 20, 0), "wrist": (-45, 0, 30)},
    {"spine": (15, 0, 0), "chest": (15, 0, 0), "neck": (20, 0, 0), "head": (25, 10, 0), **_ARMS_DOWN},
    {"spine": (0, 20, 0), "shoulder": (0, 80, 0), "hip": (0, -90, 12), "knee": (0, 115, 0), "ankle": (0, -25, 0)},
    {"left_hip": (0, -45, 0), "left_knee": (0, 25, 0), "right_hip": (0, 25, 0), "right_knee": (0, 20, 0), **_ARMS_DOWN},
    {},
)


def range_of_motion(joints: Joints, ground: float, fps: float) -> Motion:
    """On the bones of a posed skeleton, from frame 0, with the lower ankle `ground` metres up."""
    keys = np.radians([[pose.get(n) or pose.get(kind_of(n), (0, 0, 0)) for n in ALL_JOINTS] for pose in _POSES])
    frames = np.arange(round((len(keys) - 1) * STEP * fps) + 1)
    times = frames / frames[-1] * (len(keys) - 1)
    before = np.minimum(times.astype(int), len(keys) - 2)
    eased = np.sin((times - before) * np.pi / 2)[:, None, None] ** 2
    angles = keys[before] + eased * (keys[before + 1] - keys[before])
    turns = replace(Pose.usual(), angles=angles, heading=np.tile(np.eye(3), (len(frames), 1, 1))).rotations
    rotations = turns[:, [HUMAN.names.index(name) for name in joints.names]]
    rows = {"frames": frames, "root": np.zeros((len(frames), 3)), "confidence": np.ones(rotations.shape[:2])}
    motion = Motion.still(joints, fps=fps).with_rows(rows | {"rotations": rotations})
    places = motion.positions[:, [motion.names.index(name) for name in ("left_ankle", "right_ankle")]]
    feet = np.column_stack([np.zeros(len(frames)), places[..., 1].mean(axis=1), places[..., 2].min(axis=1) - ground])
    return replace(motion, root=feet[0] * [0, 1, 0] - feet)
