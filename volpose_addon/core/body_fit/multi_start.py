"""Finding the right basin: hypotheses are fitted roughly, and the surface decides between them."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from ..body_model.pose import Pose
from ..body_model.solver import SHAPE_TAIL, FreeParameters, PointConstraint, pose_prior_cost, step
from ..body_model.template import JOINT, template
from ..model.corrections import Corrections
from ..model.skeleton import LEFT, SIDES
from ..scan.outer_surface import OuterSurface
from .fit_metrics import FitMetrics, measure_fit, metric_term
from .icp_term import body_term
from .landmarks import BODY, LANDMARK_REACH, Landmarks3D, landmark_skin
from .limb_proposals import LIMBS, Limb, hugging_knees, is_drawn_up, proposals, seated_poses
from .loose_clothing import robed_prior

# What an odd pose, an odd shape and contradicting the views cost, beside the surface's misfit.
POSE_COST, SHAPE_COST, CONTRADICTION_COST = 0.0006, 0.0004, 0.1
CROSSING_COST = 0.03
LEAST_OVERLAP = 0.55  # the share of a limb's skin that must lie on the scan
WELL_EXPLAINED = 0.03  # the share of the scan that may be far from the skin
POOR = 0.35  # a cost
ROUGH_POINTS = 600
ROUGH_TOLERANCES = (0.07, 0.06, 0.05, 0.04, 0.035, 0.03, 0.03)  # metres, step by step
_LEGS = [f"{side}_{name}" for side in SIDES for name in ("hip", "knee", "ankle", "heel", "toe")]


@dataclass(frozen=True)
class Hypothesis:
    pose: Pose
    landmarks: Landmarks3D  # those that it started from
    cost: float


class MultiStart:
    """`seen` is what the views found. `pins` hold in every hypothesis."""

    def __init__(self, outer: OuterSurface, seen: Landmarks3D, pins: tuple[PointConstraint, ...] = ()) -> None:
        self.outer, self.seen, self.pins = outer, seen, pins
        self._rough = [body_term(outer, ROUGH_POINTS, tolerance) for tolerance in ROUGH_TOLERANCES]
        self._metric = metric_term(outer)
        self.hypotheses: list[Hypothesis] = []

    @property
    def best(self) -> Hypothesis:
        return min(self.hypotheses, key=lambda hypothesis: hypothesis.cost)

    def attempt(self, landmarks: Landmarks3D, start: Pose | None = None) -> None:
        pose = start or landmarks.first_pose()
        free = FreeParameters(BODY, template().modes("build", "size", "layer"), scale=True)
        for term in self._rough:
            pose = step(pose, [term, landmarks.constraint, *self.pins], free, *robed_prior(self.outer, pose))
        self.hypotheses.append(Hypothesis(pose, landmarks, self._cost(pose)))

    def explore(self, alternatives: Iterable[Landmarks3D]) -> None:
        """Try the views' pose both ways round, and more for as long as the surface is not explained."""
        self.attempt_both_ways(self.seen)
        for landmarks in alternatives if self._troubled() else ():
            self.attempt_both_ways(landmarks)
        for swap in (Corrections(swap_legs=True), Corrections(swap_arms=True)):
            if self._troubled():
                self.attempt(self.best.landmarks.corrected(swap))
        if self._troubled():
            for start in seated_poses(self.best.pose):
                self.attempt(Landmarks3D.of(start).moved({}, forget=_LEGS), start)
            if is_drawn_up(pose := self.best.pose):
                start = hugging_knees(pose, self.outer.points[:, 2].min())
                thighs = {
                    name: start.joints[JOINT[name]]
                    for name in ("pelvis", *_LEGS)
                    if name.endswith(("pelvis", "hip", "knee"))
                }
                self.attempt(Landmarks3D.of(pose).moved(thighs), start)
                self.attempt(Landmarks3D.of(self.hypotheses[-1].pose), self.hypotheses[-1].pose)
        self.free_limbs()

    def redetect(self, detect: Callable[[Pose], Iterable[Landmarks3D]]) -> None:
        """While the best hypothesis is poor, ask what is seen from where it stands."""
        for _ in range(2):
            before = self.best
            if before.cost < POOR:
                return
            for landmarks in detect(before.pose):
                self.attempt(landmarks)
            if self.best is before:
                return
            self.free_limbs()

    def free_limbs(self) -> None:
        """Try other places for each limb that overlaps the scan too little."""
        for _ in range(2):
            before = self.best
            for limb in self._loose_limbs(measure_fit(before.pose, self._metric)):
                self.move(limb)
            if self.best.cost > before.cost - 0.01:
                break

    def move(self, limb: Limb) -> None:
        pose = self.best.pose
        for landmarks in proposals(limb, pose, self.outer, count=2):
            turns = landmarks.bone_rotations()
            self.attempt(landmarks, pose.turned_to({bone: turns[bone] for bone in limb.bones}).within_limits())

    def attempt_both_ways(self, landmarks: Landmarks3D) -> None:
        self.attempt(landmarks)
        self.attempt(landmarks.corrected(Corrections(flip_front=True)))

    def _troubled(self) -> bool:
        found = measure_fit(self.best.pose, self._metric)
        return found.unexplained > WELL_EXPLAINED or bool(self._loose_limbs(found))

    def _loose_limbs(self, found: FitMetrics) -> list[Limb]:
        """Loosest first. While much of the scan is unexplained, any limb may be the one that belongs there."""
        overlaps = {limb: found.touching[limb.bones[1:]].min() for limb in LIMBS}
        least = LEAST_OVERLAP + 3 * found.unexplained
        return sorted((limb for limb in LIMBS if overlaps[limb] < least), key=overlaps.__getitem__)

    def _cost(self, pose: Pose) -> float:
        squares = np.sum((pose.skinned(landmark_skin()) - self.seen.places) ** 2, axis=1) / self.seen.errors**2
        contradicted = np.mean(squares / (squares + (2 * LANDMARK_REACH) ** 2))
        unlikely = oddness(pose) + _crossing(pose, bool(self.outer.covered))
        return float(self._metric.misfit(pose) + unlikely + CONTRADICTION_COST * contradicted)


def _crossing(pose: Pose, is_skirted: bool) -> float:
    """What it costs that an elbow lies past the body's middle, as when drawn into long hair; or a knee under cloth."""
    crossed = 0
    for joint, trunk in (("elbow", JOINT["upper_chest"]), ("knee", 0))[: 1 + is_skirted]:
        offsets = pose.joints[[JOINT[f"{side}_{joint}"] for side in SIDES]] - pose.joints[trunk]
        crossed += int(np.sum(offsets @ pose.rotations[trunk] @ LEFT * [1, -1] < 0))
    return CROSSING_COST * crossed


def oddness(pose: Pose) -> float:
    """What an unusual pose and shape cost."""
    odd_shape = SHAPE_TAIL**2 * np.log1p((pose.shape / SHAPE_TAIL) ** 2).sum()
    return float(POSE_COST * pose_prior_cost(pose).sum() + SHAPE_COST * odd_shape)
