"""Weights for a completed surface, whose new vertices lie inside other limbs in the scanned pose."""

from dataclasses import dataclass, replace

import numpy as np

from ...geometry.graphs import weld_vertices
from ...geometry.half_edges import compacted
from ...geometry.laplacian import adjacency, edge_lengths, mesh_edges, screened
from ...model.arrays import Floats, Indices, Mask
from ...model.parallel import one_blas_thread
from ...model.skeleton import Joints
from ...model.surface import Surface
from ...skinning.binding import Binding, bind, parts_of_bones
from ...skinning.proxy_body import ProxyBody
from ...skinning.rest_pose import sharpen_weights
from ...skinning.weights import Weights
from .body import blend_nearest, mean_body
from .filling import Filling
from .wrapping import Wrapping

REACH = 0.03  # over which new vertices pass from their rim's weights to the body's
FIRM = 20.0  # the pull on a hand, which is the body's own


@dataclass(frozen=True)
class Anchors:
    """What ties new vertices to the body in any pose."""

    places: Floats  # (points, 3), on the mean body
    pulls: Floats  # (points,): how firmly each takes the body's weights there, against one for each neighbour's

    def among(self, rows: Indices, count: int) -> "Anchors":
        """As some rows of a surface's vertices."""
        places, pulls = np.zeros((count, 3), np.float32), np.zeros(count, np.float32)
        places[rows], pulls[rows] = self.places, self.pulls
        return Anchors(places, pulls)


def anchors_of(filling: Filling, wrapping: Wrapping) -> Anchors:
    mean, spacing = mean_body(), np.median(edge_lengths(filling.points, mesh_edges(filling.faces)))
    found = blend_nearest(wrapping.tree, np.column_stack([mean.points, wrapping.snugness]), filling.points)
    places, pulls = found[:, :3], found[:, 3] * (spacing / REACH) ** 2
    places[filling.in_hands], pulls[filling.in_hands] = mean.points[filling.hands], FIRM
    return Anchors(places, pulls)


def bind_completed(
    surface: Surface, rebuilt: Mask, anchors: Anchors, joints: Joints, proxy: ProxyBody, influences: int
) -> Binding:
    """The seen faces are bound as any scan is. The (faces,) rebuilt ones run on from their rims."""
    assert surface.faces is not None
    seen = np.ones(len(surface.points), bool)
    seen[surface.faces[rebuilt]] = False
    seen[surface.faces[~rebuilt]] = True
    rows = np.cumsum(seen, dtype=np.int32) - 1
    part = Surface(surface.points[seen], None, rows[surface.faces[~rebuilt]])
    binding = bind(part, joints, proxy, influences)
    # The rim may belong to another object, or lie across a UV seam.
    order = np.argsort(~seen, kind="stable")
    twins = np.empty(len(seen), int)
    twins[order] = order[weld_vertices(surface.points[order])]
    rows = np.where(seen, rows, rows[twins])
    weights, parts, scenery = binding.weights[rows], binding.parts[rows], binding.scenery[rows] & seen
    used, faces = compacted(twins[surface.faces[rebuilt]], len(seen))
    table, rim = mean_body().weights_at(anchors.places[used], joints), seen[used]
    table[rim] = weights[used[rim]].matrix.toarray()
    bones = np.flatnonzero(table.any(axis=0))
    with one_blas_thread():
        table[:, bones] = screened(adjacency(len(used), mesh_edges(faces)), table[:, bones], anchors.pulls[used], rim)
    new = np.flatnonzero(~seen[twins])
    found = Weights.of(sharpen_weights(table, joints), influences)[np.searchsorted(used, twins[new])]
    weights.bones[new], weights.values[new] = found.bones, found.values
    parts[new] = parts_of_bones(joints)[found.bones[:, 0]]
    return replace(binding, weights=weights, scenery=scenery, parts=parts)
