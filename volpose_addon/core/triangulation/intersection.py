"""The paper's intersection sphere: only rays that pass through it place a joint."""

from dataclasses import dataclass

import numpy as np

from ..geometry.rays import on_sphere
from ..model.arrays import Floats, Mask
from ..model.keypoints import OPPOSITE, both
from ..scan.outer_surface import OuterSurface
from .robust_triangulation import PARALLEL, Consensus, Rays

LIMB_RADIUS = 0.05  # metres: how far under the skin a joint is assumed to be when nothing else says
PLAINLY = 0.5  # the weight of a ray from a view that sees its joint
_LIMB_BONES = list(zip(both("shoulder", "elbow", "hip", "knee"), both("elbow", "wrist", "knee", "ankle"), strict=True))


@dataclass(frozen=True)
class Intersection:
    points: Floats  # (KEYPOINTS, 3)
    kept: Mask  # (views, KEYPOINTS)


def intersect(consensus: Consensus, diameter: float, outer: OuterSurface) -> Intersection:
    """Where the kept rays cross. A joint that keeps too few to fix it stays at the consensus of all."""
    rays = consensus.rays
    parallel = np.abs(rays.directions @ rays.directions.T) >= PARALLEL
    if parallel.all():
        points = _under_the_surface(consensus.points, rays.directions[0], outer)
        return Intersection(points, rays.distances(points) <= diameter / 2)
    kept = rays.distances(consensus.points) <= diameter / 2
    fixed = np.einsum("ak,ab,bk->k", kept, ~parallel, kept)
    crossings = rays.crossings(rays.weights * kept, consensus.points)
    points = np.where(fixed[:, None], crossings, consensus.points)
    return Intersection(_at_the_bone_length(points, fixed, rays), kept)


def _at_the_bone_length(points: Floats, fixed: Mask, rays: Rays) -> Floats:
    """A limb's joint that only one view sees goes where that ray meets the sphere of the other side's bone."""
    points, sees = points.copy(), rays.weights >= PLAINLY
    for parent, joint in _LIMB_BONES:
        lone = not fixed[joint] and sees[:, joint].sum() == 1
        if lone and fixed[[parent, OPPOSITE[parent], OPPOSITE[joint]]].all():
            view = sees[:, joint].argmax()
            length = float(np.linalg.norm(points[OPPOSITE[joint]] - points[OPPOSITE[parent]]))
            ray = rays.origins[view, joint], rays.directions[view]
            points[joint] = on_sphere(*ray, points[parent], length, near=points[joint])
    return points


def _under_the_surface(points: Floats, direction: Floats, outer: OuterSurface) -> Floats:
    """Each point slid along `direction` to the middle of the first flesh that it meets."""
    offsets = outer.points - points[:, None]
    along = offsets @ direction
    aside = np.linalg.norm(offsets - along[..., None] * direction, axis=-1)
    hits = np.where(aside < aside.min(axis=1, keepdims=True) + 0.02, along, np.nan)
    entry = np.nanmin(hits, axis=1)
    beyond = (outer.normals @ direction > 0.3) & (hits > entry[:, None] + 0.02)
    exits = np.where(beyond, hits, np.inf).min(axis=1)
    return points + np.where(np.isfinite(exits), (entry + exits) / 2, entry + LIMB_RADIUS)[:, None] * direction
