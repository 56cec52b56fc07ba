"""Cameras moved until the surfaces that they share coincide.

The board places the colour cameras. This takes up the factory's small error between colour and depth.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import permutations

import cv2
import numpy as np

from ...geometry.intrinsics import Lens
from ...geometry.transforms import moved, se3_increment, se3_jacobian
from ...model.arrays import Floats, Indices
from ...model.rotations import unit

SAMPLES = 4000  # from each depth picture
REACH = 4.5  # metres; depth is too poor beyond
GATES = (0.02, 0.012, 0.008, 0.006, 0.006)  # metres between matching surfaces, step by step
SURFACE_NOISE = 0.01  # metres; well above the sensor's, as neighbouring depths err together
PRIOR_SPREAD = np.repeat([np.radians(0.3), 0.003], 3)  # how far the board may have misplaced a depth camera
SAME_FACING, FACING_CAMERA = 0.9, 0.3  # cosines
SPAN = 3  # pixels each way over which a normal is taken


@dataclass(frozen=True)
class SmoothedDepthMap:
    """A smoothed depth picture, negated wherever it is not locally flat."""

    lens: Lens
    depth: Floats

    @classmethod
    def of(cls, lens: Lens, depth: Floats) -> "SmoothedDepthMap":
        smooth, wide = cv2.blur(depth, (5, 5)), np.ones((2 * SPAN + 5,) * 2, np.uint8)
        nearest = cv2.erode(depth, wide, borderType=cv2.BORDER_CONSTANT, borderValue=(0,))
        flat = (nearest > 0) & (cv2.dilate(depth, wide) - nearest < depth * 4 * len(wide) / lens.focal)
        flat &= (np.abs(smooth - cv2.blur(depth, wide.shape)) < 0.003) & (depth < REACH)
        return cls(lens, np.where(flat, smooth, -smooth))

    def at(self, pixels: Indices) -> tuple[Floats, Floats]:
        """The points and normals at flattened pixels whose depth is positive."""

        def points(offset: int) -> Floats:
            depth = np.abs(self.depth.take(pixels + offset)).astype(float)
            return self.lens.grid.reshape(-1, 3)[pixels + offset] * depth[:, None]

        down = SPAN * self.lens.width
        return points(0), unit(np.cross(points(down) - points(-down), points(SPAN) - points(-SPAN)))

    def samples(self) -> tuple[Floats, Floats]:
        flat = np.flatnonzero(self.depth > 0)
        points, normals = self.at(np.random.default_rng(0).choice(flat, min(SAMPLES, len(flat)), replace=False))
        facing = np.sum(normals * unit(points), axis=1) < -FACING_CAMERA
        return points[facing], normals[facing]


def refine_by_icp(frames: Sequence[Mapping[int, SmoothedDepthMap]], poses: Sequence[Floats]) -> list[Floats]:
    """Point-to-plane ICP over all pairs of cameras at once, held near the given poses."""
    poses, size = list(poses), 6 * len(poses)
    samples = [{camera: depth_map.samples() for camera, depth_map in frame.items()} for frame in frames]
    prior, travelled = np.tile(PRIOR_SPREAD**-2, len(poses)), np.zeros(size)
    for gate in GATES:
        normal, gradient = np.diag(prior), prior * travelled
        for frame, sampled in zip(frames, samples, strict=True):
            for one, other in permutations(frame, 2):
                residuals, jacobian = _residuals(*sampled[one], np.linalg.inv(poses[other]) @ poses[one], frame[other])
                weighted = jacobian.T * (np.clip(1 - (residuals / gate) ** 2, 0, 1) / SURFACE_NOISE) ** 2
                own = np.r_[6 * one : 6 * one + 6, 6 * other : 6 * other + 6]
                normal[np.ix_(own, own)] += weighted @ jacobian
                gradient[own] += weighted @ residuals
        step = -np.linalg.solve(normal, gradient)
        poses = list(poses @ se3_increment(step.reshape(-1, 6)))
        travelled += step
    return poses


def _residuals(points: Floats, normals: Floats, relative: Floats, other: SmoothedDepthMap) -> tuple[Floats, Floats]:
    """The points' heights over the other camera's surface, and their (n, 12) Jacobian by the two cameras."""
    there = moved(relative, points)
    pixels = other.lens.pixel_indices(there)
    seen = np.flatnonzero((pixels >= 0) & (other.depth.take(pixels) > 0))
    targets, facing = other.at(pixels[seen])
    turned = normals[seen] @ relative[:3, :3].T
    alike = (np.sum(turned * facing, axis=1) > SAME_FACING) & (np.sum(facing * unit(targets), axis=1) < -FACING_CAMERA)
    seen, targets, facing = seen[alike], targets[alike], unit(facing + turned)[alike]
    jacobian = [se3_jacobian(points[seen], facing @ relative[:3, :3]), -se3_jacobian(there[seen], facing)]
    return np.sum((there[seen] - targets) * facing, axis=1), np.hstack(jacobian)
