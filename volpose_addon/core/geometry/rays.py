"""Where a ray meets a bone's sphere, a bone's line or the ground. Directions are unit vectors."""

import numpy as np

from ..model.arrays import Floats
from ..model.rotations import unit

RAY_WIDTH = 0.006  # of a cloud's longest side


def on_sphere(origins: Floats, directions: Floats, centres: Floats, radii: Floats | float, near: Floats) -> Floats:
    """(..., 3): of the two places where each ray meets its sphere, the one nearer to `near`.

    A ray that misses gives the sphere's closest point to it, so the bone keeps its length.
    """
    closest = origins + _dot(centres - origins, directions) * directions
    radius = np.asarray(radii)[..., None]
    half_chord = np.sqrt(np.maximum(radius**2 - _dot(closest - centres, closest - centres), 0))
    side = np.where(_dot(near - closest, directions) < 0, -1, 1)
    return centres + radius * unit(closest + side * half_chord * directions - centres)


def nearest_to_line(directions: Floats, starts: Floats, alongs: Floats) -> Floats:
    """(..., 3): the point on each ray from the camera that comes closest to a line."""
    across = directions - _dot(directions, alongs) * alongs
    return directions * _dot(starts, across) / np.maximum(_dot(directions, across), 1e-9)


def on_plane(directions: Floats, up: Floats, drop: float) -> Floats:
    """(..., 3): where rays from the camera meet a level plane `drop` metres below it; NaN if they never do."""
    with np.errstate(divide="ignore", invalid="ignore"):
        reach = -drop / _dot(directions, up)
    return directions * np.where(np.isfinite(reach) & (reach > 0), reach, np.nan)


def _dot(first: Floats, second: Floats) -> Floats:
    return np.sum(first * second, axis=-1, keepdims=True)


def middle_along(points: Floats, origin: Floats, direction: Floats) -> Floats | None:
    """Halfway between where a ray enters a dense cloud's surface and where it next leaves it. None where it misses."""
    offsets, reach = points - origin, RAY_WIDTH * float(np.ptp(points, axis=0).max())
    along = offsets @ direction
    hits = np.sort(along[np.linalg.norm(offsets - along[:, None] * direction, axis=1) < reach])
    if not len(hits):
        return None
    sheets = np.split(hits, np.flatnonzero(np.diff(hits) > 2 * reach) + 1)[:2]
    return np.asarray(origin + np.mean([sheet.mean() for sheet in sheets]) * direction)
