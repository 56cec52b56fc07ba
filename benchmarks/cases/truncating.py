"""Bodies that lack a part: amputees, and scans that end at a plane."""

from dataclasses import replace

import numpy as np
from scipy.spatial import ConvexHull

from .joints import JOINTS, SIDES
from .performers import Character
from .posed_character import PosedCharacter

LIMBS = {"arm": ("shoulder", "elbow", "wrist"), "leg": ("hip", "knee", "ankle")}
STUMPS = ((0.3, 0.7), (1.25, 1.55))  # bones from a limb's root, above and below its hinge
DOME = 0.04  # metres over which a stump rounds off
LEVELS = ((-0.9, -0.3), (-0.1, 0.35), (0.45, 0.7))  # of the way from the hips to the shoulders
TILT = 0.06  # radians each way between a cut and the ground


def amputated(character: Character, rng: np.random.Generator) -> tuple[Character, np.ndarray]:
    """Without part of one limb, or of two; and how many metres each of JOINTS lies past a stump's end."""
    limbs, beyond = [(side, limb) for side in SIDES for limb in LIMBS], np.full(len(JOINTS), -1.0)
    vertices, weights = character.vertices.copy(), character.weights.copy()
    for side, limb in (limbs[index] for index in rng.choice(4, rng.choice([1, 1, 2]), replace=False)):
        names, reach = [f"{side}_{joint}" for joint in LIMBS[limb]], rng.uniform(*STUMPS[rng.integers(2)])
        rows = [JOINTS.index(name) for name in names[int(reach) :]]
        start, end = character.rest[rows[:2]]
        tip, axis = start + reach % 1 * (end - start), (end - start) / np.linalg.norm(end - start)
        past = (vertices - tip) @ axis
        gone = np.isin(character.parts, names) & (past > 0)
        angles, radial = np.minimum(past[gone, None] / DOME, 1) * np.pi / 2, vertices[gone] - tip
        vertices[gone] = tip + (radial - past[gone, None] * axis) * np.cos(angles) + DOME * axis * np.sin(angles)
        weights[gone] = np.eye(weights.shape[1])[character.joint_bones[rows[0]]]
        beyond[rows[1:]] = (character.rest[rows[1:]] - tip) @ axis - DOME
    return replace(character, vertices=vertices, weights=weights), beyond


def cut_short(posed: PosedCharacter, rng: np.random.Generator) -> tuple[PosedCharacter, np.ndarray]:
    """What lies above a plane, open or with a lid under the trunk; and how far each of JOINTS lies under it."""
    hips, shoulders = (sum(posed.joint(f"{side}_{joint}") for side in SIDES) / 2 for joint in ("hip", "shoulder"))
    origin = hips + rng.uniform(*LEVELS[rng.integers(len(LEVELS))]) * (shoulders - hips)
    down = np.append(rng.normal(0, TILT, 2), -1)
    down /= np.linalg.norm(down)
    old, past = posed.character, (posed.vertices - origin) @ down
    kept = (past[old.faces] < 0).any(axis=1)
    vertices = posed.vertices - np.maximum(past, 0)[:, None] * down
    used = np.isin(np.arange(len(past)), old.faces[kept])
    vertices[~used] = vertices[used][0]
    character = replace(old, faces=old.faces[kept], uvs=old.uvs[kept], face_texture=old.face_texture[kept])
    cut = replace(posed, character=character, vertices=vertices)
    rim = vertices[used & (past > 0) & np.isin(old.parts, ("pelvis", "spine", "chest"))]
    if rng.random() < 0.5 and len(rim) > 12:
        rim = rim[ConvexHull(rim[:, :2]).vertices]
        fan = [(0, corner + 1, corner) for corner in range(1, len(rim) - 1)]
        cut = cut.plus(rim, np.array(fan), np.full(3, 128))
    return cut, (posed.joints - origin) @ down
