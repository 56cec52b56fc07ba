import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from volpose_addon.core.model.rotations import unit
from volpose_addon.core.model.settings import Settings
from volpose_addon.core.triangulation.cross_sections import cut, fit_round

RNG = np.random.default_rng(0)
ALONG = np.array([0, 0, 1.0])


def tube(radius, centre=(0, 0, 0), arc=2 * np.pi):
    turns, heights = RNG.uniform(0, arc, 1500), RNG.uniform(-0.1, 0.1, 1500)
    return np.column_stack([radius * np.cos(turns), radius * np.sin(turns), heights]) + centre


@pytest.mark.parametrize("dimensions", [2, 3])
def test_circles_and_spheres_are_recovered(dimensions):
    for _ in range(20):
        centre, radius = RNG.normal(size=dimensions), RNG.uniform(0.01, 1)
        found = fit_round(centre + radius * unit(RNG.normal(size=(12, dimensions))))
        assert np.allclose([*found.centre, found.radius], [*centre, radius])


@pytest.mark.parametrize("shape", ["circle", "sphere"])
def test_a_cut_finds_the_middle_of_the_nearer_of_two_limbs(shape):
    for turn in Rotation.random(5, random_state=0):
        points = turn.apply(np.vstack([tube(0.05), tube(0.05, (0.14, 0, 0))]))
        section = cut(points, turn.apply([0.03, 0.02, 0]), turn.apply(ALONG), 0.09, Settings(section=shape), 1.0)
        centre = turn.inv().apply(section.centre)
        assert section.used and np.linalg.norm(centre[:2]) < 0.002 and abs(centre[2]) < 0.0101


@pytest.mark.parametrize("points", [tube(0.05, arc=np.pi), np.vstack([tube(0.04), tube(0.12, (0.16, 0, 0))])])
def test_a_partial_or_merged_ring_is_not_used(points):
    assert not cut(points, np.zeros(3), ALONG, 0.075, Settings(), 1.0).used
