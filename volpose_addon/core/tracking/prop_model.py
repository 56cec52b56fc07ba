"""A rigid prop's shape, found in one frame, and rigid ICP to find it in another."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.spatial import KDTree

from ..body_model.correspondences import Correspondences
from ..body_model.pose import Pose
from ..body_model.template import template
from ..geometry.point_cloud import Cloud, sample, thin, voxels
from ..geometry.spheres import Sphere, fibonacci_directions, fit_sphere
from ..geometry.transforms import rigid, se3_increment, se3_jacobian
from ..model.arrays import Floats, Mask
from ..model.skeleton import HUMAN, Joints
from ..model.surface import Surface
from ..scan.balls import RADII, ROUND
from ..scan.outer_surface import unsigned_normals
from ..skinning.props import find_objects
from ..skinning.proxy_body import template_proxy
from .frame_sampler import FrameSampler

# Lengths are in metres on an adult.
VOXEL = 0.008
BALL_POINTS, MESH_POINTS, FEWEST_POINTS, MOST_POINTS = 1500, 20_000, 30, 800
TOLERANCES = (0.06, 0.04, 0.025, 0.02, 0.015, 0.01, 0.01, 0.006, 0.006)  # of each step
SURFACE_ERROR = 0.0003
STRAY_TURN, STRAY_SHIFT = 0.15, 0.1  # radians and metres in one step, which hold what the shape leaves open
ON_THE_PROP, PATCH = 0.008, 0.035
APART = 0.03  # from the few points that a loose prop is noticed by


@dataclass(frozen=True)
class PropModel:
    """About its centre, with the axes of the frame that it was found in."""

    points: Floats  # (n, 3)
    normals: Floats  # (n, 3), either way round
    radius: float  # of a ball, or else zero

    @cached_property
    def tree(self) -> KDTree:
        return KDTree(self.points)

    @cached_property
    def extent(self) -> float:
        return float(np.linalg.norm(self.points, axis=1).max())

    def match(self, local: Floats, size: float) -> Correspondences:
        """For points in its own space."""
        if self.radius:
            normals = local / (np.linalg.norm(local, axis=1, keepdims=True) + 1e-9)
            return Correspondences.of(np.zeros(len(local), int), self.radius * normals - local, normals, 0)
        partners = self.tree.query(local)[1]
        return Correspondences.of(partners, self.points[partners] - local, self.normals[partners], VOXEL * size)

    def covers(self, placement: Floats, points: Floats, size: float, margin: float = ON_THE_PROP) -> Mask:
        """Which points lie on it, when it stands at a (4, 4) placement."""
        local = (points - placement[:3, 3]) @ placement[:3, :3]
        on = np.linalg.norm(local, axis=1) < self.extent + margin * size
        if not self.radius:
            on &= (np.abs(local) < np.abs(self.points).max(axis=0) + margin * size) @ np.ones(3, np.uint8) == 3
            on[on] = np.isfinite(self.tree.query(local[on], distance_upper_bound=(margin + VOXEL) * size)[0])
        on[on] = self.match(local[on], size).distances < margin * size
        return on

    def area_under(self, placement: Floats, points: Floats, size: float) -> int:
        """In patches that have a point on them, since points crowd on what is near a camera."""
        on = points[self.covers(placement, points, size)]
        return len(voxels((on - placement[:3, 3]) @ placement[:3, :3], PATCH * size)[1])

    def aligned(self, guess: Floats, points: Floats, size: float) -> Floats:
        """The placement that lays it on some of the points."""
        local = (points - guess[:3, 3]) @ guess[:3, :3]
        local = local[np.linalg.norm(local, axis=1) < self.extent + 3 * TOLERANCES[0] * size]
        if not self.radius:
            local = local[np.isfinite(self.tree.query(local, distance_upper_bound=3 * TOLERANCES[0] * size, eps=1)[0])]
        local = local[:MOST_POINTS]
        stiffness = np.repeat([STRAY_TURN, STRAY_SHIFT * size], 3) ** -2.0
        change = np.eye(4)
        for tolerance in TOLERANCES if len(local) else ():
            own = (local - change[:3, 3]) @ change[:3, :3]
            matches = self.match(own, size)
            gradients, residuals = matches.weighted(np.ones(len(own)), tolerance * size, SURFACE_ERROR * size)
            jacobian = se3_jacobian(own, gradients)
            step = -np.linalg.solve(jacobian.T @ jacobian + np.diag(stiffness), jacobian.T @ residuals)
            change = change @ se3_increment(step)
        return guess @ change


def held_props(surface: Surface, body: Pose, confidence: Floats, size: float) -> list[tuple[PropModel, Floats]]:
    """Each with its placement. `body` is the fitted template, posed as the frame is."""
    joints = Joints(HUMAN, body.joints, body.skinned(template().tails), body.rotations, confidence)
    found = []
    for prop in (prop for prop in find_objects(surface, joints, template_proxy(body)) if prop.side):
        if prop.sphere:
            found.append(_ball(prop.sphere))
        elif surface.faces is None and prop.points.sum() > FEWEST_POINTS:
            found.append(_shape(surface.points[prop.points], size))
        elif surface.faces is not None and (own := prop.points[surface.faces].all(axis=1)).any():
            found.append(_shape(sample(surface.with_faces(own), MESH_POINTS).points, size))
    return found


def loose_prop(samples: FrameSampler, number: int, few: Floats) -> tuple[PropModel, Floats]:
    """From a few points on something that touches nothing."""
    size, centre = samples.scan.size, few.mean(axis=0)
    reach = np.linalg.norm(few - centre, axis=1).max() + APART * size
    points = samples.around(number, centre[None], reach, VOXEL * size / 2)[0].points
    points = np.vstack([few, points[np.isfinite(KDTree(few).query(points, distance_upper_bound=APART * size)[0])]])
    sphere = fit_sphere(points)
    for _ in range(2):
        off = np.abs(sphere.heights(points))
        sphere = fit_sphere(points[off <= np.quantile(off, 0.9)])
    is_round = np.mean(off < ROUND * size) > 0.85 and np.linalg.norm(sphere.centre - centre) < 0.7 * sphere.radius
    return _ball(sphere) if is_round and sphere.radius < RADII[1] * size else _shape(points, size)


def _ball(sphere: Sphere) -> tuple[PropModel, Floats]:
    directions = fibonacci_directions(BALL_POINTS)
    return PropModel(sphere.radius * directions, directions, sphere.radius), rigid(np.eye(3), sphere.centre)


def _shape(fine: Floats, size: float) -> tuple[PropModel, Floats]:
    origin = fine.mean(axis=0)
    points = thin(Cloud((fine - origin).astype(np.float32), None), VOXEL * size).points
    centred = points - points.mean(axis=0)
    return PropModel(centred, unsigned_normals(centred, centred, 10), 0), rigid(np.eye(3), origin + points.mean(axis=0))
