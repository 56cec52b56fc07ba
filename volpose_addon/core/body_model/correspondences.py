"""The residual of both ICP terms: from a point to the patch of surface round its nearest sample."""

from dataclasses import dataclass

import numpy as np

from ..model.arrays import Floats, Indices


@dataclass(frozen=True)
class Correspondences:
    partners: Indices  # (n,): each point's nearest sample
    heights: Floats  # (n,): how far the skin stands out of the scan; negative under it
    distances: Floats  # (n,): from the surface, leaving out the gaps between samples
    directions: Floats  # (n, 3), in which the skin would move further away
    facing: Floats | float = 1.0  # the cosine between the two normals, where both are known

    @classmethod
    def of(
        cls, partners: Indices, offsets: Floats, normals: Floats, spacing: float, clearance: float = 0.0
    ) -> "Correspondences":
        """`offsets` run from the scan to the skin, which should lie `clearance` under it."""
        heights = np.einsum("nc,nc->n", offsets, normals)
        aside = offsets - heights[:, None] * normals
        beyond = np.maximum(1 - spacing / (np.sqrt(np.einsum("nc,nc->n", aside, aside)) + 1e-9), 0)
        gaps = (heights + clearance)[:, None] * normals + beyond[:, None] * aside
        distances = np.sqrt(np.einsum("nc,nc->n", gaps, gaps))
        return cls(partners, heights + clearance, distances, gaps / (distances[:, None] + 1e-9))

    def weighted(self, weights: Floats, tolerance: float, error: float) -> tuple[Floats, Floats]:
        """Robust gradients and residuals. All the points together fix the surface to within `error`."""
        robust = np.clip(self.facing + 0.2, 0, 1) / (1 + (self.distances / tolerance) ** 2) ** 1.5
        scales = np.sqrt(weights * robust / len(weights)) / error
        return self.directions * scales[:, None], self.distances * scales
