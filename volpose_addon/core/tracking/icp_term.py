"""The tracker's term: a frame's points draw the subject model to them. They need no normals, so it is quick."""

from dataclasses import dataclass, field

import numpy as np

from ..body_model.correspondences import Correspondences
from ..body_model.pose import Pose, PosedSkin
from ..body_model.solver import Residuals, Term
from ..body_model.template import Skin
from ..geometry.nearest import NearestPoint
from ..model.arrays import Floats, Indices
from ..model.kinematics import rotate
from .colour_edges import GAIN, GRADIENT, LEVEL, REACH, agreement

SLACK = 0.22  # of a distance, by which a partner may be further than the nearest point
STALE = 0.05  # metres on an adult that any of the skin moves before its tree is built again
SKIN_AREA = 2.4  # square metres


@dataclass
class IcpTerm:
    skin: Skin
    weights: Floats  # (len(skin),)
    points: Floats  # (n, 3), metres
    tolerance: float  # metres on an adult
    error: float  # metres on an adult: how closely all the points together fix the surface
    size: float  # the performer's height, as a share of an adult's
    edges: Floats | None = None  # the skin's colour edges
    brightness: Floats | None = None  # of each of the points
    _last: tuple[NearestPoint, Floats, Indices] | None = field(default=None, init=False)  # a tree, its points, partners

    def match(self, pose: Pose) -> tuple[Correspondences, Term]:
        """Each point's nearest on the skin, and the term that holds at this pose alone."""
        posed, spacing = pose.posed(self.skin), 1.2 * self.size * (SKIN_AREA / len(self.skin)) ** 0.5
        partners = self._partners(posed.points)
        offsets = posed.points.take(partners, axis=0) - self.points
        matches = Correspondences.of(partners, offsets, posed.normals(partners), spacing)
        surface = (
            partners,
            *matches.weighted(self.weights[partners], self.tolerance * self.size, self.error * self.size),
        )
        rows = [np.concatenate(each) for each in zip(surface, *self._on_edges(posed, matches, offsets), strict=True)]
        return matches, lambda _: Residuals(posed, *rows)

    def _partners(self, posed: Floats) -> Indices:
        """After a small step the last tree still serves, if each point is moved back as far as its partner has come."""
        places = None
        if self._last:
            tree, built, partners = self._last
            if np.abs(moves := posed - built).max() < STALE * self.size:
                places = self.points - moves.take(partners, axis=0)
        if places is None:
            tree, built, places = NearestPoint(posed), posed, self.points
        self._last = tree, built, tree.query(places, SLACK)[1]
        return self._last[2]

    def _on_edges(
        self, posed: PosedSkin, matches: Correspondences, offsets: Floats
    ) -> list[tuple[Indices, Floats, Floats]]:
        """The partners, gradients and residuals that slide the skin's edges onto the frame's, if both have colour."""
        if self.edges is None or self.brightness is None:
            return []
        near = np.flatnonzero(matches.distances < REACH * self.size)
        exposure, trust = agreement(self.edges[matches.partners[near], LEVEL], self.brightness[near])
        own = near[self.edges[matches.partners[near], GAIN] > 0]
        partners = matches.partners[own]
        edges = self.edges.take(partners, axis=0)
        gradients = rotate(posed.blend.take(partners, axis=0), edges[:, GRADIENT]) * edges[:, GAIN, None]
        residuals = edges[:, GAIN] * (exposure * self.brightness[own] - edges[:, LEVEL])
        residuals += np.einsum("nc,nc->n", offsets.take(own, axis=0), gradients)
        weights = trust * self.weights[partners] / (1 + (residuals / (REACH * self.size)) ** 2)
        scales = np.sqrt(weights / len(self.points)) / (self.error * self.size)
        return [(partners, gradients * scales[:, None], residuals * scales)]
