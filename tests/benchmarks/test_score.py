import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from benchmarks.cases.hulls import directions, hull
from benchmarks.cases.joints import JOINTS
from benchmarks.inside import inside
from benchmarks.measures import SCORED, Take
from benchmarks.score import summary
from volpose_addon.core.model.skeleton import ALL_JOINTS

DROOP = Rotation.from_euler("y", 40, degrees=True)


@pytest.fixture
def take():
    """A perfect result, in centimetres, for a character inside a ball whose left arm rests 40 degrees low."""
    places = {"hip": (0.1, 0, 1), "knee": (0.1, 0, 0.5), "ankle": (0.1, 0, 0.1), "toe": (0.1, -0.1, 0)}
    places |= {"shoulder": (0.2, 0, 1.4), "elbow": (0.5, 0, 1.4), "wrist": (0.7, 0, 1.4), "middle_1": (0.8, 0, 1.4)}
    rest = np.array([places.get(name.partition("_")[2], (0, 0, 1)) for name in JOINTS], float)
    rest[[name.startswith("right") for name in JOINTS], 0] *= -1
    arm = [JOINTS.index(f"left_{joint}") for joint in ("shoulder", "elbow", "wrist", "middle_1")]
    rest[arm] = DROOP.apply(rest[arm])
    turns = Rotation.random(len(JOINTS), random_state=0).as_matrix()
    found = turns.copy()
    found[arm] = turns[arm] @ DROOP.as_matrix()
    vertices, faces = hull(300 * directions(60))
    truth = {"joint_names": np.array(JOINTS), "positions": 100 * rest[None], "rotations": turns[None]}
    truth |= {"mm_per_unit": 10.0, "up": np.eye(3)[1], "rest_positions": rest, "vertices": vertices, "faces": faces}
    result = {"joint_names": JOINTS, "positions": 100 * rest[None], "rotations": found[None]}
    result |= {"confidence": np.ones((1, len(JOINTS))), "metres_per_unit": 0.01, "up": "y"}
    return Take(truth | {"in_view": np.ones(len(JOINTS), bool)}, result)


def test_the_truth_names_the_products_joints():
    assert set(SCORED) < set(JOINTS) <= set(ALL_JOINTS)


def test_a_perfect_result(take):
    zero = ["mpjpe", "gross", "refused", "good_doubted", "neck", "head", "fingers", "limb_deg", "hand_deg", "foot_deg"]
    assert summary([take]) == dict.fromkeys(zero, 0) | dict.fromkeys(["inside", "unit", "up"], 100)


def test_each_fault_shows_in_its_measure(take):
    knee, wrist = JOINTS.index("left_knee"), JOINTS.index("right_wrist")
    take.result["positions"][0, knee, 0] += 600
    take.result["confidence"][0, [knee, wrist]] = 0.4
    take.result["rotations"][0, wrist] = take.result["rotations"][0, wrist] @ DROOP.as_matrix()
    take.result.update(metres_per_unit=0.0254, up="-y")
    expected = {"mpjpe": 500, "gross": 8.33, "gross_doubted": 100, "good_doubted": 9.09, "inside": 93.33}
    assert summary([take]).items() >= (expected | {"hand_deg": 20, "limb_deg": 0, "unit": 0, "up": 0}).items()
    take.truth["in_view"][knee] = False
    assert summary([take]).items() >= {"mpjpe": 0, "gross": 0, "inside": 100}.items()


def test_a_missing_result_is_a_metre_off(take, tmp_path):
    np.savez(tmp_path / "take.npz", **take.truth)
    refused = Take.load(tmp_path / "take.npz", tmp_path / "take.json")
    assert summary([take, refused]).items() >= {"mpjpe": 500, "gross": 50, "refused": 1}.items()


def test_inside_allows_for_holes_cavities_and_mirror_images():
    vertices, faces = hull(directions(200))
    points = np.array([[0, 0, 0], [0.7, 0, 0], [1.05, 0, 0]])
    cavity = np.vstack([vertices, vertices / 2]), np.vstack([faces, faces[:, ::-1] + len(vertices)])
    for surface in ((vertices, faces[vertices[faces[:, 0], 2] < 0.8]), cavity, (-vertices, faces)):
        assert inside(points, *surface).tolist() == [True, True, False]
