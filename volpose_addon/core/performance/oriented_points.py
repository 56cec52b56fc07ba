"""A captured frame as points with normals, to which a surface is registered."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from ..geometry.half_edges import area_normals
from ..geometry.point_cloud import sample, scatter
from ..model.arrays import Floats, Indices, Mask
from ..model.errors import VolPoseError
from ..model.rotations import unit
from ..model.surface import Surface

SAMPLES = 30_000
FEWEST = 200  # points on the person, under which a frame is taken for damaged
NEIGHBOURS = 9  # of a cloud's point, which give its plane
AVERAGED = 4  # and its place: more would shrink the fingers
WOUND = 0.4  # the mean cosine with the person's normals, over which a frame's are taken to agree with each other


@dataclass(frozen=True)
class OrientedPoints:
    points: Floats  # (n, 3)
    normals: Floats  # (n, 3)
    noise: float = 0.0  # metres by which a cloud's scatter leaves these off their surface

    def where(self, chosen: Mask | Indices | slice) -> "OrientedPoints":
        return OrientedPoints(self.points[chosen], self.normals[chosen])

    def thinned(self, count: int) -> "OrientedPoints":
        return self.where(slice(None, None, max(len(self.points) // count, 1)))

    def keys(self, reach: float) -> Floats:
        """(n, 6), in which normals at right angles are `reach` apart."""
        return np.hstack([self.points, np.float32(reach * 0.5**0.5) * self.normals])

    def facing_as(self, other: "OrientedPoints") -> "OrientedPoints":
        """Turned all together, as a mesh that is inside out needs, or else one by one."""
        tree = quick_tree(other.points)

        def cosines(own: OrientedPoints) -> Floats:
            return dots(own.normals, other.normals[tree.query(own.points, eps=0.5)[1]])

        vote = cosines(self.thinned(500)).mean(keepdims=True)
        is_flipped = (vote if abs(vote) > WOUND else cosines(self)) < 0
        return OrientedPoints(self.points, np.where(is_flipped[:, None], -self.normals, self.normals))


def dots(first: Floats, second: Floats) -> Floats:
    return np.einsum("nc,nc->n", first, second)


def quick_tree(points: Floats) -> KDTree:
    """For a tree that is asked about as many points as it holds."""
    return KDTree(points, 16, balanced_tree=False, compact_nodes=False)


def cropped(frame: Surface, around: Floats, margin: float) -> Surface:
    """The part in the box round some points, which also leaves out whatever is not finite."""
    is_inside = np.ones(len(frame.points), bool)
    for own, theirs in zip(frame.points.T, around.T, strict=True):
        is_inside &= (own > theirs.min() - margin) & (own < theirs.max() + margin)
    if is_inside.sum() < FEWEST:
        raise VolPoseError("The frame shows nobody where the skeleton is.")
    if is_inside.all():
        return frame
    if frame.faces is None:
        return Surface(frame.points[is_inside], None if frame.colours is None else frame.colours[is_inside])
    if not (is_whole := is_inside[frame.faces].all(axis=1)).any():
        raise VolPoseError("The frame has no faces where the skeleton is.")
    return frame.with_faces(is_whole)


def oriented_points(frame: Surface) -> OrientedPoints:
    """Spread evenly, and in an order of which every stride is too. A cloud's normals may point either way."""
    if frame.faces is None:
        return _on_planes(sample(Surface(frame.points), 2 * SAMPLES).points)
    points = frame.points.astype(np.float32, copy=False)
    normals = area_normals(points, frame.faces)
    areas = np.sqrt(dots(normals, normals))
    faces, shares = scatter(areas, SAMPLES)
    places = np.einsum("nk,nkc->nc", shares, points.take(frame.faces.take(faces, axis=0), axis=0))
    return OrientedPoints(places, normals.take(faces, axis=0) / (areas[faces, None] + np.float32(1e-30)))


def _on_planes(points: Floats) -> OrientedPoints:
    """The middles and normals of small neighbourhoods, which evens out a camera's noise."""
    tree = quick_tree(points)
    chosen = points[tree.indices[:: 1 + 2 * len(points) // (SAMPLES + 1)]]
    near = points.take(tree.query(chosen, NEIGHBOURS, eps=0.5)[1], axis=0)
    middles = np.einsum("nkc->nc", near) / NEIGHBOURS
    x, y, z = np.ascontiguousarray(((near - middles[:, None]) * np.float32(100)).transpose(2, 1, 0))
    a, b, c, d, e, f = (np.einsum("kn,kn->n", *pair) for pair in ((x, x), (x, y), (x, z), (y, y), (y, z), (z, z)))
    # The covariance's adjugate is all but the outer product of the direction in which it is least.
    xy, xz, yz = c * e - b * f, b * e - c * d, b * c - a * e
    adjugate = np.array([[d * f - e * e, xy, xz], [xy, a * f - c * c, yz], [xz, yz, a * d - b * b]]).transpose(2, 0, 1)
    normals = unit(adjugate[np.arange(len(chosen)), np.einsum("naa->na", adjugate).argmax(axis=1)])
    normals = unit(np.einsum("nab,nb->na", adjugate, normals))
    noise = 1.48 * np.median(np.abs(dots(chosen - middles, normals))) / AVERAGED**0.5  # 1.48 makes a deviation of it
    return OrientedPoints(np.einsum("nkc->nc", near[:, :AVERAGED]) / AVERAGED, normals, float(noise))
