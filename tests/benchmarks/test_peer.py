"""Our detector against the `mediapipe` package, which runs in the peer's environment."""

import json
import os
import subprocess
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from benchmarks.rigging import ROOT, peer_command
from volpose_addon.core.detection.pose_network import pose_landmarks
from volpose_addon.core.geometry.camera import framing
from volpose_addon.core.views.projection import project_surface
from volpose_addon.core.views.roi import Roi

# The camera's back and up.
VIEWS = {
    "front": ([0, -1, 0], [0, 0, 1]),
    "turned": ([0.6, -0.8, 0], [0, 0, 1]),
    "back": ([0, 1, 0], [0, 0, 1]),
    "tilted": ([0, -1, 0], [0.6, 0, 0.8]),
}


@pytest.fixture
def peer():
    if "VOLPOSE_PEER_PYTHON" not in os.environ:
        pytest.skip("VOLPOSE_PEER_PYTHON does not name a Python with benchmarks/peer/requirements.txt")
    return Path(os.environ["VOLPOSE_PEER_PYTHON"])


def test_our_landmarks_are_mediapipes(peer, sample, tmp_path):
    cameras = [framing(sample.points, *np.array(view, float), pixel=0.006, margin=0.25) for view in VIEWS.values()]
    pictures = dict(zip(VIEWS, project_surface(sample, cameras), strict=True))
    pictures["clay"] = project_surface(replace(sample, colours=None), cameras[:1])[0]
    np.savez(tmp_path / "pictures.npz", **pictures)
    command = [peer, "-m", "benchmarks.peer.landmarks", tmp_path / "pictures.npz", tmp_path / "found.json"]
    subprocess.run(command, cwd=ROOT, check=True)
    found = json.loads((tmp_path / "found.json").read_text())
    assert found.keys() == pictures.keys()
    for name, theirs in found.items():
        ours = pose_landmarks(pictures[name], Roi(np.array(theirs["centre"]), theirs["size"], theirs["angle"]))
        pixels = np.linalg.norm(ours.points[:33] - theirs["points"], axis=1)
        # MediaPipe counts pixels from their middles when it crops, so the two crops differ by part of a pixel.
        assert pixels.mean() < 1.5, name
        assert pixels.max() < 5, name


def test_the_peer_finds_the_sample(peer, write_cloud, sample_joints, tmp_path):
    scan = write_cloud(tmp_path / "scan.ply", 100 * np.eye(3))
    subprocess.run(peer_command(peer, [(scan, 0.01, np.eye(3)[2])], tmp_path), cwd=ROOT, check=True)
    result = json.loads((tmp_path / "scan.json").read_text())
    found = dict(zip(result["joint_names"], np.array(result["positions"][0]) / 100, strict=True))
    # The paper leaves left and right to chance, so only the trunk is certain.
    for name in ("pelvis", "neck", "head"):
        assert np.linalg.norm(found[name] - sample_joints[name]) < 0.15
