"""A plinth, pedestal or turntable: a solid with a flat top and one outline all the way down, that the rest stands on.

Lengths are in metres on a scan that has an adult's area in all, so a large plinth makes everything smaller.
"""

from collections.abc import Callable, Iterator

import numpy as np
from scipy import ndimage
from scipy.spatial import ConvexHull, QhullError

from ..geometry.planes import principal_axes
from ..model.arrays import Floats, Mask
from ..model.rotations import plane_across, unit
from .outer_surface import unsigned_normals

SEEDS, MOST_AXES = 100, 4
WALL, CAP = 0.07, 0.995  # cosines between an axis and a normal: under the first is a wall, over the second a cap
MACHINED, CAPPED = 0.16, 0.02  # the least shares of the normals that are walls and caps, and caps alone
LAYER = 0.008  # metres: the thickness of a slice
GAP = 0.025  # metres between points of one face
LEDGE = 1.5  # how many times the points of a slice over it the top holds, at least
SMALLEST_TOP, SMALLEST_PERSON = 0.006, 0.1  # of all surface
FEET = 0.06  # metres over the top, in which whatever stands on it is still within its outline
LARGEST_FEET = 0.12  # the share of the person that lies so low
# As shares of the way from the top's middle to its edge:
OVERHANG, RIM, NARROWEST, ROUGHNESS = 1.15, 0.85, 0.35, 0.07
FLAT = 0.3  # the share of a top's middle that faces straight up; the rest is beside the feet
REGULAR = 0.8  # the share of a plinth's walls that follow its outline
SLAB = 0.03  # metres: a plinth as thin as this has no walls to judge


def find_plinth(points: Floats, normals: Floats) -> Floats | None:
    """(4,): the upward normal and offset of a plinth's top, from even points and an even sample of their normals."""
    for axis in _axes(normals):
        for up in (axis, -axis):
            heights = points @ up
            for level in _ledges(heights):
                if (top := _top(points, heights - level, up)) is not None:
                    return top
    return None


def _axes(normals: Floats) -> Iterator[Floats]:
    """The file's axes, those that much of the surface lies along or across, then the normals of smaller faces."""
    yield from np.eye(3, dtype=np.float32)
    first, second = normals[np.random.default_rng(0).integers(len(normals), size=(2, SEEDS))]
    axes = np.vstack([first, unit(np.cross(first, second) + 1e-6)]).astype(np.float32)
    cosines = np.abs(axes @ normals.T)
    for wall, least, most in ((WALL, MACHINED, MOST_AXES), (0, CAPPED, 2 * MOST_AXES)):
        shares = np.count_nonzero((cosines < wall) | (cosines > CAP), axis=1) / len(normals)
        for _ in range(most):
            if shares.max() < least:
                break
            axis = axes[shares.argmax()]
            shares[np.abs(axes @ axis) > 0.97] = 0
            for slack in (1, 0.5, 0.25):
                along = np.abs(normals @ axis)
                walls, caps = normals[along < slack * wall], normals[1 - along < slack * (1 - CAP)]
                axis = np.linalg.eigh(walls.T @ walls - caps.T @ caps - np.outer(axis, axis))[1][:, 0]
            yield axis


def _ledges(heights: Floats) -> list[float]:
    """The heights at which a slice holds far more surface than those just over it, highest first."""
    low, step = heights.min(), LAYER / 2
    counts = np.pad(np.bincount(((heights - low) / step).astype(int)), (0, 8))
    slices = np.convolve(counts, [1, 1.1, 1], "same")
    peaks = (slices >= np.roll(slices, 1)) & (slices > np.roll(slices, -1))
    peaks &= (slices > LEDGE * np.roll(slices, -3)) & (slices > SMALLEST_TOP * len(heights))
    peaks &= np.cumsum(counts) < (1 - SMALLEST_PERSON) * len(heights)
    return [float(low + step * (peak + 0.5)) for peak in np.flatnonzero(peaks)[::-1]]


def _top(points: Floats, heights: Floats, up: Floats) -> Floats | None:
    """(4,): the plane of the points at no height, if they are a plinth's top."""
    face = points[np.abs(heights) < LAYER]
    feet, edge = points[(heights > 2 * LAYER) & (heights < FEET)], points[(heights < -LAYER) & (heights > -3 * LAYER)]
    if min(len(feet), len(edge)) < 10 or len(feet) > LARGEST_FEET * np.count_nonzero(heights > LAYER):
        return None
    across = plane_across(up).T
    face = face[_largest_piece(face @ across)]
    try:
        sides = ConvexHull(face @ across).equations
    except QhullError:
        return None
    middle = ((face @ across).min(axis=0) + (face @ across).max(axis=0)) / 2
    gauge = sides[:, :2].T / np.maximum(-sides[:, 2] - sides[:, :2] @ middle, 1e-6)

    def reach(places: Floats) -> Floats:
        """0 on the axis, and 1 on the top's outline."""
        return ((places @ across - middle) @ gauge).max(axis=1)

    if np.quantile(reach(edge), 0.9) < RIM or np.median(reach(feet)) > RIM or np.quantile(reach(feet), 0.9) > OVERHANG:
        return None
    inner = face[reach(face) < RIM]
    if len(inner) < SMALLEST_TOP / 2 * len(points):
        return None
    normals = unsigned_normals(inner, points[(heights > -LAYER) & (heights < FEET)], neighbours=9)
    level = inner[np.abs(normals @ up) > 0.97]
    if len(level) < FLAT * len(inner) or _regular_share(points[heights < -LAYER], up, reach) < REGULAR:
        return None
    normal = principal_axes(level)[-1]
    normal *= np.sign(normal @ up)
    return np.append(normal, -np.median(level @ normal)).astype(np.float32)


def _largest_piece(plan: Floats) -> Mask:
    """Of (n, 2) points."""
    cells = tuple(((plan - plan.min(axis=0)) / GAP).astype(int).T)
    filled = np.zeros(np.max(cells, axis=1) + 1, bool)
    filled[cells] = True
    pieces = ndimage.label(filled, np.ones((3, 3)))[0][cells]
    return pieces == np.bincount(pieces).argmax()


def _regular_share(under: Floats, up: Floats, reach: Callable[[Floats], Floats]) -> float:
    """The share of the walls under a top that are its outline at some scale. Steps and floors are no walls."""
    if np.ptp(np.quantile(under @ up, [0.03, 0.97])) < SLAB:
        return 1.0
    probes = under[:: len(under) // 2000 + 1]
    walls = probes[np.abs(unsigned_normals(probes, under, neighbours=14) @ up) < 0.75]
    reaches, layers = reach(walls), np.floor(walls @ up / (2 * LAYER))
    regular = 0
    for layer in np.unique(layers):
        each = reaches[layers == layer]
        scale = np.median(each)
        regular += np.sum(np.abs(each - scale) < ROUGHNESS * max(scale, 1)) * (scale > NARROWEST)
    return regular / max(len(walls), 1)
