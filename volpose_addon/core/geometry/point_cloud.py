"""Evenly spread points: the one form in which meshes and clouds reach the views and the fit."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial import KDTree

from ..model.arrays import Bytes, Floats, Indices, Mask
from ..model.errors import VolPoseError
from ..model.surface import Surface

NO_AREA = "The mesh's triangles have no area, so it cannot be a person; export it again."
_AXIS_BITS = 14  # of a voxel's key; the rest of its 64 bits hold a point's index
_INDEX_BITS = 21
_MOST_FOLDS = 40  # times a ball's squared radius: the most area that is sampled at full density


@dataclass(frozen=True)
class Cloud:
    points: Floats  # (n, 3), single precision
    colours: Bytes | None  # (n, 3)

    def where(self, chosen: Mask | Indices) -> "Cloud":
        rows = np.flatnonzero(chosen) if chosen.dtype == bool else chosen  # taking rows is quicker than indexing them
        return Cloud(self.points.take(rows, axis=0), None if self.colours is None else self.colours.take(rows, axis=0))

    def mapped(self, linear: Floats) -> "Cloud":
        return replace(self, points=(self.points @ linear.T).astype(np.float32))


def sample(surface: Surface, most: int, origin: Floats | float = 0.0, scale: float = 1.0) -> Cloud:
    """Up to `most` points of a cloud, or that many spread over a mesh by area, about `origin`."""

    def placed(points: Floats) -> Floats:
        return ((points - origin) * scale).astype(np.float32)

    if surface.faces is None:
        cloud, count = Cloud(surface.points, surface.colours), len(surface.points)
        if count > most:
            # One point at random from each run, since a fixed stride would stripe a camera's grid.
            runs = np.arange(most) + np.random.default_rng(0).random(most)
            cloud = cloud.where((runs * (count / most)).astype(int))
        return replace(cloud, points=placed(cloud.points))
    corners = placed(surface.points).take(surface.faces, axis=0)
    faces, weights = scatter(face_areas(corners), most)
    return Cloud(_blend(weights, corners[faces]), colours_at(surface, surface.faces[faces], faces, weights))


def crop(surface: Surface, centre: Floats, radius: float, spacing: float) -> Cloud:
    """What lies in a ball, about its centre: a mesh's points `spacing` apart, and a cloud's no closer than that."""
    points = surface.points
    if surface.faces is None:
        slab = np.flatnonzero(np.abs(points[:, 0] - centre[0]) < radius)
        cloud = Cloud(points, surface.colours).where(slab[np.abs(points[slab, 1] - centre[1]) < radius])
        cloud = Cloud((cloud.points - centre).astype(np.float32), cloud.colours)
    else:
        near = (np.abs(points - centre) < 1.3 * radius) @ np.ones(3, np.uint8) == 3
        part = surface.with_faces(np.flatnonzero(near.take(surface.faces) @ np.ones(3, np.uint8)))
        area = face_areas(points[part.faces]).sum()
        count = int(min(area, _MOST_FOLDS * radius**2) / spacing**2)
        cloud = sample(part, count, centre) if count else Cloud(np.empty((0, 3), np.float32), None)
    cloud = cloud.where(np.einsum("nc,nc->n", cloud.points, cloud.points) < radius**2)
    return thin(cloud, spacing) if surface.faces is None and len(cloud.points) else cloud


def scatter(areas: Floats, count: int) -> tuple[Indices, Floats]:
    """Places spread evenly over triangles: the face of each, and its (n, 3) barycentric weights."""
    reach = np.cumsum(areas, dtype=float)
    if not reach[-1] > 0:
        raise VolPoseError(NO_AREA)
    counts = np.diff(np.rint(reach * (count / reach[-1])).astype(int), prepend=0)
    faces = np.repeat(np.arange(len(counts)), counts)
    # Roberts's sequence spreads any run of samples evenly, where random ones would leave gaps.
    square = (np.arange(len(faces))[:, None] * np.array([0.7548776662, 0.5698402910]) % 1).astype(np.float32)
    uv = np.where(square.sum(axis=1, keepdims=True) > 1, 1 - square, square)
    return faces, np.column_stack([1 - uv.sum(axis=1), uv])


def face_areas(corners: Floats) -> Floats:
    """Of triangles given as (faces, 3 corners, 3)."""
    # By whole columns, which is several times as fast as by rows of three.
    (ax, ay, az), (bx, by, bz) = ([corners[:, at, axis] - corners[:, 0, axis] for axis in range(3)] for at in (1, 2))
    return np.sqrt((ay * bz - az * by) ** 2 + (az * bx - ax * bz) ** 2 + (ax * by - ay * bx) ** 2) / 2


def _blend(weights: Floats, corners: Floats | Bytes) -> Floats:
    return np.einsum("nk,nkc->nc", weights, corners.astype(np.float32, copy=False))


def colours_at(surface: Surface, vertices: Indices, faces: Indices, weights: Floats) -> Bytes | None:
    textures = surface.textures
    if surface.colours is None and textures is None:
        return None
    colours = np.full((len(faces), 3), 200, np.uint8)
    if surface.colours is not None:
        colours[:] = _blend(weights, surface.colours[vertices])
    if textures is not None:
        uvs = np.nan_to_num(_blend(weights, textures.uvs[faces])) % 1
        for index, image in enumerate(textures.images):
            chosen = np.flatnonzero(textures.face_image[faces] == index)
            size = np.array(image.shape[:2])
            row, column = np.minimum(uvs[chosen, ::-1] * size, size - 1).astype(int).T
            colours[chosen] = image[row, column]
    return colours


def voxels(points: Floats, size: float) -> tuple[Indices, Indices]:
    """The points' indices sorted by voxel, and where each voxel's run starts."""
    cells = np.clip(points / np.float32(size) + 2 ** (_AXIS_BITS - 1), 0, 2**_AXIS_BITS - 1).astype(np.int64)
    keys = (cells[:, 0] << 2 * _AXIS_BITS | cells[:, 1] << _AXIS_BITS | cells[:, 2]) << _INDEX_BITS
    keys = np.sort(keys | np.arange(len(points)))
    return keys & (2**_INDEX_BITS - 1), np.flatnonzero(np.diff(keys >> _INDEX_BITS, prepend=-1))


def thin(cloud: Cloud, size: float) -> Cloud:
    """The mean point and colour of each voxel. The cloud must lie round the origin."""
    order, starts = voxels(cloud.points, size)
    counts = np.diff(starts, append=len(order))
    voxel = np.empty(len(order), np.intp)
    voxel[order] = np.repeat(np.arange(len(starts)), counts)

    def means(values: Floats | Bytes) -> Floats:
        return np.column_stack([np.bincount(voxel, column) / counts for column in values.T])

    colours = None if cloud.colours is None else means(cloud.colours).astype(np.uint8)
    return Cloud(means(cloud.points).astype(np.float32), colours)


def point_spacing(points: Floats) -> float:
    """The side of the square of surface that a typical point stands for."""
    neighbours = min(12, len(points))
    probes = points[:: len(points) // 200 + 1]
    reach = KDTree(points, balanced_tree=False, compact_nodes=False).query(probes, [neighbours])[0]
    return float(np.quantile(reach, 0.75) * np.sqrt(np.pi / neighbours))
