"""The underside of a skirt or a coat, which a scanner closes in any colour, often the legs'."""

import numpy as np

from ...geometry.graphs import connected_components
from ...geometry.half_edges import area_normals, compacted, smooth_normals
from ...model.arrays import Floats, Mask
from ...model.rotations import plane_across
from .filling import Filling
from .scan import Samples, Scan
from .wrapping import Wrapping

VIEWS, ELEVATION = 12, 0.3  # from all round, and radians above the level
PIXEL, BEHIND = 0.012, 0.025
GRAZING = 0.25  # the cosine under which a surface is not seen
DOWN = 0.7  # the cosine with the way down, past which it counts as hidden anyway
ON_LEG, ALONG_LEG = 0.02, 0.8  # how near to the body a leg's surface lies, and the cosine between their normals
SMALLEST = 0.008  # square metres
MOST_FACES = 600_000  # of the scan's, below the seat, which bounds the memory
SEAT = -0.12  # over the pelvis: no hem lies higher


def lined(filling: Filling, scan: Scan, kept: Mask, samples: Samples, wrapping: Wrapping) -> tuple[Filling, Mask]:
    """The filling with the scan's own underside taken over, and which of its vertices are that."""
    if scan.skirt is None or scan.is_modelled:
        return filling, np.zeros(len(filling.points), bool)
    low, count = filling.left_of(kept) & (scan.opened[:, 2] < SEAT)[scan.faces].all(axis=1), len(scan.points)
    low &= low.sum() <= MOST_FACES
    numbers = np.append(filling.rim, count + np.arange(len(filling.points) - len(filling.rim)))
    used, faces = compacted(np.vstack([scan.faces[low], numbers[filling.faces]]), count + len(numbers))
    points = np.vstack([scan.opened[used[used < count]], filling.points[~filling.is_rim]])
    normals, body = smooth_normals(points, faces), wrapping.body
    is_under = _hidden(points, normals, samples.points[samples.points[:, 2] < -SEAT]) | (normals[:, 2] < -DOWN)
    is_under &= points[:, 2] < SEAT
    seen = np.flatnonzero(is_under & (used < count))
    gaps, nearest = body.tree.query(points[seen])
    is_under[seen] = (gaps > ON_LEG) | (np.sum(normals[seen] * body.normals[nearest], axis=1) < ALONG_LEG)
    inner = faces[is_under[faces].all(axis=1)]
    pieces = connected_components(len(points), np.vstack([inner[:, :2], inner[:, 1:]]))
    areas = np.bincount(pieces[inner[:, 0]], -area_normals(points, inner)[:, 2] / 2, len(points))
    # Soles face down too, but none lies between the legs.
    is_under &= (areas > SMALLEST)[pieces] & np.isin(pieces, pieces[np.abs(points[:, 0]) < PIXEL])
    taken = np.zeros(len(kept), bool)
    taken[low] = is_under[faces[: low.sum()]].any(axis=1) & scan.has_colour
    whole = filling.taking(scan, kept, scan.whole_polygons(taken))
    lining, (own, added) = np.zeros(len(whole.points), bool), np.split(whole.faces, [len(filling.faces)])
    lining[own], lining[added] = is_under[faces[low.sum() :]], True
    return whole, lining & ~whole.is_rim


def _hidden(points: Floats, normals: Floats, screen: Floats) -> Mask:
    """Which points nobody sees who stands and looks slightly down, past a screen of points."""
    hidden = np.ones(len(points), bool)
    for angle in np.arange(VIEWS) * 2 * np.pi / VIEWS:
        back = np.array([np.cos(angle) * np.cos(ELEVATION), np.sin(angle) * np.cos(ELEVATION), np.sin(ELEVATION)])
        rows = np.flatnonzero(hidden & (normals @ back > GRAZING))
        pixels = np.floor(np.vstack([screen, points[rows]]).clip(-2, 2) @ plane_across(back).T / PIXEL).astype(int)
        pixels -= pixels.min(axis=0, initial=0)
        keys = pixels @ [pixels[:, 1].max(initial=0) + 1, 1]
        fronts = np.full(keys.max(initial=0) + 1, -np.inf)
        np.maximum.at(fronts, keys[: len(screen)], screen @ back)
        hidden[rows] = points[rows] @ back < fronts[keys[len(screen) :]] - BEHIND
    return hidden
