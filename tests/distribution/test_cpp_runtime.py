"""LiteRT on Windows' C++ runtimes. .ci/windows supplies the old one."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from volpose_addon.core.detection import cpp_runtime
from volpose_addon.core.detection.network import Network
from volpose_addon.core.model.parallel import parallel_map
from volpose_addon.core.model.skeleton import PAPER_JOINTS
from volpose_addon.worker import inference

ROOT = Path(__file__).parents[2]
AS_BLENDER_DOES = "import ctypes, os; ctypes.CDLL(os.environ['VOLPOSE_OLD_RUNTIME'] + '/msvcp140.dll')\n"
LAUNCH = "import runpy; runpy.run_module('volpose_addon', run_name='__main__')"

under_wine = pytest.mark.skipif(
    "VOLPOSE_OLD_RUNTIME" not in os.environ, reason="needs Wine and blender.exe's C++ runtime; .ci/windows has both"
)


def python(script, *arguments, program=sys.executable):
    return subprocess.run([program, "-c", script, *arguments], cwd=ROOT, capture_output=True, text=True, timeout=240)


def test_a_network_answers_the_same_from_other_processes(monkeypatch):
    network = Network("hand_landmark_full.tflite")
    pictures = np.random.default_rng(0).random((4, 1, 224, 224, 3), np.float32)
    expected = [network(picture, (0,)) for picture in pictures]
    monkeypatch.setattr(cpp_runtime, "has_usable_runtime", lambda: False)
    monkeypatch.setattr(cpp_runtime, "run_elsewhere", inference.infer_in_worker)
    monkeypatch.setitem(sys.modules, "ai_edge_litert.interpreter", None)
    assert np.array_equal(parallel_map(lambda picture: network(picture, (0,)), pictures), expected)
    inference.stop_workers()


@under_wine
def test_the_demo_runs_on_the_runtime_of_blender_exe(tmp_path, sample_joints):
    done = python(AS_BLENDER_DOES + LAUNCH, "demo", "--out", tmp_path)
    assert (done.returncode, len(done.stdout.splitlines())) == (0, 2), done.stdout + done.stderr
    result = json.loads((tmp_path / "sample.json").read_text())
    found = dict(zip(result["joint_names"], np.array(result["positions"][0]), strict=True))
    assert np.mean([np.linalg.norm(found[joint] - sample_joints[joint]) for joint in PAPER_JOINTS]) < 0.03


@under_wine
def test_a_missing_runtime_is_named_in_one_sentence(tmp_path):
    done = python(LAUNCH, "demo", "--out", tmp_path, "--format", "json", program=os.environ["VOLPOSE_FRESH_PYTHON"])
    assert done.returncode == 1
    (line,) = (line for line in done.stderr.splitlines() if not line.startswith("wine:"))
    assert "install the latest Microsoft Visual C++ Redistributable" in line
