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
from .fit_metrics import judging, review
from .hands import Hand, find_hand, hand_prior, posed_hand
from .hypotheses import closer_looks, earlier_sightings
from .icp_term import body_contact
from .landmarks import BODY, MARK, MARKED, Landmarks3D, marked_skin
from .limb_proposals import LIMBS
from .loose_clothing import without_skirt
from .multi_start import Hypothesis, MultiStart

POLISH_POINTS, POLISH_STEPS = 2000, 3
POLISH_TOLERANCE = 0.015  # metres
PIN_ERROR = 0.0003  # metres
NUDGE = 0.05  # metres: a pin further than this from its joint may belong to another basin
OVERRULED = 0.07  # metres: a mark this far from the best trial was wrong


@dataclass(frozen=True)
class BodyFit:
    pose: Pose
    shell: OuterSurface  # what it was fitted to
    marks: Landmarks3D  # what the pose was drawn to
    hands: tuple[Hand, ...]
    hypotheses: tuple[Hypothesis, ...]  # every trial of the search, the chosen one first


def fit_body(studio: NormalisedScan, seen: Landmarks3D, settings: Settings) -> BodyFit:
    search = MultiStart(without_skirt(studio.shell, seen), seen)
    search.explore(lambda: earlier_sightings(studio))
    search.look_again(lambda pose: closer_looks(studio, pose))
    return _finished(search, studio, settings, ())


def refit_body(
    fit: BodyFit,
    studio: NormalisedScan,
    seen: Landmarks3D,
    settings: Settings,
    corrections: Corrections,
    pins: Mapping[str, Floats],
) -> BodyFit:
    """An earlier fit, brought into line with new marks and with the artist's corrections."""
    shell, marks, held = fit.shell, _inlier_landmarks(seen, fit.hypotheses[0]), _pin_pulls(pins)
    far = [name for name, place in pins.items() if np.linalg.norm(place - fit.pose.joints[JOINT[name]]) > NUDGE]
    turned = corrections.flip_front or corrections.swap_arms or corrections.swap_legs
    if not far and not turned:
        marks = marks.moved(dict(pins))
        return replace(fit, pose=_polished(fit.pose, shell, marks, fit.hands, settings, held), marks=marks)
    beyond = ANCESTORS[marked_skin().bones][:, [JOINT[name] for name in far]].any(axis=1)
    marks = marks.corrected(corrections).moved(dict(pins), forget=tuple(np.array(MARKED)[beyond]))
    search = MultiStart(shell, marks, held)
    search.attempt(marks, None if turned else fit.pose)
    for limb in LIMBS:
        if set(limb.joints[1:]) & set(far):
            search.move(limb)
    return _finished(search, studio, settings, held)


def fitted_joints(
    fit: BodyFit, shell: OuterSurface, merit: float, corrections: Corrections, pins: Mapping[str, Floats]
) -> Joints:
    """The skeleton, checked against the surface. An artist's correction is never refused, only doubted.

    `shell` is the whole scan's, cloth and all, and `merit` is that of the views' best sighting of the person.
    """
    found = review(fit.pose, judging(fit.shell))
    confidence = joint_confidence(fit.pose.joints, found, fit.shell, fit.marks, fit.hands, fit.hypotheses, merit)
    if corrections == UNCORRECTED:
        refuse_if_unexplained(fit.hypotheses[0], found, merit, confidence)
    confidence = doubt_unseen(confidence, ALL_JOINTS, fit.pose.joints, shell)
    positions, tails = fit.pose.joints.copy(), fit.pose.skinned(template().tails).astype(float)
    for name, place in pins.items():
        tails[np.linalg.norm(tails - positions[JOINT[name]], axis=1) < 1e-4] = place
        positions[JOINT[name]], confidence[JOINT[name]] = place, 1.0
    return Joints(HUMAN, positions, tails, fit.pose.rotations, confidence)


def _finished(
    search: MultiStart, studio: NormalisedScan, settings: Settings, pins: tuple[PointConstraint, ...]
) -> BodyFit:
    best, shell = search.best, search.shell
    marks = _inlier_landmarks(search.seen, best)
    pose = _polished(best.pose, shell, marks, (), settings, pins)
    hands = tuple(hand for side in SIDES if (hand := find_hand(side, pose, studio.cloud, shell, settings.fingers)))
    for hand in hands:
        pose = posed_hand(pose, hand)
    hypotheses = tuple(sorted(search.trials, key=lambda trial: trial.cost))
    return BodyFit(_polished(pose, shell, marks, hands, settings, pins), shell, marks, hands, hypotheses)


def _inlier_landmarks(seen: Landmarks3D, best: Hypothesis) -> Landmarks3D:
    """The views' marks, but those of the best trial wherever the surface has overruled them."""
    reached = best.pose.skinned(marked_skin())
    apart = [np.linalg.norm(marks.places - reached, axis=1) for marks in (seen, best.marks)]
    overruled = (apart[0] > OVERRULED) & (apart[1] < apart[0])
    overruled[MARK["pelvis"]] = False
    places = np.where(overruled[:, None], best.marks.places, seen.places)
    return Landmarks3D(places, np.where(overruled, best.marks.errors, seen.errors))


def _pin_pulls(pins: Mapping[str, Floats]) -> tuple[PointConstraint, ...]:
    joints = template().joints[[JOINT[name] for name in pins]]
    return (PointConstraint(joints, np.array(list(pins.values())), np.full(len(pins), PIN_ERROR)),) if pins else ()


def _polished(
    pose: Pose,
    shell: OuterSurface,
    marks: Landmarks3D,
    hands: tuple[Hand, ...],
    settings: Settings,
    pins: tuple[PointConstraint, ...],
) -> Pose:
    body = template()
    terms: list[Term] = [body_contact(shell, POLISH_POINTS, POLISH_TOLERANCE), marks.pulls, *pins]
    terms += [term for hand in hands for term in hand.terms]
    modes = body.modes("build", "size", "layer", *(() if settings.symmetric else ("uneven",)))
    pose = replace(pose, shape=pose.shape * np.isin(np.arange(len(pose.shape)), modes))
    free = FreeParameters(range(len(ALL_JOINTS)) if hands or pins else BODY, modes, scale=True)
    for _ in range(POLISH_STEPS):
        pose = step(pose, terms, free, *hand_prior(pose))
    return pose
