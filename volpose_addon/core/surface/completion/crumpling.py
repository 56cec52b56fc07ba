"""Weights that change too fast along the surface fold it over as it is unposed, as on top of a lowered shoulder."""

import numpy as np

from ...geometry.graphs import weld_vertices
from ...geometry.half_edges import area_normals, compacted
from ...geometry.laplacian import adjacency, edge_lengths, geodesic_distances, mesh_edges, screened
from ...model.arrays import Floats, Indices, Mask
from ...model.skeleton import SIDES, Joints
from ...skinning.proxy_body import body_size
from ...skinning.rest_pose import blend_between, open_pose, sharpen_weights, unposed
from ...skinning.weights import Weights

SHOULDER = 0.2  # from the joint
SQUASHED = 0.3  # of its area, as seen from where its bones turned it: a face that keeps less is about to fold
SLIVER = 0.1  # of its length: a face that is narrower has no telling normal
AROUND = 0.06  # from such a face, over which the smoothing fades out
SMOOTHING = 0.03
ROUNDS = 2
CRUMPLE = 0.001  # square metres of folded faces, under which they are left
MARGIN = 0.004


def uncrumple(points: Floats, faces: Indices, weights: Weights, joints: Joints) -> Mask:
    """Smooth the weights, in place, round the faces of the shoulders that they would fold.

    The points round the folds that remain are returned, if those are large enough to matter.
    """
    folds = np.zeros(len(points), bool)
    size, opened = body_size(joints), open_pose(joints)
    shoulders = joints.positions[[joints.names.index(f"{side}_shoulder") for side in SIDES]]
    gaps = np.minimum(*(np.linalg.norm(points - shoulder, axis=1) for shoulder in shoulders)) / size
    near = gaps < SHOULDER
    own, faces = compacted(faces[near[faces].all(axis=1)], len(points))
    if not len(own):
        return folds
    used, faces = compacted((twins := weld_vertices(points[own]))[faces], len(own))
    places, found, edges = points[own[used]], weights[own[used]], mesh_edges(faces)
    lengths, before = edge_lengths(places, edges) / size + 1e-6, area_normals(places, faces)
    telling = np.linalg.norm(before, axis=1) > SLIVER * edge_lengths(places, faces[:, :2]) ** 2
    arms = [joints.names.index(f"{side}_shoulder") for side in SIDES]
    is_inner = (gaps[own[used]] < 0.9 * SHOULDER) & (found.matrix[:, arms].sum(axis=1) > 0)  # an arm reaches no further
    links, areas = adjacency(len(places), edges, lengths), np.linalg.norm(before, axis=1) / 2 / size**2
    for is_last in np.arange(ROUNDS + 1) == ROUNDS:
        due = np.einsum("nab,nb->na", blend_between(found[faces[:, 0]], joints, opened)[..., :3], before)
        after = area_normals(unposed(places, found, joints, opened), faces)
        shares, seeds = np.sum(due * after, axis=1) / (np.sum(before**2, axis=1) + 1e-30), np.zeros(len(places), bool)
        seeds[faces[telling & (shares < SQUASHED)]] = True
        if is_last or not seeds.any():
            break
        reach = SMOOTHING * (1 - geodesic_distances(links, seeds, AROUND) / AROUND)
        table, fixed = found.matrix.toarray(), (reach <= 0) | ~is_inner
        bones, pulls = np.flatnonzero(table.any(axis=0)), (np.median(lengths) / np.maximum(reach, 1e-3)) ** 2
        table[:, bones] = screened(adjacency(len(places), edges), table[:, bones], pulls, fixed)
        smooth = Weights.of(sharpen_weights(table[~fixed], joints), weights.bones.shape[1])
        found.bones[~fixed], found.values[~fixed] = smooth.bones, smooth.values
    rows = np.searchsorted(used, twins)
    weights.bones[own], weights.values[own] = found.bones[rows], found.values[rows]
    if areas[is_folded := telling & (shares < 0)].sum() > CRUMPLE:
        seeds = np.isin(np.arange(len(places)), faces[is_folded])
        folds[own] = (geodesic_distances(links, seeds, MARGIN) < np.inf)[rows]
    return folds
