"""How far each geometric joint is likely to be from the truth, and the confidence that follows."""

import numpy as np

from ..model.arrays import Floats
from ..model.skeleton import PAPER_JOINTS, PAPER_SKELETON, confidence_from_error, kind_of, opposite
from ..scan.outer_surface import OuterSurface
from .keypoints_to_joints import JOINT_REGRESSOR
from .robust_triangulation import Consensus, agreement

# From tools/fit_confidence.py. Metres of error where the views agree well; joints deep in the trunk show least.
USUAL_ERROR = {"pelvis": 0.03, "neck": 0.022, "hip": 0.022, "wrist": 0.012}
OTHER_ERROR = 0.016
GOOD_SUPPORT = 0.7
_OPPOSITE = [PAPER_JOINTS.index(opposite(name)) for name in PAPER_JOINTS]


def joint_confidence(
    consensus: Consensus, crossed: Floats, refined: Floats, outer: OuterSurface, coverage: float
) -> Floats:
    """(15,), from the rays' agreement, the surface, and the symmetry of the two sides."""
    rays = consensus.rays
    votes = rays.weights * agreement(rays.distances(consensus.points))
    # Depth is only as sure as the votes that look across the direction which the others share.
    across = np.eye(3) - rays.directions[:, :, None] * rays.directions[:, None]
    weakest = np.linalg.eigvalsh(np.tensordot(votes, across, (0, 0)))[:, 0]
    usual = np.array([USUAL_ERROR.get(kind_of(name), OTHER_ERROR) for name in PAPER_JOINTS])
    lengths = np.linalg.norm(refined - refined[list(PAPER_SKELETON.parents)], axis=1)
    errors = (
        usual * np.maximum(GOOD_SUPPORT / (JOINT_REGRESSOR @ consensus.support + 0.01), 1),
        0.018 / np.sqrt(JOINT_REGRESSOR @ weakest + 0.08),
        1.5 * np.maximum(-outer.depth_of(crossed), 0),
        0.3 * np.abs(lengths - lengths[_OPPOSITE]),
        np.full(len(usual), 0.2 * max(0.85 - coverage, 0)),
    )
    return confidence_from_error(np.linalg.norm(errors, axis=0))
