"""Hands, close up: their points, their landmarks, and the terms that fit the fingers to both."""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from ..body_model.joint_limits import ANCESTORS, SPREAD, USUAL
from ..body_model.pose import Pose
from ..body_model.solver import FreeParameters, PointConstraint, Term, step
from ..body_model.template import JOINT, Skin, template
from ..detection.hand_network import detect_hand
from ..detection.multiview_detection import Subject
from ..geometry.nearest import NearestPoint
from ..geometry.point_cloud import Cloud, point_spacing
from ..model.arrays import Floats
from ..model.rotations import turn, unit
from ..model.skeleton import FINGERS, SIDES
from ..scan.outer_surface import OuterSurface, find_outer_surface
from ..triangulation.robust_triangulation import Rays, agreement
from ..views.camera_placement import ViewRig
from .icp_term import SurfaceTerm

HAND_SIZE = 0.45  # of a body's, as the fit's tolerances scale
HAND_TOLERANCE = 0.006  # metres
HAND_RADIUS = 0.125  # metres, as the network likes it framed
HAND_PIXELS = 112  # no scan is finer than this
HAND_VIEWS = ((0, 0), (50, 10), (-50, 10), (180, 0), (130, -10), (-130, -10))  # degrees round the hand, and along it
CURL_SPREAD = 12  # degrees by which a finger's curl differs from its neighbours'
REACH = 0.16  # metres from the knuckles within which a hand's points lie
CUFF = 0.015  # metres up the forearm that still count as hand
HAND_VOXEL = 0.007
FEWEST_POINTS = 150
COARSEST = 0.009  # metres between points, past which a scan cannot show fingers
LANDMARK_ERROR = 0.007  # metres
FOREARM_TWIST = 5  # degrees from its share
RESOLVED = 0.3  # the support that landmarks need to be believed
SURE = 0.5  # and that they need to tell which way a fist is turned
WRUNG = 2.2  # radians of the forearm, past which the surface must bear the landmarks out
TURNED = 1.05  # and past which it must not plainly contradict them
ILL_FITTING, PLAINLY = 0.45, 0.2  # their cost at which a hand without them is tried, and its lead at which it wins
TWISTS = (-1.6, 1.0)  # radians of the forearm, which are tried without landmarks
FIST_REACH = 0.13  # metres from the wrist: a hand that reaches further is no fist
FIST = ((0, 75), (0, 95), (0, 55))  # degrees of bend and lean, at each joint of a finger
FIST_THUMB = ((-10, 25), (-30, 15), (-35, 15))
# A fist is explained as well by a tiny hand as by curled fingers, so hands' sizes are bounded.
PROPORTIONS = {"size_hand_palm": (-1.5, 1.5), "size_hand_fingers": (-1.5, 1.5)}  # standard deviations
SHORTEST = 0.9  # of the template's hand, each against the length of its own arm and leg
_HAND = [JOINT[f"left_{kind}"] for kind in ("wrist", "middle_1", "middle_2", "middle_3")]
_LIMBS = [JOINT[f"left_{kind}"] for kind in ("shoulder", "elbow", "hip", "knee")]


def finger_bones(side: str) -> list[int]:
    return [JOINT[f"{side}_{finger}_{number}"] for finger in FINGERS for number in (1, 2, 3)]


@cache
def hand_landmark_skin(side: str) -> Skin:
    """The template's points for the hand network's landmarks."""
    body = template()
    fingers = np.reshape(finger_bones(side), (-1, 3))
    order = np.column_stack([fingers, fingers[:, 2] + len(body.joints)])
    return (body.bare_joints + body.tails)[np.append(JOINT[f"{side}_wrist"], order)]


@dataclass(frozen=True)
class Hand:
    side: str
    term: SurfaceTerm
    landmarks: Floats  # (21, 3)
    support: Floats  # (21,), from 0 to 1; zero where the scan does not resolve fingers

    @property
    def terms(self) -> list[Term]:
        if not self.support.any():
            return [self.term]
        errors = LANDMARK_ERROR * 0.6 / (self.support + 0.02)
        errors[:2] *= 2  # the network is vague about the wrist and the root of the thumb
        return [self.term, PointConstraint(hand_landmark_skin(self.side), self.landmarks, errors, 2.5)]


def find_hand(side: str, pose: Pose, cloud: Cloud, whole: OuterSurface, fingers: bool) -> Hand | None:
    """None where the scan has next to nothing at the end of that arm."""
    elbow, wrist, knuckle = (pose.joints[JOINT[f"{side}_{name}"]] for name in ("elbow", "wrist", "middle_1"))
    offsets = cloud.points - knuckle.astype(np.float32)
    near = cloud.where(np.flatnonzero(np.einsum("nc,nc->n", offsets, offsets) < (REACH * pose.scale) ** 2))
    # Leaving out the rest of the body also keeps it from hiding the hand.
    body = template().body
    own = ANCESTORS[body.bones, JOINT[f"{side}_elbow"]] > 0
    posed = pose.skinned(body)
    to_arm, to_rest = (NearestPoint(posed[part]).query(near.points, 0.0)[0] for part in (own, ~own))
    arm = near.where(to_arm < np.maximum(to_rest * 1.5, 0.012))
    if len(arm.points) < FEWEST_POINTS:
        return None
    spacing = point_spacing(arm.points)
    outer = find_outer_surface(arm.points, spacing, HAND_VOXEL)
    beyond = (outer.points - wrist) @ unit(unit(knuckle - wrist) + unit(wrist - elbow)) > -CUFF
    if beyond.sum() < FEWEST_POINTS / 5:
        return None
    points, normals = outer.points[beyond][:600], outer.normals[beyond][:600]
    if whole.seen_from is not None:
        normals = normals * np.sign(normals @ whole.seen_from)[:, None]
    apart = 1.3 * max(HAND_VOXEL, spacing)
    term = SurfaceTerm(template().hands[side], points, normals, apart, HAND_TOLERANCE, whole.seen_from, HAND_SIZE)
    if spacing > COARSEST or not fingers:
        return Hand(side, term, np.zeros((21, 3)), np.zeros(21))
    up = unit(points.mean(axis=0) - wrist + 0.3 * (knuckle - wrist))
    view_rig = replace(ViewRig.along(up, points), radius=HAND_RADIUS * pose.scale)
    cameras = [view_rig.camera(*view, HAND_PIXELS) for view in HAND_VIEWS]
    detections = Subject(arm, spacing, detect_hand).see(view_rig, cameras)
    landmarks, support = _landmarks(Rays.back_project(detections), view_rig.centre)
    return borne_out(pose, Hand(side, term, landmarks, support * (support.mean() > RESOLVED)))


def borne_out(pose: Pose, hand: Hand) -> Hand:
    """Without landmarks that wring the forearm, unless the surface agrees. The network can take a palm for a back."""
    if not hand.support.any() or (twist := abs(_twist_seen(pose, hand)[0])) < TURNED:
        return hand
    blind = replace(hand, support=np.zeros(21))
    if (cost := _cost(posed_hand(pose, hand), hand)) < ILL_FITTING and twist < WRUNG:
        return hand
    return blind if _cost(posed_hand(pose, blind), blind) <= cost - PLAINLY * (twist < WRUNG) else hand


def _twist_seen(pose: Pose, hand: Hand) -> tuple[float, Floats]:
    """The forearm's whole twist and the hand's rotation, as the landmarks have them."""
    wrist, elbow = JOINT[f"{hand.side}_wrist"], JOINT[f"{hand.side}_elbow"]
    both = pose.skinned(hand_landmark_skin(hand.side)), hand.landmarks
    palm = [(points[9] - points[0], points[5] - points[17]) for points in both]
    turned = pose.turned_to({wrist: turn(palm[0], palm[1]) @ pose.rotations[wrist]})
    return float((turned.angles[[wrist, elbow], 0].sum() + 3.4) % (2 * np.pi) - 3.4), turned.rotations[wrist]


def _landmarks(rays: Rays, near: Floats) -> tuple[Floats, Floats]:
    """The rays' crossings, and how well the views bear each out."""
    weights, points = rays.weights, np.tile(near, (21, 1))
    for error in LANDMARK_ERROR * np.array([4, 3, 2, 1.5, 1, 1]):
        points = rays.crossings(weights, points)
        agreeing = agreement(rays.distances(points), error)
        weights = rays.weights * agreeing * agreeing.mean(axis=1, keepdims=True) ** 2
    return points, np.mean(rays.weights * agreeing, axis=0)


def hand_prior(pose: Pose) -> tuple[Floats, Floats]:
    """Usual angles and their spread, given that fingers curl together and a forearm shares its hand's twist."""
    usual, spread = USUAL.copy(), SPREAD.copy()
    for side in SIDES:
        bones = np.reshape(finger_bones(side)[3:], (4, 3))
        curls = pose.angles[bones, 2]
        usual[bones, 2] = 0.45 * (curls.mean(axis=0) + curls.mean()) + 0.1 * USUAL[bones, 2]
        spread[bones, 2] = np.radians(CURL_SPREAD)
        twisting = [JOINT[f"{side}_elbow"], JOINT[f"{side}_wrist"]]
        usual[twisting, 0], spread[twisting[0], 0] = 0.45 * pose.angles[twisting, 0].sum(), np.radians(FOREARM_TWIST)
    return usual, spread


def with_likely_hands(pose: Pose) -> tuple[Pose, list[int]]:
    """The body with its hands' proportions within bounds, and the modes that were not."""
    body, shape = template(), pose.shape.copy()
    modes, size = [body.mode_names.index(name) for name in PROPORTIONS], body.mode_names.index("size_hand")
    shape[modes] = np.clip(shape[modes], *np.transpose(list(PROPORTIONS.values())))

    def share(shape: Floats) -> float:
        shaped = replace(pose, shape=shape)
        lengths = np.linalg.norm(shaped.shaped(body.tails) - shaped.bound_joints, axis=1)
        return float(lengths[_HAND].sum() / lengths[_LIMBS].sum())

    if (now := share(shape)) < (least := SHORTEST * share(0 * shape)):
        shape[size] += (least - now) / (share(shape + np.eye(len(shape))[size]) - now)
    return replace(pose, shape=shape), np.flatnonzero(shape != pose.shape).tolist()


def posed_hand(pose: Pose, hand: Hand) -> Pose:
    """The body with one hand turned and curled to lie on its points."""
    if hand.support.any():
        twist, rotation = _twist_seen(pose, hand)
        start = _twisted(pose, hand.side, twist).turned_to({JOINT[f"{hand.side}_wrist"]: rotation})
        return _settled(start.within_limits(), hand)
    starts = [pose, *(_twisted(pose, hand.side, twist) for twist in TWISTS)]
    return min((_settled(each, hand) for each in starts), key=lambda each: _cost(each, hand))


def clenched(pose: Pose, hand: Hand) -> tuple[Pose, Hand]:
    """As a fist, if that lies better on the hand's points. The network sees fingers in a lump, and is then ignored."""
    misfit, bones = hand.term.misfit(pose), np.reshape(finger_bones(hand.side), (5, 3))
    reach = np.linalg.norm(hand.term.points - pose.joints[JOINT[f"{hand.side}_wrist"]], axis=1)
    if np.quantile(reach, 0.98) > FIST_REACH:
        return pose, hand
    angles, blind = pose.angles.copy(), replace(hand, support=np.zeros(21))
    angles[bones[1:], 1:], angles[bones[0], 1:] = np.radians(FIST), np.radians(FIST_THUMB)
    angles[JOINT[f"{hand.side}_wrist"], 1:] = 0
    start = replace(pose, angles=angles)
    starts = [start, *(_twisted(start, hand.side, twist) for twist in (0, *TWISTS) if hand.support.mean() < SURE)]
    best = min((_settled(each, blind, fingers=False) for each in starts), key=lambda each: _cost(each, hand))
    return (best, blind) if hand.term.misfit(best) < misfit else (pose, hand)


def _settled(pose: Pose, hand: Hand, fingers: bool = True) -> Pose:
    wrist, elbow = JOINT[f"{hand.side}_wrist"], JOINT[f"{hand.side}_elbow"]
    free = FreeParameters([elbow, wrist, *finger_bones(hand.side)[: None if fingers else 3]])
    anchor = PointConstraint(template().joints[[wrist]], pose.joints[[wrist]], np.array([0.008]))
    terms = replace(hand, term=replace(hand.term, tolerance=0.015)).terms
    for _ in range(4):
        pose = step(pose, [anchor, *terms], free, *hand_prior(pose))
    return pose


def _cost(pose: Pose, hand: Hand) -> float:
    return float(hand.term.misfit(pose) + 0.01 * pose.angles[JOINT[f"{hand.side}_wrist"], 0] ** 2)


def _twisted(pose: Pose, side: str, twist: float) -> Pose:
    """With the forearm and the wrist sharing a twist equally."""
    angles = pose.angles.copy()
    angles[[JOINT[f"{side}_elbow"], JOINT[f"{side}_wrist"]], 0] = twist / 2
    return replace(pose, angles=angles)
