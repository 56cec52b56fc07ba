"""Which points of a scan are objects of their own: props in the hands, and furniture."""

from dataclasses import dataclass, field, replace

import numpy as np
from scipy.spatial import KDTree

from ..geometry.graphs import connected_components, weld_vertices
from ..geometry.point_cloud import sample
from ..geometry.spheres import Sphere
from ..model.arrays import Bytes, Floats, Indices, Mask
from ..model.parallel import one_blas_thread
from ..model.skeleton import DOUBTFUL, SIDES, Joints
from ..model.surface import Surface
from ..scan.balls import find_ball
from .balls import ball_points
from .binding import PARTS, normalised, oriented_graph, parts_of_bones
from .furniture import find_furniture
from .props_and_scenery import FOREIGN, Clearance, find_floor, find_props
from .proxy_body import ProxyBody, body_size
from .surface_graph import SurfaceGraph

# Lengths are in metres on an adult.
PROBES = 12_000  # points that show whether there is anything to look for
OUTSIZE = 0.12  # what is fused to a hand must reach this far from the body, or it may be a glove or a cuff
HAND = 0.25  # and this far, or it may be a hand that the fit has missed
SOLE = 0.04
MARGIN = 0.12  # round where an object meets the person, in which colour has a say
COLOUR_STEP = 0.001  # what one of 255 levels of colour counts as
ALIKE = 30  # levels of colour
RARE = 0.1  # times as common as on the other side: a colour that is not this side's
CRUMB = 0.003  # of the points
SAMPLES = 60_000


@dataclass(frozen=True)
class Prop:
    points: Mask
    side: str | None  # of the hand that holds it; None for furniture
    is_whole: bool  # whole pieces of a mesh, which need no closing
    sphere: Sphere | None = None  # of a ball
    doubtful: Indices = field(default_factory=lambda: np.empty(0, int))  # points round where it meets the person
    samples: Indices = field(default_factory=lambda: np.empty(0, int))  # points, of either, whose side is fairly sure


def find_objects(surface: Surface, joints: Joints, proxy: ProxyBody) -> list[Prop]:
    """For a surface in metres with Z up, in the pose of the joints. No two share a point."""
    if proxy.is_doll:
        return []
    origin, size = joints.positions[0], body_size(joints)
    surface, joints, proxy = normalised(Surface(surface.points, None, surface.faces), joints, proxy)
    few = surface if surface.faces is None else surface.with_faces(_some(len(surface.faces), 20 * PROBES))
    probes, tree = sample(few, PROBES).points, KDTree(proxy.points)
    gaps = tree.query(probes, distance_upper_bound=2 * OUTSIZE)[0]
    palms = joints.tails[[joints.names.index(f"{side}_wrist") for side in SIDES]]
    is_held = np.linalg.norm(probes[:, None] - palms, axis=2).min(axis=1) < 2 * OUTSIZE
    with one_blas_thread():
        balls = [ball for palm in palms if (ball := find_ball(probes, gaps, palm, joints))]
        found, taken = [], np.zeros(len(surface.points), bool)
        for ball in balls:
            own, is_whole = ball_points(surface, ball)
            if not taken[own].any():
                side = SIDES[int(np.abs(ball.heights(palms)).argmin())]
                placed = Sphere(ball.centre * size + origin, ball.radius * size)
                found.append(Prop(own, side, is_whole, placed))
                taken, gaps = taken | own, np.where(ball.heights(probes) < FOREIGN, 0, gaps)
        if ((gaps > FOREIGN) & (is_held | (probes[:, 2] < 0))).sum() < 10:
            return found
        others = _by_clearance(surface, joints, proxy, tree, taken)
    return found + [replace(prop, points=prop.points & ~taken) for prop in others]


def _some(count: int, most: int) -> Indices:
    return np.arange(0, count, count // most + 1)


def _by_clearance(surface: Surface, joints: Joints, proxy: ProxyBody, tree: KDTree, taken: Mask) -> list[Prop]:
    patches, gaps, nearest = oriented_graph(surface, joints, proxy, tree)
    bones, outwards = proxy.weights.argmax(axis=1)[nearest], proxy.normals[nearest]
    heights = np.maximum(np.einsum("nc,nc->n", patches.centres - proxy.points[nearest], outwards), gaps - 0.015)
    facing, parts = np.einsum("nc,nc->n", patches.normals, outwards), np.array(PARTS)[parts_of_bones(joints)][bones]
    body = Clearance(heights, facing, proxy.points[nearest], bones, parts, _centre_of_mass(proxy, joints))
    # The largest plane may be a sofa's back.
    floor = find_floor(surface, patches, gaps) & (patches.centres[:, 2] < proxy.points[:, 2].min() + SOLE)
    ignored = floor | (np.bincount(patches.of_point, taken) > 0) | (gaps > 2)
    if ignored.all():
        return []
    furniture, is_sure = find_furniture(patches, body, ignored, joints)
    found = [_prop(surface, patches, furniture, ignored, None, is_sure)] if furniture.any() else []
    ignored |= furniture
    holders = find_props(patches, heights, facing, parts, ignored)
    for index, side in enumerate(SIDES):
        if (held := holders == index).any():
            least = OUTSIZE if joints.confidence[joints.names.index(f"{side}_wrist")] > DOUBTFUL else HAND
            prop = _prop(surface, patches, held, ignored, side, (heights > FOREIGN) | ~np.char.startswith(parts, side))
            found += [prop] if prop.is_whole or heights[held].max() > least else []
    return found


def _centre_of_mass(proxy: ProxyBody, joints: Joints) -> Floats:
    """Roughly. The hands have far more points than their weight deserves."""
    parts = np.array(PARTS)[parts_of_bones(joints)][proxy.weights.argmax(axis=1)]
    return np.average(proxy.points, axis=0, weights=np.where(parts == "trunk", 1.7, ~np.char.endswith(parts, "hand")))


def _prop(surface: Surface, patches: SurfaceGraph, own: Mask, ignored: Mask, side: str | None, is_sure: Mask) -> Prop:
    centres, links = patches.centres, patches.links[~(ignored & ~own)[patches.links].any(axis=1)]
    seam = np.unique(links[own[links].sum(axis=1) == 1])
    if not len(seam):
        return Prop(own[patches.of_point], side, surface.faces is not None)
    is_near = np.isfinite(KDTree(centres[seam]).query(centres, distance_upper_bound=MARGIN)[0])
    is_near |= ~own & ~is_sure & ((centres > centres[own].min(axis=0)) & (centres < centres[own].max(axis=0))).all(1)
    doubtful, sure = ((chosen & (own | ~ignored))[patches.of_point] for chosen in (is_near, is_sure | ~is_near))
    return Prop(own[patches.of_point], side, False, None, np.flatnonzero(doubtful), np.flatnonzero(sure))


def refined_by_colour(prop: Prop, surface: Surface, colours: Bytes, size: float) -> Prop:
    """Each doubtful point goes to the side whose samples nearby have its colour. Otherwise shape has the last word."""

    def keys(chosen: Indices) -> Floats:
        return np.hstack([surface.points[chosen] / size, COLOUR_STEP * colours[chosen].astype(np.float32)])

    own, samples = prop.points.copy(), prop.samples[_some(len(prop.samples), SAMPLES)]
    bins, sides = (colours[samples] // 32).astype(int) @ [64, 8, 1], own[samples].astype(int)
    histograms = np.array([np.bincount(bins[sides == k], minlength=512) / max((sides == k).sum(), 1) for k in (0, 1)])
    # A few samples are on the wrong side, and would vouch for their neighbours.
    is_typical = histograms[sides, bins] > RARE * histograms[1 - sides, bins]
    groups, doubtful = [samples[is_typical & (sides == side)] for side in (0, 1)], keys(prop.doubtful)
    if not all(map(len, groups)):
        return prop
    to_person, to_prop = (
        np.linalg.norm(
            colours[group[KDTree(keys(group)).query(doubtful, eps=1)[1]]] - doubtful[:, 3:] / COLOUR_STEP, axis=1
        )
        for group in groups
    )
    own[prop.doubtful] = to_prop < to_person + np.where(own[prop.doubtful], ALIKE, -ALIKE)
    return replace(prop, points=own if surface.faces is None else _with_crumbs(surface.points, surface.faces, own))


def _with_crumbs(points: Floats, faces: Indices, own: Mask) -> Mask:
    """And the small pieces of a mesh that would be left hanging in the air."""
    twins = weld_vertices(points)
    edges = twins[np.vstack([faces[:, :2], faces[:, 1:], faces[:, ::2]])]
    own = own[twins]
    pieces = connected_components(len(points), edges[~own[edges].any(axis=1)])[twins]
    is_cut_off = np.isin(pieces, pieces[edges[own[edges].any(axis=1)]])
    return own | (is_cut_off & (np.bincount(pieces)[pieces] < CRUMB * len(points)))
