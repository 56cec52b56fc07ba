import subprocess
import sys

import numpy as np
import pytest
from scipy.spatial import KDTree

from benchmarks.inside import inside
from benchmarks.measures import SCORED
from benchmarks.rigging import ROOT, inputs_of, rig_and_score
from volpose_addon.formats.scans.readers import read_scan

CONDITIONS = {
    "plain": "",
    "mirrored": 'mirror = true\ntumble = true\nadd = "turntable"',
    "child": 'child = true\narms = "holding"\nadd = "ball"\ndamage = true',
    "lying": 'lie = true\narms = "folded"\nadd = "armour"',
    "one_side": 'stands = 1\nadd = "coat"',
}


@pytest.fixture(scope="module")
def cases(real_scans, tmp_path_factory):
    folder = tmp_path_factory.mktemp("cases")
    shared = 'form = "cloud"\ntakes = 1\nfocal = 300\ncharacters = ["valid_mena_f*"]\nmotions = ["walk.bvh"]\n'
    (folder / "suites.toml").write_text("".join(f"[{name}]\n{shared}{more}\n" for name, more in CONDITIONS.items()))
    arguments = [folder, "--data", real_scans.parent, "--suites-file", folder / "suites.toml"]
    subprocess.run([sys.executable, "-m", "benchmarks.make_cases", *arguments], cwd=ROOT, check=True)
    return folder


@pytest.mark.parametrize("suite", CONDITIONS)
def test_the_truth_belongs_to_the_scan(cases, suite):
    ((truth_file, scan),) = inputs_of(cases / suite).items()
    truth = dict(np.load(truth_file))
    joint = {name: index for index, name in enumerate(truth["joint_names"])}
    limbs, places, metres = [joint[name] for name in SCORED], truth["positions"][0], truth["mm_per_unit"] / 1000
    assert inside(places[limbs], truth["vertices"], truth["faces"]).all()
    assert KDTree(read_scan(scan).points).query(places[truth["in_view"]])[0].max() * metres < 0.2
    assert truth["in_view"].all() == (suite != "one_side")
    np.testing.assert_allclose(np.linalg.det(truth["rotations"]), 1, atol=1e-5)
    rest = truth["rest_positions"]
    assert rest[joint["left_wrist"], 0] > 0 > rest[joint["right_wrist"], 0]
    for start, end in ("left_hip", "left_knee"), ("right_elbow", "right_wrist"), ("left_index_1", "left_index_2"):
        turned = truth["rotations"][0, joint[start]] @ (rest[joint[end]] - rest[joint[start]])
        np.testing.assert_allclose(turned, (places[joint[end]] - places[joint[start]]) * metres, atol=1e-5)


def test_a_suite_is_rigged_through_the_command_line(cases):
    scores = rig_and_score(cases / "plain", ["--method", "geometric", "--views", "4", "--no-refine"])
    assert (scores["refused"], scores["unit"], scores["up"]) == (0, 100, 100)
    assert scores["mpjpe"] < 80
    assert scores["limb_deg"] < 45
