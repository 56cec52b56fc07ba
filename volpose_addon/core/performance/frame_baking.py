"""One captured frame's colour in the atlas. Lengths are in metres on an adult.

Searching the capture for every texel would take a second. So only a coarse lattice is searched, and a texture is read
through the lattice's interpolated UVs. Where one of the capture's own seams crosses a cell, a finer one is searched.
"""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from ..geometry.nearest import NearestPoint
from ..geometry.point_cloud import face_areas, sample
from ..model.arrays import Bytes, Floats, Indices, Mask
from ..model.rotations import cross, unit
from ..model.surface import Surface, Textures
from .lattice import Lattice
from .oriented_points import WOUND, OrientedPoints, dots, quick_tree
from .skinned_mesh import SkinnedMesh

SIDES = (512, 2048)  # texels along the atlas, at least and at most, unless a size is asked for
CLOUD_SIDE = 1024  # and at most for colours on points, each of which must be searched for
FILL = 0.6  # of an atlas that its charts cover
LATTICE = 256  # nodes along the coarse lattice
NODES_A_POINT = 2.5  # gutters included
NEAR, FAR = 0.008, 0.02  # from the capture, between which its colour gives way to the one last seen
LIFT = 0.002  # along the normals, which tells the two sides of a thin part apart
COVERED = 0.012  # skin with other skin this close in front of it is hidden from a cloud's cameras
FOLD = 0.05  # unless the two are this close at rest too, as lips are
JUMP = 1.5  # texels of the capture by which a neighbour's UV may differ from what a node's face gives it
PLAIN = 8  # levels of sRGB
GREY = 204  # sRGB


@dataclass(frozen=True)
class Baked:
    picture: Bytes  # (side, side, 3), sRGB, bottom row first
    trust: Floats  # (nodes along, nodes along): 0 where the frame does not show the surface

    def over(self, held: Bytes) -> Bytes:
        """What is hidden keeps the colour in which it was last seen."""
        trust = cv2.resize(self.trust, held.shape[:2])
        return np.asarray(cv2.blendLinear(self.picture, held, trust, 1 - trust), np.uint8)


def atlas_side(frame: Surface) -> int | None:
    """The power of two that holds a frame's detail; None if it has no colour."""
    if frame.colours is None and frame.textures is None:
        return None
    texels = _texel_count(frame) / FILL
    side = max(texels**0.5, min(2 * (NODES_A_POINT * len(frame.points)) ** 0.5, CLOUD_SIDE))
    return int(np.clip(2 ** np.round(np.log2(side)), *SIDES))


def _texel_count(frame: Surface) -> float:
    """How many its faces cover."""
    if (textures := frame.textures) is None:
        return 0
    sizes, step = np.array([*(image.size / 3 for image in textures.images), 0]), len(textures.uvs) // 20_000 + 1
    areas = face_areas(np.pad(np.nan_to_num(textures.uvs[::step]), ((0, 0), (0, 0), (0, 1))))
    return float(step * areas @ sizes[textures.face_image[::step]])


class FrameBaker:
    def __init__(self, skin: SkinnedMesh, uvs: Floats, side: int, typical: Surface, size: float) -> None:
        self._skin, self._side, self._size = skin, side, size
        is_textured = _texel_count(typical) > len(typical.points)
        nodes = LATTICE if is_textured else int(np.clip((NODES_A_POINT * len(typical.points)) ** 0.5, 192, side // 2))
        self._lattice = Lattice(skin.faces, uvs, len(skin.points), nodes)
        self._finer = Lattice(skin.faces, uvs, len(skin.points), 2 * nodes) if is_textured else None

    def bake(self, points: Floats, frame: Surface) -> Baked | None:
        """For the skin's points where they lie on the frame."""
        if frame.colours is None and frame.textures is None:
            return None
        lattice, vertices = self._lattice, np.hstack([points, self._skin.normals(points)])
        nodes = _oriented(lattice.spread @ vertices)
        if frame.faces is None:
            colours, trust = self._from_cloud(nodes, frame)
            trust *= lattice.spread @ self._exposure(_oriented(vertices))
            picture = self._enlarged(lattice.image(colours), cv2.INTER_CUBIC)
        else:
            mesh = _Mesh(frame, nodes, self._size)
            hits = mesh.project(nodes)
            trust = self._trust(hits.gaps, 0) * (2.5 * hits.cosines + 0.5).clip(0, 1)
            if self._finer and mesh.mosaic is not None:
                picture = self._from_texture(mesh, hits, nodes.points, vertices)
            else:
                picture = self._enlarged(lattice.image(mesh.colours(hits)), cv2.INTER_CUBIC)
        trust[~lattice.is_near] = 0
        return Baked(picture, lattice.image(trust.astype(np.float32)))

    def _enlarged(self, image: np.ndarray, how: int = cv2.INTER_LINEAR) -> np.ndarray:
        return cv2.resize(image, (self._side, self._side), interpolation=how)

    def _trust(self, gaps: Floats, slack: float) -> Floats:
        return ((FAR - (gaps - slack) / self._size) / (FAR - NEAR)).clip(0, 1)

    def _from_cloud(self, nodes: OrientedPoints, frame: Surface) -> tuple[Bytes, Floats]:
        """Shepard's mean of the nearest points."""
        cloud = sample(frame, 2 * len(nodes.points))
        assert cloud.colours is not None
        spacing = (self._skin.areas.sum() / len(cloud.points)) ** 0.5
        gaps, near = quick_tree(cloud.points).query(
            nodes.points, 3, eps=0.5, distance_upper_bound=2 * FAR * self._size + spacing
        )
        pulls = np.float32(1e-12) + np.reciprocal(np.square(np.square(gaps / spacing, dtype=np.float32) + 0.2))
        colours = np.einsum("nk,nkc->nc", pulls, cloud.colours.take(near, axis=0, mode="clip").astype(np.float32))
        return (colours / np.einsum("nk->n", pulls)[:, None] + 0.5).astype(np.uint8), self._trust(
            gaps[:, 0], spacing / 2
        )

    def _exposure(self, vertices: OrientedPoints) -> Floats:
        """(vertices,): 0 where limbs touch, since the nearest points there are as likely the other limb's."""
        reach = COVERED * self._size
        ahead = vertices.points + reach / 2 * vertices.normals
        gaps, near = quick_tree(vertices.keys(2 * reach)).query(
            OrientedPoints(ahead, -vertices.normals).keys(2 * reach), eps=0.5, distance_upper_bound=1.2 * reach
        )
        facing, at_rest = (each.take(near, axis=0, mode="clip") - each for each in (vertices.points, self._skin.points))
        is_own = dots(at_rest, at_rest) < (FOLD * self._size) ** 2
        return (np.isinf(gaps) | is_own | (dots(facing, vertices.normals) < -reach / 4)).astype(np.float32)

    def _from_texture(self, mesh: "_Mesh", hits: "_Hits", places: Floats, vertices: Floats) -> Bytes:
        lattice, finer = self._lattice, self._finer
        assert finer is not None and mesh.mosaic is not None
        texels, slopes, is_textured = mesh.texels(hits)
        grid = lattice.image(texels)
        is_torn = _torn(grid, lattice.image(slopes), lattice.image(places), lattice.image(is_textured))
        rough = _looked_up(mesh.mosaic, grid)
        # Where a cell's corners are alike, their blend is as good as a search.
        spans = cv2.morphologyEx(rough, cv2.MORPH_GRADIENT, np.ones((2, 2), np.uint8))[1:, 1:]
        is_plain = is_textured.all() & (np.maximum(np.maximum(spans[..., 0], spans[..., 1]), spans[..., 2]) < PLAIN)
        is_torn, is_due = (np.pad(each.repeat(2, 0).repeat(2, 1), 1, "edge") for each in (is_torn, is_torn & ~is_plain))
        patches = _looked_up(mesh.mosaic, np.asarray(cv2.resize(grid, (finer.side, finer.side)), np.float32))
        cv2.copyTo(cv2.resize(rough, (finer.side, finer.side)), is_torn.view(np.uint8), patches)
        if len(due := np.flatnonzero(is_due.ravel()[finer.nodes] & finer.is_near)):
            hits = mesh.project(_oriented(finer.spread[due] @ vertices))
            patches.reshape(-1, 3)[finer.nodes[due]] = mesh.colours(replace(hits, free=hits.held))
        picture = _looked_up(mesh.mosaic, self._enlarged(grid))
        mask = self._enlarged(is_torn.view(np.uint8), cv2.INTER_NEAREST)
        return np.asarray(cv2.copyTo(self._enlarged(patches), mask, picture), np.uint8)


def _oriented(rows: Floats) -> OrientedPoints:
    return OrientedPoints(np.ascontiguousarray(rows[:, :3]), unit(rows[:, 3:]))


def _torn(texels: Floats, slopes: Floats, places: Floats, is_textured: Mask) -> Mask:
    """The cells of a lattice across which the capture's UVs do not run on."""

    def jumps(own: tuple[slice, ...], following: tuple[slice, ...]) -> Mask:
        step = texels[following] - texels[own]
        miss = step - np.einsum("ijac,ijc->ija", slopes[own], places[following] - places[own])
        squares = [np.einsum("ija,ija->ij", each, each) for each in (miss, step)]
        is_even = squares[0] < JUMP**2 + 0.1 * np.minimum(squares[1], (16 * JUMP) ** 2)
        return ~(is_even & is_textured[own] & is_textured[following])

    up, right = jumps(np.s_[:-1, :], np.s_[1:, :]), jumps(np.s_[:, :-1], np.s_[:, 1:])
    return up[:, :-1] | up[:, 1:] | right[:-1] | right[1:]


def _looked_up(image: Bytes, texels: Floats) -> Bytes:
    return cv2.remap(image, texels, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)  # type: ignore[call-overload]


@dataclass(frozen=True)
class _Hits:
    faces: Indices
    free: Floats  # (n, 3): barycentric coordinates in the face's plane
    held: Floats  # (n, 3): the same, kept within the face
    duals: Floats  # (n, 2, 3): the gradients of the last two of those
    gaps: Floats
    cosines: Floats  # between the normals


class _Mesh:
    """A captured mesh, on whose faces places are found by the nearest middle."""

    def __init__(self, frame: Surface, nodes: OrientedPoints, size: float) -> None:
        assert frame.faces is not None
        first, second, third = (
            frame.points.take(corner, axis=0).astype(np.float32, copy=False) for corner in frame.faces.T
        )
        self._frame, self._faces, self._lift = frame, frame.faces, np.float32(LIFT * size)
        self._origins, self._sides = first, (second - first, third - first)
        middles, self._normals = (first + second + third) / 3, unit(cross(*self._sides) * np.float32(1e6))
        some, theirs = nodes.thinned(2000), OrientedPoints(middles, self._normals).thinned(300)
        vote = dots(theirs.normals, some.normals[quick_tree(some.points).query(theirs.points, eps=0.5)[1]]).mean()
        self._way = float(np.sign(vote)) if abs(vote) > WOUND else 0.0
        self._tree = NearestPoint(middles + self._way * self._lift * self._normals)
        self.mosaic: Bytes | None = None
        if frame.textures:
            self.mosaic, self._boxes = _mosaic(frame.textures)

    def project(self, nodes: OrientedPoints) -> _Hits:
        places = nodes.points + abs(self._way) * self._lift * nodes.normals
        faces = self._tree.query(places, 0.5)[1]
        first, second, normals = (each.take(faces, axis=0) for each in (*self._sides, self._normals))
        offsets = nodes.points - self._origins.take(faces, axis=0)
        duals = np.stack([cross(second, normals), cross(normals, first)], axis=1)
        duals /= (dots(duals[:, 0], first) + np.float32(1e-12))[:, None, None]
        u, v = np.einsum("nac,nc->an", duals, offsets)
        free = np.array([1 - u - v, u, v])
        held = np.maximum(free, 0)
        held /= held.sum(axis=0)
        misses = offsets - held[1, :, None] * first - held[2, :, None] * second
        cosines = self._way * dots(normals, nodes.normals) if self._way else np.abs(dots(normals, nodes.normals))
        return _Hits(faces, free.T, held.T, duals, np.sqrt(dots(misses, misses)), cosines)

    def texels(self, hits: _Hits) -> tuple[Floats, Floats, Mask]:
        """(n, 2) places in the mosaic, their (n, 2, 3) gradients, and which hits have a texture."""
        textures = self._frame.textures
        assert textures is not None
        images, uvs = textures.face_image[hits.faces], np.nan_to_num(textures.uvs.take(hits.faces, axis=0))
        origins, sizes = self._boxes[images].swapaxes(0, 1) if len(self._boxes) > 1 else self._boxes[0]
        first, second = (uvs[:, 1] - uvs[:, 0]) * sizes, (uvs[:, 2] - uvs[:, 0]) * sizes
        start = (uvs[:, 0] - np.floor(0.999 * (uvs[:, 0] + uvs[:, 1] + uvs[:, 2]) / 3)) * sizes - 0.5
        held, free = (start + each[:, 1:2] * first + each[:, 2:] * second for each in (hits.held, hits.free))
        # The nearest middle's face may be a neighbour's, and a chart has a rim of a texel or two.
        texels = origins + np.minimum(np.maximum(held + (free - held).clip(-1, 1), 0), sizes - 1)
        slopes = first[:, :, None] * hits.duals[:, None, 0] + second[:, :, None] * hits.duals[:, None, 1]
        return texels.astype(np.float32, copy=False), slopes, images >= 0

    def colours(self, hits: _Hits) -> Bytes:
        colours = np.full((len(hits.faces), 3), GREY, np.uint8)
        if (given := self._frame.colours) is not None:
            corners = given.take(self._faces.take(hits.faces, axis=0), axis=0).astype(np.float32)
            colours[:] = np.minimum(np.einsum("nk,nkc->nc", hits.held, corners) + 0.5, 255)
        if self.mosaic is not None:
            texels, _, is_textured = self.texels(hits)
            rows = np.pad(texels, ((0, -len(texels) % 1024), (0, 0))).reshape(-1, 1024, 2)  # OpenCV's maps are short
            np.copyto(colours, _looked_up(self.mosaic, rows).reshape(-1, 3)[: len(texels)], where=is_textured[:, None])
        return colours


def _mosaic(textures: Textures) -> tuple[Bytes, Floats]:
    """All the images as one, and each one's (images, origin and size, 2) place in it."""
    sizes = np.array([image.shape[1::-1] for image in textures.images])
    columns = int(np.ceil(len(sizes) ** 0.5))
    origins = np.column_stack(np.divmod(np.arange(len(sizes)), columns)[::-1]) * sizes.max(axis=0)
    mosaic = textures.images[0] if len(sizes) == 1 else np.zeros((*(origins + sizes).max(axis=0)[::-1], 3), np.uint8)
    for image, (x, y) in zip(textures.images, origins, strict=True) if len(sizes) > 1 else ():
        mosaic[y : y + image.shape[0], x : x + image.shape[1]] = image
    return mosaic, np.stack([origins, sizes], axis=1).astype(np.float32)
