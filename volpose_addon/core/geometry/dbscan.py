"""DBSCAN. scikit-learn's takes longer to load than a whole body takes to fit."""

import numpy as np
from scipy.spatial import KDTree

from ..model.arrays import Floats, Indices
from .graphs import connected_components


def dbscan(points: Floats, radius: float, fewest: int) -> Indices:
    """Each point's cluster, or -1 for noise. A core point has `fewest` within the radius, counting itself."""
    pairs, count = KDTree(points).query_pairs(radius, output_type="ndarray"), len(points)
    is_core = np.bincount(pairs.ravel(), minlength=count) + 1 >= fewest
    pieces, labels = connected_components(count, pairs[is_core[pairs].all(axis=1)]), np.full(count, count)
    labels[is_core] = np.unique(pieces[is_core], return_inverse=True)[1]
    cores, borders = np.vstack([pairs, pairs[:, ::-1]]).T
    reaches = is_core[cores] & ~is_core[borders]
    np.minimum.at(labels, borders[reaches], labels[cores[reaches]])
    return np.where(labels < count, labels, -1)
