import re
import subprocess
import sys

import numpy as np
import pytest

from volpose_addon import api
from volpose_addon.core.body_model.sample import sample_pose
from volpose_addon.core.body_model.template import JOINT
from volpose_addon.core.detection.pose_network import pose_landmarks
from volpose_addon.core.views.roi import Roi

TRUE = sample_pose().joints
LIMBS = [f"{side}_{name}" for side in ("left", "right") for name in ("shoulder", "elbow", "wrist", "knee", "ankle")]
# MediaPipe's landmarks in the two layouts. VolPose uses neither BODY_25's neck nor its pelvis.
COCO = [0, 2, 5, 7, 8, 11, 12, 13, 14, 15, 16, 23, 24, 25, 26, 27, 28]
BODY_25 = [0, 0, 12, 14, 16, 11, 13, 15, 0, 24, 26, 28, 23, 25, 27, 5, 2, 8, 7, 31, 31, 29, 32, 32, 30]


def mean_miss(result, scale=1):
    return np.mean([np.linalg.norm(result.joint(name)[0] / scale - TRUE[JOINT[name]]) for name in LIMBS])


def test_arrays_give_joints_in_their_own_units_and_weights_for_every_point(sample):
    result = api.rig(api.scan((sample.points * 100).tolist(), sample.colours / 255, sample.faces))
    assert (result.unit, result.up, result.positions.shape) == ("cm", "z", (1, 52, 3))
    assert mean_miss(result, 100) < 0.012
    bones, weights = result.weights()
    assert bones.shape == (len(sample.points), 4) and np.allclose(weights.sum(axis=1), 1, atol=1e-5)
    assert result.joint_names[bones[sample.points[:, 2].argmax(), 0]] == "head"


@pytest.mark.parametrize("layout", [COCO, BODY_25])
@pytest.mark.parametrize(("method", "error"), [("fit", 0.012), ("geometric", 0.03)])
def test_a_users_own_detector_plugs_in(sample, layout, method, error):
    shapes = []

    def detector(picture):
        shapes.append((picture.shape, picture.dtype))
        found = pose_landmarks(picture, Roi.whole(picture))
        return np.column_stack([found.points, found.heat])[layout] if found.presence > 0.5 else None

    result = api.rig(sample, api.Settings(method=method), detector=detector)
    assert set(shapes) == {((256, 256, 3), np.dtype(np.uint8))} and mean_miss(result) < error
    assert (result.rotations[0, result.joint_names.index("left_ankle")] @ [0, -1, 0])[1] < -0.8


def test_a_detector_that_sees_nothing_gives_a_doubtful_rig_and_another_layout_is_named(sample):
    assert api.rig(sample, detector=lambda picture: None).confidence.max() < 0.5
    with pytest.raises(api.VolPoseError, match=r"\(18, 3\)"):
        api.rig(sample, detector=lambda picture: np.zeros((18, 3)))


def test_a_take_keeps_its_frame_numbers_and_bridges_an_empty_frame(sample):
    frames = {n: api.scan(sample.points + np.array([0.01 * n, 0, 0]), faces=sample.faces) for n in (3, 4, 6, 9)}
    result = api.track(frames | {5: api.scan(np.zeros((0, 3)))}, fps=25)
    assert result.frames.tolist() == [3, 4, 5, 6, 9] and list(result.bridged) == [5]
    assert np.allclose(np.diff(result.joint("head")[:, 0]), [0.01, 0.01, 0.01, 0.03], atol=0.002)


@pytest.mark.parametrize(
    ("call", "reason"),
    [
        (lambda: api.scan(np.zeros((3, 9))), r"shape \(3, 9\)"),
        (lambda: api.scan(np.zeros((9, 3)), np.full((9, 3), 200.0)), "floats from 0 to 1"),
        (lambda: api.scan(np.zeros((9, 3)), faces=[[1, 2, 9]]), "from 0 to 8"),
        (lambda: api.rig(api.scan(np.zeros((9, 3))), pins={"tail": (0, 0, 0)}), "tail"),
        (lambda: api.track([]), "no frames"),
    ],
)
def test_wrong_arguments_are_explained(call, reason):
    with pytest.raises(api.VolPoseError, match=reason):
        call()


def test_the_manuals_first_example_runs_without_blender(pytestconfig, write_cloud, tmp_path):
    example = re.search(r"```python\n(.*?)```", (pytestconfig.rootpath / "docs/python.md").read_text(), re.S)[1]
    write_cloud(tmp_path / "scan.ply")
    start = f"import sys; sys.modules['bpy'] = None; sys.path.insert(0, {str(pytestconfig.rootpath)!r})\n"
    done = subprocess.run([sys.executable, "-c", start + example], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert done.stdout.startswith("m z")


def test_the_geometric_method_gives_weights_on_its_own_joints(sample):
    result = api.rig(sample, api.Settings(method="geometric", views=4))
    joints, weights = result.weights()
    assert joints.max() < len(result.joint_names) and np.allclose(weights.sum(axis=1), 1)
    nearest = np.linalg.norm(sample.points - result.joint("left_ankle"), axis=1).argmin()
    assert result.joint_names[joints[nearest, 0]] in ("left_knee", "left_ankle")


def test_a_second_person_is_among_the_others(sample):
    pair = np.vstack([sample.points, sample.points + np.array([2, 0, 0])])
    faces = np.vstack([sample.faces, sample.faces + len(sample.points)])
    first = api.rig(api.scan(pair, np.tile(sample.colours, (2, 1)), faces))
    (second,) = first.others
    assert np.allclose(second.joint("left_knee") - first.joint("left_knee"), (2, 0, 0), atol=0.02)
