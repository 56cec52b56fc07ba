"""Skirts and long coats: cloth that says nothing about where the legs are under it."""

from dataclasses import replace

import numpy as np

from ..model.keypoints import both
from ..model.rotations import unit
from ..scan.outer_surface import OuterSurface
from .landmarks import MARK, Landmarks3D

WIDER_THAN_A_LEG = 0.115  # metres: the radius of a ball that fits inside a skirt
BELOW_THE_SEAT = 0.2  # metres along the thighs
SKIRT_SHARE = 0.025  # of the whole surface
HEM = 0.04  # metres: the edge of the cloth, where the ball meets the legs, goes with the rest
COVERED = ("pelvis", "left_hip", "right_hip")


def without_skirt(shell: OuterSurface, marks: Landmarks3D) -> OuterSurface:
    """The shell as it is, or without the cloth that hangs round both thighs."""
    if shell.seen_from is not None:
        return shell  # a ball fits behind any sheet
    hips, knees = (marks.places[both(name)].mean(axis=0) for name in ("hip", "knee"))
    thighs, trunk = unit(knees - hips), unit(hips - marks.places[MARK["neck"]])
    lower = np.flatnonzero((shell.points - marks.places[MARK["pelvis"]]) @ unit(thighs + trunk) > 0)
    centres = shell.points[lower] - WIDER_THAN_A_LEG * shell.normals[lower]
    # A few points may intrude on the ball, as strays and folds do.
    wide = lower[np.isinf(shell.tree.query(centres, [4], distance_upper_bound=0.85 * WIDER_THAN_A_LEG)[0][:, 0])]
    if np.sum((shell.points[wide] - hips) @ thighs > BELOW_THE_SEAT) < SKIRT_SHARE * len(shell.points):
        return shell
    kept = np.ones(len(shell.points), bool)
    near = shell.tree.query(shell.points[wide], 12)[1]
    alike = np.einsum("nkc,nc->nk", shell.normals[near], shell.normals[wide]) > 0.8
    kept[near[alike & (np.linalg.norm(shell.points[near] - shell.points[wide, None], axis=2) < HEM)]] = False
    return replace(shell, points=shell.points[kept], normals=shell.normals[kept], covered=COVERED)
