"""Where a performer's colour changes sharply: a cuff, a hem, a stripe.

A limb is so like a cylinder that its shape hardly shows it twisting or sliding, and such edges do. This is the
photometric term of coloured ICP (Park, Zhou and Koltun, 2017), in brightness alone. Light does not turn with the body,
so only edges that are far steeper than shading count.
"""

import numpy as np
from scipy.spatial import KDTree

from ..geometry.point_cloud import Cloud
from ..model.arrays import Bytes, Floats

NEIGHBOURS = 16  # of a frame's points, through which a plane of brightness is fitted
ON_THE_SCAN = 0.01  # metres on an adult: skin further from any point was not seen
FLICKER = 8.0  # levels of sRGB by which a place's brightness varies between frames and cameras
VAGUEST = 0.025  # metres on an adult: an edge that is located less well than this is left out
DEPTH_ERROR = 0.006  # metres on an adult: an edge that is located so well counts as much as the surface does
REACH = 4 * DEPTH_ERROR  # past which a residual loses weight
ALIKE = (0.5, 0.75)  # correlations with the bind frame, between which a frame's colours come to be trusted
FEWEST = 20  # points on the skin
GRADIENT, LEVEL, GAIN = slice(0, 3), 3, 4  # the columns of a table of edges
_LUMA = np.array([0.299, 0.587, 0.114], np.float32)


def brightness(colours: Bytes) -> Floats:
    return colours.astype(np.float32) @ _LUMA


def agreement(expected: Floats, seen: Floats) -> tuple[float, float]:
    """The factor that undoes a frame's change of exposure, and from 0 to 1 how far its colours are the bind frame's.

    They are not where they stay with a camera or a lamp, or where they show heights or normals.
    """
    if len(seen) < FEWEST or not seen.std() * expected.std() > 0:
        return 1.0, 0.0
    return float(expected.mean() / seen.mean()), float(np.interp(np.corrcoef(expected, seen)[0, 1], ALIKE, (0, 1)))


def no_edges(count: int) -> Floats:
    return np.zeros((count, GAIN + 1), np.float32)


def find_edges(places: Floats, normals: Floats, frame: Cloud, size: float) -> Floats:
    """(n, 5): the brightness's gradient and level at each place on a frame, and its gain.

    The gain turns levels into metres of surface error, and is zero away from edges.
    """
    edges = no_edges(len(places))
    if frame.colours is None:
        return edges
    tree = KDTree(frame.points, 32, balanced_tree=False, compact_nodes=False)
    gaps, near = tree.query(places, NEIGHBOURS, eps=0.5)
    levels = brightness(frame.colours).take(near)
    edges[:, LEVEL] = levels.mean(axis=1)
    own = np.flatnonzero((gaps[:, 0] < ON_THE_SCAN * size) & (levels.std(axis=1) > FLICKER / 2))
    offsets, levels, normals = frame.points[near[own]] - places[own, None], levels[own, :, None], normals[own, None]
    offsets -= offsets @ normals.swapaxes(1, 2) * normals
    middles, means = offsets.mean(axis=1, keepdims=True), levels.mean(axis=1, keepdims=True)
    offsets, levels = offsets - middles, levels - means
    moments = offsets.swapaxes(1, 2) @ offsets + (VAGUEST * size / 2) ** 2 * np.eye(3)
    gradients = np.linalg.solve(moments, offsets.swapaxes(1, 2) @ levels)
    spreads = np.sqrt(np.mean((levels - offsets @ gradients) ** 2, axis=(1, 2)) + FLICKER**2)
    is_sharp = np.linalg.norm(gradients[..., 0], axis=1) * VAGUEST * size > spreads
    table = np.column_stack([gradients[..., 0], (means - middles @ gradients)[:, 0], DEPTH_ERROR * size / spreads])
    edges[own[is_sharp]] = table[is_sharp]
    return edges
