"""Where the views agree: rays through 2D keypoints, with left and right repaired, and their crossings."""

from collections.abc import Sequence
from dataclasses import astuple, dataclass, replace
from itertools import combinations

import numpy as np

from ..detection.multiview_detection import ViewDetection
from ..model.arrays import Floats, Mask
from ..model.keypoints import KEYPOINTS, OPPOSITE, both
from ..model.rotations import unit

NETWORK_ERROR = 0.03  # metres: how far a sound ray usually passes from its joint
PARALLEL = 0.9  # the cosine past which two views say nothing about each other's depth
ARMS = both("shoulder", "elbow", "wrist", "knuckles")
LEGS = both("hip", "knee", "ankle", "heel", "toe")
EARS = both("ear")
_PAIRS = (*map(both, ("ear", "shoulder", "elbow", "hip", "knee")), ARMS[4:], LEGS[4:])  # a hand or foot swaps whole


@dataclass(frozen=True)
class Rays:
    """One ray for each view and each of KEYPOINTS."""

    origins: Floats  # (views, keypoints, 3)
    directions: Floats  # (views, 3)
    weights: Floats  # (views, keypoints)

    @classmethod
    def back_project(cls, detections: Sequence[ViewDetection]) -> "Rays":
        return cls(
            np.array([view.camera.unproject(view.detection.points) for view in detections]),
            np.array([view.camera.direction for view in detections]),
            np.array([(0.05 + view.detection.scores) * (0.02 + view.detection.presence) for view in detections]),
        )

    def swapped(self, swaps: Mask) -> "Rays":
        """With left and right exchanged wherever (views, keypoints) `swaps` is set."""
        origins = np.where(swaps[..., None], self.origins[:, OPPOSITE], self.origins)
        return replace(self, origins=origins, weights=np.where(swaps, self.weights[:, OPPOSITE], self.weights))

    def distances(self, points: Floats) -> Floats:
        """(..., views, keypoints): how far each ray passes from (..., keypoints, 3) points."""
        offsets = points[..., None, :, :] - self.origins
        along = np.einsum("...vkc,vc->...vk", offsets, self.directions)
        return np.sqrt(np.maximum(np.einsum("...c,...c->...", offsets, offsets) - along**2, 0))

    def crossings(self, weights: Floats, near: Floats) -> Floats:
        """(..., keypoints, 3): the points nearest to the weighted rays; `near` settles what they leave open."""
        across = np.eye(3) - self.directions[:, :, None] * self.directions[:, None]
        slack = 1e-3 * weights.sum(axis=-2)[..., None] + 1e-12
        matrix = np.tensordot(weights, across, (-2, 0)) + slack[..., None] * np.eye(3)
        right_side = np.einsum("...vk,vkc->...kc", weights, self.origins @ across) + slack * near
        return np.linalg.solve(matrix, right_side[..., None])[..., 0]


@dataclass(frozen=True)
class Consensus:
    rays: Rays  # with sides repaired
    points: Floats  # (keypoints, 3)

    @property
    def support(self) -> Floats:
        """(keypoints,): the mean over views of each ray's weight times its agreement."""
        return np.mean(self.rays.weights * agreement(self.rays.distances(self.points)), axis=0)


def agreement(distances: Floats, error: float = NETWORK_ERROR) -> Floats:
    """From 1 for a ray through its joint, to 0 for one that belongs elsewhere."""
    return 1 / (1 + (distances / error) ** 2)


def find_consensus(rays: Rays, guess: Floats | None = None) -> Consensus:
    """The keypoints that most rays agree on. `guess` is an earlier result, which also settles the sides."""
    points = _best_pair(rays, guess)
    for groups in [(ARMS, LEGS, EARS)] * 2 + [_PAIRS] * 2:
        swaps = _swaps(rays, points, groups)
        repaired = rays.swapped(swaps)
        for _ in range(2):
            points = repaired.crossings(repaired.weights * agreement(repaired.distances(points)) ** 2, points)
    if guess is None:
        turned = _misnamed(points, rays.weights * np.where(swaps, -1, 1))
    else:
        turned = np.zeros(len(KEYPOINTS), bool)
        for group in (ARMS, LEGS, EARS):
            same, other = (np.linalg.norm(points - g, axis=1)[group].sum() for g in (guess, guess[OPPOSITE]))
            turned[group] = other < same
    return Consensus(rays.swapped(swaps ^ turned), _with_feet(np.where(turned[:, None], points[OPPOSITE], points)))


def _with_feet(points: Floats) -> Floats:
    """A detector that marks no heels or toes gives both at the ankle. Such feet are taken to point forwards."""
    hips, knees, ankles, heels, toes = (points[both(name)] for name in ("hip", "knee", "ankle", "heel", "toe"))
    if np.linalg.norm(toes - heels, axis=1).max() > 0.02:
        return points
    down = unit(ankles - knees)
    ahead, footed = unit(np.cross(down, hips[0] - hips[1])), points.copy()
    footed[both("heel")], footed[both("toe")] = ankles + 0.03 * (down - ahead), ankles + 0.06 * down + 0.15 * ahead
    return footed


def _swaps(rays: Rays, points: Floats, groups: Sequence[list[int]]) -> Mask:
    """(views, keypoints): where a view agrees better with its left and right exchanged."""
    gain = rays.weights * (agreement(rays.distances(points[OPPOSITE])) - agreement(rays.distances(points)))
    swaps = np.zeros(gain.shape, bool)
    for group in groups:
        swaps[:, group] = gain[:, group].sum(axis=1, keepdims=True) > 0
    return swaps


def _best_pair(rays: Rays, guess: Floats | None) -> Floats:
    """For arms, legs and head apart, the crossing of two views that the other views bear out best."""
    count = len(rays.directions)
    near = np.zeros((len(KEYPOINTS), 3)) if guess is None else guess
    pairs = [p for p in combinations(range(count), 2) if abs(np.dot(*rays.directions[list(p)])) < PARALLEL]
    if not pairs:
        return rays.swapped(_swaps(rays, near, (ARMS, LEGS, EARS))).crossings(rays.weights, near)
    # Every view is listed twice, the second time with its sides exchanged.
    doubled = Rays(*map(np.concatenate, zip(astuple(rays), astuple(rays.swapped(np.array(True))), strict=True)))
    chosen = np.eye(2 * count)[[[a, b + shift] for a, b in pairs for shift in (0, count)]].sum(axis=1)
    candidates = doubled.crossings(np.repeat(chosen[..., None], len(KEYPOINTS), axis=2), near)
    support = (doubled.weights * agreement(doubled.distances(candidates))).reshape(len(candidates), 2, count, -1)
    if guess is not None:
        apart = np.minimum(*(np.linalg.norm(candidates - g, axis=-1) for g in (guess, guess[OPPOSITE])))
        support += 0.1 * agreement(apart / 3)[:, None, None]
    points = np.empty_like(near)
    for group in (ARMS, LEGS, [0, *EARS]):
        points[group] = candidates[support[..., group].sum(axis=-1).max(axis=1).sum(axis=1).argmax(), group]
    return points


def _misnamed(points: Floats, votes: Floats) -> Mask:
    """(keypoints,): those whose left is really the right. `votes` is positive where a view named them so."""

    def across(name: str) -> Floats:
        left, right = points[both(name)]
        return unit(left - right)

    def middle(name: str) -> Floats:
        return points[both(name)].mean(axis=0)

    # Hips, shoulders and ears never twist as far as a quarter turn from one another.
    legs, ears = (1 if across(name) @ across("shoulder") > 0 else -1 for name in ("hip", "ear"))
    named = (votes[:, ARMS].sum() + legs * votes[:, LEGS].sum()) / np.abs(votes[:, ARMS + LEGS]).sum()
    hips, knees, ankles, heels, toes = (points[both(name)] for name in ("hip", "knee", "ankle", "heel", "toe"))
    left = legs * across("hip")
    face = np.cross(middle("shoulder") - middle("hip"), points[0] - middle("ear")) @ across("shoulder") / 0.04
    feet = np.sum(np.cross(knees - ankles, toes - heels) @ left) / 0.1
    bend = np.sum(np.cross(knees - hips, ankles - knees) @ left) / 0.1
    arms = 1 if named + 0.5 * np.clip([face, feet, bend], -1, 1).sum() > 0 else -1
    turned = np.zeros(len(KEYPOINTS), bool)
    turned[ARMS], turned[LEGS], turned[EARS] = arms < 0, arms * legs < 0, arms * ears < 0
    return turned
