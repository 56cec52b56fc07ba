"""The zero level of a grid as a closed mesh: a vertex in each cell that it crosses, and a quad on each crossed edge."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..model.arrays import Floats, Indices
from .graphs import totals

_INSIDE = np.float32(-1e-4)


@dataclass(frozen=True)
class Refinement:
    """A box of the grid with `ratio` times finer cells. On its sides it holds the grid's own values, interpolated."""

    low: Indices  # (3,): the grid's node at its first corner
    ratio: int
    field: Floats


def well_composed(field: Floats) -> None:
    """Fill in, in place, wherever two nodes meet only across a diagonal, where four faces would share an edge."""
    steps, flat = np.array(field.strides) // field.itemsize, field.ravel()
    is_inner = np.pad(np.ones(np.subtract(field.shape, 2), bool), 1).ravel()
    for _ in range(30):
        inside, changed = flat < 0, False
        for first, second in (steps[[0, 1]], steps[[1, 2]], steps[[0, 2]]):
            crossed = inside[:-first] != inside[first:]
            starts = np.flatnonzero(crossed[:-second] & crossed[second:])
            nodes = starts[inside[starts] != inside[starts + second], None] + [0, first, second, first + second]
            values = np.where(is_inner[nodes] & ~inside[nodes], flat[nodes], np.inf)
            nodes = nodes[np.arange(len(nodes)), values.argmin(axis=1)][np.isfinite(values).any(axis=1)]
            flat[nodes], changed = _INSIDE, changed or len(nodes) > 0
        if not changed:
            return


def surface_nets(field: Floats, refinements: Sequence[Refinement] = ()) -> tuple[Floats, Indices]:
    """Points, in cells, and outward triangles. The field is negative inside, and positive on the grid's sides.

    The refinements must not touch each other.
    """
    crossings, around = _crossed_edges(field)
    for box in refinements:
        high = box.low + np.subtract(box.field.shape, 1) // box.ratio
        outside = ~((around >= box.low) & (around < high)).all(axis=2).any(axis=1)
        crossings, around = crossings[outside], around[outside]
    places, quads, start = [crossings], [_numbers(around, field.shape)], field.size
    for box in refinements:
        crossings, around = _crossed_edges(box.field)
        within = ((around >= 0) & (around < np.subtract(box.field.shape, 1))).all(axis=2)
        coarse = _numbers(box.low + around // box.ratio, field.shape)
        quads.append(np.where(within, start + _numbers(around, box.field.shape), coarse))
        places.append(box.low + crossings / box.ratio)
        start += box.field.size
    _, vertices, counts = np.unique(np.concatenate(quads).ravel(), return_inverse=True, return_counts=True)
    points = totals(vertices, np.repeat(np.vstack(places), 4, axis=0), len(counts)) / counts[:, None]
    corners = vertices.reshape(-1, 4)
    first, second = (np.square(points[corners[:, k]] - points[corners[:, k + 2]]).sum(axis=1) for k in (0, 1))
    corners = np.where((first <= second)[:, None], corners, np.roll(corners, 1, axis=1))
    faces = corners[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3)
    return points, faces[(faces != faces[:, [1, 2, 0]]).all(axis=1)]


def _numbers(cells: Indices, shape: tuple[int, ...]) -> Indices:
    return (cells[..., 0] * shape[1] + cells[..., 1]) * shape[2] + cells[..., 2]


def _crossed_edges(field: Floats) -> tuple[Floats, Indices]:
    """Where each is crossed, and the (edges, 4, 3) cells round it, anticlockwise from outside."""
    inside, crossings, cells = field < 0, [], []
    for axis in range(3):
        along, first, second = np.roll(np.eye(3, dtype=int), -axis, axis=0)
        crossed = np.diff(inside, axis=axis)
        starts = np.column_stack(np.unravel_index(np.flatnonzero(crossed), crossed.shape))
        near, far = field[tuple(starts.T)], field[tuple((starts + along).T)]
        crossings.append(starts + np.clip(near / (near - far), 0.02, 0.98)[:, None] * along)
        around = starts[:, None] - np.array([0 * along, first, first + second, second])
        cells.append(np.where((near < 0)[:, None, None], around, around[:, ::-1]))
    return np.vstack(crossings), np.concatenate(cells)
