"""Colour for new vertices: first the fabric that each is of, and then that fabric's colour on its own body part."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial import KDTree

from ...geometry.colour import lab_colours
from ...geometry.graphs import cell_keys
from ...geometry.half_edges import smooth_normals
from ...geometry.laplacian import adjacency, edge_lengths, mesh_edges, screened
from ...model.arrays import Bytes, Floats, Indices, Mask
from ...model.skeleton import FRONT, UP
from ...skinning.binding import PARTS, parts_of_bones
from .body import Body, blend_nearest, mean_body
from .fabrics import Fabrics, find_fabrics
from .filling import Filling
from .hems import IS_TRUNK, continued
from .other_frames import OtherFrames
from .painting import Coats, painted
from .scan import GREY, Samples, Scan
from .swatches import PLAIN, find_swatches, swatch_keys
from .wrapping import Wrapping, observe

ALONG = 3.0  # hems and cuffs run round a limb, so a step along it counts as this much further
VOTERS = 24
SPARSE = 12  # one in so many sources votes on the fabric, which outvotes a shadow or a stain
POLL = 0.01  # vertices this close share a vote
SHADOW = 0.008  # from a rim, where the other limb darkened the surface
SLIVER = 0.015  # from a rim, where the other limb may have left its own colour
CROTCH = -0.15  # over the pelvis
ARMHOLE = (0.1, 0.3)  # beside and over the same, past which a strap in front and one behind do not join
NEAR = 0.05  # from a rim: what lies further off, as a tie does from a back, has no say in the colour
BLEND = 0.012  # over which a patch takes up the colour of its rim
HEM = 0.025  # over which the line between two fabrics is straightened, and led to where the rim shows it
LIKELY = 0.2  # of the vote: a rim's fabric that has less is a stain, and is not carried on
CONTRAST, CRISP = (12.0, 22.0), 12.0  # CIELAB units between two fabrics, over which their shares come to this power
LINING = 0.3  # of a skirt's own colour, on its underside
HAIRLINE = (0.03, 0.05)  # from the head's joint, backwards and half as much upwards
FAR = (0.01, 0.03)  # from a rim, where its colour stops counting on the head
UNLIKE = 14.0  # CIELAB units from a hand's usual colour, past which a sample is of what it touched
_AXES = np.eye(3)[[0 if name.endswith(("arm", "hand")) else 1 if name.endswith("foot") else 2 for name in PARTS]]


@dataclass(frozen=True)
class Colouring:
    colours: Bytes  # of a filling's vertices
    donors: Indices  # for each of its faces, one of the scan's on the same part
    uvs: Floats | None  # (faces, 3, 2), for a scan that has a texture
    image: Bytes | None


@dataclass(frozen=True)
class _Evidence:
    """For each of a filling's vertices."""

    places: Floats  # where it looks for its colour
    parts: Indices
    is_seen: Mask  # the scan gives it a colour
    seen: Floats
    is_known: Mask  # another frame does, or the hand that it replaces
    known: Floats
    lining: Mask


def colour(
    filling: Filling,
    lining: Mask,
    scan: Scan,
    kept: Mask,
    samples: Samples,
    wrapping: Wrapping,
    others: OtherFrames,
    posed: Body,
    removed: Samples,
) -> Colouring:
    """`samples` are of the kept faces, and `removed` of the others, which stand as the `posed` body does.

    `lining` says which of the filling's vertices are under a skirt.
    """
    points, nearest = filling.points, wrapping.tree.query(filling.points)[1]
    nearest[filling.in_hands] = filling.hands
    shares = wrapping.body.weights.matrix @ np.eye(len(PARTS), dtype=np.float32)[parts_of_bones(posed.joints)]
    parts, rim = blend_nearest(wrapping.tree, shares, points).argmax(axis=1), KDTree(points[filling.is_rim])
    copied = (filling.origins >= 0) & ~lining[filling.faces].any(axis=1)
    sources, places = samples[::2], _under_hair(points, parts, rim, wrapping)
    sources = sources[~np.isin(sources.faces, filling.origins[~copied])]
    gaps = rim.query(sources.points, distance_upper_bound=NEAR, eps=0.1)[0]
    is_clear = (gaps > SHADOW) & (gaps < NEAR)
    near, polls = _polled(voters := sources[is_clear] if is_clear.sum() >= VOTERS else sources, places, parts)
    donors = np.where(filling.origins >= 0, filling.origins, voters.faces[near[polls[filling.faces[:, 0]], 0]])
    if not scan.has_colour:
        return Colouring(np.full((len(points), 3), GREY, np.uint8), donors, None, None)

    is_known, known = others.colours_at(points, nearest)
    usual = np.median(voters.colours[near], axis=1)[polls[filling.in_hands]]
    is_known[filling.in_hands], known[filling.in_hands] = True, _of_hands(posed, removed, filling.hands, usual)
    found = _Evidence(places, parts, *_seen_colours(filling, copied, scan, kept), is_known & ~lining, known, lining)
    coats, normals = _coats(filling, found, scan, sources, is_clear, rim), smooth_normals(points, filling.faces)
    has_picture = scan.surface.textures is not None and any(image.size > 3 for image in scan.surface.textures.images)
    has_print = scan.cloud is not None and scan.cloud.colours is not None  # which is finer than its mesh
    uvs, image = None, None
    if has_picture or has_print:
        uvs, image = painted(filling, normals, coats, scan, copied & has_picture)
    colours = np.where((found.is_seen & ~lining)[:, None], found.seen, coats.printed(points, normals))
    return Colouring(np.rint(colours).clip(0, 255).astype(np.uint8), donors, uvs, image)


def _coats(filling: Filling, found: _Evidence, scan: Scan, sources: Samples, is_clear: Mask, rim: KDTree) -> Coats:
    edges, fabrics, count = (
        mesh_edges(filling.faces),
        find_fabrics(sources.points, sources.colours),
        len(filling.points),
    )
    links, labels = adjacency(count, edges), fabrics.of(sources.colours)
    pulls = np.where(found.is_known, 10, 2) * np.median(edge_lengths(filling.points, edges)) ** 2
    votes, each = _votes(fabrics, sources[::SPARSE], labels[::SPARSE], found), np.eye(len(fabrics))
    votes += _hems(len(fabrics), sources, labels, found, rim)
    votes /= votes.sum(axis=1, keepdims=True)
    votes[filling.in_hands] = each[fabrics.of(found.known[filling.in_hands])]
    if scan.skirt is not None and (on_skirt := scan.skirt[scan.faces[sources.faces, 0]]).any():
        votes[found.lining] = each[np.bincount(labels[on_skirt]).argmax()]
    if len(fabrics) > 1:
        shown = fabrics.of(found.seen)
        leads = found.is_seen & ~found.lining & (screened(links, votes, pulls / HEM**2)[range(count), shown] > LIKELY)
        votes = screened(links, np.where(leads[:, None], each[shown], votes), pulls / HEM**2, leads)
    present = np.unique(votes.argmax(axis=1))
    votes, is_print = votes[:, present].clip(1e-4, 1), fabrics.is_print[present]
    top = np.arange(count), votes.argmax(axis=1)

    colours = np.stack([_coat(fabrics, n, sources[labels == n], is_clear[labels == n], found) for n in present], 1)
    is_given = np.tile(found.is_known[:, None], len(present))
    is_given[filling.in_hands] = (top[1][:, None] == np.arange(len(present)))[filling.in_hands]  # and not to the cuff
    colours = np.where(is_given[..., None], found.known[:, None], colours)
    colours = screened(links, colours.reshape(count, -1), pulls / BLEND**2).reshape(colours.shape)
    shade = np.ones(count)
    if found.lining.any():
        shade = np.interp(screened(links, 1.0 * found.lining[:, None], pulls / HEM**2)[:, 0], (0.2, 0.9), (1, LINING))
        shade[top[1] != np.bincount(top[1][found.lining]).argmax()] = 1  # legs keep their own colour

    keys = swatch_keys(fabrics, present, found.parts)
    keys[found.is_known | (found.parts == PARTS.index("head"))] = PLAIN
    offered = swatch_keys(fabrics, np.arange(len(fabrics)), sources.parts)[range(len(labels)), labels]
    swatches = find_swatches(scan, replace(sources, parts=offered), rim, colours[top], keys[top])
    coats = Coats(votes, colours, keys, _crispness(votes, colours, is_print), shade, 0 * found.seen, swatches)
    # A print meets its rim as at a seam, since blending would only muddy it.
    blends = found.is_seen & ~found.lining & ~(is_print[top[1]] & (keys[top] != PLAIN))
    misfits = (found.seen - shade[:, None] * coats.plain()) * blends[:, None]
    return replace(coats, misfits=screened(links, misfits, pulls / BLEND**2, found.is_seen))


def _seen_colours(filling: Filling, copied: Mask, scan: Scan, kept: Mask) -> tuple[Mask, Floats]:
    """Which vertices the scan gives a colour: the rim's, and those of the (faces,) that are copied. And the colours."""
    theirs, is_wanted = np.full(len(filling.points), -1), np.zeros(len(scan.points), bool)
    theirs[filling.is_rim], theirs[filling.faces[copied]] = filling.rim, scan.faces[filling.origins[copied]]
    is_wanted[theirs[theirs >= 0]] = True
    return theirs >= 0, scan.vertex_colours(kept & is_wanted[scan.faces].any(axis=1))[theirs]


def _under_hair(points: Floats, parts: Indices, rim: KDTree, wrapping: Wrapping) -> Floats:
    """Where each place looks for its colour: the back of a head at the crown, since level with it is the face."""
    head, places, joints = np.flatnonzero(parts == PARTS.index("head")), points.copy(), wrapping.body.joints
    offsets = points[head] - joints.positions[joints.names.index("head")]
    shares = np.interp(offsets @ (UP / 2 - FRONT), HAIRLINE, (0, 1)) * np.interp(
        rim.query(points[head])[0], FAR, (0, 1)
    )
    places[head] += shares[:, None] * (wrapping.points[wrapping.points[:, 2].argmax()] - points[head])
    return places


def _polled(sources: Samples, places: Floats, parts: Indices) -> tuple[Indices, Indices]:
    """(polls, voters): the nearest sources on the same part; and the poll that each place shares."""
    _, polls, of_place = np.unique(cell_keys(places / POLL) + parts, return_index=True, return_inverse=True)
    near = np.empty((len(polls), min(VOTERS, len(sources))), int)
    for part in np.unique(parts):
        own, mine, stretch = sources.parts == part, parts[polls] == part, 1 + (ALONG - 1) * _AXES[part]
        offered = np.flatnonzero(own | (own.sum() < VOTERS))
        tree = KDTree(sources.points[offered] * stretch, balanced_tree=False)
        near[mine] = offered[tree.query(places[polls[mine]] * stretch, np.arange(near.shape[1]) + 1, eps=0.2)[1]]
    return near, of_place


def _votes(fabrics: Fabrics, sources: Samples, labels: Indices, found: _Evidence) -> Floats:
    """(vertices, fabrics)"""
    near, polls = _polled(sources, found.places, found.parts)
    return np.eye(len(fabrics))[labels[near]].mean(axis=1)[polls]


def _hems(count: int, sources: Samples, labels: Indices, found: _Evidence, rim: KDTree) -> Floats:
    """(vertices, fabrics): more votes, on the trunk and the hips."""
    own = IS_TRUNK[sources.parts] & (rim.query(sources.points, distance_upper_bound=SLIVER)[0] == np.inf)
    is_wanted = IS_TRUNK[found.parts] & (found.places[:, 2] > CROTCH)
    is_wanted &= (found.places[:, 2] < ARMHOLE[1]) | (np.abs(found.places[:, 0]) < ARMHOLE[0])
    return continued(found.places, sources.points[own], labels[own], count) * is_wanted[:, None]


def _coat(fabrics: Fabrics, fabric: int, sources: Samples, is_clear: Mask, found: _Evidence) -> Floats:
    """The colour that one fabric would have at each vertex, from its own sources."""
    if fabrics.is_print[fabric] or not len(sources):
        return np.tile(sources.colours.sum(axis=0) / max(len(sources), 1), (len(found.parts), 1))
    is_enough = np.bincount(sources.parts, is_clear, len(PARTS)) >= VOTERS
    near, polls = _polled(voters := sources[is_clear | ~is_enough[sources.parts]], found.places, found.parts)
    return np.median(voters.colours[near], axis=1)[polls]


def _crispness(votes: Floats, coats: Floats, is_print: Mask) -> Floats:
    """Two fabrics meet in a line, unless they are so alike there that one may be the other in shadow."""
    leading = np.argsort(-votes, axis=1)[:, :2]
    pairs = lab_colours(np.take_along_axis(coats, leading[..., None], axis=1))
    contrasts = np.linalg.norm(pairs[:, 0] - pairs[:, -1], axis=1)
    return np.where(is_print[leading].any(axis=1), CRISP, np.interp(contrasts, CONTRAST, (1, CRISP)))


def _of_hands(posed: Body, removed: Samples, vertices: Indices, otherwise: Floats) -> Floats:
    """The colours of some of the body's vertices, from the hands that they replace."""
    colours = otherwise.copy()
    for part in np.unique(posed.parts[vertices]):
        own, mine = removed[removed.parts == part], posed.parts[vertices] == part
        if len(own) < VOTERS:
            continue
        usual, found = np.median(own.colours, axis=0), observe(posed, own)
        alike = np.linalg.norm(lab_colours(found.colours) - lab_colours(usual), axis=1) < UNLIKE
        seen = found.seen & alike & (np.abs(found.heights) < 0.012)
        wanted = np.where(seen[:, None], found.colours, usual)
        colours[mine] = screened(mean_body().links, wanted, 0.01 + 1.0 * seen, posed.parts != part)[vertices[mine]]
    return colours
