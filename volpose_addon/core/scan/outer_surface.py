"""The outer surface of a person: a few thousand points with normals, and the space that they enclose."""

from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np
from scipy.spatial import KDTree

from ..geometry.camera import Camera, framing
from ..geometry.depth_buffer import nearest_points
from ..geometry.point_cloud import Cloud, thin
from ..model.arrays import Floats

_DIRECTIONS = np.array([d for d in product((-1, 0, 1), repeat=3) if np.abs(d).sum() in (1, 3)], float)
_DIRECTIONS /= np.linalg.norm(_DIRECTIONS, axis=1, keepdims=True)
THROUGH_HOLES = 0.4  # the share of directions from which a scan's holes may show its inside
SHEET = 0.35  # a point that is seen this evenly from both sides has no known outside
ONE_SIDED = 0.4  # the share of such points in a scan from one side


@dataclass(frozen=True)
class OuterSurface:
    points: Floats  # (n, 3), in no order, so that any leading part is an even sample
    normals: Floats  # (n, 3), outwards
    seen_from: Floats | None  # (3,), towards the scanner, for a scan from one side only
    cameras: tuple[Camera, ...]
    depths: tuple[Floats, ...]  # for each camera, in pixels
    covered: tuple[str, ...] = ()  # the bones under loose cloth that has been left out
    size: float = 1.0  # of the person, as a share of an adult, where the working space shows them enlarged
    cut: Floats | None = None  # (4,): the outward normal and offset of a plane at which the scan ends short of the body
    stumps: tuple[tuple[str, float], ...] = ()  # the root of each limb that ends early, and after how many bones

    def past_the_cut(self, points: Floats) -> Floats:
        """How far each of (n, 3) places lies; negative on the scan's side."""
        return np.full(len(points), -np.inf) if self.cut is None else points @ self.cut[:3] + self.cut[3]

    @cached_property
    def tree(self) -> KDTree:
        return KDTree(self.points)

    def exposed(self, points: Floats) -> Floats:
        """The share of directions from which each of (n, 3) places is in plain sight: 0 inside the body."""
        return np.mean([_clearance(*view, points) > 0 for view in zip(self.cameras, self.depths, strict=True)], axis=0)

    def depth_of(self, points: Floats) -> Floats:
        """How far each of (n, 3) places lies under the surface; negative outside."""
        distances, nearest = self.tree.query(points, 8)
        under = np.einsum("nkc,nkc->n", self.points[nearest] - points[:, None], self.normals[nearest]) > 0
        exposed = self.exposed(points)
        inside = (exposed == 0) | under & ((self.seen_from is not None) | (exposed < THROUGH_HOLES))
        return np.where(inside, 1, -1) * distances[:, 0]


def find_outer_surface(points: Floats, spacing: float, voxel: float) -> OuterSurface:
    """The part of a cloud that can be seen from outside, at one point to a `voxel`."""
    pixel = max(0.6 * voxel, spacing)
    fine = thin(Cloud(points, None), 0.6 * voxel).points
    cameras = tuple(framing(fine[::8], back, np.array([1.0, 2.0, 4.0]), pixel, 4 * pixel) for back in _DIRECTIONS)
    depths = tuple(nearest_points(fine, camera, pixel)[1] for camera in cameras)
    coarse = np.random.default_rng(0).permutation(thin(Cloud(fine, None), voxel).points)
    normals = unsigned_normals(coarse, fine, neighbours=14)
    cosines = normals @ _DIRECTIONS.T
    clearances = np.column_stack([_clearance(*view, coarse) for view in zip(cameras, depths, strict=True)])
    votes = cosines * ((clearances > -1.3) & (np.abs(cosines) > 0.3))
    outer = np.abs(votes).sum(axis=1) > 0
    lean = votes[outer].sum(axis=1) / np.abs(votes[outer]).sum(axis=1)
    outwards = normals[outer] * np.where(lean < 0, -1, 1).astype(np.float32)[:, None]
    seen_from = None
    if np.mean(np.abs(lean) < SHEET) > ONE_SIDED:
        seen_from = _scanner_side(coarse[outer], outwards)
        outwards *= np.where(outwards @ seen_from < 0, -1, 1)[:, None]
    return OuterSurface(coarse[outer], outwards, seen_from, cameras, depths)


def _scanner_side(points: Floats, normals: Floats) -> Floats:
    """The direction that a sheet faces, which is the side that it bulges towards."""
    axis = np.linalg.eigh(normals.T @ normals)[1][:, -1]
    near = KDTree(points).query(points[:500], min(12, len(points)))[1]
    bulge = np.einsum("nc,nc->n", points[:500] - points[near].mean(axis=1), normals[:500]) @ (normals[:500] @ axis)
    return axis if bulge > 0 else -axis


def unsigned_normals(places: Floats, points: Floats, neighbours: int) -> Floats:
    """The direction in which the points round each place spread least."""
    near = points[KDTree(points, balanced_tree=False).query(places, min(neighbours, len(points)))[1]]
    near -= near.mean(axis=1, keepdims=True)
    return np.linalg.eigh(near.transpose(0, 2, 1) @ near)[1][:, :, 0]


def _clearance(camera: Camera, depths: Floats, points: Floats) -> Floats:
    """How many pixels each point lies in front of the surface that the camera sees."""
    column, row, depth = camera.project(points).T
    rows, columns = np.clip(row, 0, camera.height - 1).astype(int), np.clip(column, 0, camera.width - 1).astype(int)
    return depths[rows, columns] - depth
