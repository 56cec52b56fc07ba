"""The term that lays the body's skin on a scan's surface."""

from dataclasses import dataclass, replace

import numpy as np

from ..body_model.correspondences import Correspondences
from ..body_model.doll import doll_skin
from ..body_model.joint_limits import ANCESTORS
from ..body_model.pose import Pose, PosedSkin
from ..body_model.solver import Residuals
from ..body_model.template import JOINT, Skin, template
from ..model.arrays import Floats, Indices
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
class SurfaceTerm:
    skin: Skin
    points: Floats  # (n, 3), of the scan
    normals: Floats  # (n, 3)
    spacing: float  # metres between samples, on whichever of the two is sparser
    tolerance: float  # metres: a point much further than this from the other surface is taken for something else
    seen_from: Floats | None = None  # (3,), for a scan from one side
    size: float = 1.0  # of the part that is fitted, as a share of a whole body's
    shown: Floats | float = 1.0  # for each point of the skin: 0 where cloth hides it
    hair: float = HAIR
    weights: tuple[tuple[float, float], tuple[float, float]] = SCAN_WEIGHTS, SKIN_WEIGHTS
    cut: Floats | None = None  # (4,): a plane past which the skin has no scan to lie on

    def __call__(self, pose: Pose) -> Residuals:
        posed, error = pose.posed(self.skin), SURFACE_ERROR * self.size
        to_skin, to_scan, seen = self.match(posed)
        # Clothes keep the scan off the skin, but nothing lets the skin out of the scan.
        rows = (
            to_skin.weighted(np.where(to_skin.heights > 0, *self.weights[0]), self.tolerance, error),
            to_scan.weighted(np.where(to_scan.heights > 0, *self.weights[1]) * seen, self.tolerance, error),
        )
        gradients, residuals = map(np.concatenate, zip(*rows, strict=True))
        return Residuals(posed, np.append(to_skin.partners, np.arange(len(seen))), gradients, residuals)

    def misfit(self, pose: Pose) -> float:
        """From 0 to about 1: the share of the scan that is not on the skin, and of the skin that is out in the air."""
        return self.misfit_of(*self.match(pose.posed(self.skin)))

    def misfit_of(self, to_skin: Correspondences, to_scan: Correspondences, seen: Floats) -> float:
        unexplained, astray = (m.distances**2 / (m.distances**2 + self.tolerance**2) for m in (to_skin, to_scan))
        # Hair and hats can be any shape, so no limb gains much by reaching into them.
        unexplained *= np.where(self.skin.bones[to_skin.partners] == JOINT["head"], self.hair, 1)
        return float(unexplained.mean() + np.mean(astray * seen * np.where(to_scan.heights > 0, 1, 0.3)))

    def match(self, posed: PosedSkin) -> tuple[Correspondences, Correspondences, Floats]:
        """Each scan point's match on the skin, each skin point's on the scan, and whether that faced the scanner."""
        points, normals = posed.points, posed.normals()
        # Points that face different ways lie apart, so that a limb's far side is no match.
        scan, skin = (np.hstack([p, TURN * self.size * n]) for p, n in ((self.points, self.normals), (points, normals)))
        on_skin, on_scan = _nearest(scan, skin), _nearest(skin, scan)
        seen = np.ones(len(points)) if self.seen_from is None else np.clip(4 * normals @ self.seen_from, 0, 1)
        if self.cut is not None:
            seen = seen * (points @ self.cut[:3] + self.cut[3] < 0)
        return (
            self._measure(on_skin, points[on_skin] - self.points, self.normals, normals[on_skin]),
            self._measure(on_scan, points - self.points[on_scan], self.normals[on_scan], normals),
            seen * self.shown,
        )

    def _measure(self, partners: Indices, offsets: Floats, on_scan: Floats, on_skin: Floats) -> Correspondences:
        # Along the mean of the two normals, a sample's neighbour on the same curved surface is at no height.
        normals = unit(on_scan + 0.9 * on_skin)
        matches = Correspondences.of(partners, offsets, normals, self.spacing, CLOTHES * self.size)
        return replace(matches, facing=np.einsum("nc,nc->n", on_scan, on_skin))


def body_term(outer: OuterSurface, count: int, tolerance: float, pose: Pose | None = None) -> SurfaceTerm:
    """Between `count` points of the whole body and as many of the scan. A caricature is a doll."""
    skin = doll_skin(pose, count) if pose and pose.is_caricature else template().body[:count]
    for root, reach in outer.stumps:
        skin = skin[np.flatnonzero(_reaches(skin, JOINT[root]) < reach)]
    points, normals = outer.points[:count], outer.normals[:count]
    size = outer.size
    spacing = 1.1 * size * (ADULT_AREA / len(points)) ** 0.5
    shown = 1.0 - np.isin(skin.bones, [JOINT[name] for name in outer.covered])
    return SurfaceTerm(
        skin, points, normals, spacing, size * tolerance, outer.seen_from, size, shown=shown, cut=outer.cut
    )


def _reaches(skin: Skin, root: int) -> Floats:
    """How many bones from a limb's root each point lies; negative for one that is not on the limb."""
    heads, tails = (ends.points[skin.bones] for ends in (template().joints, template().tails))
    along = np.sum((skin.points - heads) * (tails - heads), axis=1) / np.sum((tails - heads) ** 2, axis=1)
    depths = ANCESTORS.sum(axis=1)
    return np.where(ANCESTORS[skin.bones, root] > 0, depths[skin.bones] - depths[root] + along.clip(0, 1), -1)


def _nearest(queries: Floats, targets: Floats) -> Indices:
    """For a few thousand points in six dimensions, a matrix product beats building a tree."""
    table = np.vstack([targets.T, -0.5 * np.sum(targets**2, axis=1)]).astype(np.float32)
    padded = np.column_stack([queries, np.ones(len(queries))]).astype(np.float32)
    # In blocks that stay in the processor's cache.
    return np.concatenate([(padded[at : at + 64] @ table).argmax(axis=1) for at in range(0, len(padded), 64)])
