"""Connected components, welding and sums by group, for meshes and neighbour graphs."""

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from ..model.arrays import Floats, Indices

WELD = 2e-5  # metres: vertices this close are one, split for a UV seam or a sharp edge
_MIXERS = np.array([0x1E3779B97F4A7C15, 0x42B2AE3D27D4EB4F, 0x165667B19E3779F9])


def weld_vertices(points: Floats) -> Indices:
    """For each point, the first one in the same place."""
    _, first, place = np.unique(cell_keys(points / WELD + 0.5), return_index=True, return_inverse=True)
    return first[place]


def connected_components(count: int, links: Indices) -> Indices:
    graph = sparse.coo_array((np.ones(len(links), bool), tuple(links.T)), (count, count))
    return csgraph.connected_components(graph, directed=False)[1]


def totals(groups: Indices, values: Floats, count: int) -> Floats:
    """The sum of the values in each group."""
    size, rest = len(groups), values.shape[1:]
    members = sparse.csc_array((np.ones(size, values.dtype), groups, np.arange(size + 1)), (count, size))
    return (members @ values.reshape(size, np.prod(rest, dtype=int))).reshape(count, *rest)


def cell_keys(cells: Floats) -> Indices:
    """One number for each cell of an unbounded grid."""
    return np.floor(cells).astype(np.int64) @ _MIXERS


def unique_edges(links: Indices) -> Indices:
    low, high = np.minimum(*links.T).astype(np.int64), np.maximum(*links.T)
    keys = np.unique((low << 32 | high)[low != high])
    return np.column_stack([keys >> 32, keys & 0xFFFFFFFF])
