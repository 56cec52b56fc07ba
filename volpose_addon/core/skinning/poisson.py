"""A closed surface through a cloud: Poisson reconstruction on an even grid, where it is one Fourier transform."""

import numpy as np
from scipy import fft, ndimage
from scipy.spatial import KDTree

from ..geometry.graphs import connected_components, totals
from ..geometry.point_cloud import point_spacing, sample
from ..model.arrays import Floats, Indices
from ..model.surface import Surface
from ..scan.outer_surface import find_outer_surface

VOXEL = 0.007  # metres on an adult
MOST_POINTS = 600_000
MOST_CELLS = 8_000_000
MARGIN = 8  # cells
UNSEEN = 0.08  # metres on an adult: the surface is left open further than this from every point
CRUMB = 150  # vertices, under which a separate piece is noise


def mesh_cloud(cloud: Surface, size: float) -> Surface:
    """For a person's own points, in metres. `size` is the person's, as a share of an adult's."""
    middle = np.median(cloud.points, axis=0)
    samples = sample(cloud, MOST_POINTS, middle, 1 / size)
    spacing = point_spacing(samples.points)
    voxel = max(VOXEL, 0.8 * spacing, float(np.prod(np.ptp(samples.points, axis=0)) / MOST_CELLS) ** (1 / 3))
    shell = find_outer_surface(samples.points, spacing, voxel)
    corner = shell.points.min(axis=0) - MARGIN * voxel
    points, faces = _level_surface(_indicator_function((shell.points - corner) / voxel, shell.normals))
    points = points * voxel + corner
    gaps = shell.tree.query(points, distance_upper_bound=UNSEEN)[0]
    faces = faces[np.isfinite(gaps)[faces].all(axis=1)]
    islands = connected_components(len(points), np.vstack([faces[:, :2], faces[:, 1:]]))
    used, faces = np.unique(faces[np.bincount(islands)[islands[faces[:, 0]]] > CRUMB], return_inverse=True)
    points, colours = points[used], None
    if samples.colours is not None:
        near = KDTree(samples.points, balanced_tree=False, compact_nodes=False).query(points, 4)[1]
        colours = samples.colours[near].mean(axis=1).astype(np.uint8)
    return Surface(points * size + middle, colours, faces.reshape(-1, 3))


def _indicator_function(places: Floats, normals: Floats) -> Floats:
    """A grid whose gradient follows the normals, and which is zero at the places, given in cells."""
    shape = [fft.next_fast_len(int(side) + MARGIN, real=True) for side in places.max(axis=0)]
    corners = np.floor(places).astype(int)[:, None] + np.array(list(np.ndindex(2, 2, 2)))
    shares = np.prod(1 - np.abs(corners - places[:, None]), axis=2)
    cells = np.ravel_multi_index(tuple(corners.reshape(-1, 3).T), shape)

    def spread(values: Floats) -> Floats:
        grid = np.bincount(cells, (shares * values[:, None]).ravel(), np.prod(shape))
        return grid.astype(np.float32).reshape(shape)

    steps = fft.fftfreq(shape[0]), fft.fftfreq(shape[1]), fft.rfftfreq(shape[2])
    waves = np.meshgrid(*(np.float32(2 * np.pi * step) for step in steps), indexing="ij", sparse=True)
    squares = waves[0] ** 2 + waves[1] ** 2 + waves[2] ** 2 + np.float32(1e-9)
    divergence = sum(wave * fft.rfftn(spread(part)) for wave, part in zip(waves, normals.T, strict=True))
    field = fft.irfftn(divergence * (np.exp(-0.25 * squares) / squares) * np.complex64(-1j), shape)
    # Holes make the level drift, which would thin the fingers away, so it is measured again everywhere.
    levels = np.sum(field.take(cells).reshape(-1, 8) * shares, axis=1)
    usual = np.float32(np.median(levels))
    drift, density = (
        ndimage.uniform_filter(ndimage.uniform_filter(spread(values), 5), 5)
        for values in (levels - usual, np.ones(len(levels)))
    )
    return field - usual - drift / (density + np.float32(0.005))


def _level_surface(field: Floats) -> tuple[Floats, Indices]:
    """Surface nets: a vertex in each cell that the zero level crosses, and two triangles on each crossed edge."""
    inside = np.pad(field[1:-1, 1:-1, 1:-1] < 0, 1)
    quads, crossings = [], []
    for axis in range(3):
        along, first, second = np.roll(np.eye(3, dtype=int), -axis, axis=0)
        starts = np.argwhere(np.diff(inside, axis=axis))
        near, far = field[tuple(starts.T)], field[tuple((starts + along).T)]
        crossings.append(starts + np.clip(near / (near - far + 1e-20), 0, 1)[:, None] * along)
        around = starts[:, None] - np.array([0 * along, first, first + second, second])
        cells = np.ravel_multi_index(tuple(around.transpose(2, 0, 1)), field.shape)
        quads.append(np.where(inside[tuple(starts.T)][:, None], cells, cells[:, ::-1]))
    _, vertices, counts = np.unique(np.concatenate(quads).ravel(), return_inverse=True, return_counts=True)
    points = totals(vertices, np.repeat(np.vstack(crossings), 4, axis=0), len(counts)) / counts[:, None]
    return points, vertices.reshape(-1, 4)[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3)
