"""Which hands cannot be opened as they were scanned, and are replaced by the body's."""

import numpy as np
from scipy.spatial import KDTree

from ...geometry.colour import lab_colours
from ...geometry.graphs import connected_components
from ...geometry.half_edges import area_normals, compacted
from ...geometry.laplacian import adjacency, edge_lengths, geodesic_distances, mesh_edges
from ...geometry.stitching import border_edges
from ...model.arrays import Floats, Indices, Mask
from ...model.rotations import unit
from ...model.skeleton import DOUBTFUL, FINGERS, SIDES, Joints
from ...skinning.binding import PARTS
from .body import Body, mean_body
from .scan import Scan

CUT = 0.018  # from the wrist, past which the scan's hand is removed
GAP = 0.008  # between that and the body's
FINGER = 0.025  # a branch of the surface this long is a finger
BULKIEST = 1.7  # of the body's hand's area: more is a glove or a prop, which stays
TORN = 0.25  # of border beyond the palm's start: a hand that has more lacks a side
STAIN, UNLIKE = 0.035, 18.0  # how far from it its colour counts, on cloth this many CIELAB units unlike it
TOUCHING = 0.007  # from the body's hand: what lies nearer is the hand, whatever it was taken for


def hands_to_replace(scan: Scan, posed: Body, bridges: Mask) -> tuple[Mask, Mask, Mask]:
    """The scan's points that go, those of them that touched something, and the body's vertices that come."""
    gone, touched = np.zeros((2, len(scan.points)), bool)
    grafted, joints = np.zeros(len(posed.points), bool), posed.joints
    for side in (side for side in SIDES if f"{side}_middle_1" in joints.skeleton.present):
        part, arm = PARTS.index(f"{side}_hand"), PARTS.index(f"{side}_forearm")
        depths = _past_wrist(scan.points, joints, side)
        own = ((scan.parts == part) | (scan.parts == arm) & (np.abs(depths - CUT) < CUT)) & (depths > CUT)
        model = (posed.parts == part) & (_past_wrist(posed.points, joints, side) > CUT + GAP)
        faces, bare = scan.faces[own[scan.faces].all(axis=1)], mean_body().faces
        share = _area(scan.points, faces) / _area(posed.points, bare[model[bare].all(axis=1)])
        is_fused = (bridges & own).any()
        if share > BULKIEST or not (len(faces) or bridges[scan.parts == arm].any()):
            continue
        is_doubtful = joints.confidence[joints.names.index(f"{side}_wrist")] < DOUBTFUL
        if is_doubtful and not is_fused and len(faces):  # what lies there may be no hand
            continue
        is_open = edge_lengths(scan.points, _borders_past(faces, depths)).sum() > TORN
        if not is_fused and (
            scan.is_modelled or (not is_open and _finger_count(scan.points, faces, depths) >= len(FINGERS))
        ):
            continue
        if is_fused or not len(faces):
            skin = own if len(faces) else own | (scan.parts == arm) & (depths > depths[scan.parts == arm].max() - STAIN)
            touched[_left_behind(scan, skin, posed.points[model], (depths > CUT) & (depths < 0.3))] = True
        gone |= own | touched
        grafted |= model
    return gone, touched, grafted


def _left_behind(scan: Scan, own: Mask, model: Floats, ahead: Mask) -> Indices:
    """The points of a hand that were taken for what it touched: by their nearness to the body's, or by their colour."""
    others = np.flatnonzero(ahead & ~own)
    gaps = KDTree(model).query(scan.points[others], distance_upper_bound=STAIN)[0]
    others, gaps = others[gaps < STAIN], gaps[gaps < STAIN]
    if not len(others):
        return others
    chosen = own.copy()
    chosen[others] = True
    colours = scan.vertex_colours(chosen[scan.faces].any(axis=1))
    hand, found = lab_colours(np.median(colours[own], axis=0)), lab_colours(colours[others])
    is_stain = np.zeros(len(others), bool)
    for part in np.unique(scan.parts[others]):
        mine = scan.parts[others] == part
        if np.linalg.norm(contrast := hand - np.median(found[mine], axis=0)) > UNLIKE:
            is_stain[mine] = np.linalg.norm(found[mine] - hand, axis=1) < 0.4 * np.linalg.norm(contrast)
    return others[is_stain | (gaps < TOUCHING)]


def _past_wrist(points: Floats, joints: Joints, side: str) -> Floats:
    wrist = joints.names.index(f"{side}_wrist")
    return (points - joints.positions[wrist]) @ unit(joints.tails[wrist] - joints.positions[wrist])


def _borders_past(faces: Indices, depths: Floats) -> Indices:
    edges = border_edges(faces)
    return edges[(depths[edges] > 3 * CUT).all(axis=1)]


def _area(points: Floats, faces: Indices) -> float:
    return float(np.linalg.norm(area_normals(points, faces), axis=1).sum() / 2)


def _finger_count(points: Floats, faces: Indices, depths: Floats) -> int:
    """The persistent maxima of the distance along the surface from the wrist."""
    if not len(faces):
        return 0
    used, faces = compacted(faces, len(points))
    edges = mesh_edges(faces)
    lengths = edge_lengths(points[used], edges) + 1e-6
    cuff = depths[used] < depths[used].min() + GAP + np.median(lengths)
    distances, tips = geodesic_distances(adjacency(len(used), edges, lengths), cuff), set()
    furthest_first = np.argsort(-distances)
    for level in np.arange(0.02, 0.2, 0.005):
        if not len(long := furthest_first[: np.count_nonzero(distances > level + FINGER)]):
            break
        branches = connected_components(len(used), edges[(distances > level)[edges].all(axis=1)])
        tips |= set(long[np.unique(branches[long], return_index=True)[1]].tolist())
    return len(tips)
