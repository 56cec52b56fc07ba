import numpy as np
import pytest

from volpose_addon.core.model.placement import METRES_PER_UNIT, Placement, find_placement

BODY = np.random.default_rng(0).random((2000, 3)) * [0.5, 0.3, 1.75] - [0.25, 0.15, 0]


@pytest.mark.parametrize("unit", METRES_PER_UNIT)
@pytest.mark.parametrize("up", ["x", "y", "z", "-x", "-y", "-z"])
def test_the_unit_and_up_axis_are_found_and_undone(unit, up):
    true = Placement(unit, up, METRES_PER_UNIT[unit], np.zeros(3))
    points = true.to_scan(BODY)
    found = find_placement(points, person=true.to_scan(np.array([0, 0, 1.75])))
    assert (found.unit, found.up) == (unit, up)
    assert np.allclose(found.to_metres(points), BODY)
    assert np.allclose(points @ found.matrix[:3, :3].T + found.matrix[:3, 3], BODY)
    assert np.linalg.det(found.rotation) == pytest.approx(1)


def test_a_handstand_on_the_ground_is_not_taken_for_a_flipped_file():
    assert find_placement(BODY + np.array([3, 2, 0]), person=np.array([0.3, 0, -1.7])).up == "z"


def test_a_scan_with_no_true_scale_is_given_an_adults_height():
    found = find_placement(BODY * 5)
    assert found.unit == "arbitrary"
    assert np.ptp(found.to_metres(BODY * 5)[:, 2]) == pytest.approx(1.7, abs=0.01)


def test_survey_coordinates_are_brought_to_the_origin_without_loss():
    points = BODY + np.array([665_187.5, 5_648_349.9, 241.8])
    found = find_placement(points)
    assert np.abs(found.to_metres(points)).max() < 1
    assert np.abs(found.to_scan(found.to_metres(points).astype(np.float32)) - points).max() < 1e-6


def test_what_the_user_says_wins():
    found = find_placement(BODY, unit="mm", up="-x")
    assert (found.unit, found.up, found.metres_per_unit) == ("mm", "-x", 0.001)


@pytest.mark.parametrize("up", ["z", "y"])
@pytest.mark.parametrize("lift", [0, 0.025])
@pytest.mark.parametrize("heading", [(0, 1), (0, -1), (1, 0), (-0.95, 0.31)])
def test_someone_who_lies_on_the_ground_stays_lying(up, lift, heading):
    along, true = np.array([*heading, 0]), Placement("m", up, 1.0, np.zeros(3))
    lying = (BODY - [0, -0.15 - lift, 0.9]) @ np.array([np.cross([0, 0, 1], along), [0, 0, 1], along])
    assert find_placement(true.to_scan(lying), person=true.to_scan(1.75 * along)).up == up


@pytest.mark.parametrize("up", ["x", "y", "z", "-x", "-y", "-z"])
@pytest.mark.parametrize("shift", [(0, 0, -0.9), (0.25, 0.15, 0), (-0.25, -0.15, 0), (2, 3, 1)])
def test_someone_who_stands_is_not_laid_down_by_their_origin(up, shift):
    true = Placement("m", up, 1.0, np.zeros(3))
    assert find_placement(true.to_scan(BODY + shift), person=true.to_scan(np.array([0, 0, 1.75]))).up == up


def test_a_floor_outweighs_a_side_that_lies_at_zero():
    points = BODY[:, [0, 2, 1]] + [0, -0.9, 0.15]
    assert find_placement(points, person=np.array([0, 1.75, 0]), on_floor=True).up == "y"


def test_a_scan_that_is_tall_for_its_plinth_keeps_its_unit_on_import():
    assert find_placement(np.vstack([BODY, BODY + np.array([0, 0, 1.2])]) * 100).unit == "cm"
