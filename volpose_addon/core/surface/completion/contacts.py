"""Where limbs touched, a scan holds bridges, fillets and the other limb's colour, none of which is the person's."""

import numpy as np
from scipy.spatial import KDTree

from ...geometry.colour import lab_colours
from ...geometry.graphs import connected_components, totals
from ...geometry.half_edges import area_normals, compacted, smooth_normals
from ...geometry.laplacian import adjacency, averaging, edge_lengths, geodesic_distances, mesh_edges, screened
from ...model.arrays import Floats, Indices, Mask
from ...model.rotations import unit
from ...skinning.binding import PARTS
from .body import Body
from .scan import Scan

FILLET = 0.008  # from a bridge: always removed
MARGIN = 0.004  # round what is removed for a reason of its own
TONGUE = 0.014  # half the width of what is left between removed parts, under which it goes too
REACH, STAIN = 0.03, 0.06  # from a bridge: the furthest that fillets are removed, and another limb's colour
FLAP = 0.025  # beyond that, for what stands right off the body
SURROUNDINGS = 0.12  # from a bridge: what a part's own colour is read from
STRAIN = 1.8  # of an edge's length, past which opening the pose has made a wing of it
STREAK, SLACK = 3.5, 0.008  # the same, and metres more, past which it is as bad as a bridge
FACING = 0.25  # the cosine between a normal and the body's, under which the surface is turning to the other limb
LEDGE, LEVEL = 0.03, 0.4  # a normal whose cosine with those this far around is less lies on a ledge or a flap
UNLIKE = 12.0  # CIELAB units
SPECK, SHORT = 0.0008, 0.08  # square metres and metres: webs that are smaller and open less are only creases
MODELLED = 0.25  # the same length on a modelled mesh, whose creases are coarse and whose limbs are seldom fused
ISLAND = 0.006  # square metres, under which a piece that the cuts leave adrift is dropped
BLOCK = 20_000  # points judged at a time, which bounds the memory


def bridge_ends(scan: Scan, webs: Mask) -> Mask:
    """The vertices of the (faces,) webs."""
    faces, ends = scan.faces[webs], np.zeros(len(scan.points), bool)
    area = np.linalg.norm(area_normals(scan.points, faces), axis=1).sum() / 2
    longest = edge_lengths(scan.opened, mesh_edges(faces)).max(initial=0)
    ends[faces] = longest > MODELLED if scan.is_modelled else area > SPECK or longest > SHORT
    return ends


def streaks(scan: Scan, kept: Mask) -> Mask:
    """The (faces,) of an armpit that is open enough not to tear, but whose colours opening it would draw out."""
    found, on_arm = np.zeros(len(kept), bool), np.char.endswith(PARTS, "_arm")[scan.parts]
    near = np.flatnonzero(kept & (on_arm | (scan.parts == PARTS.index("trunk")))[scan.faces].all(axis=1))
    if scan.skirt is not None:
        near = near[~scan.skirt[scan.faces[near, 0]]]
    for some in np.array_split(near, len(near) // (10 * BLOCK) + 1) if not scan.is_modelled else ():
        edges = scan.faces[some][:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2)
        before, after = (edge_lengths(each, edges).reshape(-1, 3) for each in (scan.points, scan.opened))
        found[some] = (after > STREAK * before + SLACK).any(axis=1)
    return found


def around_contacts(scan: Scan, body: Body, bridges: Mask, gone: Mask) -> Mask:
    """The points to remove, given the (points,) ends of the bridges and the (points,) that go anyway."""
    if not bridges.any():
        return gone
    ends = scan.points[bridges]
    tree = KDTree(ends[:: len(ends) // 4000 + 1])
    close = tree.query(scan.points, distance_upper_bound=SURROUNDINGS, eps=0.3)[0] < np.inf
    nearby = close[scan.faces].any(axis=1)
    used, faces = compacted(scan.faces[nearby], len(scan.points))
    points, opened, edges, parts = scan.points[used], scan.opened[used], mesh_edges(faces), scan.parts[used]
    before = edge_lengths(points, edges) + 1e-6
    lengths, seeds = adjacency(len(used), edges, before), bridges[used]
    distances = geodesic_distances(lengths, seeds, SURROUNDINGS)
    removed = distances < FILLET

    normals = smooth_normals(opened, faces)
    normals = unit(normals + averaging(len(used), edges) @ normals)
    facing = np.sum(normals * body.normals[_nearest_of_part(body, opened, parts)], axis=1)
    links, pulls = adjacency(len(used), edges[~removed[edges].any(axis=1)]), 2 * (np.median(before) / LEDGE) ** 2
    level = np.sum(normals * unit(screened(links, normals, np.full(len(used), pulls))), axis=1)
    suspect = (facing < FACING) | (level < LEVEL)
    suspect[edges[edge_lengths(opened, edges) > STRAIN * before + 0.001]] = True
    suspect &= distances < REACH
    suspect |= _foreign(points, opened, lab_colours(scan.vertex_colours(nearby)[used]), parts, distances)
    removed = _grown(removed, suspect, edges)
    # The far side of a wide sleeve is a long way round from the bridges.
    beside = geodesic_distances(lengths, removed, FLAP) < np.inf
    removed = _grown(removed, beside & (facing < FACING) & (level < LEVEL) | beside & (facing < 0), edges)
    # Closing, since a ragged rim would leave tongues of the fillet.
    grown = geodesic_distances(lengths, removed, TONGUE + MARGIN) < np.inf
    gone = gone.copy()
    gone[used[removed | (geodesic_distances(lengths, ~grown, TONGUE) == np.inf)]] = True
    return gone


def _grown(seeds: Mask, allowed: Mask, edges: Indices) -> Mask:
    regions = connected_components(len(seeds), edges[(seeds | allowed)[edges].all(axis=1)])
    return np.isin(regions, regions[seeds])


def _nearest_of_part(body: Body, places: Floats, parts: Indices) -> Indices:
    nearest = np.empty(len(places), int)
    for part in np.unique(parts):
        offered = np.flatnonzero((body.parts == part) | (part not in body.parts))
        nearest[parts == part] = offered[KDTree(body.points[offered]).query(places[parts == part])[1]]
    return nearest


def _foreign(points: Floats, opened: Floats, colours: Floats, parts: Indices, distances: Floats) -> Mask:
    """Which points have a colour that their own limb lacks, and a limb that touched them has."""
    foreign = np.zeros(len(points), bool)
    judged = np.flatnonzero(distances < STAIN)
    clear = np.flatnonzero((distances > STAIN / 2) & (distances < SURROUNDINGS))
    clear = clear[:: len(clear) // 1500 + 1]
    if len(clear) < 64:
        return foreign
    tree = KDTree(points[clear])
    for some in np.array_split(judged, len(judged) // BLOCK + 1):
        near = clear[tree.query(points[some], 32)[1]]
        before, after = (np.linalg.norm(each[near] - each[some, None], axis=2) for each in (points, opened))
        other = (after > 1.3 * before + 0.02) & (parts[near] != parts[some, None])
        unlike = np.linalg.norm(colours[near] - colours[some, None], axis=2)
        own, theirs = (np.partition(np.where(side, unlike, 1e3), 2, axis=1)[:, 2] for side in (~other, other))
        foreign[some] = (own > UNLIKE) & (own < 1e3) & (theirs < 0.7 * own)
    return foreign


def adrift(scan: Scan, kept: Mask) -> Mask:
    """The faces of the small pieces that removing the others has cut loose."""
    faces = scan.faces[kept]
    islands = connected_components(len(scan.points), np.vstack([faces[:, :2], faces[:, 1:]]))
    areas = totals(islands[faces[:, 0]], np.linalg.norm(area_normals(scan.points, faces), axis=1) / 2, len(islands))
    loose = np.zeros(len(islands), bool)
    loose[islands[scan.faces[~kept]]] = True
    return kept & (loose & (areas < ISLAND))[islands[scan.faces[:, 0]]]
