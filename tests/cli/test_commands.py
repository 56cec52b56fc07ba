import json
import os
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest

from volpose_addon.cli import commands, main
from volpose_addon.cli.arguments import _shown, flag
from volpose_addon.cli.takes import name_takes
from volpose_addon.core.model.settings import DECLARATIONS, Settings
from volpose_addon.core.model.skeleton import PAPER_JOINTS

ROOT = Path(__file__).parents[2]
VOLPOSE = [sys.executable, "-m", "volpose_addon"]
Y_UP = np.array([[1, 0, 0], [0, 0, 1], [0, -1, 0]])


def rig(*arguments):
    return main(["rig", *map(str, arguments)])


def joints_in(path):
    result = json.loads(path.read_text())
    return dict(zip(result["joint_names"], np.array(result["positions"][0]), strict=True))


def gap(found, expected, linear):
    return np.mean([np.linalg.norm(np.linalg.solve(linear, found[j]) - expected[j]) for j in PAPER_JOINTS])


def test_the_demo_writes_a_character_a_json_and_a_preview(bpy, tmp_path, sample_joints):
    assert main(["demo", "--out", str(tmp_path)]) == 0
    kinds = ("blend", "bvh", "fbx", "glb", "json", "png", "vrm")
    assert sorted(path.name for path in tmp_path.glob("[!.]*")) == [f"sample.{kind}" for kind in kinds]
    assert gap(joints_in(tmp_path / "sample.json"), sample_joints, np.eye(3)) < 0.03
    assert cv2.imread(str(tmp_path / "sample.png")).std() > 10


def test_the_json_is_in_the_files_coordinates_and_the_blend_in_metres(bpy, sample, sample_joints, tmp_path):
    from volpose_addon.scene.mesh_extraction import world_points
    from volpose_addon.scene.objects import add_scan

    add_scan("scan", sample)
    bpy.ops.wm.obj_export(filepath=str(tmp_path / "scan.obj"), global_scale=1000, export_materials=False)
    (tmp_path / "scan.obj").write_text("mtllib scan.mtl\nusemtl skin\nvt 0 0\n" + (tmp_path / "scan.obj").read_text())
    (tmp_path / "scan.mtl").write_text("newmtl skin\nmap_Kd skin.png\nmap_Ks missing.png\n")
    cv2.imwrite(str(tmp_path / "skin.png"), np.full((4, 4, 3), (140, 170, 220), np.uint8))
    assert rig(tmp_path / "scan.obj", "--out", tmp_path / "out") == 0
    found = joints_in(tmp_path / "out/scan.json")
    assert gap(found, sample_joints, 1000 * Y_UP) < 0.04
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "out/scan.blend"))
    armature = bpy.context.view_layer.objects.active
    assert np.allclose(armature.pose.bones["mixamorig:Head"].head, found["head"] @ Y_UP / 1000, atol=1e-4)
    assert bpy.ops.volpose.rebind() == {"FINISHED"}
    points = world_points(armature.children)
    assert np.allclose(points.max(axis=0), sample.points.max(axis=0), atol=1e-4)
    assert bpy.data.images["skin.png"].packed_file


def test_a_preview_never_replaces_the_scans_texture(bpy, tmp_path, capfd):
    (tmp_path / "scan.obj").write_text("mtllib scan.mtl\nusemtl m\nv 0 0 0\nv 1 0 0\nv 0 1 0\nvt 0 0\nf 1/1 2/1 3/1\n")
    (tmp_path / "scan.mtl").write_text("newmtl m\nmap_Kd scan.png\n")
    cv2.imwrite(str(tmp_path / "scan.png"), np.zeros((4, 4, 3), np.uint8))
    assert rig(tmp_path / "scan.obj", "--out", tmp_path, "--format", "png", "--overwrite") == 1
    assert "scan.png is an input" in capfd.readouterr().err


def test_a_fresh_process_rigs_a_glb_in_its_own_axes_and_exits_cleanly(bpy, sample_joints, tmp_path):
    bpy.ops.volpose.add_sample()
    bpy.ops.export_scene.gltf(filepath=str(tmp_path / "scan.glb"))
    command = [*VOLPOSE, "rig", tmp_path / "scan.glb", "--out", tmp_path]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=120)
    assert (done.returncode, done.stderr) == (0, "")
    assert len(done.stdout.splitlines()) == 2 and (tmp_path / "scan.blend").exists()
    assert gap(joints_in(tmp_path / "scan.json"), sample_joints, Y_UP) < 0.03


def test_a_cloud_to_json_never_imports_blender(write_cloud, sample_joints, tmp_path):
    upside_down = 100 * np.array([[1, 0, 0], [0, 0, -1], [0, 1, 0]])
    scan = write_cloud(tmp_path / "Zoë 1.PLY", upside_down)
    script = "import sys; from volpose_addon.cli import main; sys.exit(main(sys.argv[1:]) or 'bpy' in sys.modules)"
    command = [sys.executable, "-c", script, "rig", scan, "--out", tmp_path, "--format", "json", "--up", "-y"]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    assert gap(joints_in(tmp_path / "Zoë 1.json"), sample_joints, upside_down) < 0.03


def test_each_bad_take_gets_one_line_and_loses_only_itself(write_cloud, tmp_path, capfd):
    good = write_cloud(tmp_path / "good.ply")
    (tmp_path / "empty.ply").touch()
    (tmp_path / "cut.ply").write_bytes(good.read_bytes()[:5000])
    ball = np.random.default_rng(0).normal(size=(20_000, 3))
    write_cloud(tmp_path / "ball.ply", points=ball / np.linalg.norm(ball, axis=1, keepdims=True))
    write_cloud(tmp_path / "nans.ply", points=ball * np.nan)
    bad = ["empty.ply", "cut.ply", "ball.ply", "nans.ply", "absent.ply"]
    assert rig(*(tmp_path / name for name in bad), good, "--out", tmp_path / "out", "--format", "json") == 1
    assert [path.name for path in (tmp_path / "out").glob("[!.]*")] == ["good.json"]
    lines = capfd.readouterr().err.splitlines()
    assert all(name in line and "report it" not in line for name, line in zip(bad, lines, strict=True))


def test_nothing_is_replaced_without_overwrite(write_cloud, tmp_path, capfd):
    scan, result = write_cloud(tmp_path / "scan.ply"), tmp_path / "scan.json"
    result.write_text("mine")
    assert rig(scan, "--out", tmp_path) == 1
    assert result.read_text() == "mine" and not (tmp_path / "scan.blend").exists()
    assert "--overwrite" in capfd.readouterr().err
    assert rig(scan, "--out", tmp_path, "--format", "json", "--overwrite") == 0
    assert "pelvis" in joints_in(result)


@pytest.mark.parametrize(
    "arguments",
    [[], ["--format", "gif"], ["--views", "0"], ["--sphere", "3"], ["--sphere", "nan"], ["--up", "w"], ["--what"]],
)
def test_wrong_usage_exits_with_2_and_writes_nothing(tmp_path, arguments):
    assert rig("scan.ply", *(["--out", tmp_path / "out"] if arguments else []), *arguments) == 2
    assert not (tmp_path / "out").exists()


def test_takes_never_share_a_name():
    paths = ["a/scan.ply", "b/Scan.ply", "x/a/scan.ply", "a_scan.ply", "c/one.obj", "c/one.ply", "two.ply", "./two.ply"]
    names = [take.name for take in name_takes([Path(path) for path in paths])]
    assert names == ["a_scan_2", "b_Scan", "a_scan_3", "a_scan", "one_obj", "one_ply", "two"]


def test_the_launcher_runs_the_command_line(tmp_path):
    # As `blender -b --python` does: run as __main__, with the script's folder not on the path.
    command = [sys.executable, "-P", ROOT / "volpose_addon/launcher.py", "--", "rig", "absent.ply", "--out", "."]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 1 and "absent.ply does not exist" in done.stderr


@pytest.mark.parametrize(
    ("name", "unit"),
    [("liam/liam_0120.obj", "mm"), ("dancer/dancer_fr0005.obj", "m"), ("loot_dense/loot_0001.ply", "m")],
)
def test_real_scans_stand_on_their_feet(bpy, real_scans, tmp_path, name, unit):
    assert rig(real_scans / name, "--out", tmp_path, "--format", "json") == 0
    (path,) = tmp_path.glob("*.json")
    result, joints = json.loads(path.read_text()), joints_in(path)
    assert (result["unit"], result["up"]) == (unit, "y")
    heights = [joints[joint][1] for joint in ("left_ankle", "left_knee", "pelvis", "neck", "head")]
    assert heights == sorted(heights)


def settings_table():
    """The manual's table of settings, in Markdown."""
    rows = ["| Flag | In the panel | Values | Default | Meaning |", "|---|---|---|---|---|"]
    for name, declared in DECLARATIONS.items():
        values = f"`{flag('no_' + name)}` turns it off" if getattr(Settings(), name) is True else ""
        if declared.choices:
            values = ", ".join(f"`{choice}`" for choice in declared.choices)
        elif declared.limits:
            values = f"{declared.limits[0]:g} to {declared.limits[1]:g} {declared.unit}".strip()
        default = _shown(getattr(Settings(), name))
        rows.append(f"| `{flag(name)}` | {declared.label} | {values} | {default} | {declared.help}. |")
    return "\n".join(rows)


def test_the_manuals_table_of_settings_is_current():
    manual = (ROOT / "docs/command-line.md").read_text(encoding="utf-8")
    assert settings_table() in manual, f"Replace the table in docs/command-line.md with:\n{settings_table()}"


def test_wildcards_are_expanded_once_for_all_jobs(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    Path("day [2]").mkdir()
    for name in ("day [2]/b.ply", "day [2]/a.ply", "day [2]/._a.ply", "day [2]/c.obj", "-d.xyz"):
        Path(name).touch()
    make_folder = commands._make_folder
    monkeypatch.setattr(commands, "_make_folder", lambda out: (make_folder(out), Path("day [2]/0.ply").touch()))
    assert rig("day [2]/*.ply", "??.xyz", "*.pcd", "--out", "out", "--format", "json", "--jobs", "2") == 1
    lines = capfd.readouterr().err.splitlines()
    names = ["a.ply", "b.ply", "-d.xyz", "No file matches *.pcd"]
    assert all(name in line for name, line in zip(names, lines, strict=True))


@pytest.mark.parametrize("command", ["calibrate", "fuse"])
def test_recordings_take_wildcards_too(tmp_path, capfd, command):
    (tmp_path / "left.mkv").touch()
    assert main([command, str(tmp_path / "*.mkv"), "--out", str(tmp_path / "out.json")]) == 1
    assert "left.mkv" in capfd.readouterr().err


@pytest.mark.parametrize("unbuffered", ["", "1"])
def test_a_closed_pipe_is_no_failure(tmp_path, unbuffered):
    reader, writer = os.pipe()
    os.close(reader)
    start = {"cwd": ROOT, "stdout": writer, "env": os.environ | {"PYTHONUNBUFFERED": unbuffered}, "timeout": 120}
    for arguments in (["--help"], ["board", "--out", tmp_path / "board.pdf"]):
        done = subprocess.run([*VOLPOSE, *arguments], stderr=subprocess.PIPE, **start)
        assert (done.returncode, done.stderr) == (0, b"")
    os.close(writer)
    assert (tmp_path / "board.pdf").exists()


def test_a_batch_outlives_the_reader_of_its_output(write_cloud, tmp_path):
    reader, writer = os.pipe()
    os.close(reader)
    inputs = [tmp_path / "absent.ply", write_cloud(tmp_path / "good.ply")]
    command = [*VOLPOSE, "rig", *inputs, "--out", tmp_path, "--format", "json", "--jobs", "1"]
    assert subprocess.run(command, cwd=ROOT, stdout=writer, stderr=writer, timeout=120).returncode == 1
    os.close(writer)
    assert "pelvis" in joints_in(tmp_path / "good.json")


@pytest.mark.skipif(os.name == "nt", reason="Windows has no SIGPIPE")
@pytest.mark.parametrize(
    "work",
    ["sys.exit(commands.main(['--help']))", "w = client.Worker(); w.process.kill(); w.process.wait(); w.request(1)"],
)
def test_a_closed_pipe_does_not_kill_blender_which_leaves_sigpipe_fatal(work):
    reader, writer = os.pipe()
    os.close(reader)
    script = (
        "import signal, sys; from volpose_addon.cli import commands; from volpose_addon.worker import client\n"
        f"signal.signal(signal.SIGPIPE, signal.SIG_DFL)\ntry: {work}\nexcept commands.VolPoseError: pass"
    )
    assert subprocess.run([sys.executable, "-c", script], cwd=ROOT, stdout=writer, timeout=120).returncode == 0
    os.close(writer)
