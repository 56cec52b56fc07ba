import numpy as np
import pytest

from volpose_addon.core.body_fit.landmarks import Landmarks3D
from volpose_addon.core.body_model.sample import sample_pose
from volpose_addon.core.geometry.point_cloud import sample as spread
from volpose_addon.core.model.keypoints import KEYPOINTS
from volpose_addon.core.model.rotations import unit
from volpose_addon.core.scan.outer_surface import find_outer_surface
from volpose_addon.core.triangulation.intersection import intersect
from volpose_addon.core.triangulation.robust_triangulation import ARMS, LEGS, Rays, find_consensus

TRUE = Landmarks3D.of(sample_pose()).places[: len(KEYPOINTS)]


def rays_through(rng, noise):
    turns = np.arange(8) * 0.8
    directions = unit(np.column_stack([np.cos(turns), np.sin(turns), rng.uniform(-0.4, 0.4, 8)]))
    origins = TRUE - 2 * directions[:, None] + rng.normal(0, noise, (8, *TRUE.shape))
    return Rays(origins, directions, np.ones(origins.shape[:2]))


@pytest.mark.parametrize("seed", range(10))
def test_swapped_limbs_and_wild_rays_do_not_move_the_joints(seed):
    rng = np.random.default_rng(seed)
    rays, swaps = rays_through(rng, 0.005), np.zeros((8, len(KEYPOINTS)), bool)
    for limbs in (ARMS, LEGS):
        swaps[np.ix_(rng.choice(8, 3, replace=False), limbs)] = True
    rays.origins[rng.integers(8)] += rng.normal(0, 0.2, TRUE.shape)
    assert np.linalg.norm(find_consensus(rays.swapped(swaps)).points - TRUE, axis=1).max() < 0.015


def test_the_sphere_rejects_exactly_the_rays_that_miss_it(sample):
    outer = find_outer_surface(spread(sample, 30_000).points, 0.008, 0.03)
    rays = rays_through(np.random.default_rng(0), 0)
    rays.origins[2, 5] += 0.025 * unit(np.cross(rays.directions[2], [0, 0, 1]))
    consensus = find_consensus(rays)
    tight, wide = (intersect(consensus, diameter, outer) for diameter in (0.03, 0.08))
    assert np.argwhere(~tight.kept).tolist() == [[2, 5]] and wide.kept.all()
    assert np.linalg.norm(tight.points[5] - TRUE[5]) < 0.0002 < np.linalg.norm(wide.points[5] - TRUE[5])
