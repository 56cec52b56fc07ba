import numpy as np
import pytest

from volpose_addon.core.geometry import decimation
from volpose_addon.core.geometry.decimation import decimate
from volpose_addon.core.geometry.half_edges import area_normals, opposite_half_edges, shared_corners
from volpose_addon.core.geometry.surface_nets import Refinement, surface_nets


def torus(places):
    x, y, z = np.moveaxis(places, -1, 0)
    return (np.hypot(np.hypot(x - 20.1, y - 20.2) - 12, z - 8.3) - 5).astype(np.float32)


def grid(*shape):
    return np.moveaxis(np.indices(shape), 0, -1)


def is_a_torus(faces):
    return (opposite_half_edges(faces) >= 0).all() and 2 * len(np.unique(faces)) == len(faces)


def sheet(side):
    points = np.pad(grid(side, side).reshape(-1, 2), ((0, 0), (0, 1))) / (side - 1)
    starts = np.arange(side**2).reshape(side, side)[:-1, :-1].reshape(-1, 1)
    return points, (starts + np.array([0, side, side + 1, 0, side + 1, 1])).reshape(-1, 3)


def test_a_finer_box_joins_its_grid_without_a_crack():
    low = np.array([22, 10, 2])
    points, faces = surface_nets(torus(grid(40, 40, 17)), [Refinement(low, 3, torus(low + grid(49, 58, 37) / 3))])
    assert is_a_torus(faces) and np.abs(torus(points)).max() < 0.1
    assert np.sum(points[:, 0] > 24) > 5 * np.sum(points[:, 0] < 16)


@pytest.mark.parametrize("block", [10**6, 1500])
def test_a_closed_mesh_keeps_its_topology_and_its_shape(monkeypatch, block):
    monkeypatch.setattr(decimation, "BLOCK", block)
    points, faces = surface_nets(torus(grid(40, 40, 17)))
    kept = decimate(points, faces, 600).faces
    assert 590 < len(kept) <= 600 and is_a_torus(kept)
    assert np.abs(torus(points[kept].mean(axis=1))).max() < 0.8


def test_detail_draws_the_triangles():
    points, faces = surface_nets(torus(grid(40, 40, 17)))
    kept = decimate(points, faces, 1500, np.where(points[:, 0] > 20, 6.0, 1.0)).faces
    assert np.mean(points[kept, 0] > 20) > 0.66


def test_borders_and_seams_keep_their_course():
    points, faces = sheet(31)
    is_left = np.repeat(points[faces, 0].mean(axis=1) < 0.5, 3)
    kept = decimate(points, faces, 100, wedges=shared_corners(faces.ravel(), [is_left]).reshape(-1, 3))
    areas, sides = area_normals(points, kept.faces)[:, 2] / 2, is_left[kept.wedges]
    assert len(areas) <= 100 and areas.min() > 0 and (faces.ravel()[kept.wedges] == kept.faces).all()
    assert (sides == sides[:, :1]).all() and [areas[sides[:, 0]].sum(), areas.sum()] == pytest.approx([0.5, 1])


def test_a_sheet_with_two_sides_gets_no_holes():
    points, faces = sheet(31)
    kept = decimate(points, np.vstack([faces, faces[:, ::-1]]), 100).faces
    assert len(kept) <= 100 and area_normals(points, kept)[:, 2].sum() == pytest.approx(2)


@pytest.mark.parametrize("count", [60, 9000])
def test_a_tangle_or_a_heap_of_crumbs_still_meets_its_budget(count):
    rng = np.random.default_rng(0)
    assert 0 < len(decimate(rng.random((count, 3)), rng.integers(count, size=(3000, 3)), 200).faces) <= 200
