"""A second source of hypotheses, for figures that no network takes for a person: caricatures fitted to the surface."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
from scipy.spatial import KDTree

from ..body_model.caricature import LEAST, PREFIX
from ..body_model.joint_limits import SPREAD, USUAL
from ..body_model.pose import Pose
from ..body_model.solver import FreeParameters, PointConstraint, Term, bounded_step
from ..body_model.template import JOINT, template
from ..detection.multiview_detection import Subject
from ..geometry.point_cloud import Cloud
from ..model.arrays import Floats
from ..model.rotations import unit
from ..model.skeleton import FRONT, HUMAN, LEFT, SIDES, UP, Role, kind_of, opposite
from ..scan.outer_surface import OuterSurface
from .caricature_views import recognise
from .fit_metrics import measure_fit, metric_term
from .icp_term import body_term
from .landmarks import BODY, Landmarks3D
from .limb_proposals import LIMBS, proposals
from .multi_start import Hypothesis, oddness

# Each round's number of points, its steps' tolerances in metres, and how many hypotheses go on from it.
ROUGH = 300, (0.09, 0.07, 0.06, 0.05), 14
MIDDLING = 600, (0.05, 0.04, 0.04, 0.03, 0.03), 4
FINE = 1000, (0.03, 0.03, 0.025, 0.025, 0.02, 0.02), 4
# As SCAN_WEIGHTS and SKIN_WEIGHTS. Ears, tails and armour stand off a doll, which must not swell out into the air.
DOLL_WEIGHTS = (2.0, 0.7), (1.5, 0.3)
SAME_HEADING = 1 + 2 * np.cos(np.radians(70))  # the trace of the turn between two
LOOSE_COST = 0.15  # of limbs that lie on none of the surface
FACE_COST = 0.15  # of a head whose detail is all at the back
FACELESS = 0.2  # how much more detail one side of a helmet or of hair may have by chance
HEELS_COST = 0.07  # of feet that point backwards
UPWARDS, INSTEP = 0.4, 0.02  # the cosine of a normal that faces up, and the mean lean that plainly shows the toes
LOOSE = 0.75  # the share of a limb on the surface, under which other places are tried for it
VIEWS_COST = 0.4  # of a doll that the views do not support at all
RIVAL = 0.12  # the most by which a doll's cost may exceed the best one's for the views to be asked about it
SUPPORTED, BY_CHANCE = 0.15, 0.3  # the support from which their landmarks are used, and that a wrong doll may get
FIGURE_COST = 0.55  # the most that a figure's best hypothesis has, once the views have judged it
HEAD_SHOWN, ARM_SHOWN = 0.25, 0.55  # the share of its head, and of one forearm or hand, that lies on the surface
TRUNK_DEPTH = 0.03  # metres: the least that its pelvis and chest lie under the surface
INNER_POINTS, INWARDS = 12, 0.6  # of each leg, with this cosine between their normals and the way to the other leg
# A doll's hands, feet and shoulders look alike in many poses, so they are held nearer their usual angles.
_HELD = {"wrist": 0.4, "ankle": 0.4, "toe": 0.2, "clavicle": 0.4}
_STIFFER = SPREAD * np.array([[_HELD.get(kind_of(name), 1)] for name in JOINT])
_IS_ARM = HUMAN.having(Role.ARM, Role.FINGER)[:, None]
_STRAIGHT, _AT_REST = USUAL * _IS_ARM, np.where(_IS_ARM, _STIFFER, np.minimum(_STIFFER, np.radians(1)))
_AT_REST[0], _AT_REST[[JOINT[f"{side}_hip"] for side in SIDES], 2] = SPREAD[0], np.radians(4)
_AT_REST[[JOINT["neck"], JOINT["head"]], 1] = np.radians(4)
_OPPOSITE = [JOINT[opposite(name)] for name in JOINT]
_MIRRORED = np.array([(-1, 1, -1) if opposite(name) == name else (1, 1, 1) for name in JOINT])
_LOWER_LEGS = [JOINT[f"{side}_{joint}"] for side in SIDES for joint in ("knee", "ankle", "toe")]
_LIMB_BONES = [bone for limb in LIMBS for bone in limb.bones]


class CaricatureSearch:
    """`cloud` has the surface's colours. `pins` hold in every hypothesis. It stands along one of the `ups`.

    A figure that `is_at_rest` is symmetric and stands straight, so its rest pose will be much as it was modelled.
    """

    def __init__(
        self,
        outer: OuterSurface,
        cloud: Cloud,
        pins: tuple[PointConstraint, ...] = (),
        is_at_rest: bool = False,
        ups: Sequence[Floats] = (),
    ) -> None:
        self.outer, self.pins, self.is_at_rest, self._detail = outer, pins, is_at_rest, _detail(outer, cloud)
        self.ups = ups

    def hypotheses(self, starts: Iterable[Pose]) -> list[Hypothesis]:
        """Best first."""
        rough = self._round(starts, *ROUGH)
        middling = self._round((each.pose for each in rough), *MIDDLING)
        return self._round(map(self._with_limbs_freed, middling), *FINE)

    def seen_by(self, subject: Subject, found: list[Hypothesis]) -> list[Hypothesis]:
        """The same in the order that the views put them in, with the first one drawn to their landmarks."""
        rivals = [each for each in found if each.cost < found[0].cost + RIVAL]
        seen = [recognise(each.pose, subject, self.outer.seen_from) for each in rivals]
        supports = np.array([each.support for each in seen])
        if supports.max() < SUPPORTED:
            return found
        costs = np.array([each.cost for each in rivals]) + VIEWS_COST * (min(supports.max(), BY_CHANCE) - supports)
        order = np.argsort(costs)
        pose, landmarks = rivals[order[0]].pose, seen[order[0]].landmarks
        turns, drawn = landmarks.bone_rotations(), [landmarks.constraint]
        turned = pose.turned_to({bone: turns[bone] for bone in _LIMB_BONES}).within_limits()
        starts = pose, self._fitted(turned, *MIDDLING[:2], drawn).pose
        best = min((self._fitted(start, *FINE[:2], drawn) for start in starts), key=lambda each: each.cost)
        ranked = [replace(best, cost=costs[order[0]]), *(replace(rivals[at], cost=costs[at]) for at in order[1:])]
        return ranked + found[len(rivals) :]

    def _round(self, poses: Iterable[Pose], count: int, tolerances: Sequence[float], kept: int) -> list[Hypothesis]:
        """The best few, and the best of each other heading, since only a close fit tells front from back."""
        found = sorted((self._fitted(pose, count, tolerances) for pose in poses), key=lambda each: each.cost)
        chosen = found[:kept]
        for each in found[kept:]:
            if all(np.trace(each.pose.heading.T @ other.pose.heading) < SAME_HEADING for other in chosen):
                chosen.append(each)
        return chosen

    def _fitted(self, pose: Pose, count: int, tolerances: Sequence[float], drawn: Sequence[Term] = ()) -> Hypothesis:
        free = FreeParameters(BODY, template().modes(PREFIX), scale=True)
        term = replace(body_term(self.outer, count, tolerances[0], pose), weights=DOLL_WEIGHTS)
        usual, spread = (_STRAIGHT, _AT_REST) if self.is_at_rest else (USUAL, _STIFFER)
        for tolerance in tolerances:
            terms: list[Term] = [replace(term, tolerance=tolerance), *self.pins, *drawn]
            pose = bounded_step(pose, terms, free, LEAST, usual, spread).within_sizes()
            if self.is_at_rest:
                pose = replace(pose, angles=(pose.angles + pose.angles[_OPPOSITE] * _MIRRORED) / 2)
        return Hypothesis(pose, Landmarks3D.of(pose), self._cost(pose))

    def _cost(self, pose: Pose) -> float:
        term = replace(metric_term(self.outer, pose), hair=1.0)  # a doll's head takes the shape of its hair
        loose = 1 - measure_fit(pose, term).touching[_LIMB_BONES].mean()
        bones = term.skin.bones[term.match(pose.posed(term.skin))[0].partners]
        on_head, insteps = bones == JOINT["head"], _insteps(pose, term.normals[np.isin(bones, _LOWER_LEGS)], self.ups)
        backwards = np.interp(insteps, (-INSTEP, INSTEP), (1, 0))
        ahead = term.normals[on_head] @ pose.rotations[JOINT["head"]] @ FRONT
        detail = self._detail[: len(on_head)][on_head]
        forwards = (detail - detail.mean()) @ ahead / (detail @ np.abs(ahead) + 1e-9) if on_head.any() else 0
        face = forwards - np.clip(forwards, -FACELESS, FACELESS)
        return float(term.misfit(pose) + oddness(pose) + LOOSE_COST * loose - FACE_COST * face + HEELS_COST * backwards)

    def _with_limbs_freed(self, best: Hypothesis) -> Pose:
        for limb in LIMBS:
            pose = best.pose
            if measure_fit(pose, metric_term(self.outer, pose)).touching[limb.bones[1:]].min() > LOOSE:
                continue
            for landmarks in proposals(limb, pose, self.outer, count=2):
                turns = landmarks.bone_rotations()
                start = pose.turned_to({bone: turns[bone] for bone in limb.bones}).within_limits()
                best = min(best, self._fitted(start, *MIDDLING[:2]), key=lambda each: each.cost)
        return best.pose


def is_figure(best: Hypothesis, outer: OuterSurface) -> bool:
    """Only a figure, and no vase or hoop, has a head, a trunk, an arm, and two legs that face each other."""
    joints, touching = best.pose.joints, measure_fit(best.pose, metric_term(outer, best.pose)).touching
    knees, ankles = (joints[[JOINT[f"{side}_{joint}"] for side in SIDES]] for joint in ("knee", "ankle"))
    (left, right), shin = (knees + ankles) / 2, (ankles - knees).mean(axis=0)
    offsets, gap = outer.points - (left + right) / 2, right - left
    is_between = (np.abs(offsets @ gap) < gap @ gap / 2) & (np.abs(offsets @ shin) < shin @ shin)
    facing, is_left = outer.normals[is_between] @ unit(gap), offsets[is_between] @ gap < 0
    inner = min(np.sum(facing[is_left] > INWARDS), np.sum(facing[~is_left] < -INWARDS))
    arm = touching[[JOINT[f"{side}_{joint}"] for side in SIDES for joint in ("elbow", "wrist")]].max()
    is_whole = touching[JOINT["head"]] > HEAD_SHOWN and arm > ARM_SHOWN and inner >= INNER_POINTS
    is_solid = outer.depth_of(joints[[JOINT["pelvis"], JOINT["chest"]]]).min() > TRUNK_DEPTH
    return bool(is_whole and is_solid and best.cost < FIGURE_COST + RIVAL)


def _insteps(pose: Pose, normals: Floats, ups: Sequence[Floats]) -> float:
    """How far those of the lower legs' normals that face up lean forwards too, as on the top of a foot."""
    up = max(ups, key=lambda up: float(up @ pose.heading @ UP), default=pose.heading @ UP)
    front = unit(np.cross(pose.heading @ LEFT, up))
    return float(np.sum(normals[normals @ up > UPWARDS] @ front) / max(len(normals), 1))


def _detail(outer: OuterSurface, cloud: Cloud) -> Floats:
    """How much the colour and the normal change round each point. A face has more of both than the back of a head."""
    near = outer.tree.query(outer.points, 7)[1]
    detail = 1 - np.einsum("nkc,nc->n", outer.normals[near], outer.normals) / near.shape[1]
    if cloud.colours is None:
        return detail
    colours = cloud.colours[KDTree(cloud.points).query(outer.points)[1]] / 255
    return detail + np.linalg.norm(colours[near] - colours[:, None], axis=2).mean(axis=1)
