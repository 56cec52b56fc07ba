"""Colour and tangent-space normal maps for a reduced mesh, from the full mesh and from the cloud that it came from."""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np
from scipy.spatial import KDTree

from ..geometry.graphs import totals
from ..geometry.half_edges import smooth_normals
from ..geometry.mesh_projection import MeshProjector
from ..model.arrays import Bytes, Floats, Indices
from ..model.parallel import parallel_map
from ..model.rotations import cross, unit
from ..model.surface import Surface, Textures

THINNEST = 0.002  # metres: layers this close that face apart are still told from each other
BLOCK = 30_000  # texels at a time, which stay in the cache
NEAR, FAR = 2.0, 5.0  # spacings from the nearest point, between which the cloud gives way to the mesh's own colour
GREY = 204  # sRGB, where a scan has no colour


@dataclass(frozen=True)
class CloudColours:
    cloud: Surface
    scanned: Floats  # (points, 3): where the mesh's points lie in the cloud
    seen: Floats  # (points,): how far the cloud's colour holds at each, from 0 to 1


class Texels:
    """Those of a square texture that some face covers. The first row is the bottom one."""

    def __init__(self, uvs: Floats, side: int) -> None:
        corners, owners = uvs * np.float32(side) - np.float32(0.5), np.full((side, side), -1, np.int32)
        for face, triangle in enumerate(np.rint(corners * 16).astype(np.int32)):
            cv2.fillConvexPoly(owners, triangle, face, shift=4)  # type: ignore[call-overload]
        self.side, self.is_empty = side, owners < 0
        self.places = np.flatnonzero(~self.is_empty).astype(np.int32)
        self.faces, self.origins = owners.ravel()[self.places], corners[:, 0]
        (a, b), (c, d) = (corners[:, 1:] - corners[:, :1]).transpose(1, 2, 0)
        areas = a * d - b * c
        self.inverses = np.column_stack([d, -c, -b, a]) / np.where(np.abs(areas) < 1e-6, np.inf, areas)[:, None]

    def _shaded(self, shade: Callable[[Indices, Floats], Floats]) -> Bytes:
        """Each one's channels, from their values at (n,) faces and (n, 3) barycentric coordinates."""

        def block(start: int) -> Bytes:
            faces, (rows, columns) = (
                self.faces[start : start + BLOCK],
                np.divmod(self.places[start:][:BLOCK], self.side),
            )
            x, y = np.array([columns, rows], np.float32) - self.origins.take(faces, axis=0).T
            a, b, c, d = self.inverses.take(faces, axis=0).T
            u, v = a * x + b * y, c * x + d * y
            weights = np.clip(np.array([1 - u - v, u, v]), -0.5, 1.5)  # a texel's middle may lie just off its face
            return np.clip(shade(faces, (weights / weights.sum(axis=0)).T) + 0.5, 0, 255).astype(np.uint8)

        return np.concatenate(parallel_map(block, range(0, len(self.faces), BLOCK)))

    def image(self, shade: Callable[[Indices, Floats], Floats]) -> Bytes:
        """The gutters repeat the nearest texel."""
        values = self._shaded(shade)
        del shade  # which may hold a search tree of millions of faces
        _, nearest = cv2.distanceTransformWithLabels(
            self.is_empty.view(np.uint8), cv2.DIST_L2, 3, labelType=cv2.DIST_LABEL_PIXEL
        )
        rows = np.zeros(len(values) + 1, np.int32)
        rows[nearest.ravel()[self.places]] = np.arange(len(values), dtype=np.int32)
        image = np.empty((self.side, self.side, values.shape[1]), np.uint8)
        for row, labels in zip(image, nearest, strict=True):
            row[:] = values.take(rows[labels], axis=0)
        return image


def bake(
    full: Surface,
    faces: Indices,
    uvs: Floats,
    side: int,
    with_normals: bool,
    bumps: Textures | None = None,
    cloud: CloudColours | None = None,
) -> tuple[Bytes, Bytes | None]:
    """The colour map, and the normal map with green up, for `faces` of the full mesh's points.

    `bumps` are the full mesh's own normal maps.
    """
    maps = Texels(uvs, side).image(_shader(full, faces, uvs, with_normals, bumps, cloud))
    return maps[..., :3], maps[..., 3:] if with_normals else None


def _shader(
    full: Surface, faces: Indices, uvs: Floats, with_normals: bool, bumps: Textures | None, cloud: CloudColours | None
) -> Callable[[Indices, Floats], Floats]:
    assert full.faces is not None
    points, full_faces = full.points.astype(np.float32), full.faces
    normals, full_normals = smooth_normals(points, faces), smooth_normals(points, full_faces)
    projector = MeshProjector(points, full_faces, full_normals, THINNEST)
    tangents = _tangents(points, faces, uvs, normals)
    from_cloud = _cloud_sampler(cloud) if cloud else None

    def shade(own: Indices, weights: Floats) -> Floats:
        corners = faces.take(own, axis=0)
        if from_cloud and not with_normals:  # the two meshes are as good as one, so most texels need no projection
            colours, trust = from_cloud(corners, weights)
            rest = np.flatnonzero(trust < 0.99)
            found, there = projector.project(
                *(_between(each, corners[rest], weights[rest]) for each in (points, normals))
            )
            colours[rest] += (1 - trust[rest, None]) * (_colours_on(full, found, there) - colours[rest])
            return colours
        up = unit(_between(normals, corners, weights))
        found, there = projector.project(_between(points, corners, weights), up)
        colours = _colours_on(full, found, there)
        if from_cloud:
            finer, trust = from_cloud(full_faces[found], there)
            colours += trust[:, None] * (finer - colours)
        if not with_normals:
            return colours
        true = unit(_between(full_normals, full_faces[found], there))
        if bumps is not None:
            true = _bumped(true, full, bumps, found, there)
        right = np.einsum("nk,nkc->nc", weights, tangents.take(own, axis=0))
        right = unit(right - up * np.einsum("nc,nc->n", right, up)[:, None])
        local = np.column_stack([np.einsum("nc,nc->n", true, axis) for axis in (right, cross(up, right), up)])
        local[:, 2] = np.maximum(local[:, 2], 0.1)  # a fold's underside has no place in a normal map
        return np.hstack([colours, 127.5 * unit(local) + 127.5])

    return shade


def _between(values: Floats | Bytes, corners: Indices, weights: Floats) -> Floats:
    return np.einsum("nk,nkc->nc", weights, values.take(corners, axis=0).astype(np.float32, copy=False))


def _cloud_sampler(source: CloudColours) -> Callable[[Indices, Floats], tuple[Floats, Floats]]:
    colours, values = source.cloud.colours, np.column_stack([source.scanned, source.seen]).astype(np.float32)
    assert colours is not None
    tree = KDTree(source.cloud.points, balanced_tree=False)
    probes = source.cloud.points[:: len(colours) // 200 + 1]
    spacing = float(np.quantile(tree.query(probes, [12])[0], 0.75)) * (np.pi / 12) ** 0.5 + 1e-9
    close, far = NEAR * max(spacing, THINNEST), FAR * max(spacing, THINNEST)

    def sample(corners: Indices, weights: Floats) -> tuple[Floats, Floats]:
        """Shepard's mean of the nearest points, and how far to trust it."""
        own = _between(values, corners, weights)
        gaps, near = tree.query(own[:, :3], 4, eps=0.4, distance_upper_bound=far)
        squares = np.square(np.minimum(gaps, far) / spacing, dtype=np.float32)
        pulls = np.square(squares[:, 3:] - squares + np.float32(0.1)) * (near < len(colours)) + np.float32(1e-9)
        trust = np.clip((far - gaps[:, 0]) / (far - close), 0, 1) * np.clip(own[:, 3], 0, 1)
        return _between(colours, near % len(colours), pulls / pulls.sum(axis=1, keepdims=True)), trust

    return sample


def _colours_on(mesh: Surface, faces: Indices, weights: Floats) -> Floats:
    assert mesh.faces is not None
    colours = np.full((len(faces), 3), GREY, np.float32)
    if mesh.colours is not None:
        colours = _between(mesh.colours, mesh.faces[faces], weights)
    return colours if mesh.textures is None else _looked_up(mesh.textures, faces, weights, colours)


def _looked_up(textures: Textures, faces: Indices, weights: Floats, values: Floats) -> Floats:
    """The values, with those of the faces that have an image replaced from it."""
    uvs = np.nan_to_num(np.einsum("nk,nkc->nc", weights, textures.uvs.take(faces, axis=0)))
    uvs, images = np.where(np.abs(uvs - 0.5) > 0.5001, uvs % 1, uvs), textures.face_image[faces]
    for index in np.unique(images[images >= 0]):
        image, own = textures.images[index], np.flatnonzero(images == index)
        pixels = (uvs[own] * image.shape[1::-1] - 0.5).astype(np.float32)[None]
        values[own] = cv2.remap(image, pixels, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)[0]  # type: ignore[call-overload]
    return values


def _uv_axes(corners: Floats, uvs: Floats) -> tuple[Floats, Floats]:
    """The directions on (n, 3, 3) triangles in which u and v grow."""
    (first, second), ((a, b), (c, d)) = (
        (corners[:, 1:] - corners[:, :1]).swapaxes(0, 1),
        (uvs[:, 1:] - uvs[:, :1]).transpose(1, 2, 0)[..., None],
    )
    sign = np.where(a * d < b * c, np.float32(-1e6), np.float32(1e6))
    return unit(sign * (d * first - b * second)), unit(sign * (a * second - c * first))


def _tangents(points: Floats, faces: Indices, uvs: Floats, normals: Floats) -> Floats:
    """(faces, 3, 3), as MikkTSpace has them: a mean, by angle, over the corners that share a vertex and a UV."""
    corners, up = points[faces], normals[faces]
    right = _uv_axes(corners, uvs)[0][:, None]
    right = unit(right - up * np.sum(right * up, axis=2, keepdims=True))
    sides = unit(np.roll(corners, -1, axis=1) - corners)
    angles = np.arccos(np.clip(-np.sum(sides * np.roll(sides, 1, axis=1), axis=2, keepdims=True), -1, 1))
    cells = np.rint(uvs * (2**16 - 1)).astype(np.int64)
    wedges = np.unique(
        (faces.astype(np.int64) << 32 | cells[..., 0] << 16 | cells[..., 1]).ravel(), return_inverse=True
    )[1]
    return unit(totals(wedges, (right * angles).reshape(-1, 3), wedges.max() + 1))[wedges].reshape(-1, 3, 3)


def _bumped(normals: Floats, mesh: Surface, bumps: Textures, faces: Indices, weights: Floats) -> Floats:
    assert mesh.faces is not None
    level = np.tile(np.array([127.5, 127.5, 255], np.float32), (len(faces), 1))
    x, y, z = (_looked_up(bumps, faces, weights, level) / 127.5 - 1).T[..., None]
    right, ahead = _uv_axes(mesh.points[mesh.faces[faces]], bumps.uvs[faces])
    right = unit(right - normals * np.sum(right * normals, axis=1, keepdims=True))
    across = cross(normals, right)
    return unit(x * right + y * across * np.sign(np.sum(across * ahead, axis=1, keepdims=True)) + z * normals)
