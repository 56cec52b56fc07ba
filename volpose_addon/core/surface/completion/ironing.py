"""What unposing has folded over, and the tips and fins that a cut leaves standing, are pressed flat in the open pose.

The scan's faces there become part of the filling, so that they keep that shape whenever the skin is bound again.
"""

from dataclasses import replace

import numpy as np
from scipy import sparse
from scipy.spatial import KDTree

from ...geometry.graphs import connected_components
from ...geometry.half_edges import area_normals, compacted, opposite_half_edges, smooth_normals
from ...geometry.laplacian import (
    adjacency,
    averaging,
    edge_lengths,
    factorised,
    geodesic_distances,
    mesh_edges,
    smoothing,
)
from ...geometry.stitching import border_edges
from ...model.arrays import Floats, Indices, Mask
from ...model.rotations import unit
from ...model.skeleton import Joints
from ...skinning.binding import PARTS
from ...skinning.rest_pose import blend_between
from ...skinning.weights import Weights
from .body import Body
from .filling import Filling
from .scan import Scan

FOLDED = 0.2  # the cosine between an unposed face's normal and where its bones turned it, under which it has folded
SLIVER = 2e-5  # square metres of such faces together, under which only rounded weights have turned them
CREASED = -0.2  # the cosine between the normals of two neighbours
AROUND = 0.03  # what a point is compared with
LEVEL = 0.25  # a normal whose cosine with those around is less lies on a fin
TIP = 0.01  # further off the body than the points around
SEAM = 0.02  # from the filling: what lies further off is as it was scanned, unless it has folded
HEM = 0.04  # from a skirt, whose edge is meant to stand out
MARGIN = 0.012  # round a fault, which is pressed with it
SHELF = 0.7  # the cosine with the normals around and with the trunk's, under which a sleeve has left its edge there
SHELF_MARGIN = 0.025
TENSION = 0.02  # the width of a bump, over which it is held down more by stretching than by bending
LOOSE = 0.025  # off the body: the least for a piece that pressing has cut off to go too
WRINKLE = 0.004
PASSES = 3
BLOCK = 200_000  # faces at a time, which bounds the memory
_IS_PRESSED = np.array([not name.endswith(("head", "hand", "foot")) for name in PARTS])


def crumpled(scan: Scan, kept: Mask, weights: Weights, posed: Joints, opened: Joints) -> Mask:
    """The points of the faces that unposing folds over, as it does a wide sleeve."""
    may_fold, found = (weights.values[:, 0] < 1) & _IS_PRESSED[scan.parts], []
    suspects = scan.faces[kept & may_fold[scan.faces[:, 0]]]
    for faces in np.array_split(suspects, len(suspects) // BLOCK + 1):
        before, after = (area_normals(each, faces) for each in (scan.points, scan.opened))
        due = np.einsum("nab,nb->na", blend_between(weights[faces[:, 0]], posed, opened)[..., :3], before)
        lengths = np.linalg.norm(due, axis=1) * np.linalg.norm(after, axis=1)
        found.append(faces[np.sum(due * after, axis=1) < FOLDED * lengths])
    faces, count = np.vstack(found), len(scan.points)
    folds = connected_components(count, np.vstack([faces[:, :2], faces[:, 1:]]))
    areas = np.bincount(folds[faces[:, 0]], np.linalg.norm(area_normals(scan.points, faces), axis=1) / 2, count)
    return areas[folds] > SLIVER


def ironed(filling: Filling, scan: Scan, kept: Mask, folds: Mask, body: Body) -> Filling:
    """With the (points,) folds of the scan's kept faces pressed, and the faults along its own seams.

    Of a dense scan only the filling is, since its own faces would take too much memory.
    """
    if scan.is_modelled:
        return filling
    is_near = np.zeros(len(scan.points), bool) if scan.is_dense else _within_reach(scan, filling, folds)
    is_near[filling.rim] = True
    beside, count = np.flatnonzero(kept & is_near[scan.faces].any(axis=1)), len(scan.points)
    numbers = np.append(filling.rim, count + np.arange(len(filling.points) - len(filling.rim)))
    used, faces = compacted(np.vstack([scan.faces[beside], numbers[filling.faces]]), count + len(numbers))
    theirs, is_new = used[used < count], used >= count
    points = np.vstack([scan.opened[theirs], filling.points[~filling.is_rim]])
    is_held, is_folded, on_skirt, in_hand = np.zeros((4, len(used)), bool)
    is_held[~is_new], is_folded[~is_new] = ~_IS_PRESSED[scan.parts[theirs]], folds[theirs]
    in_hand[len(theirs) : len(theirs) + len(filling.hands)] = True
    # A new hand is seldom as thick as the wrist that it meets.
    cuffs = np.unique(faces[in_hand[faces].any(axis=1) & ~in_hand[faces].all(axis=1)])
    is_held = (is_held | in_hand) & np.isinf(KDTree(points[cuffs]).query(points, distance_upper_bound=MARGIN)[0])
    is_folded[cuffs] = is_held[border_edges(faces)] = True
    is_held[~is_new] |= scan.is_dense
    on_skirt[~is_new] = scan.skirt is not None and scan.skirt[theirs]
    points, moved = _without_faults(points, faces, is_folded, np.isin(used, numbers), on_skirt, is_held, body)

    taken = np.zeros(len(kept), bool)
    taken[beside] = moved[faces[: len(beside)]].any(axis=1)
    whole = filling.taking(scan, kept, scan.whole_polygons(taken))
    places, (own, added) = whole.points.copy(), np.split(whole.faces, [len(filling.faces)])
    corners = scan.faces[whole.origins[len(own) :]]
    places[own], is_known = points[faces[len(beside) :]], np.isin(corners, theirs)
    places[added[is_known]] = points[np.searchsorted(theirs, corners[is_known])]
    return replace(whole, points=places)


def displaced(filling: Filling, scan: Scan) -> Mask:
    """The scan's points that pressing has moved by more than a wrinkle's depth, and those beside them."""
    taken = filling.origins >= 0
    before = scan.opened[scan.faces[filling.origins[taken]]]
    moved = before[np.linalg.norm(filling.points[filling.faces[taken]] - before, axis=2) > WRINKLE]
    return KDTree(moved).query(scan.opened, distance_upper_bound=MARGIN / 2)[0] < np.inf


def _within_reach(scan: Scan, filling: Filling, folds: Mask) -> Mask:
    marks, reach = (
        np.vstack([scan.opened[folds], filling.points[filling.is_rim]]),
        SEAM + SHELF_MARGIN + PASSES * MARGIN,
    )
    return KDTree(marks[:: len(marks) // 5000 + 1]).query(scan.opened, distance_upper_bound=reach, eps=1)[0] < reach


def _without_faults(
    points: Floats, faces: Indices, faults: Mask, filled: Mask, on_skirt: Mask, is_held: Mask, body: Body
) -> tuple[Floats, Mask]:
    """The points, and which of them have moved."""
    edges, twins, tree = mesh_edges(faces), opposite_half_edges(faces), body.tree
    lengths, moved = adjacency(len(points), edges, edge_lengths(points, edges) + 1e-6), np.zeros(len(points), bool)
    is_judged = geodesic_distances(lengths, filled, SEAM) < np.inf
    is_judged &= ~is_held & (geodesic_distances(lengths, on_skirt, HEM) == np.inf)
    pulls = np.full(len(points), 2 * (np.median(edge_lengths(points, edges)) / AROUND) ** 2)
    evened, under = smoothing(adjacency(len(points), edges), pulls), tree.query(points, eps=0.5)[1]
    outwards, on_trunk = body.normals[under], body.parts[under] == PARTS.index("trunk")
    for _ in range(PASSES):
        normals = smooth_normals(points, faces)
        heights = np.sum((points - body.points[under]) * outwards, axis=1)
        around = evened(np.column_stack([normals, heights]))
        levels = np.sum(normals * unit(around[:, :3]), axis=1)
        standing = (levels < LEVEL) | (heights > around[:, 3] + TIP)
        faults = faults | (standing | _creased(points, faces, twins)) & (is_judged | moved)
        loose = geodesic_distances(lengths, faults, MARGIN) < np.inf
        shelves = on_trunk & is_judged & (levels < SHELF) & (np.sum(normals * outwards, axis=1) < SHELF)
        loose |= (geodesic_distances(lengths, shelves, SHELF_MARGIN) < np.inf) & on_trunk
        if not (loose := loose & ~is_held).any():
            break
        # The tip of a strut goes with its base, however far from the seam it stands.
        pieces = connected_components(len(moved), edges[~(loose | moved | filled)[edges].any(axis=1)])
        is_tip = ~np.isin(pieces, pieces[is_held | on_skirt]) & (np.bincount(pieces, heights - LOOSE) > 0)[pieces]
        loose |= is_tip & ~(moved | filled)
        # A fault that has stayed needs more room than it had.
        regions = connected_components(len(moved), edges[moved[edges].all(axis=1)])
        loose |= moved & np.isin(regions, regions[loose])
        points, moved, faults = _pressed(points, edges, loose), moved | loose, np.zeros_like(faults)
    return points, moved


def _creased(points: Floats, faces: Indices, twins: Indices) -> Mask:
    found, normals = np.zeros(len(points), bool), unit(1e6 * area_normals(points, faces))
    inner = np.flatnonzero(twins >= 0)
    found[faces.ravel()[inner[np.einsum("nc,nc->n", normals[inner // 3], normals[twins[inner] // 3]) < CREASED]]] = True
    return found


def _pressed(points: Floats, edges: Indices, free: Mask) -> Floats:
    """The free points as a thin plate under tension."""
    around = free.copy()
    around[edges[free[edges].any(axis=1)]] = True
    edges = edges[around[edges].any(axis=1)]
    bending = (sparse.identity(len(points)) - averaging(len(points), edges)).tocsr()
    tension = (np.median(edge_lengths(points, edges)) / TENSION) ** 2
    rows = (bending[:, free].T @ bending + tension * bending[free]).tocsr()
    points = points.astype(float)
    points[free] -= factorised(rows[:, free] + 1e-6 * sparse.identity(free.sum()))(rows @ points)
    return points
