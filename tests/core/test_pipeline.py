from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from volpose_addon.core.body_model.sample import sample_figure, sample_pose
from volpose_addon.core.body_model.template import JOINT
from volpose_addon.core.geometry.point_cloud import sample as spread
from volpose_addon.core.model.corrections import Corrections
from volpose_addon.core.model.errors import VolPoseError
from volpose_addon.core.model.motion import Motion
from volpose_addon.core.model.settings import Settings
from volpose_addon.core.model.skeleton import ALL_JOINTS, PAPER_JOINTS, opposite
from volpose_addon.core.model.surface import Surface
from volpose_addon.core.pipeline import Session
from volpose_addon.core.views.projection import project_surface
from volpose_addon.formats.scans.readers import read_scan

LIMBS = PAPER_JOINTS[3:]
TRUE = sample_pose().joints
RNG = np.random.default_rng(0)


def places(estimate, names=LIMBS):
    return estimate.placement.to_scan(estimate.joints.positions[[estimate.joints.names.index(n) for n in names]])


def errors(estimate, true=TRUE, names=LIMBS):
    return np.linalg.norm(places(estimate, names) - true[[JOINT[name] for name in names]], axis=1)


@pytest.fixture(scope="module")
def session(sample):
    return Session(sample)


@pytest.fixture(scope="module")
def cloud(sample):
    return spread(sample, 100_000)


@pytest.mark.parametrize(("method", "names", "error"), [("geometric", PAPER_JOINTS, 0.03), ("fit", ALL_JOINTS, 0.012)])
def test_each_method_finds_the_samples_joints(session, method, names, error):
    estimate = session.solve(Settings(method=method))
    assert estimate.joints.names == names and not set(estimate.joints.doubtful) & set(LIMBS)
    assert errors(estimate).mean() < error
    assert (estimate.placement.unit, estimate.placement.up) == ("m", "z")


def test_fingers_are_found_where_the_scan_shows_them_and_doubted_where_not(session, cloud):
    fingers = ALL_JOINTS[22:]
    estimate = session.solve()
    assert errors(estimate, names=fingers).mean() < 0.008 and not estimate.joints.doubtful
    coarse = Session(Surface(RNG.permutation(cloud.points)[:8000])).solve()
    assert set(fingers) <= set(coarse.joints.doubtful) and errors(coarse, names=fingers).mean() < 0.04


@pytest.mark.parametrize("seed", range(3))
def test_turning_moving_and_scaling_the_scan_does_the_same_to_the_joints(cloud, seed):
    turn, scale = Rotation.random(random_state=seed), (1000, 0.37, 100)[seed]

    def moved(points):
        return turn.apply(points + np.array([4.0, -2, 9])) * scale

    estimate = Session(Surface(moved(cloud.points), cloud.colours)).solve()
    assert errors(estimate, moved(TRUE)).mean() / scale < 0.012


def test_a_mirrored_scan_has_its_sides_exchanged(cloud):
    mirrored = TRUE[[JOINT[opposite(name)] for name in ALL_JOINTS]] * [-1, 1, 1]
    assert errors(Session(Surface(cloud.points * [-1, 1, 1])).solve(), mirrored).mean() < 0.012


def test_a_crouching_child_on_a_floor_is_found_with_no_settings():
    pose = replace(sample_pose(), scale=0.65)
    pose.angles[[JOINT[f"{side}_{name}"] for name in ("hip", "knee") for side in ("left", "right")], 1] = (
        -1.5,
        -1.2,
        2,
        1.7,
    )
    body = spread(sample_figure(pose), 60_000).points
    floor = RNG.uniform(-0.5, 0.5, (40_000, 3)) * [1, 1, 0] + [0, 0, body[:, 2].min()]
    estimate = Session(Surface(np.vstack([body, floor]) * 100)).solve()
    assert errors(estimate, pose.joints * 100).mean() < 1.2
    assert (estimate.placement.unit, estimate.placement.up) == ("cm", "z")


def test_sides_are_equal_unless_that_is_turned_off(sample):
    elbow, wrist = TRUE[[JOINT["left_elbow"], JOINT["left_wrist"]]]
    forearm = wrist - elbow
    along = np.clip((sample.points - elbow) @ forearm / (forearm @ forearm), 0, 1) * (sample.points[:, 0] > 0.25)
    session = Session(replace(sample, points=sample.points + 0.17 * along[:, None] * forearm))
    for symmetric, difference in ((True, 0), (False, 0.04)):
        rest = Motion.still(session.solve(Settings(symmetric=symmetric)).joints).rest
        left, right = (np.linalg.norm(rest[JOINT[f"{s}_wrist"]] - rest[JOINT[f"{s}_elbow"]]) for s in ("left", "right"))
        assert left - right == pytest.approx(difference, abs=0.015 if difference else 1e-4)


@pytest.mark.parametrize("method", ["fit", "geometric"])
def test_a_pin_is_met_and_the_far_side_stays(session, method):
    before = session.solve(Settings(method=method))
    pin = tuple(places(before, ["left_elbow"])[0] + [0.01, 0.03, 0.02])
    after = session.solve(Settings(method=method), Corrections({"left_elbow": pin}))
    assert np.allclose(places(after, ["left_elbow"])[0], pin)
    assert np.linalg.norm(places(after, ["right_ankle"]) - places(before, ["right_ankle"])) < 0.005


@pytest.mark.parametrize("method", ["fit", "geometric"])
def test_flips_and_swaps_exchange_the_sides_and_can_be_taken_back(session, method):
    settings = Settings(method=method)
    before = session.solve(settings)
    flipped = session.solve(settings, Corrections(flip_front=True))
    swapped = session.solve(settings, Corrections(swap_legs=True))
    assert (flipped.joints.rotations[0] @ [0, -1, 0])[1] > 0.7
    for estimate in (flipped, swapped):
        assert np.linalg.norm(places(estimate, ["left_ankle"]) - places(before, ["right_ankle"])) < 0.12
    assert np.allclose(places(session.solve(settings)), places(before))


def test_only_the_stages_after_a_changed_setting_run_again(sample):
    renders = []

    def render(surface, cameras):
        renders.append(len(cameras))
        return project_surface(surface, cameras)

    session, settings = Session(sample, render), Settings(method="geometric")
    first, thinner = session.solve(settings), session.solve(replace(settings, slab=0.01, sphere=0.1))
    assert renders == [4] and thinner.rays.kept.sum() > first.rays.kept.sum()
    assert len(thinner.sections["left_knee"].cluster) < len(first.sections["left_knee"].cluster)
    assert len(session.solve(replace(settings, views=2)).views) == 2 and renders == [4, 2]


def test_a_few_nan_points_change_nothing(cloud):
    gappy = np.insert(cloud.points, RNG.integers(len(cloud.points), size=50), [np.nan, 0, np.inf], axis=0)
    assert np.allclose(*(places(Session(Surface(p)).solve(Settings("geometric"))) for p in (gappy, cloud.points)))


@pytest.mark.parametrize(("low", "high", "lacking"), [(0.4, 2, {"left_ankle", "right_ankle"}), (0, 1.45, {"head"})])
def test_joints_that_the_scan_lacks_are_doubted(sample, low, high, lacking):
    heights = sample.points[sample.faces[:, 0], 2]
    assert lacking <= set(Session(sample.with_faces((heights > low) & (heights < high))).solve().joints.doubtful)


@pytest.mark.parametrize(
    ("points", "reason"),
    [
        (np.zeros((0, 3)), "no points"),
        (np.full((900, 3), np.nan), "NaN"),
        (RNG.random((30, 3)), "only 30 points"),
        (np.ones((900, 3)), "no extent"),
        (RNG.random((20_000, 3)) * [1, 1, 0], "flat"),
        (Rotation.random(20_000, random_state=0).apply([1.0, 0, 0]) * [0.2, 0.13, 0.9], "No person"),
    ],
)
def test_what_is_no_person_is_refused_with_the_reason(points, reason):
    with pytest.raises(VolPoseError, match=reason):
        Session(Surface(points)).solve()


def test_a_mesh_with_no_area_is_refused_in_a_sentence(sample):
    with pytest.raises(VolPoseError, match="no area"):
        Session(replace(sample, faces=sample.faces[:, [0, 0, 1]])).solve()


@pytest.mark.parametrize("seed", range(2))
def test_an_animal_gets_no_body(real_scans, seed):
    animal = read_scan(real_scans.parent / "formats" / "assimp" / "Wuson.ply")
    with pytest.raises(VolPoseError, match=r"No (person|human body)"):
        Session(replace(animal, points=Rotation.random(random_state=seed).apply(animal.points))).solve()
