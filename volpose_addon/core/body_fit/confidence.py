"""The fitted joints with their confidence, and whether the fit as a whole explains the scan."""

from collections.abc import Collection, Mapping

import numpy as np

from ..body_model.joint_limits import PARENTS
from ..body_model.template import JOINT, template
from ..model.arrays import Floats
from ..model.errors import NoPersonError
from ..model.skeleton import (
    ALL_JOINTS,
    DOUBTFUL,
    PAPER_JOINTS,
    Joints,
    confidence_from_error,
    kind_of,
    with_more_error,
)
from ..triangulation.normalised_scan import NormalisedScan
from ..triangulation.truncation import doubt_unseen
from .extents import skeleton_shown
from .fit import BodyFit
from .fit_metrics import FitMetrics, measure_fit, metric_term
from .hands import finger_bones
from .landmarks import BODY, ERRORS, LANDMARK

# From tools/fit_confidence.py. Metres of error to expect of a joint that shows no sign of trouble, and for each sign.
USUAL_ERROR = {"elbow": 0.006, "wrist": 0.004, "ankle": 0.005, "knee": 0.013, "shoulder": 0.013, "head": 0.013}
DEEP_ERROR = 0.024
FACTORS = {"absent": 0.3, "loose": 0.042, "buried": 1.4, "unexplained": 0.2, "ambiguous": 1.5, "contradicted": 0.2}
FACTORS |= {"vague": 0.01, "covered": 0.02, "one_sided": 0.018, "unrecognised": 0.4}

RECOGNISED = 0.33  # the score below which the views doubt that this is a person
UNRECOGNISED = 0.2  # an animal can reach 0.18
PRESENT = 0.25  # a head, hand or foot with less of its skin on the scan is missing from it
TEMPERATURE = 0.03  # a difference in cost at which another hypothesis is a third as likely
UNEXPLAINABLE = 0.62  # a cost
ONE_SIDED_COST = 0.42  # under which a scan from one side is a person, although the views are unsure
DRAWN_ERROR = 0.05  # metres: a caricature's surface does not say where its rigger would put a joint
UNRESOLVED = 0.2  # the confidence of fingers that are only relaxed
_ABOVE = np.maximum(PARENTS, 0)
_LANDMARKS = [LANDMARK.get(name, LANDMARK["neck"]) for name in ALL_JOINTS]
_HAS_LANDMARK = np.isin(ALL_JOINTS, PAPER_JOINTS[1:])
_IS_END = np.isin([kind_of(name) for name in ALL_JOINTS], ("head", "wrist", "ankle", "toe"))
_USUAL = np.array([USUAL_ERROR.get(kind_of(name), DEEP_ERROR) for name in ALL_JOINTS])


def signs_of_error(fit: BodyFit, found: FitMetrics, score: float) -> dict[str, Floats | float]:
    """For each joint: from the surface, from the views, and from other hypotheses that explain the scan as well."""
    best, landmarks = fit.hypotheses[0], fit.landmarks
    odds = np.exp([(best.cost - each.cost) / TEMPERATURE for each in fit.hypotheses])
    apart = np.linalg.norm([each.pose.joints - best.pose.joints for each in fit.hypotheses], axis=2)
    return {
        "absent": np.maximum(PRESENT - found.touching, 0) * _IS_END,
        "loose": 1 - (found.touching + found.touching[_ABOVE]) / 2,
        "buried": (found.buried + found.buried[_ABOVE]) / 2,
        "unexplained": found.unexplained,
        "ambiguous": odds @ apart / odds.sum(),
        "contradicted": np.linalg.norm(landmarks.places[_LANDMARKS] - fit.pose.joints, axis=1) * _HAS_LANDMARK,
        "vague": (landmarks.errors / ERRORS - 1)[_LANDMARKS].clip(0, 4) * _HAS_LANDMARK,
        "covered": 1.0 * np.isin(_ABOVE, [JOINT[name] for name in fit.outer.covered]),
        "one_sided": fit.outer.seen_from is not None,
        "unrecognised": max(RECOGNISED - score, 0),
    }


def fitted_joints(
    fit: BodyFit, scan: NormalisedScan, pins: Mapping[str, Floats], is_corrected: bool, marked: Collection[str] = ()
) -> Joints:
    """The skeleton, checked against the surface. An artist's correction is never refused, only doubted."""
    pose, found, score = fit.pose, measure_fit(fit.pose, metric_term(fit.outer, fit.pose)), scan.hypotheses[0].score
    variances = ((FACTORS[name] * sign) ** 2 for name, sign in signs_of_error(fit, found, score).items())
    confidence = confidence_from_error(np.sqrt(sum(variances, _USUAL**2)))
    unrecognised = score < UNRECOGNISED and np.median(confidence[BODY]) < DOUBTFUL
    # From one side, the views can only half agree. Every joint is then doubtful.
    unrecognised &= fit.outer.seen_from is None or fit.hypotheses[0].cost > ONE_SIDED_COST
    if not is_corrected and (fit.hypotheses[0].cost > UNEXPLAINABLE or unrecognised):
        raise NoPersonError(
            f"No human body fits the scan (the best leaves {found.unexplained:.0%} of its surface unexplained); "
            "check that it shows one whole person, or place markers."
        )
    if pose.is_caricature:
        confidence = with_more_error(confidence, DRAWN_ERROR * ~np.isin(ALL_JOINTS, list(marked)))
    confidence[len(BODY) :] = UNRESOLVED
    for hand in fit.hands:
        support, wrist = hand.support[1:].reshape(5, 4)[:, :3].ravel(), confidence[JOINT[f"{hand.side}_wrist"]]
        confidence[finger_bones(hand.side)] = np.minimum(UNRESOLVED + 0.8 * support, wrist)
    confidence = doubt_unseen(confidence, ALL_JOINTS, pose.joints, scan.outer)
    positions, tails = pose.joints.copy(), pose.skinned(template().tails).astype(float)
    for name, place in pins.items():
        tails[np.linalg.norm(tails - positions[JOINT[name]], axis=1) < 1e-4] = place
        positions[JOINT[name]], confidence[JOINT[name]] = place, 1.0
    skeleton = skeleton_shown(pose, fit.outer)
    confidence[np.isin(ALL_JOINTS, skeleton.absent)] = 0
    return Joints(skeleton, positions, tails, pose.rotations, confidence)
