"""The body fit: find the basin, look at the hands, and polish everything together."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np

from ..body_model.joint_limits import ANCESTORS
from ..body_model.pose import Pose
from ..body_model.solver import FreeParameters, PointConstraint, Term, step
from ..body_model.template import JOINT, template
from ..geometry.spheres import Sphere
from ..model.arrays import Floats
from ..model.corrections import Corrections
from ..model.parallel import parallel_map
from ..model.settings import Settings
from ..model.skeleton import ALL_JOINTS, SIDES, opposite
from ..scan.outer_surface import OuterSurface
from ..triangulation.normalised_scan import NormalisedScan
from .extents import skeleton_shown
from .hands import Hand, clenched, find_hand, hand_prior, posed_hand, with_likely_hands
from .held_objects import clear_of, held_balls, with_plain_hands
from .hypotheses import cropped_detections, orientation_hypotheses
from .icp_term import body_term
from .landmarks import BODY, LANDMARK, LANDMARK_NAMES, Landmarks3D, landmark_skin
from .limb_proposals import LIMBS, is_drawn_up
from .loose_clothing import robed_prior, under_cloth, without_skirt
from .multi_start import Hypothesis, MultiStart

POLISH_POINTS, POLISH_STEPS = 2000, 3
POLISH_TOLERANCE = 0.015  # metres
BASIN = 0.05  # metres: a pin further than this from its joint may belong to another basin
ENLARGED, FOLDED_KNEE = 1.3, np.radians(45)  # the body's scale in the working space, and the bend of both knees
ADULT_POINTS = 7500  # of an outer surface, in loose clothes
_KNEES = [JOINT[f"{side}_knee"] for side in SIDES]
NO_SKIRT = 0.09  # the cost that it is worth to explain the cloth too
OVERRULED = 0.07  # metres: a landmark this far from the best hypothesis was wrong


@dataclass(frozen=True)
class BodyFit:
    pose: Pose
    outer: OuterSurface  # what it was fitted to
    landmarks: Landmarks3D  # what the pose was drawn to
    hands: tuple[Hand, ...]
    hypotheses: tuple[Hypothesis, ...]  # all that were tried, the chosen one first
    balls: tuple[Sphere, ...] = ()  # in the hands, which `outer` lacks


def fit_body(scan: NormalisedScan, seen: Landmarks3D, settings: Settings) -> BodyFit:
    search = _explored(scan, without_skirt(scan.outer, seen), seen)
    pose = search.best.pose
    if pose.scale > ENLARGED and is_drawn_up(pose) and pose.angles[_KNEES, 1].min() > FOLDED_KNEE:
        # The views took the folded legs for short ones, and the room between them may have passed for a skirt.
        size = max(len(scan.outer.points) / ADULT_POINTS, 1) ** 0.5
        skirted = search.outer.covered and _explored(scan, replace(search.outer, size=size), seen)
        search = _explored(scan, replace(scan.outer, size=size), seen)
        search = skirted if skirted and skirted.best.cost < search.best.cost - NO_SKIRT else search
    return finished(search, scan, settings, held_balls(search.outer, search.best.pose))


def _explored(scan: NormalisedScan, outer: OuterSurface, seen: Landmarks3D) -> MultiStart:
    search = MultiStart(outer, under_cloth(seen, outer))
    search.explore(under_cloth(landmarks, outer) for landmarks in orientation_hypotheses(scan))
    search.redetect(lambda pose: cropped_detections(scan, pose))
    return search


def refit_body(
    fit: BodyFit,
    scan: NormalisedScan,
    seen: Landmarks3D,
    settings: Settings,
    corrections: Corrections,
    pins: Mapping[str, Floats],
) -> BodyFit:
    """An earlier fit, brought into line with new landmarks and with the artist's corrections."""
    landmarks = _inlier_landmarks(under_cloth(seen, fit.outer), fit.hypotheses[0])
    constraints = (PointConstraint.pinning(template().joints, pins),) if pins else ()
    far = [name for name, place in pins.items() if np.linalg.norm(place - fit.pose.joints[JOINT[name]]) > BASIN]
    turned = corrections.flip_front or corrections.swap_arms or corrections.swap_legs
    if not far and not turned:
        return _polished(replace(fit, landmarks=landmarks.moved(pins)), settings, constraints)
    beyond = ANCESTORS[landmark_skin().bones][:, [JOINT[name] for name in far]].any(axis=1)
    landmarks = landmarks.corrected(corrections).moved(pins, forget=np.array(LANDMARK_NAMES)[beyond])
    stumps = tuple((opposite(root) if corrections.flip_front else root, reach) for root, reach in fit.outer.stumps)
    search = MultiStart(replace(fit.outer, stumps=stumps), landmarks, constraints)
    search.attempt(landmarks, None if turned else fit.pose)
    for limb in LIMBS:
        if set(limb.joints[1:]) & set(far):
            search.move(limb)
    return finished(search, scan, settings, fit.balls)


def finished(search: MultiStart, scan: NormalisedScan, settings: Settings, balls: tuple[Sphere, ...] = ()) -> BodyFit:
    best, outer, hypotheses = search.best, search.outer, tuple(sorted(search.hypotheses, key=lambda each: each.cost))
    cloud, pose = scan.cloud, with_plain_hands(best.pose) if balls else best.pose
    if balls:
        cloud, own = cloud.where(clear_of(balls, cloud.points)), clear_of(balls, outer.points)
        outer = replace(outer, points=outer.points[own], normals=outer.normals[own])
    fit = BodyFit(pose, outer, _inlier_landmarks(search.seen, best), (), hypotheses, balls)
    pose = _polished(fit, settings, search.pins).pose
    sides = [side for side in SIDES if f"{side}_wrist" not in skeleton_shown(pose, outer).absent]
    hands = list(filter(None, parallel_map(lambda side: find_hand(side, pose, cloud, outer, settings.fingers), sides)))
    fit = _polished(replace(fit, pose=reduce(posed_hand, hands, pose), hands=tuple(hands)), settings, search.pins)
    pose = fit.pose
    for index, hand in enumerate(hands):  # only now is the wrist sure enough to tell a fist
        pose, hands[index] = clenched(pose, hand)
    return fit if pose is fit.pose else _polished(replace(fit, pose=pose, hands=tuple(hands)), settings, search.pins)


def _inlier_landmarks(seen: Landmarks3D, best: Hypothesis) -> Landmarks3D:
    """The views' landmarks, but those of the best hypothesis wherever the surface has overruled them."""
    reached = best.pose.skinned(landmark_skin())
    apart = [np.linalg.norm(landmarks.places - reached, axis=1) for landmarks in (seen, best.landmarks)]
    overruled = (apart[0] > OVERRULED) & (apart[1] < apart[0])
    overruled[LANDMARK["pelvis"]] = False
    places = np.where(overruled[:, None], best.landmarks.places, seen.places)
    return Landmarks3D(places, np.where(overruled, best.landmarks.errors, seen.errors))


def _polished(fit: BodyFit, settings: Settings, pins: tuple[PointConstraint, ...]) -> BodyFit:
    terms: list[Term] = [body_term(fit.outer, POLISH_POINTS, POLISH_TOLERANCE), fit.landmarks.constraint, *pins]
    terms += [term for hand in fit.hands for term in hand.terms]
    modes = template().modes("build", "size", "layer", *(() if settings.symmetric else ("uneven",)))
    pose = replace(fit.pose, shape=fit.pose.shape * np.isin(np.arange(len(fit.pose.shape)), modes))
    bones = range(len(ALL_JOINTS)) if fit.hands or pins else BODY
    for _ in range(POLISH_STEPS):
        pose, held = with_likely_hands(pose)
        modes = [mode for mode in modes if mode not in held]
        pose = step(
            pose, terms, FreeParameters(bones, modes, scale=True), *robed_prior(fit.outer, pose, *hand_prior(pose))
        )
    return replace(fit, pose=with_likely_hands(pose)[0])
