"""A gate on accuracy, with inputs that owe nothing to the template: other riggers' characters, and a real take."""

import re
import subprocess
import sys

import numpy as np
import pytest
from scipy.spatial import KDTree

from benchmarks.rigging import ROOT, rig_and_score
from volpose_addon.core.model.settings import Settings
from volpose_addon.core.model.skeleton import PAPER_JOINTS
from volpose_addon.core.pipeline import Session
from volpose_addon.core.tracking.tracker import Tracker
from volpose_addon.formats.scans.readers import read_scan

# One of each rigger's, and a second of the two who made most.
SUITE = """[people]
form = "cloud"
takes = 8
focal = 360
characters = [
  "people/grace", "people/wes", "people/rocketbox_f01", "people/rocketbox_m04",
  "people/gazebo_actor", "people/geno", "people/ozz_arnaud", "people/psp_person",
]
motions = ["walk.bvh", "dance.bvh", "run.bvh", "balance.bvh"]
"""


def make_cases(folder, data, suites, *flags):
    (folder / "suites.toml").write_text(suites)
    arguments = [folder, "--data", data, "--suites-file", folder / "suites.toml", *flags]
    subprocess.run([sys.executable, "-m", "benchmarks.make_cases", *arguments], cwd=ROOT, check=True)


@pytest.fixture(scope="module")
def people(real_scans, tmp_path_factory):
    make_cases(folder := tmp_path_factory.mktemp("people"), real_scans.parent, SUITE, "--seed", "1")
    return folder / "people"


def test_hands_that_hold_a_ball_are_no_stumps(real_scans, tmp_path):
    suites = re.sub(r"takes = \d+", "takes = 1", (ROOT / "benchmarks/suites.toml").read_text())
    make_cases(tmp_path, real_scans.parent, suites, "--suite", "ball", "--seed", "2")
    (scan,) = tmp_path.glob("ball/inputs/*.ply")
    assert not Session(read_scan(scan)).solve().joints.skeleton.absent


@pytest.mark.parametrize(("method", "millimetres", "gross"), [("fit", 26.5, 0), ("geometric", 31, 2.1)])
def test_other_riggers_characters(people, method, millimetres, gross):
    scores = rig_and_score(people, ["--method", method])
    assert (scores["refused"], scores["unit"], scores["up"]) == (0, 100, 100), scores
    assert scores["mpjpe"] < millimetres and scores["gross"] <= gross, scores


class Files:
    def __init__(self, files):
        self.numbers, self._files = range(len(files)), files

    def read(self, number):
        return read_scan(self._files[number])


def test_a_real_take(real_scans):
    frames = Files(sorted((real_scans / "loot").glob("*.ply"))[::2][:30])
    tracker = Tracker(frames, Settings(), fps=15)
    list(tracker.run())
    track = tracker.track()
    limbs, placement = track.motion.only(PAPER_JOINTS).positions[:, 3:], track.estimate.placement
    assert (placement.unit, placement.up) == ("m", "y") and not track.faults and not len(track.motion.doubtful)
    depths = [KDTree(placement.to_metres(frames.read(n).points)).query(limbs[n])[0] for n in frames.numbers]
    # Measured: 4.0 and 4.5 mm.
    assert track.distances.mean() < 0.0046 and track.distances.max() < 0.0055
    # A joint that keeps its place in the body keeps its depth under the captured surface. Measured: 114 and 13 mm.
    assert np.max(depths) < 0.13 and np.std(depths, axis=0).mean() < 0.015
