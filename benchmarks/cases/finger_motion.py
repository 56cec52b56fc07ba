"""Fingers that open and close, together and each in its own time."""

from collections.abc import Sequence

import numpy as np
from scipy.spatial.transform import Rotation

from .joints import JOINTS, SIDES
from .performers import Character

FINGERS = ("thumb", "index", "middle", "ring", "pinky")
TIGHTEST, THUMB, SPREAD = 1.2, 0.4, 0.15  # radians a joint
RATES = (0.3, 1.2)  # cycles a second
OWN = 0.4  # the share of a finger's curl that its neighbours lack


def finger_turns(character: Character, times: Sequence[float], rng: np.random.Generator) -> list[dict[int, np.ndarray]]:
    """For each time in seconds, each finger bone's turn in its parent's space."""

    def wave() -> np.ndarray:
        return 0.5 + 0.5 * np.sin(2 * np.pi * (rng.uniform(*RATES) * np.array(times) + rng.random()))

    at = dict(zip(JOINTS, character.rest, strict=True))
    bone_of = dict(zip(JOINTS, character.joint_bones, strict=True))
    turns: dict[int, np.ndarray] = {}
    for side, sign in zip(SIDES, (1, -1), strict=True):
        grip, fan = wave(), wave()
        across, along = at[f"{side}_pinky_1"] - at[f"{side}_index_1"], at[f"{side}_middle_1"] - at[f"{side}_wrist"]
        inwards = _unit(np.cross(across, along) * sign)
        for place, finger in enumerate(FINGERS):
            names = [f"{side}_{finger}_{number}" for number in (1, 2, 3)]
            curl, towards = (1 - OWN) * grip + OWN * wave(), inwards + (finger == "thumb") * _unit(across)
            hinge = _unit(np.cross(at[names[2]] - at[names[0]], towards))
            for name, share in zip(names, (1, 1, 0.7), strict=True):
                turn = Rotation.from_rotvec(np.outer(curl * share * (TIGHTEST if place else THUMB), hinge))
                if place and name == names[0]:
                    turn *= Rotation.from_rotvec(np.outer(sign * SPREAD * (2.5 - place) * fan * (1 - curl), inwards))
                if bone_of[name] != bone_of[f"{side}_wrist"]:
                    turns[bone_of[name]] = turn.as_matrix()
    return [{bone: turn[index] for bone, turn in turns.items()} for index in range(len(times))]


def _unit(vector: np.ndarray) -> np.ndarray:
    return vector / (np.linalg.norm(vector) + 1e-12)
