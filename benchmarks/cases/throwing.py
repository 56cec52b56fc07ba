"""A ball or a stick that is carried in the right hand, and then thrown."""

from collections.abc import Sequence

import numpy as np
from scipy.spatial.transform import Rotation

from .hulls import directions, hull, padded_hull
from .posed_character import PosedCharacter

HELD = 0.35  # the share of the take
GRAVITY, BOUNCE = 9.81, 0.7  # metres a second squared; and the share of its speed that it keeps
TOSS, AWAY, SPIN = 3.5, 0.9, 5.0  # metres a second upwards and outwards, and radians a second
PATCHES = 14


def with_thrown(
    kind: str, frames: Sequence[PosedCharacter], fps: float, rng: np.random.Generator
) -> tuple[list[PosedCharacter], np.ndarray, np.ndarray]:
    """The frames with the prop, and its (frames, 3) centres and (frames, 3, 3) turns."""
    radius = rng.uniform(0.06, 0.12) if kind == "ball" else 0.02
    ends = np.array([[0, -0.55, 0], [0.04, -0.55, 0], [0, -0.55, 0.02], [0, 0.12, 0]])
    vertices, faces = hull(radius * directions(1500)) if kind == "ball" else padded_hull(ends, radius)
    middle = np.zeros(3) if kind == "ball" else ends[[0, 3]].mean(axis=0)
    along = (frames[0].joint("right_middle_1") - frames[0].joint("right_wrist")) @ frames[0].turn("right_wrist")
    palm = np.cross([0, 1, 0], along / np.linalg.norm(along))
    grip = along + (radius + 0.018) * palm * -np.sign(palm[2]) + middle
    centres, turns, spin = [], [], Rotation.from_rotvec(SPIN / fps * rng.choice(directions(20))).as_matrix()
    for index, posed in enumerate(frames):
        if index < HELD * len(frames):
            turn = posed.turn("right_wrist")
            centre, outwards = (
                posed.joint("right_wrist") + turn @ grip,
                posed.joint("right_hip") - posed.joint("left_hip"),
            )
            velocity = AWAY * outwards / np.linalg.norm(outwards) + [0, 0, TOSS]
        else:
            velocity[2] = -BOUNCE * velocity[2] if centre[2] < 0.2 and velocity[2] < 0 else velocity[2] - GRAVITY / fps
            centre, turn = centre + velocity / fps, spin @ turn
        centres.append(centre)
        turns.append(turn)
    patch = (vertices[faces].mean(axis=1) @ directions(PATCHES).T).argmax(axis=1)
    thrown, colours = list(frames), rng.uniform(30, 230, (PATCHES, 3))
    for index in range(len(frames)):
        placed = centres[index] + (vertices - middle) @ turns[index].T
        for own in np.unique(patch):
            used, corners = np.unique(faces[patch == own], return_inverse=True)
            thrown[index] = thrown[index].plus(placed[used], corners.reshape(-1, 3), colours[own])
    return thrown, np.array(centres), np.array(turns)
