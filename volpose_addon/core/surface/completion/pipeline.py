"""From a scan whose limbs touch to a whole, weighted surface."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial import KDTree

from ...geometry.graphs import connected_components, weld_vertices
from ...geometry.half_edges import area_normals
from ...geometry.point_cloud import Cloud
from ...geometry.stitching import without_spikes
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
from .contacts import adrift, around_contacts, bridge_ends, streaks
from .filling import Filling, fill
from .hands import hands_to_replace
from .holes import guessed, rim_edges, scraps
from .ironing import crumpled, displaced, ironed
from .lining import lined
from .other_frames import Frame, OtherFrames
from .scan import Samples, Scan
from .stains import stains
from .weighting import TAKEN, Anchors, anchors_of, bind_seen, carried_over, extended, rows_of
from .wrapping import Wrapping, through_rim, with_hands, wrap

SHEET = 0.05  # of the faces: a piece with fewer is too small to tell its own inside
STRAY = 4.0  # from the pelvis: a vertex that is further off is the tip of a spike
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
    is_fused: bool = False  # limbs are still joined, since cutting them left no rim, as on doubled faces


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
    if proxy.is_doll:
        return Completion(binding.scenery, None, binding, is_fused=True)

    def placed(points: Floats) -> Floats:
        return np.nan_to_num((points - origin) / size, nan=1e3).clip(-1e3, 1e3).astype(np.float32)

    def on_an_adult(posed: Joints) -> Joints:
        return replace(posed, positions=placed(posed.positions), tails=placed(posed.tails))

    with one_blas_thread():
        scanned = on_an_adult(joints)
        body = fitted_body(replace(proxy, points=placed(proxy.points)), scanned, open_pose(scanned))
        posed = body.posed(scanned)
        scan = _prepared(surface, placed(surface.points), binding, posed, body.joints)
        source = Cloud(placed(cloud.points), cloud.colours) if cloud else None
        scan = replace(scan, cloud=source, polygons=polygons, skirt=binding.skirt)
        binding.scenery[np.abs(scan.points).max(axis=1) > STRAY] = True
        kept, grafted = _kept(scan, binding, body, posed)
        is_fused = bool((~kept & ~binding.scenery[scan.faces].any(axis=1)).any())
        if not len(rim_edges(scan, kept)):
            return Completion(binding.scenery, None, binding, is_fused)
        seen = _rebound(scan, kept, joints, proxy, influences, posed, body.joints)
        folds = crumpled(scan, kept, seen.binding.weights, scanned, body.joints)
        frames = [Frame(placed(each.points), each.colours, on_an_adult(pose)) for each, pose in other_frames]
        if not (rebuilt := _rebuilt(scan, kept, folds, grafted, body, posed, frames)):
            return Completion(binding.scenery, None, binding, is_fused)
        filling, lining, anchors, colouring = rebuilt
        new = ~filling.is_rim
        weights = carried_over(filling.faces, ~new, seen.binding.weights[filling.rim], anchors, joints)[new]
        points, shifts = _posed_back(filling, lining, scan, blend_between(weights, body.joints, scanned))
        anchors = replace(anchors, places=np.where(anchors.pulls[:, None] == TAKEN, shifts * size, anchors.places))
    points_kept = seen.points & ~binding.scenery
    points_kept[surface.faces[kept]] = False
    kept = filling.left_of(kept)
    points_kept[surface.faces[kept]] = True
    final = extended(rows_of(seen.binding, points_kept), weights, joints)
    numbers = np.append(_twins(scan, kept)[filling.rim], len(points_kept) + np.arange(new.sum()))
    rows = np.cumsum(np.append(points_kept, np.ones(new.sum(), bool))) - 1
    way = np.s_[:, :: -1 if scan.flipped[colouring.donors].mean() > 0.5 else 1]
    patch = Patch(
        faces_kept=kept,
        points_kept=points_kept,
        points=points[new] * size + origin,
        faces=numbers[filling.faces][way],
        donors=colouring.donors,
        colours=colouring.colours[filling.faces][way],
        uvs=None if colouring.uvs is None else colouring.uvs[way],
        image=colouring.image,
        anchors=anchors.among(rows[numbers], len(final.parts)),
    )
    return Completion(binding.scenery, patch, replace(final, scenery=np.zeros_like(final.scenery)))


def _posed_back(filling: Filling, lining: Mask, scan: Scan, blends: Floats) -> tuple[Floats, Floats]:
    """The vertices in the scanned pose, and the way back to where those that were the scan's own lay in it."""
    (points, shifts), taken = np.zeros((2, *filling.points.shape)), filling.origins >= 0
    points[~filling.is_rim] = transform(blends, filling.points[~filling.is_rim])
    ours, theirs = filling.faces[taken], scan.faces[filling.origins[taken]]
    is_still = lining[ours] & (filling.points[ours] == scan.opened[theirs]).all(axis=2)  # and only recoloured
    points[ours[is_still]] = scan.points[theirs[is_still]]
    shifts[ours] = (scan.points[theirs] - points[ours]) * ~filling.is_rim[ours, None]
    return points, shifts


@dataclass(frozen=True)
class _Seen:
    points: Mask  # those that are not on removed faces alone
    binding: Binding  # of every point, though it holds only for those and for welded vertices


def _rebound(
    scan: Scan, kept: Mask, joints: Joints, proxy: ProxyBody, influences: int, posed: Body, opened: Joints
) -> _Seen:
    """As Rebind will, bind the kept faces alone. The scan's open pose and parts follow."""
    seen, binding = bind_seen(scan.surface, kept, joints, proxy, influences)
    twins = _twins(scan, kept)
    binding, own = rows_of(binding, (np.cumsum(seen) - 1)[twins]), seen[twins]
    scan.opened[own], scan.parts[own] = _opened(scan.points, binding, posed, opened)[own], binding.parts[own]
    return _Seen(seen, binding)


def _twins(scan: Scan, kept: Mask) -> Indices:
    """For each welded vertex, one of the surface's own in its place, on a kept face if there is any."""
    assert scan.surface.faces is not None
    twins, corners = np.arange(len(scan.points)), scan.surface.faces[kept]
    twins[scan.faces[kept]] = np.where(scan.flipped[kept, None], corners[:, ::-1], corners)
    return twins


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


def _kept(scan: Scan, binding: Binding, body: Body, posed: Body) -> tuple[Mask, Mask]:
    """The faces that are the person's own seen surface, and the vertices of the body that replace hands."""
    own = ~binding.scenery[scan.faces].any(axis=1)
    coarse, clusters = scan.coarsened()
    bridges, scenery = np.zeros((2, len(coarse.points)), bool)
    scenery[clusters[binding.scenery]] = True
    webs = own & find_webs(scan.points, scan.faces, binding.weights, posed.joints) | streaks(scan, own)
    bridges[clusters[bridge_ends(scan, webs)]] = True
    gone, touched, grafted = hands_to_replace(coarse, posed, bridges)
    touched |= stains(coarse, posed, bridges)
    gone = around_contacts(coarse, body, bridges | touched | guessed(coarse), gone) | scraps(coarse, scenery)
    if scan.is_dense and gone.any():  # its own faces cannot be pressed, so those that would be are rebuilt
        rows = np.empty(len(coarse.points), int)
        rows[clusters] = np.arange(len(clusters))
        kept = _tidied(coarse, ~(gone | scenery)[coarse.faces].any(axis=1))
        folds = crumpled(coarse, kept, binding.weights[rows], posed.joints, body.joints)
        if filled := _filled(coarse, kept, folds, grafted, body, posed, OtherFrames(body, ())):
            gone |= folds | displaced(filled[0], coarse)
    return _tidied(scan, own & ~gone[clusters][scan.faces].any(axis=1)), grafted


def _tidied(scan: Scan, kept: Mask) -> Mask:
    for _ in range(0 if kept.all() else 1 if scan.polygons is None else 2):
        kept = ~scan.whole_polygons(~without_spikes(scan.faces, kept))
        kept &= ~adrift(scan, kept)
    return kept


def _filled(
    scan: Scan, kept: Mask, folds: Mask, grafted: Mask, body: Body, posed: Body, others: OtherFrames
) -> tuple[Filling, Wrapping, Samples, Samples] | None:
    """Also the samples of the kept faces in the open pose, and of the others in the scanned one."""
    if not len(rim := rim_edges(scan, kept)):
        return None
    solid = kept & scan.is_solid
    samples = scan.samples(scan.opened, solid)
    wrapping = wrap(body, samples, others, grafted)
    wrapping = through_rim(wrapping, scan.opened[rim[:, 0]])
    removed = scan.samples(scan.points, ~kept) if grafted.any() and not kept.all() else samples[:0]
    wrapping = with_hands(wrapping, posed, removed, grafted)
    filling = fill(scan, solid, rim, samples, wrapping, grafted)
    return (ironed(filling, scan, solid, folds, body), wrapping, samples, removed) if len(filling.faces) else None


def _rebuilt(
    scan: Scan, kept: Mask, folds: Mask, grafted: Mask, body: Body, posed: Body, frames: Sequence[Frame]
) -> tuple[Filling, Mask, Anchors, Colouring] | None:
    others, solid = OtherFrames(body, frames), kept & scan.is_solid
    if not (filled := _filled(scan, kept, folds, grafted, body, posed, others)):
        return None
    filling, wrapping, samples, removed = filled
    filling, lining = lined(filling, scan, solid, samples, wrapping)
    colouring = colour(filling, lining, scan, solid, samples, wrapping, others, posed, removed)
    return filling, lining, anchors_of(filling, wrapping, lining), colouring
