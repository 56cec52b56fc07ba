"""The term that lays the body's skin on a scan's surface."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..body_model.pose import Pose
from ..body_model.solver import Residuals
from ..body_model.template import JOINT, Skin, template
from ..model.arrays import Floats, Indices
from ..model.kinematics import transform
from ..model.rotations import unit
from ..scan.outer_surface import OuterSurface
from ..scan.segmentation import ADULT_AREA

TURN = 0.04  # metres that two points lie apart for each radian between their normals
CLOTHES = 0.003  # metres between skin and scan
# Clothes err together over whole limbs, so any number of points tells only as much as this error alone.
SURFACE_ERROR = 0.00053  # metres
# A point's weight when the skin stands out of the scan, and when it lies under it.
SCAN_WEIGHTS, SKIN_WEIGHTS = (1.5, 1.0), (0.5, 0.3)
HAIR = 0.4  # what an unexplained point on the head counts for


@dataclass(frozen=True)
class Matches:
    """For each of some points, its partner among others."""

    partners: Indices
    heights: Floats  # (n,): how far the skin stands out of the scan; negative under it
    distances: Floats  # (n,): from the surface, leaving out the gaps between samples
    directions: Floats  # (n, 3), in which that distance grows
    facing: Floats  # (n,): the cosine between the two normals


@dataclass(frozen=True)
class SurfaceTerm:
    skin: Skin
    points: Floats  # (n, 3), of the scan
    normals: Floats  # (n, 3)
    spacing: float  # metres between samples, on whichever of the two is sparser
    tolerance: float  # metres: a point much further than this from the other surface is taken for something else
    seen_from: Floats | None = None  # (3,), for a scan from one side
    size: float = 1.0  # of the part that is fitted, as a share of a whole body's
    shown: Floats | float = 1.0  # for each point of the skin: 0 where cloth hides it

    def __call__(self, pose: Pose) -> Residuals:
        blend = pose.blend(self.skin)
        posed = transform(blend, pose.shaped(self.skin))
        to_skin, to_scan, seen = self._match(blend, posed)
        # Clothes keep the scan off the skin, but nothing lets the skin out of the scan.
        scan_weights = np.where(to_skin.heights > 0, *SCAN_WEIGHTS) * self._robust_weights(to_skin) / len(self.points)
        skin_weights = np.where(to_scan.heights > 0, *SKIN_WEIGHTS) * self._robust_weights(to_scan) * seen / len(posed)
        scales = np.sqrt(np.concatenate([scan_weights, skin_weights])) / (SURFACE_ERROR * self.size)
        chosen = np.concatenate([to_skin.partners, np.arange(len(posed))])
        gradients = np.concatenate([to_skin.directions, to_scan.directions]) * scales[:, None]
        return Residuals(
            self.skin, blend, posed, chosen, gradients, np.append(to_skin.distances, to_scan.distances) * scales
        )

    def matches(self, pose: Pose) -> tuple[Matches, Matches, Floats]:
        """Each scan point's match on the skin, each skin point's on the scan, and whether that faced the scanner."""
        blend = pose.blend(self.skin)
        return self._match(blend, transform(blend, pose.shaped(self.skin)))

    def misfit(self, pose: Pose) -> float:
        """From 0 to about 1: the share of the scan that is not on the skin, and of the skin that is out in the air."""
        to_skin, to_scan, seen = self.matches(pose)
        unexplained, astray = (m.distances**2 / (m.distances**2 + self.tolerance**2) for m in (to_skin, to_scan))
        # Hair and hats can be any shape, so no limb gains much by reaching into them.
        unexplained *= np.where(self.skin.bones[to_skin.partners] == JOINT["head"], HAIR, 1)
        return float(unexplained.mean() + np.mean(astray * seen * np.where(to_scan.heights > 0, 1, 0.3)))

    def _match(self, blend: Floats, posed: Floats) -> tuple[Matches, Matches, Floats]:
        normals = unit(np.einsum("nij,nj->ni", blend[..., :3], self.skin.normals))
        on_skin, on_scan = _nearest_both_ways(self._keys, _keys(posed, normals, TURN * self.size))
        seen = np.ones(len(posed)) if self.seen_from is None else np.clip(4 * normals @ self.seen_from, 0, 1)
        seen = seen * self.shown
        return (
            self._measure(on_skin, posed[on_skin] - self.points, self.normals, normals[on_skin]),
            self._measure(on_scan, posed - self.points[on_scan], self.normals[on_scan], normals),
            seen,
        )

    @cached_property
    def _keys(self) -> Floats:
        return _keys(self.points, self.normals, TURN * self.size)

    def _measure(self, partners: Indices, offsets: Floats, scan_normals: Floats, skin_normals: Floats) -> Matches:
        # Along the mean of the two normals, a sample's neighbour on the same curved surface is at no height.
        normals = unit(scan_normals + 0.9 * skin_normals)
        heights = np.einsum("nc,nc->n", offsets, normals)
        aside = offsets - heights[:, None] * normals
        beyond = np.maximum(1 - self.spacing / (np.linalg.norm(aside, axis=1) + 1e-9), 0)
        heights = heights + CLOTHES * self.size
        gap = heights[:, None] * normals + beyond[:, None] * aside
        distances = np.linalg.norm(gap, axis=1)
        facing = np.einsum("nc,nc->n", scan_normals, skin_normals)
        return Matches(partners, heights, distances, unit(gap), facing)

    def _robust_weights(self, matches: Matches) -> Floats:
        return np.clip(matches.facing + 0.2, 0, 1) / (1 + (matches.distances / self.tolerance) ** 2) ** 1.5


def body_term(outer: OuterSurface, count: int, tolerance: float) -> SurfaceTerm:
    """Between `count` points of the whole body and as many of the scan."""
    spacing = 1.1 * np.sqrt(ADULT_AREA / min(count, len(outer.points)))
    skin = template().body[:count]
    shown = 1.0 - np.isin(skin.bones, [JOINT[name] for name in outer.covered])
    return SurfaceTerm(
        skin, outer.points[:count], outer.normals[:count], spacing, tolerance, outer.seen_from, shown=shown
    )


def _keys(points: Floats, normals: Floats, turn: float) -> Floats:
    """Places in which points that face different ways lie apart, so that a limb's far side is no match."""
    return np.hstack([points, turn * normals]).astype(np.float32)


def _nearest_both_ways(first: Floats, second: Floats) -> tuple[Indices, Indices]:
    """For a few thousand points in six dimensions, a matrix product beats building trees."""

    def nearest(queries: Floats, targets: Floats) -> Indices:
        table = np.vstack([targets.T, -0.5 * np.sum(targets**2, axis=1)])
        padded = np.column_stack([queries, np.ones(len(queries), np.float32)])
        # In blocks that stay in the processor's cache.
        return np.concatenate([(padded[at : at + 64] @ table).argmax(axis=1) for at in range(0, len(padded), 64)])

    return nearest(first, second), nearest(second, first)
