"""A closed surface through a cloud: Poisson reconstruction on an even grid, and again on finer ones at the face and
hands. On an even grid the equation is solved by one sine transform.
"""

from collections.abc import Sequence
from itertools import combinations

import cv2
import numpy as np
from scipy import fft, ndimage, sparse
from scipy.spatial import KDTree

from ..geometry.graphs import connected_components
from ..geometry.half_edges import compacted, corner_fans, opposite_half_edges
from ..geometry.point_cloud import Cloud, point_spacing, sample, thin
from ..geometry.surface_nets import Refinement, surface_nets, well_composed
from ..model.arrays import Floats, Indices
from ..model.surface import Surface
from ..scan.outer_surface import OuterSurface, find_outer_surface
from .detail import Focus

VOXEL = 0.008  # metres on an adult
MOST_POINTS = 1_000_000
MOST_CELLS = 8_000_000
MARGIN = 6  # cells round the cloud
BLEND = 2  # cells, over which a finer grid gives way to the coarse one
FINEST = 0.55  # times the points' spacing
NOISIEST = 2.5  # times the points' scatter: a finer cell would only model the noise
SURE_SLOPE = 0.6  # of the usual: where the coarse field is this steep across a point, it knows the outside
UNSEEN = 0.08  # metres on an adult: the surface is left open further than this from every point
CRUMB = 0.01  # square metres on an adult, under which a separate piece is noise


def mesh_cloud(cloud: Surface, size: float, foci: Sequence[Focus] = ()) -> Surface:
    """For a person's own points, in metres. `size` is the person's, as a share of an adult's."""
    middle = np.median(cloud.points[:: len(cloud.points) // 10_000 + 1], axis=0)
    samples = sample(cloud, MOST_POINTS, middle, 1 / size)
    spacing, scatter = _spacing_and_scatter(samples.points)
    extent = np.array([np.ptp(column) for column in samples.points.T])
    voxel = max(VOXEL, 0.8 * spacing, float(np.prod(extent) / MOST_CELLS) ** (1 / 3))
    thinned = thin(samples, 0.5 * voxel)
    shell = find_outer_surface(thinned.points, spacing, voxel)
    field, corner = closed_field(shell.points, shell.normals, voxel)

    most_ratio, places = int(voxel / max(FINEST * spacing, NOISIEST * scatter)), (samples.points - corner) / voxel
    spheres = [Focus(((f.centre - middle) / size - corner) / voxel, f.radius / size / voxel, f.fineness) for f in foci]
    boxes = _boxes(spheres, (shell.points - corner) / voxel, field.shape) if most_ratio > 1 else []
    finer = [_refined(field, places, low, high, min(r, most_ratio), spacing, voxel, shell) for low, high, r in boxes]
    points, faces = surface_nets(field, finer)
    points, faces = _cleaned(points * voxel + corner, faces, shell)
    return Surface(points * size + middle, _colours(thinned, points), faces)


def closed_field(points: Floats, normals: Floats, voxel: float) -> tuple[Floats, Floats]:
    """A grid that is negative inside some oriented points, and the place of its first node."""
    corner = points.min(axis=0) - MARGIN * voxel
    places = (points - corner) / voxel
    shape = [fft.next_fast_len(int(side) + MARGIN, real=True) for side in places.max(axis=0)]
    field = _indicator_function(places, normals, np.zeros(shape, np.float32))
    for axis in range(3):
        sides = np.moveaxis(field, axis, 0)
        sides[[0, 1, -2, -1]] = np.maximum(sides[[0, 1, -2, -1]], 1e-3)
    well_composed(field)
    return field, corner


def _spacing_and_scatter(points: Floats) -> tuple[float, float]:
    """How far apart the points lie along the surface, and how far off it."""
    if len(points) > 100_000:  # slices have the whole cloud's spacing, for a fraction of the search
        points = points[points[:, 2] % 0.2 < 0.06] if np.ptp(points[:, 2]) > 0.8 else points
    tree = KDTree(points, balanced_tree=False, compact_nodes=False)
    near = points[tree.query(points[:: len(points) // 200 + 1], min(48, len(points)))[1]]
    near -= near.mean(axis=1, keepdims=True)
    least = np.linalg.eigvalsh(near.transpose(0, 2, 1) @ near)[:, 0] / near.shape[1]
    return point_spacing(points), float(np.sqrt(max(np.median(least), 0)))


def _boxes(spheres: Sequence[Focus], places: Floats, shape: Sequence[int]) -> list[tuple[Indices, Indices, int]]:
    """The first and last node round the places in each sphere, and its fineness. Boxes that touch become one."""
    boxes = []
    for sphere in spheres:
        if len(own := places[np.linalg.norm(places - sphere.centre, axis=1) < sphere.radius]) > 50:
            low, high = own.min(axis=0).astype(int) - BLEND - 1, own.max(axis=0).astype(int) + BLEND + 2
            boxes.append((np.maximum(low, 2), np.minimum(high, np.subtract(shape, 3)), sphere.fineness))
    for _ in spheres:
        for (i, one), (j, other) in combinations(enumerate(boxes), 2):
            if (one[0] <= other[1] + 1).all() and (other[0] <= one[1] + 1).all():
                boxes[i] = np.minimum(one[0], other[0]), np.maximum(one[1], other[1]), max(one[2], other[2])
                del boxes[j]
                break
    return boxes


def _refined(
    field: Floats,
    places: Floats,
    low: Indices,
    high: Indices,
    ratio: int,
    spacing: float,
    voxel: float,
    whole: OuterSurface,
) -> Refinement:
    """A box of the field, solved again from all of its places, with the coarse field for its sides."""
    coarse = field[tuple(map(slice, low, high + 1))]
    start = coarse
    for axis, count in enumerate(coarse.shape):
        steps = np.arange((count - 1) * ratio + 1) / ratio
        hats = np.maximum(1 - np.abs(steps[:, None] - np.arange(count)), 0).astype(np.float32)
        start = np.moveaxis(np.tensordot(hats, start, (1, axis)), 0, axis)
    start = np.ascontiguousarray(start)
    for axis in range(3):
        places = places[(places[:, axis] > low[axis]) & (places[:, axis] < high[axis])]
    shell = find_outer_surface(((places - low) * voxel).astype(np.float32), spacing, voxel / ratio)
    own: Floats = np.clip(shell.points / voxel, 0, high - low - 1e-3)
    # A box shows the inside of whatever it cuts through, and a cloud from one side has no inside.
    ahead, behind = (
        ndimage.map_coordinates(field, (low + own + step * shell.normals).T, order=1) for step in (0.5, -0.5)
    )
    sure = 0 if whole.seen_from is not None or shell.seen_from is not None else SURE_SLOPE
    is_turned = ahead - behind < -sure * np.median(np.abs(ahead - behind))
    fine = _indicator_function(own * float(ratio), np.where(is_turned[:, None], -shell.normals, shell.normals), start)
    fine -= start
    for axis, count in enumerate(fine.shape):
        depths = np.minimum(np.arange(count), np.arange(count)[::-1]) / ratio
        np.moveaxis(fine, axis, -1)[...] *= np.clip((depths - 0.5) / BLEND, 0, 1).astype(np.float32)
    fine += start
    well_composed(fine)
    return Refinement(low, ratio, fine)


def _indicator_function(places: Floats, normals: Floats, start: Floats) -> Floats:
    """A grid whose gradient follows the normals, and which is zero at the places, given in cells.

    On its sides it is `start`.
    """
    cells, shape = np.floor(places).astype(int), start.shape
    x, y, z = (np.column_stack([1 - part, part]).astype(np.float32) for part in (places - cells).T)
    shares = x[:, :, None, None] * y[:, None, :, None] * z[:, None, None]
    strides = np.array([shape[1] * shape[2], shape[2], 1])
    nodes = (cells @ strides)[:, None] + np.array(list(np.ndindex(2, 2, 2))) @ strides
    sampling = sparse.csr_array(
        (shares.ravel(), nodes.ravel(), 8 * np.arange(len(nodes) + 1)), (len(nodes), start.size)
    )

    def spread(values: Floats) -> Floats:
        return (sampling.T @ values.astype(np.float32)).reshape(shape)

    sources, inner = np.zeros(shape, np.float32), (slice(1, -1),) * 3
    for axis, part in enumerate(normals.T):
        flow = spread(part / 2)
        ahead, behind = ((*inner[:axis], own, *inner[axis + 1 :]) for own in (slice(2, None), slice(-2)))
        sources[inner] += flow[ahead] - flow[behind] + 2 * start[inner] - start[ahead] - start[behind]
    waves = np.ix_(*((2 * np.cos(np.pi * np.arange(1, n + 1) / n) - 2).astype(np.float32) for n in shape))
    spectrum = fft.dstn(sources, overwrite_x=True)
    spectrum /= waves[0] + waves[1] + waves[2]
    field = _blurred(start + fft.idstn(spectrum, overwrite_x=True), np.array([0.12, 0.76, 0.12]))
    # Holes make the level drift, which would thin the fingers away, so it is measured again everywhere.
    field -= np.median(sampling @ field.ravel())
    tent = np.array([1, 2, 3, 4, 3, 2, 1]) / 16
    density = _blurred(spread(np.ones(len(places))), tent) + np.float32(0.005)
    for _ in range(2):
        field -= _blurred(spread(sampling @ field.ravel()), tent) / density
    return field


def _blurred(grid: Floats, kernel: Floats) -> Floats:
    """Along all three axes."""
    one, kernel = np.ones(1, np.float32), kernel.astype(np.float32)
    rows = cv2.sepFilter2D(grid.reshape(len(grid), -1), -1, one, kernel).reshape(grid.shape)
    for layer in rows:
        cv2.sepFilter2D(layer, -1, kernel, kernel, dst=layer)
    return np.asarray(rows, np.float32)


def _cleaned(points: Floats, faces: Indices, shell: OuterSurface) -> tuple[Floats, Indices]:
    """Without what is far from the cloud, nor crumbs and hollows."""
    faces = faces[np.isfinite(shell.tree.query(points, distance_upper_bound=UNSEEN)[0])[faces].all(axis=1)]
    fans = corner_fans(opposite_half_edges(faces))
    vertices = np.empty(fans.max(initial=-1) + 1, int)
    vertices[fans] = faces
    points, faces = points[vertices], fans
    islands = connected_components(len(points), np.vstack([faces[:, :2], faces[:, 1:]]))[faces[:, 0]]
    normals = np.cross(points[faces[:, 1]] - points[faces[:, 0]], points[faces[:, 2]] - points[faces[:, 0]]) / 2
    areas = np.bincount(islands, np.linalg.norm(normals, axis=1))
    is_closed = np.linalg.norm([np.bincount(islands, part) for part in normals.T], axis=0) < 1e-4 * areas
    is_hollow = is_closed & (np.bincount(islands, np.einsum("nc,nc->n", normals, points[faces[:, 0]])) < 0)
    is_kept = (areas > CRUMB) & ~is_hollow | (areas == areas.max(initial=0))
    used, faces = compacted(faces[is_kept[islands]], len(points))
    return points[used], faces


def _colours(cloud: Cloud, points: Floats) -> np.ndarray | None:
    if cloud.colours is None:
        return None
    near = KDTree(cloud.points, balanced_tree=False, compact_nodes=False).query(points, 3)[1]
    return np.rint(cloud.colours[near].mean(axis=1)).astype(np.uint8)
