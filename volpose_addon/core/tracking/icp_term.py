"""The tracker's term: a frame's points draw the subject model to them. They need no normals, so it is quick."""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from ..body_model.correspondences import Correspondences
from ..body_model.pose import Pose
from ..body_model.solver import Residuals, Term
from ..body_model.template import Skin
from ..model.arrays import Floats

# FLANN's single k-d tree, which at these sizes is built and searched a third faster than SciPy's.
_TREE: dict[str, Any] = {"algorithm": 4, "leaf_max_size": 16}
_ROUGHLY: dict[str, Any] = {"eps": 0.5}
SKIN_AREA = 2.4  # square metres


@dataclass(frozen=True)
class IcpTerm:
    skin: Skin
    weights: Floats  # (len(skin),)
    points: Floats  # (n, 3), metres
    tolerance: float  # metres on an adult
    error: float  # metres on an adult: how closely all the points together fix the surface
    size: float  # the performer's height, as a share of an adult's

    def match(self, pose: Pose) -> tuple[Correspondences, Term]:
        """Each point's nearest on the skin, and the term that holds at this pose alone."""
        posed, spacing = pose.posed(self.skin), 1.2 * self.size * (SKIN_AREA / len(self.skin)) ** 0.5
        nearest = cv2.flann.Index(posed.points, _TREE).knnSearch(self.points, 1, params=_ROUGHLY)[0]
        partners = np.asarray(nearest[:, 0], np.intp)
        offsets = posed.points.take(partners, axis=0) - self.points
        matches = Correspondences.of(partners, offsets, posed.normals(partners), spacing)
        rows = matches.weighted(self.weights[partners], self.tolerance * self.size, self.error * self.size)
        return matches, lambda _: Residuals(posed, partners, *rows)
