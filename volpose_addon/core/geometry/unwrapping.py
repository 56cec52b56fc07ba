"""UVs for any mesh: charts flattened by least-squares conformal maps (Levy et al. 2002), halved until they lie well."""

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu
from scipy.spatial import KDTree

from ..model.arrays import Floats, Indices, Mask
from ..model.rotations import unit
from .graphs import connected_components, totals
from .half_edges import area_normals, corner_fans, next_corner, opposite_half_edges
from .packing import TRIES, pack

SHRUNK = 0.4  # of the area that is its due
MOST_SHRUNK = 0.03  # the share of a chart that may be
MOST_FOLDED = 0.001  # the share that may lie face down: slivers, under their own neighbours
SPECK = 0.03  # of a chart that is cut: a smaller piece joins its neighbour
STRAIGHTENING = 4  # passes over the seams
HALVINGS = 10  # after which a chart is taken apart into its faces


class Unwrapper:
    def __init__(self, points: Floats, faces: Indices) -> None:
        self.corners, self.twins = points[faces].astype(float), opposite_half_edges(faces)
        normals = area_normals(points, faces).astype(float)
        self.areas, self.normals = np.linalg.norm(normals, axis=1) / 2, unit(normals * 1e6)
        self.areas += 1e-4 * self.areas.mean() + 1e-30
        own = np.arange(len(faces))
        self.neighbours = np.where(self.twins < 0, np.repeat(own, 3), self.twins // 3).reshape(-1, 3)

    def smoothed(self, values: Floats, steps: int, chosen: Indices | None = None) -> Floats:
        """The (faces, k) values of all or some faces, each averaged with its neighbours' so many times."""
        around = self._among(np.arange(len(values)) if chosen is None else chosen)
        around = np.column_stack([around, np.arange(len(values))])
        shares = np.full(around.size, 0.25, np.float32)
        mean = sparse.csr_array((shares, around.ravel(), 4 * np.arange(len(values) + 1)))
        for _ in range(steps):
            values = mean @ values.astype(np.float32, copy=False)
        return values

    def unwrap(self, labels: Indices, density: Floats, cells: int, tries: int = TRIES) -> Floats:
        """(faces, 3, 2). No chart holds two labels. `density` is each face's share of texels along a length."""
        flat, charts = np.zeros((len(labels), 3), complex), np.zeros(len(labels), int)
        left, own = np.arange(len(labels)), np.zeros(len(labels), int)
        for halving in range(HALVINGS + 1):
            own = self._pieces(left, own, labels) if halving < HALVINGS else np.arange(len(left))
            flat[left], is_good = self._flattened(left, own)
            charts[left] = charts.max() + 1 + own
            if halving == HALVINGS or is_good.all():
                break
            left, own = left[~is_good[own]], np.unique(own[~is_good[own]], return_inverse=True)[1]
            labels = self._halves(left, own)
        charts = np.unique(charts, return_inverse=True)[1]
        areas = totals(charts, self.areas * density**2, charts.max() + 1)
        flat *= np.sqrt(areas / np.bincount(charts, self.areas))[charts, None]
        uvs = np.stack([flat.real, flat.imag], axis=2)
        rim = np.flatnonzero((charts[self.neighbours] != charts[:, None]).ravel() | (self.twins < 0))
        rim = rim[np.argsort(charts[rim // 3])]
        edges = uvs.reshape(-1, 2)[np.column_stack([rim, next_corner(rim)])]
        maps = pack(np.split(edges, np.cumsum(np.bincount(charts[rim // 3]))[:-1]), areas, cells, tries)[charts]
        return (uvs @ maps[:, :2] + maps[:, 2:]).astype(np.float32)

    def _among(self, chosen: Indices) -> Indices:
        """(chosen, 3): their neighbours in their own numbers, or themselves where there is none."""
        numbers = np.full(len(self.areas), -1)
        numbers[chosen] = np.arange(len(chosen))
        around = numbers[self.neighbours[chosen]]
        return np.where(around < 0, np.arange(len(chosen))[:, None], around)

    def _pieces(self, chosen: Indices, charts: Indices, labels: Indices) -> Indices:
        """The connected parts of each chart's labels, of which the specks join a neighbour."""
        around, labels = self._among(chosen), labels.copy()
        around = np.where(charts[around] == charts[:, None], around, np.arange(len(chosen))[:, None])
        for step in range(STRAIGHTENING):  # a tooth in a seam is a face with two neighbours across it
            own = np.arange(step % 2, len(labels), 2)
            first, second, third = labels[around[own].T]
            labels[own] = np.where(
                (first == second) | (first == third), first, np.where(second == third, second, labels[own])
            )
        links = np.column_stack([np.repeat(np.arange(len(chosen)), 3), around.ravel()])
        pieces = connected_components(len(chosen), links[np.equal(*labels[links.T])])
        areas, keys = self.areas[chosen], charts * (labels.max() + 1) + labels
        sizes, chart_of, whole = np.bincount(pieces, areas), np.zeros(pieces.max() + 1, int), np.bincount(keys, areas)
        chart_of[pieces] = keys
        is_speck = sizes < SPECK * whole[chart_of]
        first, second = pieces[links.T]
        joins = is_speck[first] & (sizes[second] > sizes[first])
        hosts = np.arange(len(sizes))
        hosts[first[joins]] = second[joins]
        return connected_components(len(sizes), np.column_stack([np.arange(len(sizes)), hosts]))[pieces]

    def _halves(self, chosen: Indices, charts: Indices) -> Indices:
        """Across the way in which each chart's faces differ most, by where they face and where they are."""
        areas, count = self.areas[chosen, None], charts.max() + 1

        def means(values: Floats) -> Floats:
            return totals(charts, values * areas, count) / totals(charts, areas, count)

        places = self.corners[chosen].mean(axis=1)
        places -= means(places)[charts]
        places /= np.sqrt(means(np.square(places).sum(axis=1, keepdims=True)))[charts] + 1e-12
        keys = np.hstack([self.smoothed(self.normals[chosen], 8, chosen), 0.4 * places])
        keys -= means(keys)[charts]
        axes = np.linalg.eigh(means((keys[:, :, None] * keys[:, None]).reshape(-1, 36)).reshape(-1, 6, 6))[1][..., -1]
        return (np.einsum("nk,nk->n", keys, axes[charts]) > 0).astype(int)

    def _flattened(self, chosen: Indices, charts: Indices) -> tuple[np.ndarray, Mask]:
        """(chosen, 3) corners as complex numbers, at their true size; and which charts lie well."""
        around, areas = self._among(chosen), self.areas[chosen]
        is_inner = ((charts[around] == charts[:, None]) & (around != np.arange(len(chosen))[:, None])).ravel()
        twins = np.where(is_inner, 3 * around.ravel() + self.twins.reshape(-1, 3)[chosen].ravel() % 3, -1)
        faces = corner_fans(twins)
        points, chart_of = np.empty((faces.max() + 1, 3)), np.empty(faces.max() + 1, int)
        points[faces], chart_of[faces] = self.corners[chosen], charts[:, None]
        flat = conformal_map(points, faces, chart_of)[faces]
        got = ((flat[:, 1] - flat[:, 0]).conj() * (flat[:, 2] - flat[:, 0])).imag / 2
        whole = np.bincount(charts, areas)
        growth = (whole / (np.bincount(charts, np.abs(got)) + 1e-4 * whole))[charts]
        flat *= np.sqrt(growth)[:, None]
        is_good = np.bincount(charts, areas * (got * growth < SHRUNK * areas)) < MOST_SHRUNK * whole
        is_good &= np.bincount(charts, areas * (got < 0)) < MOST_FOLDED * whole
        rim = np.flatnonzero(~is_inner & np.repeat(is_good[charts], 3))
        is_good[_self_crossing(flat.ravel()[rim], flat.ravel()[next_corner(rim)], charts[rim // 3])] = False
        return flat, is_good | (np.bincount(charts) == 1)


def conformal_map(points: Floats, faces: Indices, charts: Indices) -> np.ndarray:
    """(points,) complex. `charts` numbers each point's connected piece, of which two far points are pinned."""
    first, second = points[faces[:, 1]] - points[faces[:, 0]], points[faces[:, 2]] - points[faces[:, 0]]
    least = 1e-3 * np.sqrt(np.square(first).sum(axis=1) + np.square(second).sum(axis=1)) + 1e-9
    base = np.maximum(np.linalg.norm(first, axis=1), least)
    height = np.maximum(np.linalg.norm(np.cross(first, second), axis=1) / base, least)
    apex = np.einsum("nc,nc->n", first, second) / base + 1j * height
    sides = np.column_stack([apex - base, -apex, base]) / np.sqrt(base * height)[:, None]
    residuals = sparse.csr_array((sides.ravel(), faces.ravel(), 3 * np.arange(len(faces) + 1)))
    lasts = np.cumsum(np.bincount(charts)) - 1
    start = end = np.argsort(charts)[lasts]
    for _ in range(2):
        reach = np.linalg.norm(points - points[end[charts]], axis=1)
        reach[end] = -1
        start, end = end, np.lexsort((reach, charts))[lasts]
    flat, is_free = np.zeros(len(points), complex), np.ones(len(points), bool)
    flat[end], is_free[start], is_free[end] = reach[end], False, False
    free = residuals.tocsc()[:, np.flatnonzero(is_free)]
    normal = (free.conj().T @ free).tocsc()
    normal.setdiag(normal.diagonal() * (1 + 1e-12))
    factors = splu(normal, "COLAMD", diag_pivot_thresh=0, options={"SymmetricMode": True})
    flat[is_free] = factors.solve(-(free.conj().T @ (residuals @ flat)))
    return flat


def _self_crossing(starts: np.ndarray, ends: np.ndarray, charts: Indices) -> Indices:
    """The charts of whose edges, given as complex numbers, two cross."""
    longest = np.full(charts.max(initial=0) + 1, 1e-30)
    np.maximum.at(longest, charts, np.abs(ends - starts))
    middles, spans = (starts + ends) / 2 / longest[charts], ends - starts
    pairs = KDTree(np.column_stack([middles.real, middles.imag, 2 * charts])).query_pairs(1, output_type="ndarray").T
    crosses = np.ones(pairs.shape[1], bool)
    for one, other in (pairs, pairs[::-1]):
        sides = [(spans[one].conj() * (tips[other] - starts[one])).imag for tips in (starts, ends)]
        crosses &= sides[0] * sides[1] < -1e-9 * np.abs(spans[one] * spans[other]) ** 2
    return charts[pairs[0, crosses]]
