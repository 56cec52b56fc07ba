"""The missing surface: a Poisson reconstruction of the seen surface and the wrapped body, less what was seen."""

import numpy as np
from scipy.spatial import KDTree

from ...geometry.graphs import cell_keys, connected_components, totals
from ...geometry.half_edges import area_normals, compacted, smooth_normals
from ...geometry.point_cloud import scatter
from ...geometry.stitching import without_spikes
from ...geometry.surface_nets import surface_nets
from ...model.arrays import Floats, Indices, Mask
from ...model.rotations import unit
from ..poisson import closed_field
from .body import mean_body
from .scan import SPACING, Samples
from .wrapping import Wrapping

VOXEL = 0.009
GAP = 0.005  # between a rim and its patch
ENCLOSED = 0.72  # the winding number past which a place is under the scan's own surface
CLUSTER = 0.03
BESIDE = 0.03  # a patch that comes no nearer to a rim fills no hole
ROOM = 1.4  # from the pelvis: a spike or a long prop must not swell the grid
FURTHEST = 0.3  # from a rim: limbs that the scan lacks are not invented


class Coverage:
    """What the seen surface accounts for."""

    def __init__(self, samples: Samples, rim: Floats) -> None:
        self.samples, self.rim = samples, KDTree(rim)

    def lacks(self, points: Floats, normals: Floats, gap: float) -> Mask:
        """Whether each point is clear of the rims, and either past one or on a side of the surface that is missing."""
        gaps, nearest = self.samples.tree.query(points, eps=0.1)
        opposed = np.sum(normals * self.samples.normals[nearest], axis=1) < -0.2
        lacking = (gaps > gap) | opposed
        to_rim = self.rim.query(points[lacking], distance_upper_bound=FURTHEST, eps=0.05)[0]
        lacking[lacking] = (
            (to_rim > gap) & (to_rim < FURTHEST) & (opposed[lacking] | (to_rim < 1.2 * gaps[lacking] + SPACING / 2))
        )
        return lacking

    def at_rim(self, points: Floats, faces: Indices) -> Mask:
        """Which faces are of a piece that comes up to a rim."""
        pieces = connected_components(len(points), np.vstack([faces[:, :2], faces[:, 1:]]))[faces[:, 0]]
        return np.isin(pieces, pieces[self.rim.query(points[faces[:, 0]], distance_upper_bound=BESIDE)[0] < BESIDE])

    def winding_numbers(self, places: Floats) -> Floats:
        """One inside the seen surface, zero far outside it, and about a half across its holes."""
        points, normals = self.samples.points, self.samples.normals
        _, cluster, counts = np.unique(cell_keys(points / CLUSTER), return_inverse=True, return_counts=True)
        centres = (totals(cluster, points, len(counts)) / counts[:, None]).astype(np.float32)
        areas = (totals(cluster, normals, len(counts)) * SPACING**2 / (4 * np.pi)).astype(np.float32)
        moments, squares = np.column_stack([np.sum(areas * centres, axis=1), -areas]), np.sum(centres**2, axis=1)
        numbers = np.zeros(len(places))
        for start in range(0, len(places), 128):
            some = places[start : start + 128].astype(np.float32)
            apart = (
                squares - 2 * some @ centres.T + (np.sum(some**2, axis=1, keepdims=True) + np.float32(CLUSTER**2 / 8))
            )
            sums = (1 / (apart * np.sqrt(apart))) @ moments
            numbers[start : start + 128] = sums[:, 0] + np.sum(sums[:, 1:] * some, axis=1)
        return numbers


def support(wrapping: Wrapping, coverage: Coverage) -> tuple[Floats, Floats]:
    """Samples of the wrapped body across the holes, with normals that are as long as they are trusted."""
    faces, points, body = mean_body().faces, wrapping.points, wrapping.body
    unseen = wrapping.wanted & (wrapping.snugness > 0)
    unseen[unseen] = coverage.lacks(points[unseen], body.normals[unseen], GAP)
    unseen[unseen] = coverage.winding_numbers(points[unseen]) < ENCLOSED
    faces = faces[unseen[faces].any(axis=1)]
    faces = faces[coverage.at_rim(points, faces)]
    if not len(faces):
        return np.empty((0, 3)), np.empty((0, 3))
    areas = np.linalg.norm(area_normals(points, faces), axis=1) / 2
    on, shares = scatter(areas, int(areas.sum() / SPACING**2) + 1)
    places, normals = (np.einsum("nk,nkc->nc", shares, each[faces[on]]) for each in (points, body.normals))
    trust = np.sum(shares * wrapping.snugness[faces[on]], axis=1)
    own = coverage.lacks(places, normals, GAP) & (trust > 0.1)
    return places[own], (unit(normals) * trust[:, None])[own]


def poisson_patches(coverage: Coverage, places: Floats, normals: Floats) -> tuple[Floats, Indices]:
    """The parts that the seen surface lacks, of a closed surface through it and some more oriented places."""
    places, normals = np.vstack([coverage.samples.points, places]), np.vstack([coverage.samples.normals, normals])
    near = (np.abs(places) < ROOM).all(axis=1)
    field, corner = closed_field(places[near], normals[near], VOXEL)
    points, faces = surface_nets(field)
    points = points * VOXEL + corner
    lacking = coverage.lacks(points, smooth_normals(points, faces), GAP)
    faces = faces[without_spikes(faces, lacking[faces].all(axis=1))]
    used, faces = compacted(faces[coverage.at_rim(points, faces)], len(points))
    return points[used], faces
