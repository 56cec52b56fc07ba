"""Clothes and props, built as convex shells round a posed figure."""

from collections.abc import Callable

import numpy as np
from scipy.spatial import ConvexHull

from .hulls import directions, hull, padded_hull, ring
from .joints import SIDES
from .posed_character import PosedCharacter

UP = np.array([0.0, 0.0, 1.0])


def coat(posed: PosedCharacter, rng: np.random.Generator) -> PosedCharacter:
    """Loose sleeves, and tails that hide the legs to about the knee."""
    colour, slack = _colour(rng), rng.uniform(0.015, 0.03)
    for parts in [("spine", "chest", "left_clavicle", "right_clavicle"), *_limbs("shoulder", "elbow")]:
        posed = posed.plus(*padded_hull(posed.skin(*parts), slack), colour)
    return posed.plus(*_drape(posed, length=rng.uniform(0.8, 1.15), flare=0.03, slack=slack), colour)


def skirt(posed: PosedCharacter, rng: np.random.Generator) -> PosedCharacter:
    """From above the knee to the middle of the shin."""
    drape = _drape(posed, length=rng.uniform(0.7, 1.6), flare=rng.uniform(0.04, 0.12), slack=0.008)
    return posed.plus(*drape, _colour(rng))


def robe(posed: PosedCharacter, rng: np.random.Generator) -> PosedCharacter:
    """Wide sleeves, and a hem at the ankles."""
    colour, slack = _colour(rng), rng.uniform(0.015, 0.03)
    for parts in [("spine", "chest", "left_clavicle", "right_clavicle"), *_limbs("shoulder", "elbow")]:
        posed = posed.plus(*padded_hull(posed.skin(*parts), slack), colour)
    return posed.plus(*_drape(posed, rng.uniform(1.7, 1.9), flare=rng.uniform(0.02, 0.08), slack=slack), colour)


def helmet(posed: PosedCharacter, rng: np.random.Generator) -> PosedCharacter:
    """A closed one with a dark visor, so that no face shows."""
    axes = posed.turn("head")
    head = posed.skin("head") @ axes
    low, high = np.quantile(head, [0.01, 0.99], axis=0)
    outwards = directions(400)
    dome = (low + high) / 2 + outwards * ((high - low) / 2 + rng.uniform(0.03, 0.045))
    vertices, faces = hull(dome @ axes.T)
    _, ahead, above = outwards[faces].mean(axis=1).T
    visor = (ahead < -0.45) & (np.abs(above) < 0.3)
    return posed.plus(vertices, faces[~visor], _colour(rng)).plus(vertices, faces[visor], np.array([20, 22, 30]))


def armour(posed: PosedCharacter, rng: np.random.Generator) -> PosedCharacter:
    """Faceted plates on the trunk and limbs, big pauldrons and a helmet."""
    metal = rng.uniform(90, 200) + rng.uniform(-15, 15, 3)
    for parts in [("pelvis",), ("spine", "chest"), *_limbs("shoulder", "elbow", "hip", "knee")]:
        plate = padded_hull(posed.skin(*parts), rng.uniform(0.015, 0.035), facets=8)
        posed = posed.plus(*plate, metal * rng.uniform(0.7, 1.1))
    radius = rng.uniform(0.09, 0.12)
    for side in SIDES:
        centre = posed.joint(f"{side}_shoulder") + 0.02 * posed.turn("chest")[:, 2]
        posed = posed.plus(*hull(centre + radius * directions(40)), metal)
    return helmet(posed, rng)


def ball(posed: PosedCharacter, rng: np.random.Generator) -> PosedCharacter:
    """As wide as the gap between the palms."""
    left, right = (posed.joint(f"{side}_middle_1") for side in SIDES)
    radius = np.linalg.norm(left - right) / 2 - 0.015
    return posed.plus(*hull((left + right) / 2 + radius * directions(600)), _colour(rng))


def floor(posed: PosedCharacter, rng: np.random.Generator) -> PosedCharacter:
    """A ragged patch, one to two metres across."""
    rim = _under(posed) + ring(24) * rng.uniform(0.55, 0.9) * rng.uniform(0.85, 1.15, (24, 1))
    fan = np.column_stack([np.full(24, 24), np.arange(24), np.roll(np.arange(24), -1)])
    return posed.plus(np.vstack([rim, _under(posed)]), fan, _colour(rng))


def turntable(posed: PosedCharacter, rng: np.random.Generator) -> PosedCharacter:
    top, height = _under(posed) + ring(64) * rng.uniform(0.4, 0.6), rng.uniform(0.05, 0.2)
    return posed.plus(*hull(np.vstack([top, top - height * UP])), _colour(rng))


ADDITIONS: dict[str, Callable[[PosedCharacter, np.random.Generator], PosedCharacter]] = {
    add.__name__: add for add in (coat, skirt, robe, helmet, armour, ball, floor, turntable)
}


def _drape(posed: PosedCharacter, length: float, flare: float, slack: float) -> tuple[np.ndarray, np.ndarray]:
    """Cloth round both legs, open at a hem that is `length` thighs below the hips."""
    hips = (posed.joint("left_hip") + posed.joint("right_hip")) / 2
    hem = hips[2] - length * np.linalg.norm(posed.joint("left_knee") - posed.joint("left_hip"))
    covered = posed.skin("pelvis", "spine", "left_hip", "right_hip", "left_knee", "right_knee")
    covered = padded_hull(covered[covered[:, 2] > hem], slack)[0]
    lower = covered[covered[:, 2] < hips[2]] * [1, 1, 0] + hem * UP
    edge = (lower[ConvexHull(lower[:, :2]).vertices, None] + flare * ring(16)).reshape(-1, 3)
    vertices, faces = hull(np.vstack([covered[covered[:, 2] > hem + 0.01], edge]))
    return vertices, faces[vertices[faces, 2].max(axis=1) > hem + 0.005]


def _under(posed: PosedCharacter) -> np.ndarray:
    return np.array([*posed.joint("pelvis")[:2], posed.body[:, 2].min()])


def _limbs(*joints: str) -> list[tuple[str, ...]]:
    return [(f"{side}_{joint}",) for side in SIDES for joint in joints]


def _colour(rng: np.random.Generator) -> np.ndarray:
    return rng.uniform(30, 170) + rng.uniform(-30, 70, 3)
