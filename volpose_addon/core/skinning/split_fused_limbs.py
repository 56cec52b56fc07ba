"""Parting limbs that a scan has fused: the faces between them go, and each side is closed."""

import heapq
import math
from dataclasses import dataclass

import numpy as np

from ..geometry.graphs import weld_vertices
from ..geometry.laplacian import edge_lengths
from ..model.arrays import Floats, Indices, Mask
from ..model.kinematics import transform
from ..model.skeleton import Joints
from .proxy_body import body_size
from .rest_pose import SPREAD, blend_between, stance
from .weights import Weights

WEB = 0.035  # metres on an adult: an edge that spreading the limbs stretches by more, beyond STRETCH, is a web
STRETCH = 2.5
ACROSS = 6.0


@dataclass(frozen=True)
class Separation:
    webs: Mask  # (faces,)
    caps: Indices  # (n, 3): new faces on the old points


def find_webs(points: Floats, faces: Indices, weights: Weights, joints: Joints) -> Mask:
    """The faces that tie two limbs together, of a mesh in the pose of the joints."""
    strongest = weights.bones[:, 0][faces]
    suspects = np.flatnonzero((strongest[:, 0] != strongest[:, 1]) | (strongest[:, 0] != strongest[:, 2]))
    corners = faces[suspects].ravel()
    before, after = (
        np.linalg.norm(places.reshape(-1, 3, 3) - places.reshape(-1, 3, 3)[:, [1, 2, 0]], axis=2)
        for places in (points[corners], _spread(points[corners], weights[corners], joints))
    )
    webs = np.zeros(len(faces), bool)
    webs[suspects] = (after > STRETCH * before + WEB * body_size(joints)).any(axis=1)
    return webs


def _spread(points: Floats, weights: Weights, joints: Joints) -> Floats:
    return transform(blend_between(weights, joints, stance(joints, SPREAD)), points.astype(np.float32))


def separate(
    points: Floats,
    faces: Indices,
    weights: Weights,
    joints: Joints,
    polygons: Indices | None = None,
    least: float = 0.0,
) -> Separation:
    """For a mesh in the pose of the joints. Triangles that share one of the (faces,) polygons go together.

    Nothing is parted unless spreading the limbs makes some web longer than `least`, in metres on an adult.
    """
    spread, size = _spread(points, weights, joints), body_size(joints)
    webs = find_webs(points, faces, weights, joints)
    webs &= edge_lengths(spread, _edges(faces[webs])).max(initial=0) > least * size
    if polygons is not None:
        webs = np.isin(polygons, polygons[webs])
    if not webs.any():
        return Separation(webs, np.empty((0, 3), int))
    caps = [cap for rim in _rims(points, faces, webs) for cap in _closed(rim, spread, WEB * size, points)]
    return Separation(webs, np.array(caps, int).reshape(-1, 3))


def _rims(points: Floats, faces: Indices, webs: Mask) -> list[list[int]]:
    """The runs of points round each hole that the webs leave, in the order that the webs went round them."""
    twins = weld_vertices(points)
    touched = np.zeros(len(points), bool)
    touched[twins[faces[webs]]] = True
    beside = faces[~webs & touched[twins[faces]].any(axis=1)]
    gone = set(map(tuple, _edges(twins[faces[webs]]).tolist()))
    onward: dict[int, list[tuple[int, int]]] = {}
    for (end, start), (_, point) in zip(_edges(twins[beside]).tolist(), _edges(beside).tolist(), strict=True):
        if (start, end) in gone:
            onward.setdefault(start, []).append((end, point))
    ends = {end for steps in onward.values() for end, _ in steps}
    rims = []
    # A run that meets a hole of the scan's own does not close, so those are walked from their starts.
    for place in sorted(onward, key=lambda start: start in ends):
        walked: dict[int, int] = {}
        while onward.get(place):
            following, walked[place] = onward[place].pop()
            place = following
            if place in walked:
                loop = list(walked)[list(walked).index(place) :]
                rims.append([walked.pop(passed) for passed in loop])
        if walked:
            rims.append([*walked.values(), place])
    return rims


def _edges(faces: Indices) -> Indices:
    return np.column_stack([faces.ravel(), faces[:, [1, 2, 0]].ravel()])


def _closed(rim: list[int], spread: Floats, slack: float, points: Floats) -> list[tuple[int, int, int]]:
    """Triangles across a rim. The shortest span is always next, which zips a long hole up from its ends."""
    places, scanned, count = spread[rim].tolist(), points[rim].tolist(), len(rim)
    before, after = [(n - 1) % count for n in range(count)], [(n + 1) % count for n in range(count)]

    def ear(middle: int) -> tuple[float, int, int, int]:
        first, last = before[middle], after[middle]
        span = math.dist(places[first], places[last])
        # A span that grows as the limbs spread leads from one limb to the other.
        return span + ACROSS * abs(span - math.dist(scanned[first], scanned[last])), first, middle, last

    ears = sorted(map(ear, range(count)))
    caps: list[tuple[int, int, int]] = []
    while len(caps) < count - 2:
        _, first, middle, last = heapq.heappop(ears)
        if (before[middle], after[middle]) != (first, last):
            continue
        if math.dist(places[first], places[last]) > STRETCH * math.dist(scanned[first], scanned[last]) + 2 * slack:
            break
        caps.append((rim[first], rim[middle], rim[last]))
        after[first], before[last], before[middle] = last, first, -1
        heapq.heappush(ears, ear(first))
        heapq.heappush(ears, ear(last))
    return caps
