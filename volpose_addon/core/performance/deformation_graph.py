"""A deformation graph: nodes a few centimetres apart along a surface, whose shifts its vertices interpolate."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from ..geometry.graphs import totals, unique_edges
from ..geometry.laplacian import adjacency, averaging, edge_lengths, mesh_edges
from ..model.arrays import Floats, Indices

INFLUENCES = 7  # nodes that move a vertex
BLUR = 3  # steps from vertex to vertex, over which one node gives way to the next
FLAT = 0.05  # of the nodes' variance: in a direction with less, such as the normal, shifts are not extrapolated


@dataclass(frozen=True)
class DeformationGraph:
    means: sparse.csr_array  # (nodes, vertices): a node lies at the mean of its patch
    spread: sparse.csr_array  # (vertices, nodes): exact for shifts that change evenly along the surface
    edges: Indices  # (edges, 2), between patches that touch


def deformation_graph(points: Floats, faces: Indices, areas: Floats, spacing: Floats) -> DeformationGraph:
    """Distances are along the surface, so limbs that touch share no node. `areas` and `spacing` are each vertex's."""
    links, count = mesh_edges(faces), len(points)
    lengths = adjacency(count, links, edge_lengths(points, links) / spacing[links].mean(axis=1) + 1e-9)
    seeds = _poisson_disc(lengths)
    nearest = csgraph.dijkstra(lengths, indices=seeds, min_only=True, return_predecessors=True)[2]
    patches = np.searchsorted(seeds, nearest)
    shares = areas / np.bincount(patches, areas)[patches]
    means = sparse.csr_array((shares.astype(np.float32), (patches, np.arange(count))))
    table = sparse.csr_matrix((np.ones(count), (np.arange(count), patches)))
    step = 0.7 * averaging(count, links) + 0.3 * sparse.identity(count)
    for _ in range(BLUR):
        table = step @ table
    nodes, weights = _strongest(table.tocsr())
    weights = _with_linear_precision(weights, (means @ points)[nodes] - points[:, None])
    starts = np.arange(0, nodes.size + 1, INFLUENCES)
    spread = sparse.csr_array((weights.ravel().astype(np.float32), nodes.ravel(), starts), (count, len(seeds)))
    spread.sum_duplicates()
    return DeformationGraph(means, spread, unique_edges(patches[links]))


def _poisson_disc(lengths: sparse.csr_matrix) -> Indices:
    """Rising numbers of vertices, of which no two are nearer than one, and no vertex is further from all."""
    is_free, seeds = np.ones(lengths.shape[0], bool), []
    for vertex in csgraph.reverse_cuthill_mckee(lengths, symmetric_mode=True).tolist():  # a front, which packs evenly
        if is_free[vertex]:
            seeds.append(vertex)
            is_free &= np.isinf(csgraph.dijkstra(lengths, indices=vertex, limit=1))
    return np.sort(seeds)


def _strongest(table: sparse.csr_matrix) -> tuple[Indices, Floats]:
    """Each row's largest entries, as (rows, INFLUENCES) columns and shares."""
    counts = np.diff(table.indptr)
    is_given = np.arange(max(counts.max(), INFLUENCES + 1)) < counts[:, None]
    columns, values = np.zeros(is_given.shape, np.int32), np.zeros(is_given.shape)
    columns[is_given], values[is_given] = table.indices, table.data
    order = np.argsort(-values, axis=1)[:, : INFLUENCES + 1]
    values = np.take_along_axis(values, order, axis=1)
    values = values[:, :-1] - 0.99 * values[:, -1:]
    return np.take_along_axis(columns, order[:, :-1], axis=1), values / values.sum(axis=1, keepdims=True)


def _with_linear_precision(weights: Floats, offsets: Floats) -> Floats:
    """Moving least squares, on the (vertices, k, 3) offsets from each vertex to its nodes."""
    middle = np.einsum("nk,nkc->nc", weights, offsets)
    around = offsets - middle[:, None]
    moments = np.einsum("nk,nka,nkb->nab", weights, around, around)
    slack = FLAT * (np.einsum("naa->n", moments) + np.square(middle).sum(axis=1)) + 1e-12
    slopes = np.linalg.solve(moments + slack[:, None, None] * np.eye(3), middle[..., None])[..., 0]
    return weights * (1 - np.einsum("nkc,nc->nk", around, slopes))


def rigid_edges(graph: DeformationGraph, rest: Floats, now: Floats, normals: tuple[Floats, Floats]) -> Floats:
    """The local step of as-rigid-as-possible deformation (Sorkine and Alexa 2007): the (edges, 3) at `rest`, each
    turned as its two ends' neighbourhoods have to get to where they are `now`. `normals` are the nodes', then and now.
    """
    count, ends = graph.means.shape[0], graph.edges.T.ravel()
    pairs = now[:, :, None] * rest[:, None]
    moments = totals(ends, np.concatenate([pairs, pairs]), count)
    moments /= np.sqrt(np.einsum("nab,nab->n", moments, moments))[:, None, None] + np.float32(1e-12)
    turns = _polar(moments + np.float32(0.3) * normals[1][:, :, None] * normals[0][:, None])
    return np.einsum("nab,nb->na", turns[graph.edges[:, 0]] + turns[graph.edges[:, 1]], rest) / 2


def _polar(matrices: Floats) -> Floats:
    """The rotations nearest to (n, 3, 3) matrices of about unit size. Cofactors mend a flat or mirrored one."""
    m = np.ascontiguousarray(matrices.transpose(1, 2, 0))
    ahead, behind = [1, 2, 0], [2, 0, 1]
    for _ in range(6):
        first, second = m[ahead], m[behind]
        cofactors = first[:, ahead] * second[:, behind] - first[:, behind] * second[:, ahead]
        sizes = [np.sqrt(np.einsum("abn,abn->n", each, each)) + np.float32(1e-12) for each in (m, cofactors)]
        m = m / sizes[0] + np.float32(0.9) * cofactors / sizes[1]
    return (m * np.sqrt(3 / (np.einsum("abn,abn->n", m, m) + np.float32(1e-12)))).transpose(2, 0, 1)
