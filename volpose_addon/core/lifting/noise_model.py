"""How our own pose network errs, as measured against rendered characters whose joints are known.

tools/fit_noise_model.py measures it again.
"""

from dataclasses import dataclass

import numpy as np

from ..model.arrays import Floats
from ..model.skeleton import SIDES, kind_of

# A plainly seen keypoint's error across its ray, in metres.
RAY_ERRORS = {"hip": 0.018, "nose": 0.015, "ear": 0.02, "index": 0.025, "pinky": 0.025, "heel": 0.02, "toe_tip": 0.02}
RAY_ERROR = 0.012
ACROSS_ERROR = 0.06  # metres, for a bone of its 3D pose
PLAIN_HEAT, HEAT_POWER = 0.88, 2.3  # under that heat, the error grows as that power of it
_HIPS, _SHOULDERS, _EARS = (tuple(f"{side}_{kind}" for side in SIDES) for kind in ("hip", "shoulder", "ear"))
# Its 3D pose errs bone by bone. For each: the ends, the true length for each of its own, and the error in depth.
_BONES = [
    (_HIPS[:1], _HIPS[1:], 0.85, 0.04),
    (_SHOULDERS[:1], _SHOULDERS[1:], 1.0, 0.05),
    (_HIPS, _SHOULDERS, 1.1, 0.08),
    (_SHOULDERS, _EARS, 1.0, 0.08),
    (_EARS[:1], _EARS[1:], 1.0, 0.04),
    (_EARS, ("nose",), 1.0, 0.04),
]
_LIMBS = [("shoulder", "elbow", 1.1, 0.085), ("elbow", "wrist", 1.0, 0.09), ("hip", "knee", 1.0, 0.1)]
_LIMBS += [("knee", "ankle", 1.0, 0.12), ("ankle", "heel", 1.0, 0.08), ("heel", "toe_tip", 1.2, 0.07)]
_LIMBS += [("wrist", "index", 1.0, 0.05), ("wrist", "pinky", 1.0, 0.05)]
_BONES += [((f"{s}_{start}",), (f"{s}_{end}",), gain, error) for s in SIDES for start, end, gain, error in _LIMBS]


def weight_from_heat(heat: Floats) -> Floats:
    return np.minimum(heat / PLAIN_HEAT, 1) ** HEAT_POWER


@dataclass(frozen=True)
class NoiseModel:
    ray_errors: Floats  # (keypoints,)
    bones: Floats  # (bones, keypoints): the blend of keypoints that gives each bone
    stretches: Floats  # (bones,)
    bone_errors: Floats  # (bones, 3)

    @classmethod
    def of(cls, names: tuple[str, ...]) -> "NoiseModel":
        whole = [bone for bone in _BONES if set(bone[0] + bone[1]) <= set(names)]
        bones = [np.isin(names, end) / len(end) - np.isin(names, start) / len(start) for start, end, _, _ in whole]
        rays = [RAY_ERRORS.get(kind_of(name), RAY_ERROR) for name in names]
        errors = [(ACROSS_ERROR, ACROSS_ERROR, depth) for *_, depth in whole]
        return cls(np.array(rays), np.array(bones), np.array([bone[2] for bone in whole]), np.array(errors))
