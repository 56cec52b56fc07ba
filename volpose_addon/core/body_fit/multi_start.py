"""Finding the right basin: rival poses are fitted roughly, and the surface decides between them."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from ..body_model.pose import Pose
from ..body_model.solver import SHAPE_TAIL, FreeParameters, PointConstraint, pose_prior_cost, step
from ..body_model.template import template
from ..model.corrections import Corrections
from ..scan.outer_surface import OuterSurface
from .fit_metrics import FitMetrics, judging, review
from .icp_term import body_contact
from .landmarks import BODY, MARK_REACH, Landmarks3D, marked_skin, within_limits
from .limb_proposals import LIMBS, Limb, proposals

# What an odd pose, an odd shape and contradicting the views cost, beside the surface's misfit.
STRAIN_COST, SHAPE_COST, CONTRADICTION_COST = 0.0006, 0.0004, 0.1
FIRM_GRIP = 0.55  # the share of a limb's skin that must lie on the scan
WELL_EXPLAINED = 0.03  # the share of the scan that may be far from the skin
POOR = 0.35  # a cost
ROUGH_POINTS = 600
ROUGH_TOLERANCES = (0.07, 0.06, 0.05, 0.04, 0.035, 0.03, 0.03)  # metres, step by step


@dataclass(frozen=True)
class Hypothesis:
    pose: Pose
    marks: Landmarks3D  # those that it started from
    cost: float


class MultiStart:
    """`seen` is what the views found. `pins` hold in every trial."""

    def __init__(self, shell: OuterSurface, seen: Landmarks3D, pins: tuple[PointConstraint, ...] = ()) -> None:
        self.shell, self.seen, self._pins = shell, seen, pins
        self._rough = [body_contact(shell, ROUGH_POINTS, tolerance) for tolerance in ROUGH_TOLERANCES]
        self.judge = judging(shell)
        self.trials: list[Hypothesis] = []

    @property
    def best(self) -> Hypothesis:
        return min(self.trials, key=lambda trial: trial.cost)

    def attempt(self, marks: Landmarks3D, start: Pose | None = None) -> Hypothesis:
        pose = start or marks.first_pose()
        free = FreeParameters(BODY, template().modes("build", "size", "layer"), scale=True)
        for contact in self._rough:
            pose = step(pose, [contact, marks.pulls, *self._pins], free)
        self.trials.append(Hypothesis(pose, marks, self._cost(pose)))
        return self.trials[-1]

    def explore(self, second_opinions: Callable[[], Iterable[Landmarks3D]]) -> None:
        """Try the views' pose both ways round, and more for as long as the surface is not explained."""
        self.attempt(self.seen)
        self.attempt(self.seen.corrected(Corrections(flip_front=True)))
        if self._troubled():
            for marks in second_opinions():
                self.attempt(marks)
                self.attempt(marks.corrected(Corrections(flip_front=True)))
        for swap in (Corrections(swap_legs=True), Corrections(swap_arms=True)):
            if self._troubled():
                self.attempt(self.best.marks.corrected(swap))
        self.free_limbs()

    def look_again(self, opinions: Callable[[Pose], Iterable[Landmarks3D]]) -> None:
        """While the best trial is poor, ask what is seen from where it stands."""
        for _ in range(2):
            before = self.best
            if before.cost < POOR:
                return
            for marks in opinions(before.pose):
                self.attempt(marks)
            if self.best is before:
                return
            self.free_limbs()

    def free_limbs(self) -> None:
        """Try other places for each limb that has no firm grip on the scan."""
        for _ in range(2):
            before = self.best
            for limb in self._loose_limbs(review(before.pose, self.judge)):
                self.move(limb)
            if self.best.cost > before.cost - 0.01:
                break

    def move(self, limb: Limb) -> None:
        pose = self.best.pose
        for marks in proposals(limb, pose, self.shell, count=2):
            turns = marks.bone_rotations()
            self.attempt(marks, within_limits(pose.turned_to({bone: turns[bone] for bone in limb.bones})))

    def _troubled(self) -> bool:
        found = review(self.best.pose, self.judge)
        return found.unexplained > WELL_EXPLAINED or bool(self._loose_limbs(found))

    def _loose_limbs(self, found: FitMetrics) -> list[Limb]:
        """Loosest first. While much of the scan is unexplained, any limb may be the one that belongs there."""
        grips = {limb: found.touching[limb.bones[1:]].min() for limb in LIMBS}
        return sorted(
            (limb for limb in LIMBS if grips[limb] < FIRM_GRIP + 3 * found.unexplained), key=grips.__getitem__
        )

    def _cost(self, pose: Pose) -> float:
        misses = np.sum((pose.skinned(marked_skin()) - self.seen.places) ** 2, axis=1) / self.seen.errors**2
        contradicted = np.mean(misses / (misses + (2 * MARK_REACH) ** 2))
        unusual = (
            STRAIN_COST * pose_prior_cost(pose).sum()
            + SHAPE_COST * SHAPE_TAIL**2 * np.log1p((pose.shape / SHAPE_TAIL) ** 2).sum()
        )
        return float(self.judge.misfit(pose) + unusual + CONTRADICTION_COST * contradicted)
