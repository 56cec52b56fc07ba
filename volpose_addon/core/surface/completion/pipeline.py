"""From a scan whose limbs touch to a whole, weighted surface."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial import KDTree

from ...geometry.graphs import connected_components, weld_vertices
from ...geometry.half_edges import area_normals
from ...geometry.laplacian import adjacency, mesh_edges, screened
from ...geometry.stitching import border_edges, without_spikes
from ...model.arrays import Bytes, Floats, Indices, Mask
from ...model.kinematics import transform
from ...model.parallel import one_blas_thread
from ...model.skeleton import Joints
from ...model.surface import Surface
from ...skinning.binding import Binding, bind
from ...skinning.proxy_body import ProxyBody, body_size
from ...skinning.rest_pose import blend_between, open_pose, unposed
from ...skinning.split_fused_limbs import find_webs
from .body import Body, fitted_body
from .colouring import Colouring, colour
from .contacts import adrift, around_contacts, bridge_ends
from .filling import Filling, fill
from .hands import hands_to_replace
from .holes import rim_edges
from .scan import Scan
from .weighting import Anchors, anchors_of, bind_completed
from .wrapping import Frame, remember, with_hands, wrap

CHUNK = 200_000  # points that are unposed at a time


@dataclass(frozen=True)
class Patch:
    """What replaces some of a surface. New vertices are numbered on from the surface's own."""

    faces_kept: Mask
    points_kept: Mask
    points: Floats  # (new, 3), in the scanned pose
    faces: Indices  # (new faces, 3)
    donors: Indices  # (new faces,): a face of the same part, whose object and material each takes
    colours: Bytes  # (new faces, 3, 3)
    uvs: Floats | None  # (new faces, 3, 2), for a surface that has a texture
    image: Bytes | None
    anchors: Anchors  # of the points that are kept, and then of the new ones


@dataclass(frozen=True)
class Completion:
    scenery: Mask  # of the surface's own points
    patch: Patch | None  # None for a surface that needs nothing
    binding: Binding  # of the points that are kept, and then of the new ones


def complete(
    surface: Surface,
    joints: Joints,
    proxy: ProxyBody,
    influences: int = 4,
    polygons: Indices | None = None,
    other_frames: Sequence[tuple[Surface, Joints]] = (),
) -> Completion:
    """For a mesh in metres, in the pose of the joints. Triangles of one of the (faces,) polygons go together."""
    assert surface.faces is not None
    binding, origin, size = bind(surface, joints, proxy, influences), joints.positions[0], body_size(joints)

    def placed(points: Floats) -> Floats:
        return np.nan_to_num((points - origin) / size, nan=1e3).clip(-1e3, 1e3).astype(np.float32)

    def on_an_adult(posed: Joints) -> Joints:
        return replace(posed, positions=placed(posed.positions), tails=placed(posed.tails))

    with one_blas_thread():
        scanned = on_an_adult(joints)
        body = fitted_body(replace(proxy, points=placed(proxy.points)), scanned, open_pose(scanned))
        posed = body.posed(scanned)
        scan = _prepared(surface, placed(surface.points), binding, posed, body.joints)
        kept, grafted = _kept(scan, binding, body, posed, polygons)
        frames = [Frame(placed(each.points), each.colours, on_an_adult(pose)) for each, pose in other_frames]
        if not (rebuilt := _rebuilt(scan, kept, grafted, body, posed, frames)):
            return Completion(binding.scenery, None, binding)
        filling, anchors, colouring = rebuilt

        points_kept, rim, new = ~binding.scenery, filling.rim, ~filling.is_rim
        points_kept[surface.faces[~kept]] = False
        points_kept[surface.faces[kept]] = points_kept[rim] = True
        numbers = np.append(rim, len(points_kept) + np.arange(new.sum()))
        rows = np.cumsum(np.append(points_kept, np.ones(new.sum(), bool)), dtype=np.int32) - 1
        faces = rows[np.vstack([surface.faces[kept], numbers[filling.faces]])]
        # The new vertices have no place in the scanned pose until they have weights, so they wait aside.
        whole = Surface(np.vstack([surface.points[points_kept], filling.points[new] + origin + 9 * size]), None, faces)
        spread = anchors.among(rows[numbers], len(whole.points))
        final = bind_completed(whole, np.arange(len(faces)) >= kept.sum(), spread, joints, proxy, influences)
        weights = final.weights[rows[numbers]]
        # Without the bridges the rims are weighted a little differently, and the patches must follow them.
        shifts = np.zeros_like(filling.points)
        shifts[~new] = unposed(scan.points[rim], weights[~new], scanned, body.joints) - scan.opened[rim]
        shifts = screened(adjacency(len(new), mesh_edges(filling.faces)), shifts, anchors.pulls, ~new)
        points = transform(blend_between(weights, body.joints, scanned), filling.points + shifts)[new] * size + origin
    way = np.s_[:, :: -1 if scan.flipped[colouring.donors].mean() > 0.5 else 1]
    looks = (
        colouring.colours[filling.faces][way],
        None if colouring.uvs is None else colouring.uvs[way],
        colouring.image,
    )
    patch = Patch(kept, points_kept, points, numbers[filling.faces][way], colouring.donors, *looks, spread)
    return Completion(binding.scenery, patch, final)


def _prepared(surface: Surface, points: Floats, binding: Binding, posed: Body, opened: Joints) -> Scan:
    assert surface.faces is not None
    faces = weld_vertices(points).astype(np.int32)[surface.faces]
    pieces = connected_components(len(points), np.vstack([faces[:, :2], faces[:, 1:]]))[faces[:, 0]]
    some = slice(None, None, len(faces) // 5000 + 1)
    gaps, nearest = KDTree(posed.points).query(points[faces[some, 0]], eps=0.5)
    votes = np.sum(area_normals(points, faces[some]) * posed.normals[nearest], axis=1) / (gaps + 0.03)
    flipped = (np.bincount(pieces[some], votes, pieces.max() + 1) < 0)[pieces]
    faces[flipped] = faces[flipped, ::-1]
    apart = np.empty_like(points)
    for chunk in (slice(start, start + CHUNK) for start in range(0, len(points), CHUNK)):
        apart[chunk] = unposed(points[chunk], binding.weights[chunk], posed.joints, opened)
    return Scan(surface, points, apart, faces, flipped, binding.parts)


def _kept(scan: Scan, binding: Binding, body: Body, posed: Body, polygons: Indices | None) -> tuple[Mask, Mask]:
    """The faces that are the person's own seen surface, and the vertices of the body that replace hands."""
    own = ~binding.scenery[scan.faces].any(axis=1)
    bridges = bridge_ends(scan, own & find_webs(scan.points, scan.faces, binding.weights, posed.joints))
    gone, touched, grafted = hands_to_replace(scan, posed, bridges)
    kept = own & ~around_contacts(scan, body, bridges | touched, gone)
    for _ in range(0 if kept.all() else 1 if polygons is None else 2):
        kept = without_spikes(scan.faces, kept)
        if polygons is not None:
            kept = ~np.isin(polygons, polygons[~kept])
        kept &= ~adrift(scan, kept)
    return kept, grafted


def _rebuilt(
    scan: Scan, kept: Mask, grafted: Mask, body: Body, posed: Body, frames: Sequence[Frame]
) -> tuple[Filling, Anchors, Colouring] | None:
    solid = kept & (scan.faces != scan.faces[:, [1, 2, 0]]).all(axis=1)
    if not len(borders := border_edges(scan.faces[solid])):
        return None
    samples, remembered = scan.samples(scan.opened, solid), remember(body, frames)
    wrapping = wrap(body, samples, remembered, grafted)
    if not len(rim := rim_edges(scan, kept, borders, samples, wrapping.is_partial)):
        return None
    removed = scan.samples(scan.points, ~kept) if grafted.any() and not kept.all() else samples[:0]
    wrapping = with_hands(wrapping, posed, removed, grafted)
    filling = fill(scan, solid, rim, samples, wrapping, grafted)
    if not len(filling.faces):
        return None
    colouring = colour(filling, scan, solid, samples, wrapping, remembered, posed, removed)
    return filling, anchors_of(filling, wrapping), colouring
