"""A scan as completion sees it: welded, facing outwards, labelled, and in two poses."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.spatial import KDTree

from ...geometry.graphs import cell_keys, connected_components, totals
from ...geometry.half_edges import area_normals
from ...geometry.point_cloud import Cloud, colours_at, scatter
from ...model.arrays import Floats, Indices, Mask
from ...model.rotations import unit
from ...model.surface import Surface

SPACING = 0.005  # between samples
TWIN_FACES, TWIN_AREA = 40, 0.01  # the fewest faces of twin pieces, and the share by which their areas may differ
CELL = 0.005  # the finest that contacts are judged
LOW_POLY = 3000  # faces
LARGEST = 0.05  # square metres: a face that has more runs to a stray vertex
GREY = 200  # sRGB, where a scan has no colour
MOST_SAMPLES = 200_000


@dataclass(frozen=True)
class Samples:
    points: Floats
    normals: Floats
    colours: Floats  # (n, 3), sRGB from 0 to 255
    parts: Indices  # into PARTS
    faces: Indices  # that each lies on

    def __getitem__(self, chosen: Mask | Indices | slice) -> "Samples":
        return Samples(*(rows[chosen] for rows in self._arrays))

    def __add__(self, other: "Samples") -> "Samples":
        return Samples(*(np.concatenate(pair) for pair in zip(self._arrays, other._arrays, strict=True)))

    def __len__(self) -> int:
        return len(self.points)

    @property
    def _arrays(self) -> tuple[np.ndarray, ...]:
        return self.points, self.normals, self.colours, self.parts, self.faces

    @cached_property
    def tree(self) -> KDTree:
        return KDTree(self.points, balanced_tree=False, compact_nodes=False)


@dataclass(frozen=True)
class Scan:
    surface: Surface  # as it was given, for its colours
    points: Floats  # in the scanned pose
    opened: Floats  # in the open pose
    faces: Indices  # on the first of each set of coincident vertices
    flipped: Mask  # (faces,): faces inwards in the surface
    parts: Indices  # (points,), into PARTS
    cloud: Cloud | None = None  # that the mesh was made from, in the scanned pose
    polygons: Indices | None = None  # (faces,): triangles that have one number go together
    skirt: Mask | None = None  # (points,), if there is one

    @property
    def has_colour(self) -> bool:
        return self.surface.colours is not None or self.surface.textures is not None

    @cached_property
    def is_solid(self) -> Mask:
        """Which faces still have three vertices."""
        return (self.faces != self.faces[:, [1, 2, 0]]).all(axis=1)

    @cached_property
    def pieces(self) -> Indices:
        """(faces,): a number for each connected piece."""
        return connected_components(len(self.points), np.vstack([self.faces[:, :2], self.faces[:, 1:]]))[
            self.faces[:, 0]
        ]

    @cached_property
    def is_modelled(self) -> bool:
        """Whether it is coarser than any scan, or has twin pieces, as eyes and shoes are, which no scanner makes."""
        if len(self.faces) < LOW_POLY:
            return True
        counts = np.bincount(self.pieces)
        large = np.flatnonzero(counts >= TWIN_FACES)
        if len(np.unique(counts[large])) == len(large):
            return False
        areas = np.bincount(self.pieces, np.linalg.norm(area_normals(self.points, self.faces), axis=1))
        order = large[np.lexsort((areas[large], counts[large]))]
        return bool(np.any((np.diff(counts[order]) == 0) & (np.diff(areas[order]) < TWIN_AREA * areas[order[1:]])))

    @cached_property
    def is_dense(self) -> bool:
        """Whether it is far finer than contacts are judged."""
        some = self.faces[:: len(self.faces) // 10_000 + 1]
        return bool(np.median(np.linalg.norm(self.points[some[:, 0]] - self.points[some[:, 1]], axis=1)) <= CELL / 2)

    def whole_polygons(self, chosen: Mask) -> Mask:
        """Some faces, and the others of their polygons."""
        return chosen if self.polygons is None else np.isin(self.polygons, self.polygons[chosen])

    def coarsened(self) -> tuple["Scan", Indices]:
        """With the connected vertices of each small cell as one, if it is dense; and the number of each's."""
        if not self.is_dense:
            return self, np.arange(len(self.points))
        cells = cell_keys(self.points / CELL) + self.parts
        links = [pairs[cells[pairs[:, 0]] == cells[pairs[:, 1]]] for pairs in (self.faces[:, :2], self.faces[:, 1:])]
        clusters = connected_components(len(cells), np.vstack(links))
        own, faces = np.empty(clusters.max() + 1, int), clusters[self.faces]
        own[clusters] = np.arange(len(clusters))
        left = (faces != faces[:, [1, 2, 0]]).all(axis=1)
        sizes = np.bincount(clusters)[:, None]
        points, opened = (totals(clusters, each, len(own)) / sizes for each in (self.points, self.opened))
        rows = points, opened, faces[left], self.flipped[left], self.parts[own]
        skirt = None if self.skirt is None else self.skirt[own]
        return Scan(self.surface.with_faces(left), *rows, self.cloud, None, skirt), clusters

    def samples(self, points: Floats, chosen: Mask) -> Samples:
        """Evenly over some faces, in either pose."""
        own = np.flatnonzero(chosen)
        crosses = area_normals(points, self.faces[own])
        areas = np.clip(np.linalg.norm(crosses, axis=1) / 2, 1e-12, LARGEST)
        on, shares = scatter(areas, min(int(areas.sum() / SPACING**2) + 1, MOST_SAMPLES))
        corners = self.faces[own[on]]
        places = np.einsum("nk,nkc->nc", shares, points[corners])
        parts = self.parts[corners[np.arange(len(on)), shares.argmax(axis=1)]]
        return Samples(places, unit(crosses[on]), self.colours(own[on], shares), parts, own[on])

    def colours(self, faces: Indices, shares: Floats) -> Floats:
        assert self.surface.faces is not None
        shares = np.where(self.flipped[faces, None], shares[:, ::-1], shares)
        found = colours_at(self.surface, self.surface.faces[faces], faces, shares)
        return np.full((len(faces), 3), GREY, np.float32) if found is None else found.astype(np.float32)

    def vertex_colours(self, chosen: Mask) -> Floats:
        """(points, 3), from just inside some faces; zero elsewhere."""
        colours, faces = np.zeros((len(self.points), 3), np.float32), np.flatnonzero(chosen)
        for corner, shares in enumerate(0.1 + 0.7 * np.eye(3, dtype=np.float32)):
            colours[self.faces[faces, corner]] = self.colours(faces, np.tile(shares, (len(faces), 1)))
        return colours
