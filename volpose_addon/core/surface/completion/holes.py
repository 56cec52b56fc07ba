"""Which borders of the seen surface are the rims of holes. A garment's edge or a card of hair is none."""

import numpy as np
from scipy.spatial import KDTree

from ...geometry.graphs import connected_components
from ...geometry.half_edges import area_normals
from ...geometry.laplacian import mesh_edges
from ...geometry.point_cloud import point_spacing
from ...geometry.stitching import border_edges
from ...model.arrays import Indices, Mask
from .scan import Scan

OFF, FAR = 0.008, 0.02  # from a cloud: the edge of a hole, and how deep one is that counts
PROBES = 150_000
MAIN = 0.6  # of the area: a piece that has more is a scan's one skin
LARGE = 0.08  # of the same: beside that, a piece that has more is a limb which cloth parts from it
LOPSIDED = 0.15  # the length of the mean normal, which is zero for a closed surface and a half for one side
SCRAP = 0.004  # square metres
OVERLAP = 0.025  # a border that runs mostly this near to another piece is tucked into it


def guessed(scan: Scan) -> Mask:
    """The points of a meshed cloud that span its large holes."""
    if scan.cloud is None:
        return np.zeros(len(scan.points), bool)
    points = scan.cloud.points[:: len(scan.cloud.points) // PROBES + 1]
    slack = max(point_spacing(points) - 0.003, 0)
    tree = KDTree(points, balanced_tree=False, compact_nodes=False)
    gaps, edges = tree.query(scan.points, distance_upper_bound=FAR + 2 * slack, eps=0.1)[0], mesh_edges(scan.faces)
    is_off = gaps > OFF + slack
    holes = connected_components(len(gaps), edges[is_off[edges].all(axis=1)])
    return np.isin(holes, holes[gaps == np.inf])


def scraps(scan: Scan, scenery: Mask) -> Mask:
    """The points of the small sheets that a scan from one side catches of whatever peeps out from behind."""
    normals = area_normals(scan.points, scan.faces) * ~scenery[scan.faces[:, :1]] / 2
    areas, found = np.linalg.norm(normals, axis=1), np.zeros(len(scenery), bool)
    if np.linalg.norm(normals.sum(axis=0)) > LOPSIDED * areas.sum():
        found[scan.faces[(np.bincount(scan.pieces, areas) < SCRAP)[scan.pieces]]] = True
    return found


def rim_edges(scan: Scan, kept: Mask) -> Indices:
    """Some of the kept faces' (n, 2) border edges. Of a scan that lacks a whole side, every piece's count."""
    faces = scan.faces[kept & scan.is_solid]
    if not len(edges := border_edges(faces)):
        return edges
    loops = connected_components(len(scan.points), edges)
    chosen = np.zeros(len(loops), bool)
    chosen[loops[scan.faces[~kept]]] = True
    own = edges[~chosen[loops[edges[:, 0]]], 0]
    if not len(own):
        return edges
    samples = scan.samples(scan.points, kept & scan.is_solid)
    if np.linalg.norm(samples.normals.mean(axis=0)) > LOPSIDED:
        return edges
    pieces = connected_components(len(loops), np.vstack([faces[:, :2], faces[:, 1:]]))
    sampled = pieces[scan.faces[samples.faces, 0]]
    if np.bincount(sampled).max() > MAIN * len(sampled):
        for piece in np.flatnonzero(np.bincount(sampled) > LARGE * len(sampled)):
            mine, others = own[pieces[own] == piece], samples[sampled != piece]
            tucked = others.tree.query(scan.points[mine], distance_upper_bound=OVERLAP)[0] < OVERLAP
            chosen |= np.bincount(loops[mine], 0.5 - tucked, len(loops)) > 0
    return edges[chosen[loops[edges[:, 0]]]]
