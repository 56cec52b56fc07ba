import numpy as np
import pytest

from volpose_addon.core.geometry.point_cloud import Cloud, thin
from volpose_addon.core.geometry.point_cloud import sample as spread
from volpose_addon.core.model.surface import Surface, Textures
from volpose_addon.core.scan.outer_surface import find_outer_surface
from volpose_addon.core.scan.segmentation import find_person

RNG = np.random.default_rng(0)
BALL = RNG.normal(size=(40_000, 3)).astype(np.float32)
BALL *= 0.3 / np.linalg.norm(BALL, axis=1, keepdims=True)


def test_a_mesh_is_sampled_by_area_in_its_textures_colours():
    points = np.array([[0, 0, 0], [1, 0, 0], [0, 1, 0], [0, 0, 1], [3, 0, 1], [0, 1, 1.0]])
    images = tuple(np.full((1, 1, 3), value, np.uint8) for value in (10, 200))
    textures = Textures(images, np.array([0, 1]), np.zeros((2, 3, 2)))
    cloud = spread(Surface(points, None, np.arange(6).reshape(2, 3), textures), 4000)
    upper = cloud.points[:, 2] > 0.5
    assert upper.mean() == pytest.approx(0.75, abs=0.01)
    assert (cloud.colours[:, 0] == np.where(upper, 200, 10)).all()


def test_thinning_keeps_the_surface_and_evens_the_density():
    crowded = np.vstack([BALL, np.repeat(BALL[BALL[:, 0] > 0], 5, axis=0)])
    points = thin(Cloud(crowded, None), 0.02).points
    assert np.allclose(np.linalg.norm(points, axis=1), 0.3, atol=0.001)
    assert np.mean(points[:, 0] > 0) == pytest.approx(0.5, abs=0.03)


def test_the_outer_surface_faces_outwards_and_leaves_out_inner_layers():
    outer = find_outer_surface(np.vstack([BALL, BALL / 2]), 0.006, 0.02)
    assert outer.seen_from is None
    assert (np.sum(outer.points * outer.normals, axis=1) > 0.29).all()
    assert np.allclose(outer.depth_of(np.array([[0, 0, 0.2], [0.4, 0, 0]])), [0.1, -0.1], atol=0.01)


def test_a_scan_from_one_side_is_known_for_one():
    assert find_outer_surface(BALL[BALL[:, 1] > 0.2], 0.006, 0.02).seen_from @ [0, 1, 0] > 0.95


def test_floor_and_strays_are_left_out(sample):
    body = spread(sample, 80_000).points
    floor = RNG.uniform(-0.7, 0.7, (80_000, 3)) * [1, 1, 0.003]
    person = find_person(Surface(np.vstack([body, floor, RNG.uniform(-3, 3, (500, 3))])))
    kept = person.cloud.points / person.scale + person.origin
    assert person.floor[0] @ [0, 0, 1] > 0.999
    assert kept[:, 2].min() > 0.005 and np.abs(kept[:, :2]).max() < 0.8
    assert len(kept) > 0.95 * len(body)
