import json
import signal
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from volpose_addon.cli import main
from volpose_addon.cli.takes import name_takes
from volpose_addon.core.body_model.template import JOINT


def rig(*arguments):
    return main(["rig", *map(str, arguments)])


def test_the_json_keeps_gaps_bridges_damage_and_is_in_the_files_coordinates(results, pose_at):
    result = json.loads((results / "wave.json").read_text())
    assert (result["fps"], result["unit"], result["up"]) == (29.97, "mm", "y")
    assert result["frames"] == [7, 8, 9, 10, 11, 12, 14, 15, 16, 17, 18, 19]
    (bridged,) = result["bridged_frames"]
    assert bridged["frame"] == 16 and "f_16.ply is cut short" in bridged["reason"]
    assert result["doubtful_frames"] == [16] and result["surface_distance"][8] is None
    wrists = np.array(result["positions"])[:, JOINT["left_wrist"]]
    truth = np.array([pose_at(number).joints[JOINT["left_wrist"]] for number in result["frames"]])
    assert np.linalg.norm(wrists - 1000 * truth[:, [0, 2, 1]] * [1, 1, -1], axis=1).max() < 30


def test_an_export_carries_every_frame_at_the_takes_rate(results):
    lines = (results / "wave.bvh").read_text().partition("MOTION")[2].split("\n")
    assert lines[1] == "Frames: 13" and float(lines[2].split()[-1]) == pytest.approx(1 / 29.97, rel=1e-4)
    assert len(set(lines[3:16])) == 13


def test_the_report_plots_shows_and_names(results):
    page = (results / "wave.html").read_text()
    assert page.count("<svg") == 2 and "data:image/jpeg" in page and "f_16.ply is cut short" in page


def test_the_report_keeps_users_text_as_text(sample, tmp_path):
    from volpose_addon.core.model.motion import Motion
    from volpose_addon.core.pipeline import Session
    from volpose_addon.core.tracking.track import Track
    from volpose_addon.export.report import write_report

    estimate = Session(sample).solve()
    track = Track(Motion.still(estimate.joints), 0, estimate, np.zeros(1), {})
    (model := tmp_path / "a.glb").write_bytes(b"</script><b>")
    faulty = replace(track, faults={1: "<b>1</b>.ply is empty"})
    write_report(tmp_path / "Tom & Zoë.html", faulty, lambda _: sample, model, None)
    page = (tmp_path / "Tom & Zoë.html").read_text(encoding="utf-8")
    assert "<b>" not in page and "&lt;b&gt;1" in page and "<h1>Tom &amp; Zoë</h1>" in page


def test_an_interrupted_run_resumes_but_not_after_a_change(frames, results, tmp_path, stop_at, capfd):
    command = [frames, "--out", tmp_path / "out", "--format", "json", "--fps", "29.97"]
    stop_at(0.4, lambda: signal.raise_signal(signal.SIGINT))
    assert rig(*command) == 130
    assert [path.name for path in (tmp_path / "out").iterdir()] == ["wave.resume.npz"]
    stop_at(2, None)
    assert rig(*command, "--no-symmetric") == 1
    kept = (frames / "f_9.ply").read_bytes()
    (frames / "f_9.ply").write_bytes((frames / "f_8.ply").read_bytes())
    assert rig(*command) == 1
    assert capfd.readouterr().err.count("have changed") == 2
    (frames / "f_9.ply").write_bytes(kept)
    shares = []
    stop_at(0.01, lambda: shares.append(1))
    assert rig(*command) == 0
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == [".volpose", "wave.json"]
    resumed, whole = (json.loads((folder / "wave.json").read_text()) for folder in (tmp_path / "out", results))
    assert len(shares) < 20 and np.abs(np.subtract(resumed["positions"], whole["positions"])).max() < 5


def test_a_range_of_a_series_is_solved_onto_an_actor(bpy, scene, frames, results, tmp_path, miss):
    from volpose_addon.scene.sequence import takes

    before = (results / "wave.blend").read_bytes()
    options = ["--sequence", "--frames", "8-10", "--actor", results / "wave.blend", "--out", tmp_path]
    assert rig(frames / "f_12.ply", *options) == 0
    assert (results / "wave.blend").read_bytes() == before
    new, old = (json.loads((folder / "wave.json").read_text()) for folder in (tmp_path, results))
    lengths = [
        np.linalg.norm(at[1:] - at[old["parents"][1:]], axis=1)
        for at in np.array([r["positions"][0] for r in (new, old)])
    ]
    assert new["frames"] == [8, 9, 10] and np.allclose(*lengths, atol=0.01)
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "wave.blend"))
    take = takes.take_in_hand(bpy.context)
    assert len(bpy.data.armatures) == 1 and len(takes.takes_of(take.volpose_take.character)) == 2
    assert take.frame_range[:] == (8, 10) and miss(8, 10) < 0.03


def test_a_folder_to_json_never_imports_blender(frames, tmp_path):
    script = "import sys; from volpose_addon.cli import main; sys.exit(main(sys.argv[1:]) or 'bpy' in sys.modules)"
    options = ["--out", tmp_path, "--format", "json", "--frames", "14-17", "--method", "geometric"]
    command = [sys.executable, "-c", script, "rig", frames, *options]
    done = subprocess.run(command, cwd=Path(__file__).parents[3], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "") and "Frame 16: f_16.ply is cut short" in done.stdout


def test_takes_are_named_by_folder_or_series_and_a_glob_is_one_take(frames):
    dotted = frames.rename(frames.with_name("take.02"))
    assert [take.name for take in name_takes([dotted, dotted / "f_7.ply"])] == ["take.02", "f_7"]
    assert [take.name for take in name_takes(sorted(dotted.iterdir()), as_frames=True)] == ["take.02"]


@pytest.mark.parametrize("option", [["--fps", "0"], ["--fps", "nan"], ["--frames", "9-2"], ["--jobs", "0"]])
def test_wrong_usage(tmp_path, option):
    assert rig("take", "--out", tmp_path, *option) == 2


@pytest.mark.parametrize(
    ("option", "said"),
    [
        (["--frames", "30-40"], "from 7 to 19"),
        (["--frames", "16"], "cut short"),
        (["--actor", "absent.blend"], "--actor"),
    ],
)
def test_a_take_that_cannot_be_done_says_why(scene, frames, tmp_path, capfd, option, said):
    assert rig(frames, "--out", tmp_path / "out", *option) == 1
    assert said in capfd.readouterr().err and not list((tmp_path / "out").iterdir())


def test_the_rate_its_origin_and_the_files_left_out_are_said(frames, tmp_path, capfd):
    for file in list(frames.iterdir()):
        file.rename(frames / f"10-15-{57 + int(file.stem[2:]) / 10:06.3f}.ply")
    (frames / "room.ply").touch()
    assert rig(frames, "--out", tmp_path, "--format", "json", "--frames", "1-3") == 0
    said = capfd.readouterr().out
    assert "10 frames a second, from the frames' names" in said and "not of this series: room.ply" in said
    assert json.loads((tmp_path / "wave.json").read_text())["fps"] == 10
