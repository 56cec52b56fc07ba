"""How much of each bone a scan has, where it ends at a cut or in stumps."""

from dataclasses import replace

import numpy as np

from ..body_model.joint_limits import ANCESTORS, PARENTS
from ..body_model.pose import Pose
from ..body_model.template import JOINT, template
from ..model.skeleton import HUMAN, Role, Skeleton
from ..scan.outer_surface import OuterSurface
from .fit_metrics import measure_fit, metric_term
from .limb_proposals import LIMBS

SHORTEST = 0.04  # metres on an adult: less of a limb's bone moves with its parent
BACK_IN_SIGHT = (
    0.004  # the share of the scan that only a forearm explains, for it to count although its elbow is past the cut
)
_ALWAYS = [JOINT[name] for name in ("upper_chest", "neck", "head", "left_clavicle", "right_clavicle")]


def skeleton_shown(pose: Pose, outer: OuterSurface) -> Skeleton:
    """The human one, with the share of each bone that the scan has."""
    if outer.cut is None and not outer.stumps:
        return HUMAN
    heads, tails, extents = pose.joints, pose.skinned(template().tails), np.ones(len(JOINT))
    lengths, is_trunk = np.linalg.norm(tails - heads, axis=1), HUMAN.having(Role.TRUNK)
    if outer.cut is not None:
        first, last = outer.past_the_cut(heads), outer.past_the_cut(tails)
        extents = np.clip(-np.minimum(first, last) / (np.abs(first - last) + 1e-9), 0, 1)
        extents[is_trunk & (extents < 0.5)] = 0  # whose joint would hang far under the cut
    stumps = dict(outer.stumps)
    for limb in LIMBS:
        upper, _, end = limb.bones
        if limb.joints[0] in stumps:
            extents[limb.bones] = np.minimum(extents[limb.bones], np.clip(stumps[limb.joints[0]] - np.arange(3), 0, 1))
        elif 0 < extents[upper] < 1 and extents[end] == 1:
            without = replace(outer, stumps=(*outer.stumps, (limb.joints[0], 1.0)))
            less, more = (measure_fit(pose, metric_term(each)).unexplained for each in (outer, without))
            extents[limb.bones] = 1 if more - less > BACK_IN_SIGHT else extents[limb.bones]
        for bone in limb.bones:
            is_cut_off = bone != upper and extents[PARENTS[bone]] < 1
            if is_cut_off or (extents[bone] < 1 and extents[bone] * lengths[bone] < SHORTEST * pose.scale):
                extents[bone] = 0
        extents[ANCESTORS[:, end] > 0] = extents[end] > 0
    if extents[[limb.bones[0] for limb in LIMBS[2:]]].any():
        extents[is_trunk] = 1
    extents[_ALWAYS] = np.maximum(extents[_ALWAYS], 0.01)
    return replace(HUMAN, extents=tuple(np.round(extents, 3).tolist()))
