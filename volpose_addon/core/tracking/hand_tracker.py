"""Fingers through a take: once the body is tracked, each hand is fitted to a close-up of each frame."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from operator import attrgetter

import numpy as np
from scipy.spatial.transform import Rotation

from ..body_fit.hands import HAND_TOLERANCE, hand_prior
from ..body_fit.icp_term import SurfaceTerm
from ..body_model.joint_limits import AXES, HIGHEST, LOWEST, USUAL
from ..body_model.pose import Pose
from ..body_model.solver import FreeParameters, PointConstraint, Term, advanced, equations, step
from ..model.arrays import Floats
from ..model.errors import VolPoseError
from ..model.rotations import unit
from ..model.skeleton import FINGERS, SIDES
from .finger_filter import steadied
from .hand_model import ARM, BONES, KNUCKLES, HandModel
from .model_refinement import schur_complement

ROUNDS = ((0.014, 3), (HAND_TOLERANCE, 3))  # each round's tolerance in metres, and its steps
SETTLED = 0.2  # of the tolerance: a round ends when no joint moves further
ANCHORS = np.array([0.003, 0.004])  # metres by which the elbow and the wrist may leave the body's track
STEADINESS = np.radians(25)  # how far an angle that the surface leaves open may stray from the guess
MOMENTUM = 0.7
CURLS = (0.1, 0.9, 0.5, 1.25)  # radians a joint: fresh starts, of which one is tried every few frames
TRIAL_INTERVAL = 3  # frames
BETTER = 0.01  # the least fall in misfit that means another pose
LOOK_BACK = 30  # frames that a better pose may put right
KEYFRAMES, SHAPE_ROUNDS = 5, 4
ON_THE_SCAN = 0.004  # metres
SHOWN = (0.15, 0.3)  # of a finger's skin: with less on the scan it is hidden, and with more it is shown
UNEXPLAINED = (0.6, 0.8)  # misfits: from the first on it may be no hand that the frame shows, and at the second is not
TURNED_OVER = 0.45  # a misfit, past which the body's track may have the hand the wrong way round
ROLLS, SURELY_BETTER = (np.pi, np.pi / 2, -np.pi / 2), 0.1  # radians that are then tried, and the fall that they need
# A hand's row: the arm's angles less the body's and the fingers' own, how well each finger is shown, roll and misfit.
_ANGLES, _ROLL = 3 * len(BONES[0]), -2
COLUMNS = _ANGLES + len(FINGERS) + 2

CloseUps = Callable[[int, Pose], Sequence[Floats]]  # a frame's points round each hand, by its index and its pose


@dataclass(frozen=True)
class HandFit:
    pose: Pose
    roll: float = 0.0  # radians, by which the body's own hand is turned first
    misfit: float = np.inf
    shown: Floats | float = 0.0  # (fingers,), from 0 to 1


class HandTracker:
    """`table` is (frames, sides, COLUMNS), and NaN where a frame is still to be done. It is filled in place."""

    def __init__(self, model: HandModel, body_at: Callable[[int], Pose], close_ups: CloseUps, table: Floats) -> None:
        self.model, self._body_at, self._close_ups, self._table = model, body_at, close_ups, table
        self._terms = lru_cache(LOOK_BACK + 2)(self._find_terms)

    def calibrate(self) -> None:
        """One frame can mistake a curled hand for a small one, so its size is fitted to several."""
        chosen = np.unique(np.linspace(0, len(self._table) - 1, KEYFRAMES).astype(int)).tolist()
        seen = [(index, side) for index in chosen for side in range(len(SIDES)) if self._terms(index)[side]]
        for _ in range(2 * bool(seen)):
            fits = {each: self._searched(*each, self._solved(*each, self._guess(*each, [])), CURLS) for each in seen}
            best = sorted(seen, key=lambda each: fits[each].misfit)[: len(seen) // 2 + 1]
            if fits[best[0]].misfit > UNEXPLAINED[0]:
                return
            before, hands = self.model.shape, {each: fits[each] for each in best}
            for _ in range(SHAPE_ROUNDS):
                hands = self._reshaped(hands)
            if np.abs(self.model.shape - before).max() < 0.5:
                return

    def follow(self, start: int) -> Iterator[int]:
        """Outwards from one frame, giving the index of each as it is done."""
        indices = list(range(len(self._table)))
        for order in (indices[start:], indices[: start + 2][::-1]):
            for place, index in enumerate(order):
                if np.isnan(self._table[index]).any():
                    for side in range(len(SIDES)):
                        self._advance(index, side, order[max(place - LOOK_BACK, 0) : place])
                    yield index

    def _advance(self, index: int, side: int, trail: list[int]) -> None:
        fit = self._solved(index, side, self._guess(index, side, trail[-2:]))
        curls: Sequence[float] = [CURLS[index // TRIAL_INTERVAL % len(CURLS)]] * (index % TRIAL_INTERVAL == 0)
        is_new = not trail or self._table[trail[-1], side, -1] > 1
        best = self._searched(index, side, fit, CURLS if is_new else curls)
        self._enter(index, side, best)
        led = [index]
        for earlier in reversed(trail) if best is not fit else ():
            again = self._solved(earlier, side, self._guess(earlier, side, led[-2:]))
            if not again.misfit < self._table[earlier, side, -1] - BETTER / 2:
                return
            self._enter(earlier, side, again)
            led.append(earlier)

    def _guess(self, index: int, side: int, trail: list[int]) -> HandFit:
        if not trail:
            return HandFit(self.model.posed_like(self._body_at(index)))
        roll = float(self._table[trail[-1], side, _ROLL])
        before, last = self._table[[trail[0], trail[-1]], side, :_ANGLES].reshape(2, -1, 3)
        fingers, own, pose = BONES[side][ARM:], last.copy(), _rolled(self._body_at(index), side, roll)
        own[ARM:] = np.clip(last[ARM:] + MOMENTUM * (last - before)[ARM:], LOWEST[fingers], HIGHEST[fingers])
        return HandFit(self.model.posed_like(replace(pose, angles=_with_hand(pose.angles, side, own))), roll)

    def _searched(self, index: int, side: int, best: HandFit, curls: Sequence[float]) -> HandFit:
        """From fresh curls; and where none of those fits, with the hand turned over too."""

        def curled(start: HandFit, curl: float) -> HandFit:
            angles, fingers = start.pose.angles.copy(), BONES[side][ARM:]
            angles[fingers] = USUAL[fingers]
            angles[fingers[3:], 2] = curl * np.tile([1, 1, 0.7], len(FINGERS) - 1)
            return self._solved(index, side, replace(start, pose=replace(start.pose, angles=angles)))

        for curl in curls:
            best = fit if (fit := curled(best, curl)).misfit < best.misfit - BETTER else best
        if not curls or not TURNED_OVER < best.misfit < np.inf:
            return best
        rolls = [(best.roll + roll) % (2 * np.pi) for roll in ROLLS[: len(curls)]]
        starts = [HandFit(self.model.posed_like(_rolled(self._body_at(index), side, roll)), roll) for roll in rolls]
        turned = min((curled(start, curl) for start in starts for curl in curls[:2]), key=attrgetter("misfit"))
        return turned if turned.misfit < best.misfit - SURELY_BETTER else best

    def _solved(self, index: int, side: int, guess: HandFit) -> HandFit:
        if (term := self._terms(index)[side]) is None:
            return guess
        pose, free, (anchor, prior) = guess.pose, FreeParameters(BONES[side]), self._priors(index, side, guess)
        for tolerance, steps in ROUNDS:
            loosened = replace(term, tolerance=tolerance * self.model.size)
            for _ in range(steps):
                before, pose = pose, step(pose, [anchor, loosened], free, *prior)
                if np.abs(pose.joints - before.joints).max() < SETTLED * loosened.tolerance:
                    break
        matches = term.match(pose.posed(term.skin))
        on_scan = (matches[1].distances < ON_THE_SCAN * self.model.size) & (matches[1].facing > 0.5)
        shares, misfit = self.model.finger_shares[side] @ on_scan, term.misfit_of(*matches)
        shown = np.interp(shares, SHOWN, (0, 1)) * np.interp(misfit, UNEXPLAINED, (1, 0))
        return HandFit(pose, guess.roll, misfit, shown)

    def _priors(self, index: int, side: int, guess: HandFit) -> tuple[PointConstraint, tuple[Floats, Floats]]:
        body, arm, pose = _rolled(self._body_at(index), side, guess.roll), BONES[side][:ARM], guess.pose
        anchor = PointConstraint(pose.bind_pose.joints[arm[1:]], body.joints[arm[1:]], ANCHORS * self.model.size)
        usual, spread = hand_prior(pose)
        usual[arm] = body.angles[arm]
        steady, firm = STEADINESS**-2, spread**-2
        return anchor, ((steady * pose.angles + firm * usual) / (steady + firm), (steady + firm) ** -0.5)

    def _reshaped(self, fits: dict[tuple[int, int], HandFit]) -> dict[tuple[int, int], HandFit]:
        """One step in the shape that all these hands share, and in each one's own angles."""
        modes, frames = range(len(self.model.shape)), {}
        for (index, side), fit in fits.items():
            anchor, prior = self._priors(index, side, fit)
            terms: list[Term] = [anchor, *filter(None, [self._terms(index)[side]])]
            hessian, gradient = equations(fit.pose, terms, FreeParameters(BONES[side], modes), *prior)
            frames[index, side] = schur_complement(hessian, gradient, _ANGLES + 4)
        evidence = np.mean([reduced for _, reduced in frames.values()], axis=0)
        change = -np.linalg.solve(evidence[:, 1:], evidence[:, 0])
        self.model = replace(self.model, shape=self.model.shape + change)
        steps = {each: -solved @ np.append(1, change) for each, (solved, _) in frames.items()}
        moved = {each: advanced(fit.pose, FreeParameters(BONES[each[1]]), steps[each]) for each, fit in fits.items()}
        return {each: replace(fits[each], pose=self.model.posed_like(pose)) for each, pose in moved.items()}

    def _find_terms(self, index: int) -> Sequence[SurfaceTerm | None]:
        with suppress(VolPoseError):  # a frame that can no longer be read shows no fingers
            body = self._body_at(index)
            done = [at for at in (index - 1, index + 1) if 0 <= at < len(self._table)]
            done = [at for at in done if not np.isnan(self._table[at]).any()][:1]
            guesses = [self._guess(index, side, done).pose for side in range(len(SIDES))]
            return self.model.terms(body, guesses, self._close_ups(index, body))
        return None, None

    def _enter(self, index: int, side: int, fit: HandFit) -> None:
        own = fit.pose.angles[BONES[side]]
        own[:ARM] -= _rolled(self._body_at(index), side, fit.roll).angles[BONES[side][:ARM]]
        row = self._table[index, side]
        row[:_ANGLES], row[_ANGLES:_ROLL], row[_ROLL:] = own.ravel(), fit.shown, (fit.roll, min(fit.misfit, 2))


def _with_hand(angles: Floats, side: int, own: Floats) -> Floats:
    """(..., bones, 3) angles with a hand's (..., BONES, 3) put in."""
    angles = angles.copy()
    angles[..., BONES[side][ARM:], :] = 0
    angles[..., BONES[side], :] += own
    return angles


def _rolled(pose: Pose, side: int, roll: float) -> Pose:
    """With a hand turned about its length, the way round that an arm can, and its forearm turned half as far."""
    if not roll:
        return pose
    bones = BONES[side][1:ARM]
    twist = pose.angles[bones, 0].sum()
    roll = (twist + roll + np.pi) % (2 * np.pi) - np.pi - twist
    lengths = unit(np.diff(pose.joints[[*bones, KNUCKLES[side]]], axis=0))
    lengths *= np.sign(np.einsum("bi,bij,bj->b", lengths, pose.rotations[bones], AXES[bones, 0]))[:, None]
    turns = Rotation.from_rotvec(lengths * [[roll / 2], [roll]]).as_matrix() @ pose.rotations[bones]
    return pose.turned_to(dict(zip(bones, turns, strict=True)))


def with_fingers(poses: Sequence[Pose], table: Floats, times: Floats) -> tuple[Floats, Floats]:
    """The (frames, bones, 3) angles with the hands', and (frames, sides, fingers): how well each is shown."""
    shown = np.nan_to_num(table[..., _ANGLES:_ROLL])
    for side in range(len(SIDES)):
        if len(sure := np.flatnonzero(shown[:, side].max(axis=1) > 0.5)):
            nearest = sure[np.rint(np.interp(times, times[sure], np.arange(len(sure)))).astype(int)]
            poses = [_rolled(pose, side, roll) for pose, roll in zip(poses, table[nearest, side, _ROLL], strict=True)]
    angles = np.array([pose.angles for pose in poses])
    for side in range(len(SIDES)):
        own = np.nan_to_num(table[:, side, :_ANGLES]).reshape(len(table), -1, ARM, 3)
        resting = np.concatenate([np.zeros((ARM, 3)), angles[0, BONES[side][ARM:]]]).reshape(-1, ARM, 3)
        weights = np.column_stack([shown[:, side].max(axis=1), shown[:, side]])
        angles = _with_hand(angles, side, steadied(own, weights, times, resting).reshape(len(table), -1, 3))
    return angles, shown
