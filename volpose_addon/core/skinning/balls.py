"""Which points of a scan are a ball's. Lengths are in metres on an adult."""

import numpy as np
from scipy.spatial import KDTree

from ..geometry.graphs import connected_components, weld_vertices
from ..geometry.spheres import Sphere
from ..model.arrays import Mask
from ..model.surface import Surface
from ..scan.balls import ROUND

CRUST = 0.02  # over the sphere: what is this low, and cut off from the body, is a bump of the ball


def ball_points(surface: Surface, sphere: Sphere) -> tuple[Mask, bool]:
    """Which points are the ball's, and whether they are a whole piece of a mesh."""
    heights = sphere.heights(surface.points)
    scatter = 1.48 * np.median(np.abs(np.append(heights[np.abs(heights) < 2 * ROUND], 0)))
    own = heights < np.clip(2.5 * scatter, 0.4 * ROUND, 1.6 * ROUND)
    if surface.faces is None:
        near = np.flatnonzero(heights < CRUST)
        rest = near[~own[near]]
        around = KDTree(surface.points[near]).query(surface.points[rest], min(24, len(near)))[1]
        own[rest] = own[near[around]].mean(axis=1) > 0.75
        return own, False
    twins = weld_vertices(surface.points)
    edges = np.vstack([twins[surface.faces[:, :2]], twins[surface.faces[:, 1:]], twins[surface.faces[:, ::2]]])
    islands = connected_components(len(twins), edges)[twins]
    on = np.bincount(islands, np.abs(heights) < ROUND)
    sizes, main = np.bincount(islands), int(on.argmax())
    if on[main] > 0.9 * sizes[main]:
        return islands == main, True
    own &= np.isin(islands, np.flatnonzero(on > 0.2 * on[main]))
    pieces = connected_components(len(twins), edges[~own[edges].any(axis=1)])[twins]
    return own | (np.bincount(pieces, heights > CRUST) == 0)[pieces] & (islands == main), False
