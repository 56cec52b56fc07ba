"""Poses that the recordings lack."""

import numpy as np
from scipy.spatial.transform import Rotation

from .joints import JOINTS, SIDES, limb_direction
from .performers import Character
from .posed_character import PosedCharacter

FORWARD = np.array([0.0, -1.0, 0.0])
FOREARM_RADIUS = 0.04  # metres


def with_arms(style: str, character: Character, turns: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The turns of DRIVEN with the arms "folded" across the chest or "holding" something in front of it."""
    rest = dict(zip(JOINTS, character.rest, strict=True))
    upper_arm = np.linalg.norm(rest["left_elbow"] - rest["left_shoulder"])
    level = rest["left_shoulder"][2] - upper_arm * rng.uniform(0.65, 0.8)
    trunk = character.vertices[np.isin(character.parts, ("spine", "chest"))]
    front = trunk[np.abs(trunk[:, 2] - level) < 0.06, 1].min()
    outer, apart = rng.choice(SIDES), rng.uniform(0.15, 0.18)
    turns, chest = turns.copy(), turns[JOINTS.index("chest")]
    for side, sign in zip(SIDES, (1, -1), strict=True):
        if style == "folded":
            layer = 1 if side == outer else 0
            wrist = np.array([-0.05 * sign, front - FOREARM_RADIUS * (0.8 + layer), level + 0.06 * layer - 0.02])
            elbow_towards = np.array([0.5 * sign, -0.6, -1])
        else:
            wrist, elbow_towards = np.array([apart * sign, front - 0.08, level]), np.array([0.3 * sign, 0.3, -1])
        shoulder, elbow, hand = (rest[f"{side}_{joint}"] for joint in ("shoulder", "elbow", "wrist"))
        upper, lower = _reach(wrist - shoulder, elbow - shoulder, hand - elbow, elbow_towards)
        turns[JOINTS.index(f"{side}_clavicle")] = chest
        for joint, limb, direction in (
            ("shoulder", "shoulder", upper),
            ("elbow", "elbow", lower),
            ("wrist", "elbow", lower),
        ):
            along = limb_direction(character.rest, f"{side}_{limb}")
            turn = _axes(direction, np.cross(upper, lower)) @ _axes(along, np.cross(along, FORWARD)).T
            turns[JOINTS.index(f"{side}_{joint}")] = chest @ turn
    return turns


def lying(posed: PosedCharacter, rng: np.random.Generator) -> PosedCharacter:
    """On its back, front or side, unless it is lying already."""
    spine = posed.joint("neck") - (posed.joint("left_ankle") + posed.joint("right_ankle")) / 2
    if abs(spine[2]) < 0.3 * np.linalg.norm(spine):
        return posed
    across = posed.joint("left_hip") - posed.joint("right_hip")
    roll = Rotation.from_euler("y", rng.choice([0, 0, 180, 90, -90]) + rng.uniform(-8, 8), degrees=True)
    return posed.turned(roll * Rotation.from_matrix(_axes(-FORWARD, np.eye(3)[0]) @ _axes(spine, across).T))


def _reach(target: np.ndarray, upper: np.ndarray, lower: np.ndarray, pole: np.ndarray) -> tuple[np.ndarray, ...]:
    """Two bones as long as `upper` and `lower` that end as near `target` as they can, bent towards `pole`."""
    first, second = np.linalg.norm(upper), np.linalg.norm(lower)
    along, aside, _ = _axes(target, pole).T
    distance = min(np.linalg.norm(target), 0.98 * (first + second))
    advance = (first**2 - second**2 + distance**2) / (2 * distance)
    elbow = advance * along + np.sqrt(first**2 - advance**2) * aside
    return elbow, distance * along - elbow


def _axes(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Orthonormal columns: along `first`, towards `second`, and across both."""
    axes = np.column_stack([first, np.cross(np.cross(first, second), first), np.cross(first, second)])
    return axes / np.linalg.norm(axes, axis=0)
