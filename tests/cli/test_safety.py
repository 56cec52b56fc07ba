"""What a run does to the machine, as its system calls show."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
KINDS = ("blend", "glb", "fbx", "bvh", "json", "png", "html")
QUICK = ("--method", "geometric", "--views", "4", "--triangles", "2000")
RENAMES = "rename,renameat,renameat2"

pytestmark = pytest.mark.skipif(not shutil.which("strace"), reason="strace is not installed")


def volpose(*arguments, under=()):
    command = [*under, sys.executable, "-B", "-m", "volpose_addon", "rig", *arguments]
    return subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=300)


@pytest.fixture(scope="module")
def traced(tmp_path_factory, write_cloud):
    """The calls of a batch that renders, detects, fits and writes every format; and its results' folder."""
    folder = tmp_path_factory.mktemp("traced")
    scans, log, out = [write_cloud(folder / name) for name in ("a.ply", "b.ply")], folder / "log", folder / "out"
    trace = ["strace", "-f", "--seccomp-bpf", "-o", log, "-e", f"trace=%network,open,openat,creat,truncate,{RENAMES}"]
    options = ["--format", ",".join(KINDS), "--jobs", "2", "--renderer", "blender", "--triangles", "2000"]
    done = volpose(*scans, "--out", out, *options, under=trace)
    assert done.returncode == 0, done.stderr
    return log.read_text(errors="replace").splitlines(), out


def test_a_run_opens_no_network_connection(traced):
    calls, _ = traced
    assert any("pose_landmark_full.tflite" in call for call in calls)
    assert [call for call in calls if re.search(r"AF_(INET|PACKET)", call)] == []


def test_no_moment_has_a_partial_result_since_each_gets_its_name_by_a_rename(traced):
    calls, out = traced
    results = sorted(out.glob("[!.]*"))
    assert len(results) == 2 * len(KINDS)
    for result in results:
        (call,) = [call for call in calls if f'"{result}"' in call and "O_RDONLY" not in call]
        assert re.search(r"\brename\w*\(.*\.partial-", call)


@pytest.mark.parametrize(("signal", "moment"), [("KILL", 2), ("KILL", 3), ("TERM", 3)])
def test_a_run_killed_as_it_writes_leaves_whole_files_and_a_rerun_finishes(write_cloud, tmp_path, signal, moment):
    arguments = [write_cloud(tmp_path / "a.ply"), "--out", (out := tmp_path / "out"), "--format", "json,png", *QUICK]
    kill = ["-e", f"trace={RENAMES}", "-e", f"inject={RENAMES}:signal={signal}:when={moment}"]
    assert volpose(*arguments, under=["strace", "-o", tmp_path / "log", *kill]).returncode in (-9, 130)
    left = {path.name: path.read_bytes() for path in out.glob("[!.]*")}
    assert len(left) == (moment - 1) // 2 and (signal == "KILL" or not list(out.rglob(".partial*")))
    assert volpose(*arguments).returncode == 0
    assert sorted(path.name for path in out.iterdir()) == [".volpose", "a.json", "a.png"]
    assert all((out / name).read_bytes() == content for name, content in left.items())
