"""Modes by which the template's head, trunk and limbs can take any length and girth, as a drawn figure's do."""

from dataclasses import dataclass

import numpy as np

from ..model.arrays import Floats
from ..model.kinematics import ancestor_matrix, blend_bones, forward_kinematics, transform
from ..model.rotations import unit
from ..model.skeleton import ALL_JOINTS, FRONT, HUMAN, LEFT, SIDES, UP, kind_of

PREFIX = "caricature_"
_HIPS, _CHEST = ("pelvis", "spine"), ("chest", "upper_chest", "clavicle")


@dataclass(frozen=True)
class Stretch:
    bones: tuple[str, ...]
    way: str  # "along" or "round" each bone; the body's "width", "depth" or "height"; "all" ways; or "apart"
    spread: float  # one standard deviation, as a share of the template's size
    least: float = 0.3  # of that size


STRETCHES = {
    "head_width": Stretch(("head",), "width", 0.4, 0.6),
    "head_depth": Stretch(("head",), "depth", 0.4, 0.6),
    "head_height": Stretch(("head",), "height", 0.4, 0.6),
    "neck": Stretch(("neck",), "along", 0.3, 0.2),
    "neck_girth": Stretch(("neck",), "round", 0.3),
    "trunk": Stretch(("pelvis", "spine", "chest", "upper_chest"), "height", 0.15),
    "hips_width": Stretch(_HIPS, "width", 0.2, 0.5),
    "hips_depth": Stretch(_HIPS, "depth", 0.25, 0.5),
    "chest_width": Stretch(_CHEST, "width", 0.2, 0.5),
    "chest_depth": Stretch(_CHEST, "depth", 0.25, 0.5),
    "shoulders": Stretch(("clavicle",), "width", 0.15),
    "arm": Stretch(("shoulder", "elbow"), "along", 0.15),
    "forearm": Stretch(("elbow",), "along", 0.04),
    "upper_arm_girth": Stretch(("shoulder",), "round", 0.3),
    "forearm_girth": Stretch(("elbow",), "round", 0.3),
    "hand": Stretch(("wrist",), "all", 0.1, 0.8),
    "hand_girth": Stretch(("wrist",), "round", 0.3, 0.7),
    "leg": Stretch(("hip", "knee"), "along", 0.15, 0.2),
    "shin": Stretch(("knee",), "along", 0.03),
    "stance": Stretch(("hip",), "apart", 0.25, 0.4),
    "thigh_girth": Stretch(("hip",), "round", 0.2),
    "shin_girth": Stretch(("knee",), "round", 0.3),
    "foot_width": Stretch(("ankle",), "width", 0.3, 0.5),
    "foot_depth": Stretch(("ankle",), "depth", 0.2, 0.5),
    "foot_height": Stretch(("ankle",), "height", 0.25, 0.7),
}
SPREADS = np.array([stretch.spread for stretch in STRETCHES.values()])
LEAST = np.array([stretch.least - 1 for stretch in STRETCHES.values()]) / SPREADS  # standard deviations


def stretched_bones(joints: Floats, tails: Floats) -> Floats:
    """(STRETCHES, bones, 3, 3): what one standard deviation of each adds to each bone's linear map."""
    along, kinds = unit(tails - joints), [kind_of(name) for name in ALL_JOINTS]
    ways = {"along": along[:, :, None] * along[:, None], "all": np.eye(3), "apart": np.zeros((3, 3))}
    ways |= {"round": np.eye(3) - ways["along"]}
    ways |= {way: np.outer(axis, axis) for way, axis in {"width": LEFT, "depth": FRONT, "height": UP}.items()}
    changes = []
    for stretch in STRETCHES.values():
        chosen = np.isin(kinds, stretch.bones)
        if ends := [index for index in np.flatnonzero(chosen) if kinds[index] in ("wrist", "ankle")]:
            chosen |= ancestor_matrix(HUMAN.parents)[:, ends].any(axis=1)  # with their fingers or toes
        changes.append(stretch.spread * chosen[:, None, None] * ways[stretch.way])
    return np.array(changes)


def caricature_modes(points: Floats, weights: Floats, joints: Floats, tails: Floats) -> Floats:
    """(n, 3, STRETCHES), for points with (n, bones) weights. Stretches of one bone in different ways add up exactly."""
    modes = []
    for linear in np.eye(3) + stretched_bones(joints, tails):
        heads = joints[0] + forward_kinematics(HUMAN.parents, linear, joints[..., None])[..., 0]
        modes.append(transform(blend_bones(weights, linear, joints, heads), points) - points)
    # Legs stand apart by more or less than the trunk's girth would have them.
    hips = [ALL_JOINTS.index(f"{side}_hip") for side in SIDES]
    sideways = weights @ ancestor_matrix(HUMAN.parents)[:, hips] @ (joints[hips] * LEFT)
    modes[list(STRETCHES).index("stance")] = STRETCHES["stance"].spread * sideways
    return np.stack(modes, axis=-1).astype(np.float32)
