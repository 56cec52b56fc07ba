"""The weave or print of a part's cloth, without its colour, to lay over the new surface."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from scipy.spatial import KDTree

from ...geometry.colour import lab_colours
from ...geometry.graphs import totals
from ...geometry.half_edges import area_normals
from ...geometry.point_cloud import scatter
from ...model.arrays import Floats, Indices, Mask
from ...model.rotations import plane_across
from .scan import Samples, Scan

SIDE, TEXEL = 0.07, 0.00175
SHADING = 0.012  # what varies more slowly is light and folds
CANDIDATES, AROUND = 40, 100  # places on a part, and the samples that each is judged by
UNLIKE = 18.0  # CIELAB units from a swatch's colour, over which its print fades out
DARKEST = 12.0  # levels of sRGB, so that the noise of black cloth is not amplified


@dataclass(frozen=True)
class Swatch:
    part: int
    colour: Floats  # (3,) CIELAB
    ratios: Floats  # (side, side, 3): of each texel's colour to its surroundings'


def find_swatches(scan: Scan, sources: Samples, rim: KDTree, colours: Floats, parts: Indices) -> list[Swatch]:
    """For each part of some new vertices: a typical, flat square of it that has their usual colour."""
    swatches = []
    for part in np.unique(parts).tolist():
        own, wanted = sources[sources.parts == part], lab_colours(np.median(colours[parts == part], axis=0))
        some = own.points[:: len(own) // CANDIDATES + 1]
        some = some[rim.query(some, distance_upper_bound=SIDE / 3)[0] == np.inf]
        if len(own) < 2 * AROUND or not len(some):
            continue
        near = own.tree.query(some, AROUND)[1]
        shades, flatness = lab_colours(own.colours[near]), np.linalg.norm(own.normals[near].mean(axis=1), axis=1)
        unlike, spreads = (
            np.linalg.norm(shades.mean(axis=1) - wanted, axis=1),
            np.linalg.norm(shades.std(axis=1), axis=1),
        )
        usual = np.quantile(spreads, 0.35)  # under the median, since a hem or a button adds to it
        best = np.argmin(unlike / UNLIKE + np.abs(spreads - usual) / (usual + 1) + 3 * (1 - flatness))
        swatches.append(Swatch(part, shades[best].mean(axis=0), _ratios(scan, own.faces[near[best]])))
    return swatches


def _ratios(scan: Scan, faces: Indices) -> Floats:
    """Of the square round the first of some faces, in the scanned pose."""
    middle, normal = scan.points[scan.faces[faces[0]]].mean(axis=0), area_normals(scan.points, scan.faces[faces]).sum(0)
    if scan.cloud is not None and scan.cloud.colours is not None:
        near = _within(scan.cloud.points, middle)
        places, colours = scan.cloud.points[near], scan.cloud.colours[near].astype(np.float32)
    else:
        close = np.zeros(len(scan.points), bool)
        close[_within(scan.points, middle)] = close[scan.faces[faces, 0]] = True
        around = np.flatnonzero(close[scan.faces[:, 0]])
        areas = np.linalg.norm(area_normals(scan.points, scan.faces[around]), axis=1) / 2 + 1e-12
        on, shares = scatter(areas, int(min(areas.sum(), 8 * SIDE**2) / TEXEL**2) + 1)
        places = np.einsum("nk,nkc->nc", shares, scan.points[scan.faces[around[on]]])
        colours = scan.colours(around[on], shares)
    count = round(SIDE / TEXEL)
    cells = np.floor((places - middle) @ plane_across(normal).T / TEXEL + count / 2).astype(int)
    is_level = np.abs((places - middle) @ normal) <= SIDE / 4 * np.linalg.norm(normal)
    inside = ((cells >= 0) & (cells < count)).all(axis=1) & is_level
    rows = np.column_stack([colours + DARKEST, np.ones(len(colours))])[inside].astype(np.float32)
    sums = totals(cells[inside] @ [count, 1], rows, count**2).reshape(count, count, 4)
    slow = np.asarray(cv2.GaussianBlur(sums, (0, 0), SHADING / TEXEL), np.float32) + np.float32(1e-6)
    fine = np.asarray(cv2.GaussianBlur(sums, (0, 0), 0.6), np.float32) + np.float32(0.02) * slow
    return (fine[..., :3] / fine[..., 3:]) / (slow[..., :3] / slow[..., 3:])


def _within(points: Floats, middle: Floats) -> Indices:
    near = np.flatnonzero(np.abs(points[:, 2] - middle[2]) < 0.75 * SIDE)
    return near[np.linalg.norm(points[near] - middle, axis=1) < 0.75 * SIDE]


def printed(swatches: Sequence[Swatch], places: Floats, normals: Floats, colours: Floats, parts: Indices) -> Floats:
    """The colours with each part's swatch mirrored over it, along whichever axis each place faces."""
    colours = colours.astype(np.float32)
    for swatch in swatches:
        own: Mask = parts == swatch.part
        if not own.any():
            continue
        count, shares = len(swatch.ratios), np.square(np.square(np.square(normals[own])))
        cells = np.floor(places[own] / TEXEL).astype(int) % (2 * count)
        cells = np.minimum(cells, 2 * count - 1 - cells)
        shares *= np.exp(-np.sum(np.square(lab_colours(colours[own]) - swatch.colour), axis=1) / UNLIKE**2)[:, None] / (
            shares.sum(axis=1, keepdims=True) + 1e-12
        )
        change = sum(shares[:, [k]] * (swatch.ratios[cells[:, k - 1], cells[:, k - 2]] - 1) for k in range(3))
        colours[own] += change * (colours[own] + DARKEST)
    return colours
