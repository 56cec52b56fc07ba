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
TAKEN = -1024.0  # for the pull on a face that was the scan's own; so low that no subdivided neighbour gets any
FIRM = 20.0  # the pull on a hand, which is the body's own


@dataclass(frozen=True)
class Anchors:
    """What ties new vertices to the body in any pose."""

    places: Floats  # (points, 3), on the mean body; for a TAKEN vertex, the way back to where it was scanned
    pulls: Floats  # (points,): how firmly each takes the body's weights there, against one for each neighbour's

    def among(self, rows: Indices, count: int) -> "Anchors":
        """As some rows of a surface's vertices."""
        places, pulls = np.zeros((count, 3), np.float32), np.zeros(count, np.float32)
        places[rows], pulls[rows] = self.places, self.pulls
        return Anchors(places, pulls)


def anchors_of(filling: Filling, wrapping: Wrapping, lining: Mask) -> Anchors:
    """What was the scan's own, and the vertices of a skirt's `lining`, follow their rims alone."""
    mean, spacing = mean_body(), np.median(edge_lengths(filling.points, mesh_edges(filling.faces)))
    found = blend_nearest(wrapping.tree, np.column_stack([mean.points, wrapping.snugness]), filling.points)
    places, pulls = found[:, :3], found[:, 3] * (spacing / REACH) ** 2
    places[filling.in_hands], pulls[filling.in_hands] = mean.points[filling.hands], FIRM
    pulls[lining], pulls[filling.faces[filling.origins >= 0]] = 0, TAKEN
    return Anchors(places, pulls)


def bind_seen(surface: Surface, kept: Mask, joints: Joints, proxy: ProxyBody, influences: int) -> tuple[Mask, Binding]:
    """Without the faces that are not kept: the points that are left, and their binding."""
    assert surface.faces is not None
    seen = _points_left(surface, kept)
    colours, faces = None if surface.colours is None else surface.colours[seen], surface.faces[kept]
    part = replace(surface.with_faces(kept), points=surface.points[seen], colours=colours)
    faces = (np.cumsum(seen, dtype=np.int32) - 1)[faces]
    return seen, bind(replace(part, faces=faces), joints, proxy, influences)


def _points_left(surface: Surface, kept: Mask) -> Mask:
    assert surface.faces is not None
    left = np.ones(len(surface.points), bool)
    left[surface.faces[~kept]] = False
    left[surface.faces[kept]] = True
    return left


def carried_over(faces: Indices, rim: Mask, weights: Weights, anchors: Anchors, joints: Joints) -> Weights:
    """For the vertices of new faces, from the weights of those on the rim."""
    table = mean_body().weights_at(anchors.places, joints)
    table[rim] = weights.matrix.toarray()
    bones = np.flatnonzero(table.any(axis=0))
    table[:, bones] = screened(adjacency(len(rim), mesh_edges(faces)), table[:, bones], anchors.pulls.clip(0), rim)
    return Weights.of(sharpen_weights(table, joints), weights.bones.shape[1])


def extended(binding: Binding, weights: Weights, joints: Joints) -> Binding:
    """With more points, of the person."""
    own = binding.weights
    return Binding(
        Weights(np.vstack([own.bones, weights.bones]), np.vstack([own.values, weights.values]), own.bone_count),
        np.append(binding.scenery, np.zeros(len(weights.bones), bool)),
        np.append(binding.parts, parts_of_bones(joints)[weights.bones[:, 0]].astype(binding.parts.dtype)),
    )


def rows_of(binding: Binding, rows: Indices | Mask) -> Binding:
    return Binding(binding.weights[rows], binding.scenery[rows], binding.parts[rows])


def bind_completed(
    surface: Surface, rebuilt: Mask, anchors: Anchors, joints: Joints, proxy: ProxyBody, influences: int
) -> Binding:
    """Again. The seen faces are bound as any scan is, and the (faces,) rebuilt ones run on from their rims."""
    assert surface.faces is not None
    if rebuilt.all() or not rebuilt.any():
        return bind(surface, joints, proxy, influences)
    # The scan's own faces count as they did when it was first bound, or their neighbours' weights would change.
    is_taken = anchors.pulls == TAKEN
    scanned = replace(surface, points=surface.points + anchors.places * is_taken[:, None])
    bound, binding = bind_seen(scanned, ~rebuilt | is_taken[surface.faces].all(axis=1), joints, proxy, influences)
    seen = _points_left(surface, ~rebuilt)
    binding = rows_of(binding, seen[bound])
    # The rim may belong to another object, or lie across a UV seam.
    order, twins = np.argsort(~seen, kind="stable"), np.empty(len(seen), int)
    twins[order] = order[weld_vertices(surface.points[order])]
    used, faces = compacted(twins[surface.faces[rebuilt]], len(seen))
    rows, rim = np.cumsum(seen) - 1, seen[used]
    with one_blas_thread():
        own = Anchors(anchors.places[used], anchors.pulls[used])
        new = carried_over(faces, rim, binding.weights[rows[used[rim]]], own, joints)[~rim]
    rows[used[~rim]] = seen.sum() + np.arange(np.count_nonzero(~rim))
    return rows_of(extended(binding, new, joints), np.where(seen, rows, rows[twins]))
