"""From a scan whose limbs touch to a whole, weighted surface."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial import KDTree

from ...geometry.graphs import connected_components, weld_vertices
from ...geometry.half_edges import area_normals
from ...geometry.point_cloud import Cloud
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
from .holes import guessed, rim_edges, scraps
from .other_frames import Frame, OtherFrames
from .scan import Scan
from .weighting import Anchors, anchors_of, bind_seen, carried_over, extended, rows_of
from .wrapping import through_rim, with_hands, wrap

SHEET = 0.05  # of the faces: a piece with fewer is too small to tell its own inside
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
    cloud: Surface | None = None,
) -> Completion:
    """For a mesh in metres, in the pose of the joints. Triangles of one of the (faces,) polygons go together.

    Where a mesh that was made from a `cloud` is far from it, it was only guessed, and is rebuilt.
    """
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
        scan = replace(scan, cloud=Cloud(placed(cloud.points), cloud.colours) if cloud else None)
        kept, grafted = _kept(scan, binding, body, posed, polygons)
        if not kept.any() or (kept.all() and not len(border_edges(scan.faces[scan.is_solid]))):
            return Completion(binding.scenery, None, binding)
        # As Rebind will, the seen surface is bound again without its bridges.
        seen, again, folds = bind_seen(surface, kept, joints, proxy, influences)
        if folds.any() and (~kept & ~binding.scenery[scan.faces[:, 0]]).any():
            kept = _tidied(scan, kept & ~folds[surface.faces].any(axis=1), polygons)
            seen, again, _ = bind_seen(surface, kept, joints, proxy, influences)
        # Welding may have put a vertex that has gone in the place of its twin.
        twins = np.arange(len(seen))
        twins[scan.faces[kept]] = np.where(scan.flipped[kept, None], surface.faces[kept, ::-1], surface.faces[kept])
        of_points, own = rows_of(again, (np.cumsum(seen) - 1)[twins]), seen[twins]
        scan.opened[own], scan.parts[own] = (
            _opened(scan.points, of_points, posed, body.joints)[own],
            of_points.parts[own],
        )
        frames = [Frame(placed(each.points), each.colours, on_an_adult(pose)) for each, pose in other_frames]
        if not (rebuilt := _rebuilt(scan, kept, grafted, body, posed, frames)):
            return Completion(binding.scenery, None, binding)
        filling, anchors, colouring = rebuilt
        rim, new = twins[filling.rim], ~filling.is_rim
        weights = carried_over(filling.faces, ~new, of_points.weights[filling.rim], anchors, joints)[new]
        points = transform(blend_between(weights, body.joints, scanned), filling.points[new]) * size + origin
    points_kept = seen & ~binding.scenery
    points_kept[surface.faces[kept]] = True
    final = extended(rows_of(again, points_kept[seen]), weights, joints)
    final.scenery[:] = False
    numbers = np.append(rim, len(seen) + np.arange(new.sum()))
    rows = np.cumsum(np.append(points_kept, np.ones(new.sum(), bool))) - 1
    spread = anchors.among(rows[numbers], len(final.parts))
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
    votes, counts = np.bincount(pieces[some], votes, pieces.max() + 1), np.bincount(pieces)
    flipped = np.where(counts > SHEET * len(faces), votes < 0, votes.sum() < 0)[pieces]
    faces[flipped] = faces[flipped, ::-1]
    return Scan(surface, points, _opened(points, binding, posed, opened), faces, flipped, binding.parts.copy())


def _opened(points: Floats, binding: Binding, posed: Body, opened: Joints) -> Floats:
    apart = np.empty_like(points)
    for chunk in (slice(start, start + CHUNK) for start in range(0, len(points), CHUNK)):
        apart[chunk] = unposed(points[chunk], binding.weights[chunk], posed.joints, opened)
    return apart


def _kept(scan: Scan, binding: Binding, body: Body, posed: Body, polygons: Indices | None) -> tuple[Mask, Mask]:
    """The faces that are the person's own seen surface, and the vertices of the body that replace hands."""
    own = ~binding.scenery[scan.faces].any(axis=1)
    bridges = bridge_ends(scan, own & find_webs(scan.points, scan.faces, binding.weights, posed.joints))
    gone, touched, grafted = hands_to_replace(scan, posed, bridges)
    own &= ~scraps(scan, own)
    return _tidied(scan, own & ~around_contacts(scan, body, bridges | touched, gone | guessed(scan)), polygons), grafted


def _tidied(scan: Scan, kept: Mask, polygons: Indices | None) -> Mask:
    for _ in range(0 if kept.all() else 1 if polygons is None else 2):
        kept = without_spikes(scan.faces, kept)
        if polygons is not None:
            kept = ~np.isin(polygons, polygons[~kept])
        kept &= ~adrift(scan, kept)
    return kept


def _rebuilt(
    scan: Scan,
    kept: Mask,
    grafted: Mask,
    body: Body,
    posed: Body,
    frames: Sequence[Frame],
) -> tuple[Filling, Anchors, Colouring] | None:
    solid = kept & scan.is_solid
    if not len(borders := border_edges(scan.faces[solid])):
        return None
    samples, others = scan.samples(scan.opened, solid), OtherFrames(body, frames)
    wrapping = wrap(body, samples, others, grafted)
    if not len(rim := rim_edges(scan, kept, borders, samples, wrapping.is_partial)):
        return None
    wrapping = through_rim(wrapping, scan.opened[rim[:, 0]])
    removed = scan.samples(scan.points, ~kept) if grafted.any() and not kept.all() else samples[:0]
    wrapping = with_hands(wrapping, posed, removed, grafted)
    filling = fill(scan, solid, rim, samples, wrapping, grafted)
    if not len(filling.faces):
        return None
    colouring = colour(filling, scan, solid, samples, wrapping, others, posed, removed)
    return filling, anchors_of(filling, wrapping), colouring
