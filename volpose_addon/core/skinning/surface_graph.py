"""A surface of any density as a few thousand small patches, linked where the surface runs on."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu
from scipy.spatial import KDTree

from ..geometry.graphs import cell_keys, connected_components, totals, unique_edges, weld_vertices
from ..geometry.half_edges import area_normals, compacted
from ..model.arrays import Floats, Indices, Mask
from ..model.rotations import unit
from ..scan.outer_surface import unsigned_normals

PATCH, HAND_PATCH = 0.02, 0.008  # metres across
HAND_REACH = 0.13  # metres from the middle of a hand
BODY_REACH = 1.5  # metres from the pelvis, past which patches are coarse
BLOCK = 500_000  # faces at a time, which bounds the memory
NEIGHBOURS = 7


@dataclass(frozen=True)
class SurfaceGraph:
    of_point: Indices  # (points,)
    centres: Floats  # (n, 3)
    normals: Floats  # (n, 3); a cloud's may point either way
    areas: Floats  # (n,)
    links: Indices  # (links, 2), each once

    def with_links(self, chosen: Mask) -> "SurfaceGraph":
        return replace(self, links=self.links[chosen])

    @property
    def spans(self) -> Floats:
        """(links, 3)"""
        return self.centres[self.links[:, 1]] - self.centres[self.links[:, 0]]

    def groups(self, chosen: Mask | None = None) -> Indices:
        """A number for each connected piece, counting only the links between `chosen` patches."""
        return connected_components(
            len(self.centres), self.links if chosen is None else self.links[chosen[self.links].all(axis=1)]
        )

    def without_folds(self, reach: float) -> Floats:
        """(links,): the reach, cut short across concave creases."""
        (first, second), spans = self.normals[self.links.T], self.spans
        folds = np.einsum("nc,nc->n", first - second, spans) / (np.linalg.norm(spans, axis=1) + 1e-9)
        return reach / (1 + (np.maximum(folds, 0) / 0.4) ** 2)

    def smoothed(self, values: Floats, confidence: Floats, reach: Floats | float) -> Floats:
        """(n, k) values, evened out over each link's `reach` in metres, and filled in where confidence is low."""
        first, second = self.links.T
        sides = self.areas[self.links].mean(axis=1) / (np.sum(self.spans**2, axis=1) + 1e-8)
        pulls = 0.6 * np.minimum(sides, 3) * np.square(reach)
        held = self.areas * confidence
        diagonal = held + np.bincount(self.links.ravel(), np.repeat(pulls, 2), len(held))
        every = np.arange(len(held))
        places = np.concatenate([first, second, every]), np.concatenate([second, first, every])
        system = sparse.csc_matrix((np.concatenate([-pulls, -pulls, diagonal]), places))
        factors = splu(system, "MMD_AT_PLUS_A", diag_pivot_thresh=0, options={"SymmetricMode": True})
        return factors.solve(held[:, None] * values).astype(np.float32)

    def gradients(self, values: Floats, columns: Indices) -> Floats:
        """(n, k, 3): the gradient, at each patch, of its own (n, k) columns of the values."""
        start, end = np.vstack([self.links, self.links[:, ::-1]]).T
        spans = (self.centres[end] - self.centres[start]).astype(np.float32)
        rises = values[end[:, None], columns[start]] - np.take_along_axis(values, columns, axis=1)[start]
        spreads = totals(start, spans[:, :, None] * spans[:, None], len(values))
        # Without damping, a patch's gradient away from the surface would be mostly noise.
        spreads += np.eye(3) * (0.03 * np.trace(spreads, axis1=1, axis2=2) + 1e-9)[:, None, None]
        return totals(start, rises[:, :, None] * spans[:, None], len(values)) @ np.linalg.inv(spreads)


def surface_graph(points: Floats, faces: Indices | None, hands: Floats) -> SurfaceGraph:
    """For points round the pelvis, on a body of an adult's size. Patches are finer near the (2, 3) hands."""
    sizes = np.where(np.einsum("nc,nc->n", points, points) < BODY_REACH**2, PATCH, 5 * PATCH).astype(np.float32)
    for hand in hands.astype(np.float32):
        sizes[np.einsum("nc,nc->n", points - hand, points - hand) < HAND_REACH**2] = HAND_PATCH
    cells = cell_keys(points / sizes[:, None]) + (sizes * 1000).astype(int)
    if faces is None:
        return _of_cloud(points, np.unique(cells, return_inverse=True)[1], sizes)
    twins, inner, outer = weld_vertices(points).astype(np.int32), [], []
    blocks = np.array_split(faces, len(faces) // BLOCK + 1)
    for block in blocks:
        edges = twins[block[:, [0, 1, 1, 2, 2, 0]]].reshape(-1, 2)
        within = cells[edges[:, 0]] == cells[edges[:, 1]]
        used, links = compacted(edges[within], len(points))
        pieces = connected_components(len(used), links)
        firsts = np.empty(len(used), np.int32)
        firsts[pieces] = used
        inner.append(np.column_stack([used, firsts[pieces]]))  # one link a vertex joins the same as all the edges
        outer.append(edges[~within])
    groups = connected_components(len(points), np.vstack(inner))[twins]
    loose = np.bincount(faces.ravel(), minlength=len(points)) == 0
    groups[loose] = len(points) + np.unique(cells[loose], return_inverse=True)[1]
    of_point = (np.cumsum(np.bincount(groups) > 0) - 1)[groups]
    counts = np.bincount(of_point)
    sums = np.tile([0, 0, 0, 1e-7], (len(counts), 1))
    for block in blocks:
        crosses = area_normals(points, block)
        shares = np.column_stack([crosses, np.sqrt(np.einsum("nc,nc->n", crosses, crosses))]) / 6
        sums += sum(totals(of_point[corner], shares, len(counts)) for corner in block.T)
    centres = totals(of_point, points, len(counts)) / counts[:, None]
    return SurfaceGraph(of_point, centres, unit(sums[:, :3]), sums[:, 3], unique_edges(of_point[np.vstack(outer)]))


def _of_cloud(points: Floats, of_point: Indices, sizes: Floats) -> SurfaceGraph:
    counts = np.bincount(of_point)
    centres, sizes = totals(of_point, points, len(counts)) / counts[:, None], np.bincount(of_point, sizes) / counts
    lengths, near = KDTree(centres).query(centres, np.arange(min(NEIGHBOURS + 1, len(centres))) + 1)
    spacing = np.maximum(sizes, np.median(lengths[:, len(lengths[0]) // 2]))
    starts, columns = np.nonzero(lengths < 1.6 * spacing[:, None])
    normals = unsigned_normals(centres, centres, NEIGHBOURS + 2)
    return SurfaceGraph(
        of_point, centres, normals, 0.7 * spacing**2, unique_edges(np.column_stack([starts, near[starts, columns]]))
    )
