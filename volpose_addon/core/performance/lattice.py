"""A square grid over an atlas, whose nodes are places on the mesh."""

import cv2
import numpy as np
from scipy import sparse

from ..geometry.half_edges import shared_corners
from ..geometry.mesh_projection import MeshProjector
from ..model.arrays import Floats, Indices

REACH = 2.2  # nodes beyond a chart's edge that take the edge's place, so that no cell on a chart has an empty corner


class Lattice:
    """The first row is the bottom one, and nodes lie at the middles of texels. `spread` is (nodes, vertices)."""

    def __init__(self, faces: Indices, uvs: Floats, count: int, side: int) -> None:
        corners, is_empty = uvs * np.float32(side) - np.float32(0.5), np.ones((side, side), np.uint8)
        for triangle in np.rint(corners * 16).astype(np.int32):
            cv2.fillConvexPoly(is_empty, triangle, 0, shift=4)  # type: ignore[call-overload]
        gaps = cv2.distanceTransform(is_empty, cv2.DIST_L2, 3)
        self.side, self.nodes = side, np.flatnonzero(gaps <= REACH)
        self.is_near = gaps.ravel()[self.nodes] <= REACH - 1
        flat = np.pad(corners.reshape(-1, 2), ((0, 0), (0, 1)))
        projector = MeshProjector(flat, shared_corners(faces.ravel(), [uvs]).reshape(-1, 3), 0 * flat, 0)
        places = np.column_stack([self.nodes % side, self.nodes // side, 0 * self.nodes]).astype(np.float32)
        found, shares = projector.project(places, 0 * places)
        starts = np.arange(0, shares.size + 1, 3)
        self.spread = sparse.csr_array((shares.ravel(), faces[found].ravel(), starts), (len(found), count))
        labels = cv2.distanceTransformWithLabels(
            (gaps > REACH).view(np.uint8), cv2.DIST_L2, 3, labelType=cv2.DIST_LABEL_PIXEL
        )[1]
        numbers = np.zeros(len(self.nodes) + 1, np.int32)
        numbers[labels.ravel()[self.nodes]] = np.arange(len(self.nodes))
        self._nearest = numbers[labels]

    def image(self, values: np.ndarray) -> np.ndarray:
        """(side, side, ...), with the nearest node's value where there is none."""
        return values.take(self._nearest, axis=0)
