"""Which borders of the seen surface are the rims of holes. A garment's edge or a card of hair is none."""

import numpy as np

from ...geometry.graphs import connected_components
from ...model.arrays import Indices, Mask
from .scan import Samples, Scan

MAIN = 0.6  # of the area: a piece that has more is a scan's one skin
OVERLAP = 0.025  # a border that runs mostly this near to another piece is tucked into it


def rim_edges(scan: Scan, kept: Mask, edges: Indices, samples: Samples, is_partial: bool) -> Indices:
    """Some of the kept faces' (n, 2) border edges. Of a scan that lacks a whole side, every piece counts."""
    faces = scan.faces[kept]
    loops = connected_components(len(scan.points), edges)
    chosen = np.zeros(len(loops), bool)
    chosen[loops[scan.faces[~kept]]] = True
    own = edges[~chosen[loops[edges[:, 0]]], 0]
    if is_partial or not len(own):
        return edges
    pieces = connected_components(len(loops), np.vstack([faces[:, :2], faces[:, 1:]]))
    sampled = pieces[scan.faces[samples.faces, 0]]
    main = np.bincount(sampled).argmax()
    if np.mean(sampled == main) > MAIN:
        own, others = own[pieces[own] == main], samples[sampled != main]
        tucked = others.tree.query(scan.opened[own], distance_upper_bound=OVERLAP)[0] < OVERLAP
        chosen |= np.bincount(loops[own], 0.5 - tucked, len(loops)) > 0
    return edges[chosen[loops[edges[:, 0]]]]
