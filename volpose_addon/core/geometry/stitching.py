"""Closing the borders of meshes: rungs tie neighbouring borders together, and ears fill the loops that are left."""

import heapq
import math

import numpy as np
from scipy.spatial import KDTree

from ..model.arrays import Floats, Indices, Mask
from ..model.rotations import unit
from .half_edges import edge_keys

FOLDED = 4.0  # an ear that faces backwards counts as this much longer


def border_edges(faces: Indices) -> Indices:
    """(n, 2): the edges of one face alone, in the direction that the missing face would run them."""
    starts, ends = faces.ravel(), faces[:, [1, 2, 0]].ravel()
    keys = edge_keys(starts, ends)
    ordered = np.sort(keys)
    differs = np.diff(ordered, prepend=-1, append=-2) != 0
    lone = ordered[differs[1:] & differs[:-1]]
    on_border = np.zeros(faces.max(initial=0) + 1, bool)
    on_border[lone >> 32] = on_border[lone & 0xFFFFFFFF] = True
    candidates = np.flatnonzero(on_border[starts] & on_border[ends])
    chosen = candidates[np.isin(keys[candidates], lone)]
    return np.column_stack([ends[chosen], starts[chosen]])


def without_spikes(faces: Indices, kept: Mask, rounds: int = 6) -> Mask:
    """The kept faces, less those that hang on one edge or meet at a vertex alone beside the faces that are not."""
    kept, count = kept.copy(), faces.max(initial=0) + 1
    for _ in range(rounds):
        on_cut = np.zeros(count, bool)
        on_cut[faces[~kept]] = True
        beside = np.flatnonzero(kept & on_cut[faces].any(axis=1))
        borders = np.bincount(border_edges(faces[beside]).ravel(), minlength=count)
        faulty = on_cut & ((borders > 2) | (np.bincount(faces[beside].ravel(), minlength=count) == 1))
        if not faulty.any():
            break
        kept[beside[faulty[faces[beside]].any(axis=1)]] = False
    return kept


def successors(edges: Indices) -> Indices:
    """For each border edge, the one that starts where it ends. A run that does not close leads to its own start."""
    starting: dict[int, list[int]] = {}
    for index, start in enumerate(edges[:, 0].tolist()):
        starting.setdefault(start, []).append(index)
    after = np.array([starting[end].pop() if starting.get(end) else -1 for end in edges[:, 1].tolist()], int)
    for first in (index for left in starting.values() for index in left):
        last = first
        while after[last] >= 0:
            last = after[last]
        after[last] = first
    return after


def stitch(points: Floats, normals: Floats, faces: Indices, edges: Indices, sheets: Indices, reach: float) -> Indices:
    """Triangles that close border edges. Borders of different (points,) sheets join where they are within reach."""
    corners, after = edges[:, 0].tolist(), successors(edges)
    before = np.argsort(after)
    places = points[corners]
    rungs = _rungs(places, unit(places[after] - places[before]), sheets[corners], reach)
    onward, back = after.tolist(), before.tolist()
    for first, second in rungs.tolist():
        # A rung is walked both ways, so each of its ends is met twice.
        twin = len(corners)
        corners += corners[first], corners[second]
        onward[back[first]], onward[back[second]] = twin, twin + 1
        onward += second, first
        back += back[first], back[second]
        back[second], back[first] = twin, twin + 1
    on_border = np.zeros(len(points), bool)
    on_border[corners] = True
    starts, ends = faces.ravel(), faces[:, [1, 2, 0]].ravel()
    chords = on_border[starts] & on_border[ends]
    taken = {*edge_keys(starts[chords], ends[chords]).tolist(), *edge_keys(*edges[rungs, 0].T).tolist()}
    return _clip_ears(corners, onward, back, points[corners].tolist(), normals[corners].tolist(), taken)


def _rungs(places: Floats, tangents: Floats, sheets: Indices, reach: float) -> Indices:
    """(n, 2) corners that are each other's nearest on another sheet, where the two borders run opposite ways."""
    nearest, keys = np.full(len(places), -1), np.hstack([places, 0.15 * reach * tangents])
    for sheet in np.unique(sheets) if np.ptp(sheets) else ():
        own, others = np.flatnonzero(sheets == sheet), np.flatnonzero(sheets != sheet)
        gaps, found = KDTree(keys[others] * [1, 1, 1, -1, -1, -1]).query(keys[own], distance_upper_bound=reach)
        nearest[own[gaps < reach]] = others[found[gaps < reach]]
    every = np.arange(len(places))
    mutual = (nearest > every) & (nearest[nearest] == every) & (np.sum(tangents * tangents[nearest], axis=1) < -0.2)
    return np.column_stack([every[mutual], nearest[mutual]])


def _clip_ears(
    corners: list[int], after: list[int], before: list[int], places: list, normals: list, taken: set[int]
) -> Indices:
    """The shortest span is always next, which zips a long loop up from its ends."""

    def key(first: int, last: int) -> int:
        return min(corners[first], corners[last]) << 32 | max(corners[first], corners[last])

    def ear(middle: int) -> tuple[float, int, int, int]:
        first, last = before[middle], after[middle]
        (ax, ay, az), (bx, by, bz), (cx, cy, cz) = places[first], places[middle], places[last]
        ux, uy, uz, vx, vy, vz, (nx, ny, nz) = bx - ax, by - ay, bz - az, cx - bx, cy - by, cz - bz, normals[middle]
        facing = nx * (uy * vz - uz * vy) + ny * (uz * vx - ux * vz) + nz * (ux * vy - uy * vx)
        span = math.dist(places[first], places[last])
        cost = span * (1 if facing > 0.02 * span * span else FOLDED)
        doubled = corners[first] == corners[last] or key(first, last) in taken
        return cost + 1e3 * doubled, first, middle, last

    ears, triangles = sorted(map(ear, range(len(corners)))), []
    while ears:
        cost, first, middle, last = heapq.heappop(ears)
        if (before[middle], after[middle]) != (first, last) or first == last:
            continue
        if cost < 1e3 and key(first, last) in taken:
            heapq.heappush(ears, ear(middle))
            continue
        taken.add(key(first, last))
        if len({corners[first], corners[middle], corners[last]}) == 3:
            triangles.append((corners[first], corners[middle], corners[last]))
        after[first], before[last], before[middle] = last, first, -1
        heapq.heappush(ears, ear(first))
        heapq.heappush(ears, ear(last))
    return np.array(triangles, int).reshape(-1, 3)
