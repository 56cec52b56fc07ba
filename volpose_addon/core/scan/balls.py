"""A ball in the hands. It is told by its shape, since the hands and the body are fused to it and hide much of it.

Lengths are in metres on an adult.
"""

import numpy as np

from ..geometry.spheres import Sphere, fibonacci_directions, fit_sphere, ransac_sphere
from ..model.arrays import Floats
from ..model.skeleton import Joints, Role

RADII = (0.04, 0.35)
ROUND = 0.005  # how far a ball's points may lie off its sphere
LOOSE = 0.02  # off the body, past which a point may be a ball's
HELD = 0.15  # from a palm to a ball that it holds, or has just let go
SEEN = 0.5  # the least share of a ball that a scan from all sides shows
SEEN_FROM_ONE_SIDE = 0.3  # and the least, if nearly all that is near the sphere lies on it
DEEP = 0.6  # of the radius: with a bone nearer to the centre, it is a head, a glove or a belly
FEWEST, MOST = 20, 400  # points that spheres are tried on


def find_ball(points: Floats, gaps: Floats, palm: Floats, joints: Joints) -> Sphere | None:
    """From an even sample of the surface, with each point's distance from the body."""
    reach = np.linalg.norm(points - palm, axis=1)
    for limit in (0.2, 0.35, 2 * RADII[1]):
        near = points[(gaps > LOOSE) & (reach < limit)]
        sphere = ransac_sphere(near[:: len(near) // MOST + 1], RADII, ROUND) if len(near) > FEWEST else None
        for _ in range(3):
            on = points[np.abs(sphere.heights(points)) < ROUND] if sphere else points[:0]
            sphere = fit_sphere(on) if len(on) > FEWEST else None
        if sphere and abs(sphere.heights(palm[None])[0]) < HELD and _is_ball(sphere, points, joints):
            return sphere
    return None


def _is_ball(sphere: Sphere, points: Floats, joints: Joints) -> bool:
    is_finger = joints.skeleton.having(Role.FINGER)
    bones = np.linspace(joints.positions[~is_finger], joints.tails[~is_finger], 5).reshape(-1, 3)
    if not RADII[0] < sphere.radius < RADII[1] or sphere.heights(bones).min() < (DEEP - 1) * sphere.radius:
        return False
    heights, directions = sphere.heights(points), fibonacci_directions(64)
    near = np.abs(heights) < 5 * ROUND
    cells, on = ((points[near] - sphere.centre) @ directions.T).argmax(axis=1), np.abs(heights[near]) < ROUND
    # A surface that only crosses the sphere has as many points beside it as on it.
    covered, crossed = np.bincount(cells, on, 64) > 0.6 * np.bincount(cells, minlength=64), len(np.unique(cells))
    return bool(covered.mean() > SEEN or (covered.mean() > SEEN_FROM_ONE_SIDE and covered.sum() > 0.75 * crossed))
