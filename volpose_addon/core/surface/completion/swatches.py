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
from ...skinning.binding import PARTS
from .fabrics import Fabrics
from .scan import Samples, Scan

TEXEL = 0.00175
WEAVE, PRINT = 0.07, 0.17  # the side of a swatch
SHADING = {WEAVE: 0.012, PRINT: 0.07}  # what varies more slowly is light and folds
CANDIDATES = 40  # places on a part
SAMPLE = 5e-5  # square metres for each source
UNLIKE = 18.0  # CIELAB units from a swatch's colour, over which its weave fades out
DARKEST = 12.0  # levels of sRGB, so that the noise of black cloth is not amplified
OUTLIER = 4.0  # of a weave's usual contrast: what has more is a button or a hem, which must not repeat
PLAIN = -1  # the key of no swatch


@dataclass(frozen=True)
class Swatch:
    key: int
    colour: Floats | None  # (3,) CIELAB; None for a print, which never fades
    ratios: Floats  # (side, side, 3): of each texel's colour to its surroundings'


def swatch_keys(fabrics: Fabrics, which: Indices, parts: Indices) -> Indices:
    """(parts, which): a plain fabric has a swatch for each part, and a print has one."""
    return (len(PARTS) + 1) * which + np.where(fabrics.is_print[which], len(PARTS), parts[:, None])


def find_swatches(scan: Scan, sources: Samples, rim: KDTree, colours: Floats, keys: Indices) -> list[Swatch]:
    """For each key of some new vertices: a typical, flat square that has their usual colour.

    The sources have keys in place of their parts.
    """
    swatches = []
    for key in np.unique(keys[keys != PLAIN]).tolist():
        own, wanted = sources[sources.parts == key], lab_colours(np.median(colours[keys == key], axis=0))
        side = PRINT if key % (len(PARTS) + 1) == len(PARTS) else WEAVE
        some, around = own.points[:: len(own) // CANDIDATES + 1], round(side**2 / SAMPLE)
        some = some[rim.query(some, distance_upper_bound=side / 3)[0] == np.inf]
        if len(own) < 2 * around or not len(some):
            continue
        gaps, near = own.tree.query(some, around)
        shades, flatness = lab_colours(own.colours[near]), np.linalg.norm(own.normals[near].mean(axis=1), axis=1)
        unlike = np.linalg.norm(lab_colours(own.colours[near].mean(axis=1)) - wanted, axis=1)
        spreads = np.linalg.norm(shades.std(axis=1), axis=1)
        usual = np.quantile(spreads, 0.35)  # under the median, since a hem or a button adds to it
        # Beside another fabric, its own samples reach further.
        costs = unlike / UNLIKE + np.abs(spreads - usual) / (usual + 1) + 3 * (1 - flatness) + 6 * gaps[:, -1] / side
        best = costs.argmin()
        shade = None if side == PRINT else shades[best].mean(axis=0)
        swatches.append(Swatch(key, shade, _ratios(scan, own.faces[near[best]], side, shade)))
    return swatches


def _ratios(scan: Scan, faces: Indices, side: float, shade: Floats | None) -> Floats:
    """Of the square round the first of some faces, in the scanned pose. What is unlike a plain shade is left out."""
    middle, normal = scan.points[scan.faces[faces[0]]].mean(axis=0), area_normals(scan.points, scan.faces[faces]).sum(0)
    if scan.cloud is not None and scan.cloud.colours is not None:
        near = _within(scan.cloud.points, middle, side)
        places, colours = scan.cloud.points[near], scan.cloud.colours[near].astype(np.float32)
    else:
        close = np.zeros(len(scan.points), bool)
        close[_within(scan.points, middle, side)] = close[scan.faces[faces, 0]] = True
        around = np.flatnonzero(close[scan.faces[:, 0]])
        areas = np.linalg.norm(area_normals(scan.points, scan.faces[around]), axis=1) / 2 + 1e-12
        on, shares = scatter(areas, int(min(areas.sum(), 4 * side**2) / TEXEL**2) + 1)
        places = np.einsum("nk,nkc->nc", shares, scan.points[scan.faces[around[on]]])
        colours = scan.colours(around[on], shares)
    count = round(side / TEXEL)
    cells = np.floor((places - middle) @ plane_across(normal).T / TEXEL + count / 2).astype(int)
    is_level = np.abs((places - middle) @ normal) <= side / 4 * np.linalg.norm(normal)
    inside = ((cells >= 0) & (cells < count)).all(axis=1) & is_level
    if shade is not None:
        inside &= np.linalg.norm(lab_colours(colours) - shade, axis=1) < 2 * UNLIKE
    rows = np.column_stack([colours + DARKEST, np.ones(len(colours))])[inside].astype(np.float32)
    sums = totals(cells[inside] @ [count, 1], rows, count**2).reshape(count, count, 4)
    slow = np.asarray(cv2.GaussianBlur(sums, (0, 0), SHADING[side] / TEXEL), np.float32) + np.float32(1e-6)
    fine = np.asarray(cv2.GaussianBlur(sums, (0, 0), 0.6), np.float32) + np.float32(0.02) * slow
    ratios = (fine[..., :3] / fine[..., 3:]) / (slow[..., :3] / slow[..., 3:])
    most = np.inf if shade is None else OUTLIER * np.median(np.abs(ratios - 1))
    return ratios.clip(1 - most, 1 + most)


def _within(points: Floats, middle: Floats, side: float) -> Indices:
    near = np.flatnonzero(np.abs(points[:, 2] - middle[2]) < 0.75 * side)
    return near[np.linalg.norm(points[near] - middle, axis=1) < 0.75 * side]


def printed(swatches: Sequence[Swatch], places: Floats, normals: Floats, colours: Floats, keys: Indices) -> Floats:
    """The colours with each key's swatch mirrored over it, along whichever axis each place faces."""
    colours = colours.astype(np.float32)
    for swatch in swatches:
        own: Mask = keys == swatch.key
        if not own.any():
            continue
        count, shares = len(swatch.ratios), np.square(np.square(np.square(normals[own])))
        cells = np.floor(places[own] / TEXEL).astype(int) % (2 * count)
        cells = np.minimum(cells, 2 * count - 1 - cells)
        if swatch.colour is None:  # two layers of a print would show through each other
            shares = np.square(np.square(shares / (shares.max(axis=1, keepdims=True) + 1e-12)))
        shares /= shares.sum(axis=1, keepdims=True) + 1e-12
        if swatch.colour is not None:
            shares *= np.exp(-np.sum(np.square(lab_colours(colours[own]) - swatch.colour), axis=1) / UNLIKE**2)[:, None]
        change = sum(shares[:, [k]] * (swatch.ratios[cells[:, k - 1], cells[:, k - 2]] - 1) for k in range(3))
        colours[own] += change * (colours[own] + DARKEST)
    return colours
