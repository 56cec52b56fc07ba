"""Skirts and long coats: cloth that says nothing about where the legs are under it."""

from dataclasses import replace

import numpy as np

from ..model.keypoints import both
from ..model.rotations import unit
from ..scan.outer_surface import OuterSurface
from .landmarks import LANDMARK, Landmarks3D

WIDER_THAN_A_LEG = 0.115  # metres: the radius of a ball that fits inside a skirt
BELOW_THE_SEAT = 0.2  # metres along the thighs
SKIRT_SHARE = 0.025  # of the whole surface
HEM = 0.04  # metres: the edge of the cloth, where the ball meets the legs, goes with the rest
COVERED = ("pelvis", "left_hip", "right_hip")


def without_skirt(outer: OuterSurface, landmarks: Landmarks3D) -> OuterSurface:
    """The outer surface as it is, or without the cloth that hangs round both thighs."""
    if outer.seen_from is not None:
        return outer  # a ball fits behind any sheet
    hips, knees = (landmarks.places[both(name)].mean(axis=0) for name in ("hip", "knee"))
    thighs, trunk = unit(knees - hips), unit(hips - landmarks.places[LANDMARK["neck"]])
    lower = np.flatnonzero((outer.points - landmarks.places[LANDMARK["pelvis"]]) @ unit(thighs + trunk) > 0)
    centres = outer.points[lower] - WIDER_THAN_A_LEG * outer.normals[lower]
    # A few points may intrude on the ball, as strays and folds do.
    wide = lower[np.isinf(outer.tree.query(centres, [4], distance_upper_bound=0.85 * WIDER_THAN_A_LEG)[0][:, 0])]
    if np.sum((outer.points[wide] - hips) @ thighs > BELOW_THE_SEAT) < SKIRT_SHARE * len(outer.points):
        return outer
    kept = np.ones(len(outer.points), bool)
    near = outer.tree.query(outer.points[wide], 12)[1]
    alike = np.einsum("nkc,nc->nk", outer.normals[near], outer.normals[wide]) > 0.8
    kept[near[alike & (np.linalg.norm(outer.points[near] - outer.points[wide, None], axis=2) < HEM)]] = False
    return replace(outer, points=outer.points[kept], normals=outer.normals[kept], covered=COVERED)
