"""The body fit: find the basin, look at the hands, polish everything together, and check the result."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Floats
from ..estimate import UNCORRECTED, Corrections
from ..geometric.truncation import doubt_unseen
from ..scan.shell import Shell
from ..settings import Settings
from ..skeleton import ALL_JOINTS, SIDES, Joints
from ..studio import Studio
from .anatomy import LINEAGE
from .contact import body_contact
from .hands import Hand, find_hand, hand_prior, posed_hand
from .limbs import LIMBS
from .marks import BODY, MARK, MARKED, Marks, marked_skin
from .opinions import closer_looks, earlier_sightings
from .pose import Pose
from .review import judging, review
from .search import Search, Trial
from .skirts import without_skirt
from .solver import Freedom, Pulls, Term, step
from .template import JOINT, template
from .verdict import joint_confidence, refuse_if_unexplained

POLISH_POINTS, POLISH_STEPS = 2000, 3
POLISH_TOLERANCE = 0.015  # metres
PIN_ERROR = 0.0003  # metres
NUDGE = 0.05  # metres: a pin further than this from its joint may belong to another basin
OVERRULED = 0.07  # metres: a mark this far from the best trial was wrong


@dataclass(frozen=True)
class BodyFit:
    pose: Pose
    shell: Shell  # what it was fitted to
    marks: Marks  # what the pose was drawn to
    hands: tuple[Hand, ...]
    rivals: tuple[Trial, ...]  # every trial of the search, the chosen one first


def fit_body(studio: Studio, seen: Marks, settings: Settings) -> BodyFit:
    search = Search(without_skirt(studio.shell, seen), seen)
    search.explore(lambda: earlier_sightings(studio))
    search.look_again(lambda pose: closer_looks(studio, pose))
    return _finished(search, studio, settings, ())


def refit_body(
    fit: BodyFit,
    studio: Studio,
    seen: Marks,
    settings: Settings,
    corrections: Corrections,
    pins: Mapping[str, Floats],
) -> BodyFit:
    """An earlier fit, brought into line with new marks and with the artist's corrections."""
    shell, marks, held = fit.shell, _borne_out(seen, fit.rivals[0]), _pin_pulls(pins)
    far = [name for name, place in pins.items() if np.linalg.norm(place - fit.pose.joints[JOINT[name]]) > NUDGE]
    turned = corrections.flip_front or corrections.swap_arms or corrections.swap_legs
    if not far and not turned:
        marks = marks.moved(dict(pins))
        return replace(fit, pose=_polished(fit.pose, shell, marks, fit.hands, settings, held), marks=marks)
    beyond = LINEAGE[marked_skin().bones][:, [JOINT[name] for name in far]].any(axis=1)
    marks = marks.corrected(corrections).moved(dict(pins), forget=tuple(np.array(MARKED)[beyond]))
    search = Search(shell, marks, held)
    search.attempt(marks, None if turned else fit.pose)
    for limb in LIMBS:
        if set(limb.joints[1:]) & set(far):
            search.move(limb)
    return _finished(search, studio, settings, held)


def fitted_joints(
    fit: BodyFit, shell: Shell, merit: float, corrections: Corrections, pins: Mapping[str, Floats]
) -> Joints:
    """The skeleton, checked against the surface. An artist's correction is never refused, only doubted.

    `shell` is the whole scan's, cloth and all, and `merit` is that of the views' best sighting of the person.
    """
    found = review(fit.pose, judging(fit.shell))
    confidence = joint_confidence(fit.pose.joints, found, fit.shell, fit.marks, fit.hands, fit.rivals, merit)
    if corrections == UNCORRECTED:
        refuse_if_unexplained(fit.rivals[0], found, merit, confidence)
    confidence = doubt_unseen(confidence, ALL_JOINTS, fit.pose.joints, shell)
    positions, tails = fit.pose.joints.copy(), fit.pose.skinned(template().tails).astype(float)
    for name, place in pins.items():
        tails[np.linalg.norm(tails - positions[JOINT[name]], axis=1) < 1e-4] = place
        positions[JOINT[name]], confidence[JOINT[name]] = place, 1.0
    return Joints(ALL_JOINTS, positions, tails, fit.pose.rotations, confidence)


def _finished(search: Search, studio: Studio, settings: Settings, pins: tuple[Pulls, ...]) -> BodyFit:
    best, shell = search.best, search.shell
    marks = _borne_out(search.seen, best)
    pose = _polished(best.pose, shell, marks, (), settings, pins)
    hands = tuple(hand for side in SIDES if (hand := find_hand(side, pose, studio.cloud, shell, settings.fingers)))
    for hand in hands:
        pose = posed_hand(pose, hand)
    rivals = tuple(sorted(search.trials, key=lambda trial: trial.cost))
    return BodyFit(_polished(pose, shell, marks, hands, settings, pins), shell, marks, hands, rivals)


def _borne_out(seen: Marks, best: Trial) -> Marks:
    """The views' marks, but those of the best trial wherever the surface has overruled them."""
    reached = best.pose.skinned(marked_skin())
    apart = [np.linalg.norm(marks.places - reached, axis=1) for marks in (seen, best.marks)]
    overruled = (apart[0] > OVERRULED) & (apart[1] < apart[0])
    overruled[MARK["pelvis"]] = False
    places = np.where(overruled[:, None], best.marks.places, seen.places)
    return Marks(places, np.where(overruled, best.marks.errors, seen.errors))


def _pin_pulls(pins: Mapping[str, Floats]) -> tuple[Pulls, ...]:
    joints = template().joints[[JOINT[name] for name in pins]]
    return (Pulls(joints, np.array(list(pins.values())), np.full(len(pins), PIN_ERROR)),) if pins else ()


def _polished(
    pose: Pose, shell: Shell, marks: Marks, hands: tuple[Hand, ...], settings: Settings, pins: tuple[Pulls, ...]
) -> Pose:
    body = template()
    terms: list[Term] = [body_contact(shell, POLISH_POINTS, POLISH_TOLERANCE), marks.pulls, *pins]
    terms += [term for hand in hands for term in hand.terms]
    modes = body.modes("build", "size", "layer", *(() if settings.symmetric else ("uneven",)))
    pose = replace(pose, shape=pose.shape * np.isin(np.arange(len(pose.shape)), modes))
    free = Freedom(range(len(ALL_JOINTS)) if hands or pins else BODY, modes, scale=True)
    for _ in range(POLISH_STEPS):
        pose = step(pose, terms, free, *hand_prior(pose))
    return pose
