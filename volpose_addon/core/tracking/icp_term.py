"""The tracker's term: a frame's points draw the subject model to them. They need no normals, so it is quick."""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from ..body_model.pose import Pose
from ..body_model.solver import Residuals, Term
from ..body_model.template import Skin
from ..model.arrays import Floats, Indices
from ..model.kinematics import transform
from ..model.rotations import unit

# FLANN's single k-d tree, which at these sizes is built and searched a third faster than SciPy's.
_TREE: dict[str, Any] = {"algorithm": 4, "leaf_max_size": 16}
_ROUGHLY: dict[str, Any] = {"eps": 0.5}
SKIN_AREA = 2.4  # square metres


@dataclass(frozen=True)
class Correspondences:
    """How each point of a frame lies against the nearest point of the skin."""

    blend: Floats
    posed: Floats
    partners: Indices
    distances: Floats  # leaving out the gaps between the skin's points
    directions: Floats  # (n, 3), in which the skin would have to move to get further away
    heights: Floats  # of each point over the skin


@dataclass(frozen=True)
class IcpTerm:
    skin: Skin
    weights: Floats  # (len(skin),)
    points: Floats  # (n, 3), metres
    tolerance: float  # metres on an adult
    error: float  # metres on an adult: how closely all the points together fix the surface
    size: float  # the performer's height, as a share of an adult's

    def linearised(self, matches: Correspondences) -> Term:
        """The term for the pose that `matches` was taken in."""
        tolerance = self.tolerance * self.size
        weights = self.weights[matches.partners] / (1 + (matches.distances / tolerance) ** 2) ** 1.5
        scales = np.sqrt(weights / len(self.points)) / (self.error * self.size)
        rows = Residuals(
            self.skin,
            matches.blend,
            matches.posed,
            matches.partners,
            matches.directions * scales[:, None],
            matches.distances * scales,
        )
        return lambda pose: rows

    def match(self, pose: Pose) -> Correspondences:
        blend = pose.blend(self.skin)
        posed = transform(blend, pose.shaped(self.skin))
        partners = np.asarray(
            cv2.flann.Index(posed, _TREE).knnSearch(self.points, 1, params=_ROUGHLY)[0][:, 0].astype(np.intp), int
        )
        normals = unit(
            np.einsum("nij,nj->ni", blend.take(partners, axis=0)[..., :3], self.skin.normals.take(partners, axis=0))
        )
        offsets = posed.take(partners, axis=0) - self.points
        depths = np.einsum("nc,nc->n", offsets, normals)
        aside = offsets - depths[:, None] * normals
        spacing = 1.2 * self.size * (SKIN_AREA / len(posed)) ** 0.5
        gap = offsets - aside * np.minimum(spacing / (np.sqrt(np.einsum("nc,nc->n", aside, aside)) + 1e-9), 1)[:, None]
        distances = np.sqrt(np.einsum("nc,nc->n", gap, gap))
        return Correspondences(blend, posed, partners, distances, gap / (distances[:, None] + 1e-9), -depths)
