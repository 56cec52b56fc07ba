"""The surface with which a caricature is fitted: a smooth doll on the template's bones, with no face or fingers."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from scipy.spatial import KDTree

from ..geometry.point_cloud import Cloud, thin
from ..geometry.spheres import fibonacci_directions
from ..model.arrays import Floats
from ..model.rotations import frame, unit
from ..model.skeleton import FRONT, HUMAN, SIDES, UP, Role
from .caricature import PREFIX, caricature_modes, stretched_bones
from .joint_limits import ANCESTORS
from .pose import Pose
from .template import JOINT, Skin, template

SPACING = 0.011  # metres between its points, before it is stretched
DIRECTIONS = 6000


@dataclass(frozen=True)
class Superellipsoid:
    centre: Floats
    radii: tuple[float, float, float]  # metres
    power: float  # 2 is an ellipsoid, and more is squarer along the first axis
    axes: Floats  # as columns

    def level(self, points: Floats) -> Floats:
        """1 on the surface, and growing in proportion to the distance from the centre."""
        local = np.abs((points - self.centre) @ self.axes / self.radii)
        across = np.sum(local[:, 1:] ** 2.3, axis=1) ** (1 / 2.3)
        return np.asarray((local[:, 0] ** self.power + across**self.power) ** (1 / self.power))

    def sampled(self) -> tuple[Floats, Floats]:
        """Points and their normals."""
        rays = (fibonacci_directions(DIRECTIONS) * self.radii) @ self.axes.T
        points = thin(Cloud(self.centre + rays / self.level(self.centre + rays)[:, None], None), SPACING).points
        slopes = [self.level(points + step) - self.level(points - step) for step in 1e-3 * np.eye(3)]
        return points, unit(np.column_stack(slopes))


def _parts() -> Iterator[Superellipsoid]:
    at, upright = dict(zip(JOINT, template().joints.points.astype(float), strict=True)), np.eye(3)[:, [2, 0, 1]]

    def limb(start: Floats, end: Floats, radius: float) -> Superellipsoid:
        length = float(np.linalg.norm(end - start))
        return Superellipsoid(
            (start + end) / 2, (length / 2 + 0.7 * radius, radius, radius), 5, frame(end - start, FRONT)
        )

    yield Superellipsoid(at["head"] + 0.085 * UP, (0.105, 0.09, 0.095), 2.4, upright)
    yield limb(at["neck"], at["head"], 0.05)
    top, bottom = at["left_shoulder"][2] + 0.06, at["left_hip"][2] - 0.09
    middle = np.array([0, (at["left_hip"][1] + at["left_shoulder"][1]) / 2 - 0.005, (top + bottom) / 2])
    yield Superellipsoid(middle, ((top - bottom) / 2, 0.165, 0.115), 4, upright)
    for side in SIDES:
        shoulder, elbow, wrist, fingers, hip, knee, ankle = (
            at[f"{side}_{joint}"] for joint in ("shoulder", "elbow", "wrist", "middle_3", "hip", "knee", "ankle")
        )
        yield from (limb(shoulder, elbow, 0.047), limb(elbow, wrist, 0.038), limb(wrist, fingers, 0.034))
        yield from (limb(hip, knee, 0.072), limb(knee, ankle, 0.05))
        yield Superellipsoid(ankle - (0, 0.055, 0.035), (0.125, 0.05, 0.045), 3, np.eye(3)[:, [1, 2, 0]])


@cache
def _doll() -> Skin:
    whole, parts, found = template(), list(_parts()), []
    for part in parts:
        points, normals = part.sampled()
        is_outer = np.all([other.level(points) > 1 for other in parts if other is not part], axis=0)
        found.append(np.hstack([points, normals])[is_outer])
    points, normals = np.hsplit(np.random.default_rng(0).permutation(np.vstack(found)).astype(np.float32), 2)
    weights = whole.body.weights[KDTree(whole.body.points).query(points, 3)[1]].mean(axis=1)
    is_finger = HUMAN.having(Role.FINGER)
    for wrist in (JOINT[f"{side}_wrist"] for side in SIDES):
        own = is_finger & (ANCESTORS[:, wrist] > 0)
        weights[:, wrist], weights[:, own] = weights[:, wrist] + weights[:, own].sum(axis=1), 0
    modes = np.zeros((len(points), 3, len(whole.mode_names)), np.float32)
    modes[..., whole.modes(PREFIX)] = caricature_modes(points, weights, whole.joints.points, whole.tails.points)
    return Skin(points, normals, weights, modes)


def stretches(pose: Pose) -> Floats:
    """(bones, 3, 3): what the pose's proportions do to each part, in the bound stance."""
    whole = template()
    changes = stretched_bones(whole.joints.points, whole.tails.points)
    return np.eye(3) + np.tensordot(pose.shape[whole.modes(PREFIX)], changes, 1)


def doll_skin(pose: Pose, count: int) -> Skin:
    """Points that lie evenly on the doll once it has the pose's proportions, with the normals that they then have."""
    doll, linear = _doll(), stretches(pose)
    cofactors = np.linalg.det(linear)[:, None, None] * np.linalg.inv(linear).swapaxes(1, 2)
    normals = np.einsum("nab,nb->na", cofactors[doll.bones].astype(np.float32), doll.normals)
    chosen = np.argpartition((1 + np.arange(len(doll))) / np.linalg.norm(normals, axis=1), count)[:count]
    return replace(doll[chosen], normals=unit(normals[chosen]))
