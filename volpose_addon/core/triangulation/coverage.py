"""How well a stick figure explains a surface, with no model of the body."""

import numpy as np

from ..model.arrays import Floats
from ..model.keypoints import KEYPOINTS, both
from ..scan.outer_surface import OuterSurface

# The ends of each stick, and how far flesh and clothes reach from it on an adult, in metres.
_SIDED_STICKS = (
    ("ear", "ear", 0.17),
    ("shoulder", "hip", 0.19),
    ("shoulder", "elbow", 0.09),
    ("elbow", "wrist", 0.07),
    ("wrist", "knuckles", 0.12),
    ("hip", "knee", 0.13),
    ("knee", "ankle", 0.10),
    ("heel", "toe", 0.10),
)
_STARTS, _ENDS = both(*(stick[0] for stick in _SIDED_STICKS)), both(*(stick[1] for stick in _SIDED_STICKS))
_REACH = np.repeat([stick[2] for stick in _SIDED_STICKS], 2)


def distances_to_sticks(points: Floats, starts: Floats, ends: Floats) -> Floats:
    """(points, sticks): from each point to each line segment."""
    spans, offsets = ends - starts, points[:, None] - starts
    along = np.clip(np.einsum("nsc,sc->ns", offsets, spans) / (np.sum(spans**2, axis=1) + 1e-12), 0, 1)
    return np.linalg.norm(offsets - along[..., None] * spans, axis=-1)


def coverage(keypoints: Floats, outer: OuterSurface) -> float:
    """The share of the surface that lies within reach of a stick, less that of sticks in the open air."""
    starts, ends = keypoints[_STARTS], keypoints[_ENDS]
    reached = (distances_to_sticks(outer.points[:800], starts, ends) < _REACH).any(axis=1).mean()
    along = np.concatenate([keypoints, (starts + ends) / 2])
    return float(reached - np.mean(outer.depth_of(along) < -0.05))


def stature(keypoints: Floats) -> float:
    """How tall the person would stand: legs, trunk and neck end to end, with soles and crown added."""
    ankles, knees, hips, shoulders, ears = (keypoints[both(n)] for n in ("ankle", "knee", "hip", "shoulder", "ear"))
    legs = np.linalg.norm([ankles - knees, knees - hips], axis=-1).sum() / 2
    trunk = np.linalg.norm([(hips - shoulders).mean(axis=0), (shoulders - ears).mean(axis=0)], axis=-1).sum()
    return float(1.18 * (legs + trunk))


def headwards(keypoints: Floats) -> Floats:
    """The unit vector from the feet and hips to the head."""
    rise = keypoints[KEYPOINTS.index("nose")] - keypoints[both("hip", "ankle")].mean(axis=0)
    return rise / np.linalg.norm(rise)
