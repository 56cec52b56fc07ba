"""Colour for new vertices, each from its own body part."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from ...geometry.colour import lab_colours
from ...geometry.half_edges import smooth_normals
from ...geometry.laplacian import adjacency, edge_lengths, mesh_edges, screened
from ...geometry.unwrapping import Unwrapper
from ...model.arrays import Bytes, Floats, Indices, Mask
from ...model.skeleton import FRONT, UP
from ...skinning.binding import PARTS, parts_of_bones
from ..baking import Texels
from .body import Body, blend_nearest, mean_body
from .filling import Filling
from .other_frames import OtherFrames
from .scan import Samples, Scan
from .swatches import Swatch, find_swatches, printed
from .wrapping import Wrapping, observe

TEXEL = 0.002
SIDES = (7, 11)  # powers of two: the least and the most texels along the picture
GUTTER = 4  # texels between charts
ALONG = 3.0  # hems and cuffs run round a limb, so a step along it counts as this much further
VOTERS = 24
SHADOW = 0.008  # from a rim, where the other limb darkened the surface
NEAR = 0.05  # from a rim: what lies further off, as a tie does from a back, has no say
BLEND = 0.012  # over which a patch takes up the colour of its rim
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


def colour(
    filling: Filling,
    scan: Scan,
    kept: Mask,
    samples: Samples,
    wrapping: Wrapping,
    others: OtherFrames,
    posed: Body,
    removed: Samples,
) -> Colouring:
    """`samples` are of the kept faces, and `removed` of the others, which stand as the `posed` body does."""
    points, nearest = filling.points, wrapping.tree.query(filling.points)[1]
    nearest[filling.in_hands] = filling.hands
    shares = wrapping.body.weights.matrix @ np.eye(len(PARTS), dtype=np.float32)[parts_of_bones(posed.joints)]
    parts, rim = blend_nearest(wrapping.tree, shares, points).argmax(axis=1), KDTree(points[filling.is_rim])
    sources = samples[::2]
    gaps = rim.query(sources.points, distance_upper_bound=NEAR, eps=0.1)[0]
    clear = (gaps > SHADOW) & (gaps < NEAR)
    voters = sources[clear] if clear.any() else sources
    colours, donors = _voted(voters, _under_hair(points, parts, rim, wrapping), parts)
    known, found = others.colours_at(points, nearest)
    colours[known] = found[known]
    colours[filling.in_hands] = _of_hands(posed, removed, filling.hands, colours[filling.in_hands])
    on_rim = np.zeros(len(scan.points), bool)
    on_rim[filling.rim] = True
    colours[filling.is_rim] = scan.vertex_colours(kept & on_rim[scan.faces].any(axis=1))[filling.rim]
    colours = _blended(filling, colours, known).clip(0, 255)
    parts[filling.in_hands] = parts[known | (parts == PARTS.index("head"))] = -1
    textures, normals = scan.surface.textures, smooth_normals(points, filling.faces)
    swatches = find_swatches(scan, sources, rim, colours[parts >= 0], parts[parts >= 0])
    has_picture = textures is not None and any(image.size > 3 for image in textures.images)
    has_picture |= scan.cloud is not None and scan.cloud.colours is not None  # whose print is finer than its mesh
    uvs, image = _painted(filling, normals, colours, parts, swatches) if has_picture else (None, None)
    rounded = np.rint(printed(swatches, points, normals, colours, parts)).clip(0, 255).astype(np.uint8)
    return Colouring(rounded, donors[filling.faces[:, 0]], uvs, image)


def _under_hair(points: Floats, parts: Indices, rim: KDTree, wrapping: Wrapping) -> Floats:
    """Where each place looks for its colour: the back of a head at the crown, since level with it is the face."""
    head, places, joints = np.flatnonzero(parts == PARTS.index("head")), points.copy(), wrapping.body.joints
    offsets = points[head] - joints.positions[joints.names.index("head")]
    shares = np.interp(offsets @ (UP / 2 - FRONT), HAIRLINE, (0, 1)) * np.interp(
        rim.query(points[head])[0], FAR, (0, 1)
    )
    places[head] += shares[:, None] * (wrapping.points[wrapping.points[:, 2].argmax()] - points[head])
    return places


def _voted(sources: Samples, places: Floats, parts: Indices) -> tuple[Floats, Indices]:
    """The median colour of the nearest sources of each place's own part, and the face of the very nearest."""
    colours, donors = np.empty((len(places), 3), np.float32), np.empty(len(places), int)
    for part in np.unique(parts):
        own, mine = sources.parts == part, parts == part
        offered, stretch = sources[own] if own.sum() >= VOTERS else sources, 1 + (ALONG - 1) * _AXES[part]
        tree = KDTree(offered.points * stretch, balanced_tree=False)
        near = tree.query(places[mine] * stretch, np.arange(min(VOTERS, len(offered))) + 1, eps=0.2)[1]
        colours[mine], donors[mine] = np.median(offered.colours[near], axis=1), offered.faces[near[:, 0]]
    return colours, donors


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


def _blended(filling: Filling, colours: Floats, known: Mask) -> Floats:
    """Evened out where they are guessed, and meeting the rim's own."""
    edges = mesh_edges(filling.faces)
    pulls = np.where(known, 10, 2) * (np.median(edge_lengths(filling.points, edges)) / BLEND) ** 2
    return screened(adjacency(len(colours), edges), colours, pulls, filling.is_rim)


def _painted(
    filling: Filling, normals: Floats, colours: Floats, parts: Indices, swatches: list[Swatch]
) -> tuple[Floats, Bytes]:
    """The UVs of the new faces, and their picture."""
    mesh, faces = Unwrapper(filling.points, filling.faces), filling.faces
    ways = (mesh.smoothed(mesh.normals, 8) @ np.vstack([np.eye(3), -np.eye(3)]).T).argmax(axis=1)
    side = 2 ** int(np.clip(np.rint(np.log2(np.sqrt(2 * mesh.areas.sum()) / TEXEL)), *SIDES))
    uvs = mesh.unwrap(ways, np.ones(len(faces)), side // GUTTER)
    rows = np.hstack([filling.points, normals, colours]).astype(np.float32)

    def shade(own: Indices, shares: Floats) -> Floats:
        at = np.einsum("nk,nkc->nc", shares, rows[faces[own]])
        return printed(swatches, at[:, :3], at[:, 3:6], at[:, 6:], parts[faces[own, 0]])

    return uvs, Texels(uvs, side).image(shade)
