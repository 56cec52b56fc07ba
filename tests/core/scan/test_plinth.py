import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from volpose_addon.core.body_model.sample import sample_pose
from volpose_addon.core.body_model.template import JOINT
from volpose_addon.core.geometry.point_cloud import sample as spread
from volpose_addon.core.model.settings import Settings
from volpose_addon.core.model.surface import Surface
from volpose_addon.core.pipeline import Session
from volpose_addon.core.scan.segmentation import find_person
from volpose_addon.core.skinning.binding import scenery_in
from volpose_addon.core.skinning.proxy_body import template_proxy

# Radii and depths under the top, in metres.
BLOCK = [(0.55, 0), (0.55, 0.9), (0, 0.9)]
LOW = [(0.7, 0), (0.7, 0.15)]
TAPERED = [(0.5, 0), (0.65, 1.2)]
COLUMN = [(0.5, 0), (0.5, 0.1), (0.35, 0.1), (0.35, 0.7), (0.6, 0.7), (0.6, 0.85)]


def on_plinth(person, profile, sides):
    angles = np.arange(sides) * 2 * np.pi / sides + 0.3
    rings = [np.column_stack([r * np.cos(angles), r * np.sin(angles), 0 * angles - d]) for r, d in [(0, 0), *profile]]
    here = np.arange(sides * len(profile)) + len(person.points)
    beside = np.roll(here.reshape(-1, sides), -1, axis=1).ravel()
    faces = np.column_stack([here, beside, here + sides, beside, beside + sides, here + sides]).reshape(-1, 3)
    return Surface(np.vstack([person.points, *rings]), None, np.vstack([person.faces, faces]))


@pytest.mark.parametrize("sides", [4, 40])
@pytest.mark.parametrize("profile", [BLOCK, LOW, TAPERED, COLUMN])
def test_a_plinth_is_left_out_however_the_scan_is_turned(sample, profile, sides):
    mesh, turn = on_plinth(sample, profile, sides), Rotation.random(random_state=sides + len(profile))
    person = find_person(Surface(turn.apply(spread(mesh, 120_000).points) * 100))
    heights = turn.inv().apply(person.cloud.points / person.scale + person.origin)[:, 2] / 100
    assert turn.inv().apply(person.floor[0])[2] > 0.999
    assert 0 < heights.min() < 0.025 and heights.max() > sample.points[:, 2].max() - 0.02


@pytest.mark.parametrize("form", ["mesh", "cloud"])
def test_someone_on_a_plinth_is_rigged_upright_and_the_plinth_is_no_skin(sample, form):
    scan, lift = on_plinth(sample, BLOCK, 4), np.array([0, 0, 0.9])
    points, faces = (scan.points, scan.faces) if form == "mesh" else (spread(scan, 120_000).points, None)
    scan = Surface(points + lift, None, faces)
    estimate = Session(scan).solve(Settings(fingers=False))
    wrists = [JOINT["left_wrist"], JOINT["right_wrist"]]
    assert estimate.placement.up == "z"
    assert np.linalg.norm(estimate.joints.positions - lift - sample_pose().joints, axis=1)[wrists].max() < 0.02
    scenery = scenery_in(scan, estimate.joints, template_proxy(estimate.body))
    assert scenery[points[:, 2] < -0.04].all() and not scenery[points[:, 2] > 0.05].any()


def test_no_part_of_a_person_passes_for_a_plinth(sample):
    heights = sample.points[sample.faces[:, 0], 2]
    for faces in (heights > -1, heights > 0.6, heights < 1.45):
        assert find_person(sample.with_faces(faces)).floor is None
