import json
from types import SimpleNamespace

import numpy as np
from numpy.testing import assert_allclose

from volpose_addon.core.model.placement import Placement
from volpose_addon.core.model.settings import Settings
from volpose_addon.core.model.skeleton import PAPER_SKELETON, Joints
from volpose_addon.export.result_json import write_result
from volpose_addon.workflows.result import Result


def test_the_result_is_in_the_files_own_coordinates(tmp_path):
    positions = np.tile(np.float32([0.1, 0.2, 1.5]), (15, 1))
    joints = Joints(PAPER_SKELETON, positions, positions, np.tile(np.eye(3), (15, 1, 1)), np.linspace(0, 1, 15))
    placement = Placement("mm", "y", 0.001, np.array([5e9, 0, 0]))
    estimate = SimpleNamespace(settings=Settings(method="geometric"), placement=placement, joints=joints)
    write_result(tmp_path / "take.json", Result.of_scan("take", None, estimate))
    result = json.loads((tmp_path / "take.json").read_text())
    stated = {"format_version": 1, "method": "geometric", "unit": "mm", "metres_per_unit": 0.001, "up": "y"}
    assert result.items() >= stated.items()
    assert len(result["frames"]) == len(result["positions"]) == 1
    assert_allclose(result["positions"][0][0], [5e9 + 100, 1500, -200], rtol=0, atol=1e-3)
    assert_allclose(np.array(result["rotations"][0][0]) @ [0, 0, 1], [0, 1, 0])
    assert_allclose(result["confidence"], [joints.confidence])
    names = result["joint_names"]
    assert names[result["parents"][names.index("left_knee")]] == "left_hip"
