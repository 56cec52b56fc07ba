"""Whether a point lies inside a character, whose surface has holes, layers and cavities."""

import numpy as np

from .cases.depth_rig import embree_scene
from .cases.hulls import directions

RAYS = 200
ENCLOSED = 0.99  # of the rays


def inside(points: np.ndarray, vertices: np.ndarray, faces: np.ndarray) -> np.ndarray:
    """Wrapped by the surface, or hidden by it from every side, as a joint in the cavity of the mouth is."""
    rays = np.tile(directions(RAYS), (len(points), 1)).astype("f4")
    hits = embree_scene(vertices, faces).run(np.repeat(points, RAYS, axis=0).astype("f4"), rays)
    hidden = (hits.reshape(-1, RAYS) >= 0).mean(axis=1) >= ENCLOSED
    return hidden | (np.abs(winding_numbers(points, vertices[faces])) > 0.5)


def winding_numbers(points: np.ndarray, triangles: np.ndarray) -> np.ndarray:
    """How many times (n, 3, 3) triangles wrap each point: near 1 inside a surface, even one with holes."""
    numbers = []
    for point in points:
        a, b, c = corners = (triangles - point).transpose(1, 0, 2)
        la, lb, lc = np.linalg.norm(corners, axis=2)
        spread = la * lb * lc + (a * b).sum(axis=1) * lc + (b * c).sum(axis=1) * la + (c * a).sum(axis=1) * lb
        numbers.append(np.arctan2((a * np.cross(b, c)).sum(axis=1), spread).sum() / (2 * np.pi))
    return np.array(numbers)
