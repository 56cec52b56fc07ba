"""Skirts and long coats: cloth that says nothing about where the legs are under it."""

from dataclasses import replace

import numpy as np

from ..body_model.joint_limits import SPREAD, USUAL
from ..body_model.pose import Pose
from ..body_model.template import JOINT
from ..model.arrays import Floats, Indices
from ..model.keypoints import both
from ..model.rotations import unit
from ..model.skeleton import FRONT
from ..scan.outer_surface import OuterSurface
from .landmarks import LANDMARK, Landmarks3D

WIDER_THAN_A_LEG = 0.115  # metres: the radius of a ball that fits inside a skirt
BELOW_THE_SEAT, PAST_THE_KNEES = 0.2, 0.5  # metres along the thighs
SKIRT_SHARE, NARROW_SHARE = 0.025, 0.003  # of the whole surface
HEM = 0.04  # metres: the edge of the cloth, where the ball meets the legs, goes with the rest
COVERED = ("pelvis", "left_hip", "right_hip")
SHINS = ("left_knee", "right_knee")
STANDING, ROBE = 0.6, 0.7  # metres from the hips to the ankles, and the share of those that a robe reaches past
KNEES_AHEAD, HIDDEN_ERROR = 0.04, 0.08  # metres
ROBED_KNEES = (10, 4), (12, 9)  # degrees of bend, the usual and its spread, for the straighter one and the other


def without_skirt(outer: OuterSurface, landmarks: Landmarks3D) -> OuterSurface:
    """The outer surface as it is, or without the cloth that hangs round both thighs."""
    wide, down_thighs = _wide(outer, landmarks)
    if np.sum(down_thighs > BELOW_THE_SEAT) < SKIRT_SHARE * len(outer.points):
        return outer
    kept = np.ones(len(outer.points), bool)
    near = outer.tree.query(outer.points[wide], 12)[1]
    alike = np.einsum("nkc,nc->nk", outer.normals[near], outer.normals[wide]) > 0.8
    kept[near[alike & (np.linalg.norm(outer.points[near] - outer.points[wide, None], axis=2) < HEM)]] = False
    hips = landmarks.places[both("hip")].mean(axis=0)
    legs = landmarks.places[both("ankle")].mean(axis=0) - hips
    down = (outer.points[wide] - hips) @ legs / (legs @ legs)
    # The ball also fits under a thin foot, in the open air.
    is_robe = np.linalg.norm(legs) > STANDING and np.quantile(np.where(down < 1, down, 0), 0.98) > ROBE
    return replace(
        outer, points=outer.points[kept], normals=outer.normals[kept], covered=COVERED + SHINS * bool(is_robe)
    )


def has_skirt(outer: OuterSurface, landmarks: Landmarks3D) -> bool:
    """Even one that is too narrow to be left out of the fit."""
    down_thighs = _wide(outer, landmarks)[1]
    share = np.sum((down_thighs > BELOW_THE_SEAT) & (down_thighs < PAST_THE_KNEES)) / len(outer.points)
    return bool(share > NARROW_SHARE)


def _wide(outer: OuterSurface, landmarks: Landmarks3D) -> tuple[Indices, Floats]:
    """The points below the pelvis that have more room behind them than a leg fills, and how far down the thighs."""
    if outer.seen_from is not None:
        return np.zeros(0, int), np.zeros(0)  # a ball fits behind any sheet
    hips, knees = (landmarks.places[both(name)].mean(axis=0) for name in ("hip", "knee"))
    thighs, trunk = unit(knees - hips), unit(hips - landmarks.places[LANDMARK["neck"]])
    lower = np.flatnonzero((outer.points - landmarks.places[LANDMARK["pelvis"]]) @ unit(thighs + trunk) > 0)
    centres = outer.points[lower] - WIDER_THAN_A_LEG * outer.normals[lower]
    # A few points may intrude on the ball, as strays and folds do.
    wide = lower[np.isinf(outer.tree.query(centres, [4], distance_upper_bound=0.85 * WIDER_THAN_A_LEG)[0][:, 0])]
    return wide, (outer.points[wide] - hips) @ thighs


def robed_prior(
    outer: OuterSurface, pose: Pose, usual: Floats = USUAL, spread: Floats = SPREAD
) -> tuple[Floats, Floats]:
    """Usual angles and their spread. Long bent legs would fit a robe too, so one is taken to be straight."""
    if not set(SHINS) <= set(outer.covered):
        return usual, spread
    usual, spread = usual.copy(), spread.copy()
    knees = sorted((JOINT[name] for name in SHINS), key=lambda knee: pose.angles[knee, 1])
    usual[knees, 1], spread[knees, 1] = np.radians(ROBED_KNEES).T
    return usual, spread


def under_cloth(landmarks: Landmarks3D, outer: OuterSurface) -> Landmarks3D:
    """The network takes a robe's hem for the knees, so they are put between the hips and the ankles."""
    if not set(SHINS) <= set(outer.covered):
        return landmarks
    places, errors = landmarks.places.copy(), landmarks.errors.copy()
    ahead = landmarks.bone_rotations()[0] @ FRONT
    places[both("knee")] = (places[both("hip")] + places[both("ankle")]) / 2 + KNEES_AHEAD * ahead
    errors[both("hip", "knee")] = HIDDEN_ERROR
    return Landmarks3D(places, errors)
