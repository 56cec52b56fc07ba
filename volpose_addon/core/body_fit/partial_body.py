"""The fit of a body that lacks a part."""

import numpy as np

from ..body_model.pose import Pose
from ..body_model.template import JOINT
from ..model.settings import Settings
from ..model.skeleton import PAPER_JOINTS
from ..scan.outer_surface import OuterSurface
from ..triangulation.normalised_scan import NormalisedScan, RoughScan
from ..triangulation.truncation import unseen_joints
from .cut_short import fit_cut_short
from .fit import BodyFit, finished
from .fit_metrics import measure_fit, metric_term
from .stumps import LEGS, suspect_limbs, with_stumps

WHOLE_COST = 0.25  # of a whole body's fit, over which one missing foot is enough to look for a cut
HOLDING = 0.1  # metres from a wrist to a ball
PARTIAL_COST = 0.3  # the most that a partial body's fit may have


def fit_partial_body(
    rough: RoughScan, settings: Settings, whole: tuple[NormalisedScan, BodyFit] | None
) -> tuple[NormalisedScan, BodyFit] | None:
    """None unless it explains the scan better than the `whole` body, which a scan that was refused lacks."""
    found, cost, may_be_cut = None, np.inf, True
    if whole:
        (scan, fit), best = whole, whole[1].hypotheses[0]
        suspects = suspect_limbs(fit.outer, best.pose, measure_fit(best.pose, metric_term(fit.outer)))
        suspects = [limb for limb in suspects if not _holds_a_ball(fit, limb.bones[2])]
        if search := with_stumps(fit.outer, best.pose, suspects):
            found = scan, search
        cost, legs = search.best.cost if search else best.cost, set(LEGS) & set(suspects)
        may_be_cut = len(legs) == 2 or (cost > WHOLE_COST and (bool(legs) or _lacks_a_foot(best.pose, scan.outer)))
    if may_be_cut and (bust := fit_cut_short(rough, settings)):
        scan, search = bust
        outer, pose = search.outer, search.best.pose
        search = with_stumps(outer, pose, suspect_limbs(outer, pose, measure_fit(pose, metric_term(outer)))) or search
        found = (scan, search) if search.best.cost < cost else found
    if found is None or found[1].best.cost > PARTIAL_COST:
        return None
    return found[0], finished(found[1], found[0], settings)


def _holds_a_ball(fit: BodyFit, wrist: int) -> bool:
    """Such a hand has left the surface with its ball, so its arm only seems to end in the air."""
    return any(ball.heights(fit.pose.joints[[wrist]])[0] < HOLDING for ball in fit.balls)


def _lacks_a_foot(pose: Pose, outer: OuterSurface) -> bool:
    unseen = unseen_joints(pose.joints[[JOINT[name] for name in PAPER_JOINTS]], outer)
    return bool(unseen[np.char.endswith(PAPER_JOINTS, "ankle")].any())
