"""Values on a mesh's vertices: evened out, filled in, and measured along the surface."""

from collections.abc import Callable

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph
from scipy.sparse.linalg import cg, splu

from ..model.arrays import Floats, Indices, Mask
from .graphs import unique_edges

MOST_FACTORED = 100_000  # unknowns, each of which takes 2 kB to factorise
FIRM_PULL = 1e-5  # with this on every vertex, conjugate gradients converge soon


def mesh_edges(faces: Indices) -> Indices:
    return unique_edges(np.column_stack([faces.ravel(), faces[:, [1, 2, 0]].ravel()]))


def edge_lengths(points: Floats, edges: Indices) -> Floats:
    return np.linalg.norm(points[edges[:, 0]] - points[edges[:, 1]], axis=1)


def adjacency(count: int, edges: Indices, strengths: Floats | None = None) -> sparse.csr_matrix:
    strengths = np.ones(len(edges)) if strengths is None else strengths
    return sparse.csr_matrix((np.tile(strengths, 2), (edges.T.ravel(), edges.T[::-1].ravel())), (count, count))


def averaging(count: int, edges: Indices) -> sparse.csr_matrix:
    """The matrix that takes each vertex's value to the mean of its neighbours'."""
    links = adjacency(count, edges)
    return sparse.diags(1 / np.maximum(np.diff(links.indptr), 1)) @ links


def screened(links: sparse.csr_matrix, values: Floats, pulls: Floats, fixed: Mask | None = None) -> Floats:
    """The smoothest (n, k) field that is drawn to the values by (n,) pulls, and equals them where it is fixed."""
    pulls, result = pulls + 1e-7, values.astype(float)
    free = np.arange(len(values)) if fixed is None else np.flatnonzero(~fixed)
    rows, sums = links[free], pulls[free, None] * result[free]
    if fixed is not None:
        sums += rows @ (result * fixed[:, None])
    if len(free):
        system = sparse.diags(np.ravel(rows.sum(axis=1)) + pulls[free]) - rows[:, free]
        if len(free) > MOST_FACTORED and pulls[free].min() > FIRM_PULL:
            for column, own in enumerate(sums.T):
                result[free, column] = cg(system, own, result[free, column], rtol=1e-3)[0]
            return result
        result[free] = factorised(system)(sums)
    return result


def smoothing(links: sparse.csr_matrix, pulls: Floats) -> Callable[[Floats], Floats]:
    """`screened` as a function of the values, for several fields one after another."""
    if len(pulls) > MOST_FACTORED:
        return lambda values: screened(links, values, pulls)
    solve = factorised(sparse.diags(np.ravel(links.sum(axis=1)) + pulls) - links)
    return lambda values: solve(pulls[:, None] * values)


def factorised(system: sparse.spmatrix) -> Callable[[Floats], Floats]:
    """The solver of a system that needs no pivoting, as one that is positive definite does not."""
    factors = splu(system.tocsc(), "MMD_AT_PLUS_A", diag_pivot_thresh=0, options={"SymmetricMode": True})
    return lambda sums: np.asarray(factors.solve(sums))


def geodesic_distances(lengths: sparse.csr_matrix, sources: Mask, limit: float = np.inf) -> Floats:
    """Along the edges, to the nearest source; infinite past the limit."""
    if not sources.any():
        return np.full(len(sources), np.inf)
    return csgraph.dijkstra(lengths, indices=np.flatnonzero(sources), limit=limit, min_only=True)
