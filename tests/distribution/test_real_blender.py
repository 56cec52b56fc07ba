"""The built zips in Debian's Blender, which has no pip and no network. .ci/setup and .ci/run prepare both."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

from benchmarks.cases.writing import write_ply
from volpose_addon.core.model.skeleton import PAPER_JOINTS

HERE = Path(__file__).parent
INSTALLED = ".config/blender/4.3/extensions/user_default/volpose"

pytestmark = pytest.mark.skipif(
    not {"VOLPOSE_BLENDER", "VOLPOSE_ZIPS"} <= os.environ.keys(),
    reason="VOLPOSE_BLENDER and VOLPOSE_ZIPS do not name a real Blender and the built zips; .ci/run sets both",
)


def run(home, *command):
    launch = [HERE.parents[1] / ".ci/blender", os.environ["VOLPOSE_BLENDER"], home, *command]
    done = subprocess.run(launch, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, timeout=400)
    assert done.returncode == 0 and "Traceback" not in done.stdout, done.stdout
    return done.stdout


@pytest.fixture(scope="module")
def home(tmp_path_factory, write_cloud):
    home = tmp_path_factory.mktemp("home")
    shutil.copytree(os.environ["VOLPOSE_ZIPS"], home / "zips")
    (archive,) = home.glob("zips/*linux-x64-py3.13.zip")
    run(home, "blender", "-c", "extension", "install-file", "--repo", "user_default", "--enable", archive)
    write_cloud(home / "scan é.ply")
    yield home
    for folder in ("zips", ".config"):
        shutil.rmtree(home / folder)


def gap(path, expected):
    result = json.loads(path.read_text())
    found = dict(zip(result["joint_names"], np.array(result["positions"][0]), strict=True))
    return np.mean([np.linalg.norm(found[joint] - expected[joint]) for joint in PAPER_JOINTS])


def test_all_six_zips_are_valid_and_under_200_mb(home):
    archives = sorted(home.glob("zips/*.zip"))
    assert len(archives) == 6
    for archive in archives:
        assert archive.stat().st_size < 200e6
        assert "Success" in run(home, "blender", "--factory-startup", "-c", "extension", "validate", archive)


def test_the_launcher_writes_every_format(home, sample_joints):
    kinds = ["blend", "bvh", "fbx", "glb", "json", "png"]
    arguments = ["rig", "scan é.ply", "--out", "one", "--format", ",".join(kinds), "--triangles", "5000"]
    run(home, "blender", "-b", "--python", f"{INSTALLED}/launcher.py", "--", *arguments)
    assert sorted(path.suffix[1:] for path in home.glob("one/scan é.*")) == kinds
    assert gap(home / "one/scan é.json", sample_joints) < 0.015


def test_the_command_spreads_takes_over_other_blenders(home, sample_joints):
    shutil.copy(home / "scan é.ply", home / "other.ply")
    said = run(home, "blender", "-c", "volpose", "rig", "scan é.ply", "other.ply", "--out", "two", "--jobs", "2")
    assert "2 of 2 takes rigged" in said and (home / "two/other.blend").exists()
    assert gap(home / "two/other.json", sample_joints) < 0.015


def test_an_artists_session_in_a_window(home, sample):
    write_ply(home / "mesh é.ply", sample.points, sample.colours, sample.faces)
    shutil.copy(HERE / "in_a_window.py", home)
    screen = ["xvfb-run", "--server-args", "-screen 0 800x600x24"]
    said = run(home, *screen, "blender", "--enable-event-simulate", "--python", "in_a_window.py")
    steps = ["import", "mark", "cancel", "rig", "undo", "tune", "drop a clip", "save", "reopen", "disable", "enable"]
    assert json.loads((home / "window.json").read_text()) == steps, said
