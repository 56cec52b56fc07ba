"""How far each fitted joint can be trusted, and whether the fit as a whole explains the scan."""

from collections.abc import Sequence

import numpy as np

from ..body_model.joint_limits import PARENTS
from ..body_model.template import JOINT
from ..model.arrays import Floats
from ..model.errors import VolPoseError
from ..model.skeleton import ALL_JOINTS, BODY_JOINTS, DOUBTFUL, PAPER_JOINTS, confidence_from_error, kind_of
from ..scan.outer_surface import OuterSurface
from .fit_metrics import FitMetrics
from .hands import Hand, finger_bones
from .landmarks import ERRORS, LANDMARK, Landmarks3D
from .multi_start import Hypothesis

# Metres of error to expect of a joint that shows no sign of trouble: the deeper it lies, the more.
USUAL_ERROR = {"elbow": 0.006, "wrist": 0.004, "ankle": 0.005, "knee": 0.013, "shoulder": 0.013, "head": 0.013}
DEEP_ERROR = 0.024
RECOGNISED = 0.33  # a hypothesis's score, below which the views doubt that this is a person
UNRECOGNISED = 0.2  # an animal can reach 0.18
PRESENT = 0.25  # a head, hand or foot with less of its skin on the scan is missing from it
TEMPERATURE = 0.03  # a difference in cost at which another hypothesis is a third as likely
UNEXPLAINABLE = 0.62  # a cost
UNRESOLVED = 0.2  # the confidence of fingers that are only relaxed
_ABOVE = np.maximum(PARENTS, 0)
_LANDMARKS = [LANDMARK.get(name, LANDMARK["neck"]) for name in ALL_JOINTS]
_HAS_LANDMARK = np.isin(ALL_JOINTS, PAPER_JOINTS[1:])
_IS_END = np.isin([kind_of(name) for name in ALL_JOINTS], ("head", "wrist", "ankle", "toe"))
_USUAL = np.array([USUAL_ERROR.get(kind_of(name), DEEP_ERROR) for name in ALL_JOINTS])


def _surface_errors(found: FitMetrics) -> Floats:
    """(joints,): the metres of error that the metrics predict. The factors are fitted to the benchmark's seed 0."""

    def either_side(values: Floats) -> Floats:
        return (values + values[_ABOVE]) / 2

    absent = 0.3 * np.maximum(PRESENT - found.touching, 0) * _IS_END
    signs = (_USUAL, absent, 0.042 * either_side(1 - found.touching), 1.4 * either_side(found.buried))
    return np.hypot(np.linalg.norm(signs, axis=0), 0.2 * found.unexplained)


def joint_confidence(
    joints: Floats,
    found: FitMetrics,
    outer: OuterSurface,
    landmarks: Landmarks3D,
    hands: Sequence[Hand],
    hypotheses: Sequence[Hypothesis],
    score: float,
) -> Floats:
    """(joints,): from the surface, from the views, and from other hypotheses that explain the scan as well."""
    odds = np.exp((hypotheses[0].cost - np.array([each.cost for each in hypotheses])) / TEMPERATURE)
    apart = np.array([np.linalg.norm(each.pose.joints - hypotheses[0].pose.joints, axis=1) for each in hypotheses])
    errors = (
        _surface_errors(found),
        1.5 * odds @ apart / odds.sum(),
        0.2 * np.linalg.norm(landmarks.places[_LANDMARKS] - joints, axis=1) * _HAS_LANDMARK,
        0.01 * (landmarks.errors / ERRORS - 1)[_LANDMARKS].clip(0, 4) * _HAS_LANDMARK,
        0.02 * np.isin(_ABOVE, [JOINT[name] for name in outer.covered]),
        np.full(len(joints), np.hypot(0.018 * (outer.seen_from is not None), 0.4 * max(RECOGNISED - score, 0))),
    )
    confidence = confidence_from_error(np.linalg.norm(errors, axis=0))
    confidence[len(BODY_JOINTS) :] = UNRESOLVED
    for hand in hands:
        support = hand.support[1:].reshape(5, 4)[:, :3].ravel()
        wrist = confidence[JOINT[f"{hand.side}_wrist"]]
        confidence[finger_bones(hand.side)] = np.minimum(UNRESOLVED + 0.8 * support, wrist)
    return confidence


def refuse_if_unexplained(best: Hypothesis, found: FitMetrics, score: float, confidence: Floats) -> None:
    unrecognised = score < UNRECOGNISED and np.median(confidence[: len(BODY_JOINTS)]) < DOUBTFUL
    if best.cost > UNEXPLAINABLE or unrecognised:
        raise VolPoseError(
            f"No human body fits the scan (the best leaves {found.unexplained:.0%} of its surface unexplained); "
            "check that it shows one whole person, or try the Geometric method."
        )
