"""Poses that the recordings lack."""

from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from .joints import DRIVEN, JOINTS, SIDES, leg_length, limb_direction
from .performers import Character
from .posed_character import PosedCharacter

FORWARD = np.array([0.0, -1.0, 0.0])
FOREARM_RADIUS, ADULT_LEG = 0.04, 0.83  # metres


class Reach(NamedTuple):
    """Where a left limb ends, in metres from a joint at rest, and the way that it bends."""

    end: tuple[float, float, float]
    towards: tuple[float, float, float]
    anchor: str = "side_hip"
    foot: float | None = None  # degrees by which the toes point; None for a foot that is flat on the ground


# The legs, unless they stand, and the arms.
FOLDED = {
    "cross_legged": (Reach((-0.19, -0.22, -0.07), (1, -0.6, 0.3), foot=35), Reach((0.15, -0.24, 0.13), (1, 0.5, 0))),
    "on_heels": (Reach((0, 0.04, -0.19), (0.08, -1, 0), foot=65), Reach((0.03, -0.2, 0.08), (1, 1, 0))),
    "hugging_knees": (Reach((0, -0.38, -0.03), (0.05, 0, 1)), Reach((-0.01, -0.42, 0.26), (1, 0, 0))),
    "hands_behind_head": (None, Reach((0.1, 0.11, 0.03), (1, -0.3, 0.2), "head")),
    "hands_behind_back": (None, Reach((-0.02, 0.18, 0.07), (1, 0.6, 0))),
}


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
        _fold(turns, character, side, "arm", wrist, elbow_towards, chest)
    return turns


def folded(style: str, character: Character, rng: np.random.Generator) -> np.ndarray:
    """The turns of DRIVEN for one of FOLDED. Places are in the rest pose's space, and scale with the legs."""
    rest, turns = dict(zip(JOINTS, character.rest, strict=True)), np.tile(np.eye(3), (len(DRIVEN), 1, 1))
    size, front = leg_length(character.rest) / ADULT_LEG, rng.choice(SIDES)
    leaning = {"hugging_knees": (5, 25), "cross_legged": (0, 15)}.get(style, (-3, 8))
    chest = Rotation.from_euler("xz", [rng.uniform(*leaning), rng.uniform(-8, 8)], degrees=True).as_matrix()
    turns[[JOINTS.index(joint) for joint in ("spine", "chest")]] = chest
    looking = Rotation.from_euler("xz", [rng.uniform(-10, 15), rng.uniform(-30, 30)], degrees=True).as_matrix()
    turns[[JOINTS.index(joint) for joint in ("neck", "head")]] = looking
    for side, sign in zip(SIDES, (1, -1), strict=True):
        mirror, is_front = np.array([sign, 1, 1]), side == front
        hip, legs, arms = rest[f"{side}_hip"], *FOLDED[style]

        def varied(offset: tuple[float, float, float]) -> np.ndarray:
            return size * mirror * (offset + rng.normal(0, 0.012, 3))  # noqa: B023

        if legs:
            ahead = [0, -0.13 * size * is_front * (style == "cross_legged"), 0]
            _fold(turns, character, side, "leg", hip + varied(legs.end) + ahead, mirror * legs.towards, np.eye(3))
            ankle = JOINTS.index(f"{side}_ankle")
            pointing = Rotation.from_euler("x", legs.foot or 0, degrees=True).as_matrix()
            turns[ankle] = np.eye(3) if legs.foot is None else turns[ankle] @ pointing
        anchor = rest[arms.anchor.replace("side", side)] + varied(arms.end)
        # The arms hang from the chest, which has turned about the spine.
        wrist = rest["spine"] + chest.T @ (anchor - rest["spine"]) if "hip" in arms.anchor else anchor
        _fold(turns, character, side, "arm", wrist, mirror * arms.towards, chest)
    return turns


def _fold(
    turns: np.ndarray, character: Character, side: str, limb: str, end: np.ndarray, pole: np.ndarray, base: np.ndarray
) -> None:
    """Turn an "arm" or a "leg" so that it reaches a place, bent towards `pole`, on a trunk with the turn `base`."""
    kinds, folds = (("shoulder", "elbow", "wrist"), FORWARD) if limb == "arm" else (("hip", "knee", "ankle"), -FORWARD)
    names = [f"{side}_{kind}" for kind in kinds]
    root, hinge, last = character.rest[[JOINTS.index(name) for name in names]]
    upper, lower = _reach(end - root, hinge - root, last - hinge, pole)
    if limb == "arm":
        turns[JOINTS.index(f"{side}_clavicle")] = base
    for name, bone, direction in zip(names, (*names[:2], names[1]), (upper, lower, lower), strict=True):
        along = limb_direction(character.rest, bone)
        turn = _axes(direction, np.cross(upper, lower)) @ _axes(along, np.cross(along, folds)).T
        turns[JOINTS.index(name)] = base @ turn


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
