"""The body fit: find the basin, look at the hands, polish everything together, and check the result."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from ..body_model.joint_limits import ANCESTORS
from ..body_model.pose import Pose
from ..body_model.solver import FreeParameters, PointConstraint, Term, step
from ..body_model.template import JOINT, template
from ..model.arrays import Floats
from ..model.corrections import UNCORRECTED, Corrections
from ..model.settings import Settings
from ..model.skeleton import ALL_JOINTS, HUMAN, SIDES, Joints
from ..scan.outer_surface import OuterSurface
from ..triangulation.normalised_scan import NormalisedScan
from ..triangulation.truncation import doubt_unseen
from .confidence import joint_confidence, refuse_if_unexplained
from .fit_metrics import measure_fit, metric_term
from .hands import Hand, find_hand, hand_prior, posed_hand
from .hypotheses import cropped_detections, orientation_hypotheses
from .icp_term import body_term
from .landmarks import BODY, LANDMARK, LANDMARK_NAMES, Landmarks3D, landmark_skin
from .limb_proposals import LIMBS
from .loose_clothing import without_skirt
from .multi_start import Hypothesis, MultiStart

POLISH_POINTS, POLISH_STEPS = 2000, 3
POLISH_TOLERANCE = 0.015  # metres
PIN_ERROR = 0.0003  # metres
BASIN = 0.05  # metres: a pin further than this from its joint may belong to another basin
OVERRULED = 0.07  # metres: a landmark this far from the best hypothesis was wrong


@dataclass(frozen=True)
class BodyFit:
    pose: Pose
    outer: OuterSurface  # what it was fitted to
    landmarks: Landmarks3D  # what the pose was drawn to
    hands: tuple[Hand, ...]
    hypotheses: tuple[Hypothesis, ...]  # all that were tried, the chosen one first


def fit_body(scan: NormalisedScan, seen: Landmarks3D, settings: Settings) -> BodyFit:
    search = MultiStart(without_skirt(scan.outer, seen), seen)
    search.explore(lambda: orientation_hypotheses(scan))
    search.redetect(lambda pose: cropped_detections(scan, pose))
    return _finished(search, scan, settings, ())


def refit_body(
    fit: BodyFit,
    scan: NormalisedScan,
    seen: Landmarks3D,
    settings: Settings,
    corrections: Corrections,
    pins: Mapping[str, Floats],
) -> BodyFit:
    """An earlier fit, brought into line with new landmarks and with the artist's corrections."""
    outer, landmarks, constraints = fit.outer, _inlier_landmarks(seen, fit.hypotheses[0]), _pin_constraints(pins)
    far = [name for name, place in pins.items() if np.linalg.norm(place - fit.pose.joints[JOINT[name]]) > BASIN]
    turned = corrections.flip_front or corrections.swap_arms or corrections.swap_legs
    if not far and not turned:
        landmarks = landmarks.moved(dict(pins))
        return replace(
            fit, pose=_polished(fit.pose, outer, landmarks, fit.hands, settings, constraints), landmarks=landmarks
        )
    beyond = ANCESTORS[landmark_skin().bones][:, [JOINT[name] for name in far]].any(axis=1)
    landmarks = landmarks.corrected(corrections).moved(dict(pins), forget=tuple(np.array(LANDMARK_NAMES)[beyond]))
    search = MultiStart(outer, landmarks, constraints)
    search.attempt(landmarks, None if turned else fit.pose)
    for limb in LIMBS:
        if set(limb.joints[1:]) & set(far):
            search.move(limb)
    return _finished(search, scan, settings, constraints)


def fitted_joints(
    fit: BodyFit, outer: OuterSurface, score: float, corrections: Corrections, pins: Mapping[str, Floats]
) -> Joints:
    """The skeleton, checked against the surface. An artist's correction is never refused, only doubted.

    `outer` is the whole scan's, cloth and all, and `score` is that of the views' best hypothesis of the person.
    """
    found = measure_fit(fit.pose, metric_term(fit.outer))
    confidence = joint_confidence(fit.pose.joints, found, fit.outer, fit.landmarks, fit.hands, fit.hypotheses, score)
    if corrections == UNCORRECTED:
        refuse_if_unexplained(fit.hypotheses[0], found, score, confidence)
    confidence = doubt_unseen(confidence, ALL_JOINTS, fit.pose.joints, outer)
    positions, tails = fit.pose.joints.copy(), fit.pose.skinned(template().tails).astype(float)
    for name, place in pins.items():
        tails[np.linalg.norm(tails - positions[JOINT[name]], axis=1) < 1e-4] = place
        positions[JOINT[name]], confidence[JOINT[name]] = place, 1.0
    return Joints(HUMAN, positions, tails, fit.pose.rotations, confidence)


def _finished(
    search: MultiStart, scan: NormalisedScan, settings: Settings, pins: tuple[PointConstraint, ...]
) -> BodyFit:
    best, outer = search.best, search.outer
    landmarks = _inlier_landmarks(search.seen, best)
    pose = _polished(best.pose, outer, landmarks, (), settings, pins)
    hands = tuple(hand for side in SIDES if (hand := find_hand(side, pose, scan.cloud, outer, settings.fingers)))
    for hand in hands:
        pose = posed_hand(pose, hand)
    hypotheses = tuple(sorted(search.hypotheses, key=lambda hypothesis: hypothesis.cost))
    return BodyFit(_polished(pose, outer, landmarks, hands, settings, pins), outer, landmarks, hands, hypotheses)


def _inlier_landmarks(seen: Landmarks3D, best: Hypothesis) -> Landmarks3D:
    """The views' landmarks, but those of the best hypothesis wherever the surface has overruled them."""
    reached = best.pose.skinned(landmark_skin())
    apart = [np.linalg.norm(landmarks.places - reached, axis=1) for landmarks in (seen, best.landmarks)]
    overruled = (apart[0] > OVERRULED) & (apart[1] < apart[0])
    overruled[LANDMARK["pelvis"]] = False
    places = np.where(overruled[:, None], best.landmarks.places, seen.places)
    return Landmarks3D(places, np.where(overruled, best.landmarks.errors, seen.errors))


def _pin_constraints(pins: Mapping[str, Floats]) -> tuple[PointConstraint, ...]:
    joints = template().joints[[JOINT[name] for name in pins]]
    return (PointConstraint(joints, np.array(list(pins.values())), np.full(len(pins), PIN_ERROR)),) if pins else ()


def _polished(
    pose: Pose,
    outer: OuterSurface,
    landmarks: Landmarks3D,
    hands: tuple[Hand, ...],
    settings: Settings,
    pins: tuple[PointConstraint, ...],
) -> Pose:
    body = template()
    terms: list[Term] = [body_term(outer, POLISH_POINTS, POLISH_TOLERANCE), landmarks.constraint, *pins]
    terms += [term for hand in hands for term in hand.terms]
    modes = body.modes("build", "size", "layer", *(() if settings.symmetric else ("uneven",)))
    pose = replace(pose, shape=pose.shape * np.isin(np.arange(len(pose.shape)), modes))
    free = FreeParameters(range(len(ALL_JOINTS)) if hands or pins else BODY, modes, scale=True)
    for _ in range(POLISH_STEPS):
        pose = step(pose, terms, free, *hand_prior(pose))
    return pose
