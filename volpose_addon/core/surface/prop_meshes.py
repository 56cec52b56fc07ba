"""Meshes for props that bring no whole one of their own."""

import numpy as np
from scipy.spatial import KDTree

from ..geometry.decimation import decimate
from ..geometry.half_edges import compacted
from ..geometry.point_cloud import Cloud
from ..geometry.spheres import Sphere
from ..model.arrays import Floats
from ..model.rotations import unit
from ..model.surface import Surface, Textures
from .poisson import mesh_cloud

RINGS = 32  # of a ball, from pole to pole
TEXELS = (128, 512)  # from pole to pole, at least and at most
SEEN = 0.12  # radians: further than this from any sample, a ball was hidden
ROUGH = 0.06  # of the radius: a sample that is further off the sphere is of something else
STRAY, SMOOTH = 4.0, 0.01  # times the usual rise, and of the radius: a bump that is higher than both is a finger's
FRINGE = 0.012  # metres from the person's points, within which a ball may have their colour
TRIANGLES = 20_000


def ball_mesh(sphere: Sphere, seen: Cloud, person: Floats) -> Surface:
    """A closed ball through samples of one. What the hands hid takes its texture from the far side."""
    touching = KDTree(person[sphere.heights(person) < 2 * FRINGE])
    is_clear = np.isinf(touching.query(seen.points, distance_upper_bound=FRINGE)[0])
    is_clear |= is_clear.mean() < 0.2
    seen = seen.where(is_clear & (np.abs(sphere.heights(seen.points)) < ROUGH * sphere.radius))
    tree = KDTree(directions := unit(seen.points - sphere.centre))
    grid = np.moveaxis(np.mgrid[: RINGS + 1, : 2 * RINGS + 1], 0, -1)
    rings, columns = grid.reshape(-1, 2).T
    # The poles and the seam have several places in the texture, but one vertex.
    keys = rings * 2 * RINGS + np.where(rings % RINGS, columns % (2 * RINGS), 0)
    _, firsts, vertices = np.unique(keys, return_index=True, return_inverse=True)
    uvs, starts = np.column_stack([columns / 2, rings]) / RINGS, np.flatnonzero((rings < RINGS) & (columns < 2 * RINGS))
    quads = starts[:, None] + [0, 1, 2 * RINGS + 2, 2 * RINGS + 1]
    corners = np.vstack([quads[rings[starts] > 0][:, :3], quads[rings[starts] < RINGS - 1][:, [0, 2, 3]]])
    outwards = _directions(uvs[firsts])
    angles, near = tree.query(outwards, min(len(directions), max(8, len(directions) // 200)))
    shares = np.exp(-np.square(angles / SEEN))
    rises = sphere.heights(seen.points)
    most = max(STRAY * float(np.median(np.abs(rises))), SMOOTH * sphere.radius)
    heights = (shares * rises.clip(-most, most)[near]).sum(axis=1) / (shares.sum(axis=1) + 0.1 * shares.shape[1])
    points = sphere.centre + (sphere.radius + heights[:, None]) * outwards
    if seen.colours is None:
        return Surface(points, None, vertices[corners])
    side = int(np.clip(2 ** np.round(np.log2(len(directions) / 2) / 2), *TEXELS))
    texels = _directions(
        (np.moveaxis(np.mgrid[:side, : 2 * side], 0, -1).reshape(-1, 2)[:, ::-1] + 0.5) / [2 * side, side]
    )
    angles, nearest = tree.query(texels, distance_upper_bound=SEEN / 2)
    hidden = np.flatnonzero(np.isinf(angles))
    nearest[hidden] = tree.query(-texels[hidden], eps=0.5)[1]
    image = seen.colours[nearest].reshape(side, 2 * side, 3)
    return Surface(points, None, vertices[corners], Textures((image,), np.zeros(len(corners), int), uvs[corners]))


def _directions(uvs: Floats) -> Floats:
    """Of (n, 2) places in an equirectangular map."""
    around, rise = 2 * np.pi * uvs[:, 0], np.pi * (uvs[:, 1] - 0.5)
    return np.column_stack([np.cos(rise) * np.cos(around), np.cos(rise) * np.sin(around), np.sin(rise)])


def prop_mesh(cloud: Surface, size: float) -> Surface:
    """With the cloud's colours on its vertices. `size` is the person's, as a share of an adult's."""
    dense = mesh_cloud(cloud, size)
    assert dense.faces is not None
    used, faces = compacted(decimate(dense.points, dense.faces, TRIANGLES).faces, len(dense.points))
    return Surface(dense.points[used], None if dense.colours is None else dense.colours[used], faces)
