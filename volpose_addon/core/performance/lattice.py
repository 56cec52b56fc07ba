"""A square grid over an atlas, whose nodes are places on the mesh."""

import cv2
import numpy as np
from scipy import sparse

from ..geometry.graphs import connected_components
from ..geometry.half_edges import shared_corners
from ..geometry.mesh_projection import MeshProjector
from ..model.arrays import Floats, Indices, Mask

REACH = 2.2  # nodes beyond a chart's edge that take the edge's place, so that no cell on a chart has an empty corner


class Lattice:
    """The first row is the bottom one, and nodes lie at the middles of texels. `spread` is (nodes, vertices)."""

    def __init__(self, faces: Indices, uvs: Floats, count: int, side: int) -> None:
        (wedges, charts), corners = uv_charts(faces, uvs), uvs * np.float32(side) - np.float32(0.5)
        owners = np.full((side, side), -1, np.int32)
        for chart, triangle in zip(charts.tolist(), np.rint(corners * 16).astype(np.int32), strict=True):
            cv2.fillConvexPoly(owners, triangle, chart, shift=4)  # type: ignore[call-overload]
        gaps, nearest = _nearest(owners >= 0)
        self.side, self.nodes, self._nearest = side, np.flatnonzero(gaps <= REACH), _nearest(gaps <= REACH)[1]
        self.is_near = gaps.ravel()[self.nodes] <= REACH - 1
        # Each chart is lifted to a level of its own, or a node on a long face would find a neighbour's small one.
        flat = np.column_stack([corners.reshape(-1, 2), side * charts.repeat(3)]).astype(np.float32)
        levels = side * owners[owners >= 0][nearest.ravel()[self.nodes]]
        places = np.column_stack([self.nodes % side, self.nodes // side, levels]).astype(np.float32)
        found, shares = MeshProjector(flat, wedges, 0 * flat, 0).project(places, 0 * places)
        starts = np.arange(0, shares.size + 1, 3)
        self.spread = sparse.csr_array((shares.ravel(), faces[found].ravel(), starts), (len(found), count))

    def image(self, values: np.ndarray) -> np.ndarray:
        """(side, side, ...), with the nearest node's value where there is none."""
        return values.take(self._nearest, axis=0)


def uv_charts(faces: Indices, uvs: Floats) -> tuple[Indices, Indices]:
    """The faces on corners that are shared only where their UVs are, and each face's chart."""
    wedges = shared_corners(faces.ravel(), [uvs]).reshape(-1, 3)
    pieces = connected_components(wedges.size, np.vstack([wedges[:, :2], wedges[:, 1:]]))[wedges[:, 0]]
    return wedges, np.unique(pieces, return_inverse=True)[1]


def _nearest(is_set: Mask) -> tuple[np.ndarray, Indices]:
    """For each pixel, how far the nearest set one is, and its number among those."""
    gaps, labels = cv2.distanceTransformWithLabels(
        (~is_set).view(np.uint8), cv2.DIST_L2, 3, labelType=cv2.DIST_LABEL_PIXEL
    )
    numbers = np.zeros(is_set.sum() + 1, np.int32)
    numbers[labels[is_set]] = np.arange(is_set.sum())
    return gaps, numbers[labels]
