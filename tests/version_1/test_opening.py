"""What the first release stored opens whole. That release itself writes it, from the project's history."""

import io
import json
import os
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import numpy as np
import pytest

from volpose_addon.cli import main
from volpose_addon.formats.rgbd.camera_rig import read_camera_rig
from volpose_addon.formats.settings_file import read_settings_file
from volpose_addon.formats.takes.virtual_take import open_source

RELEASE = "142eb9e"
ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    archive = shutil.which("git") and subprocess.run(["git", "archive", RELEASE], cwd=ROOT, capture_output=True).stdout
    if not archive:
        pytest.skip(f"this checkout lacks commit {RELEASE}")
    release, folder = tmp_path_factory.mktemp("release"), tmp_path_factory.mktemp("stored")
    with tarfile.open(fileobj=io.BytesIO(archive)) as files:
        files.extractall(release, filter="data")
    for network in ROOT.glob("volpose_addon/assets/*.tflite"):
        shutil.copy(network, release / "volpose_addon/assets")
    command = [sys.executable, Path(__file__).with_name("write.py"), folder]
    done = subprocess.run(command, env=os.environ | {"PYTHONPATH": str(release)}, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return folder


@pytest.fixture
def opened(bpy, stored):
    def open_file(name):
        bpy.ops.wm.open_mainfile(filepath=str(stored / name))
        return json.loads((stored / "facts.json").read_text())

    yield open_file
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)


def test_a_corrected_scan_is_up_to_date_and_can_be_corrected_bound_and_exported(bpy, opened, tmp_path):
    from volpose_addon.scene import characters, rigs
    from volpose_addon.scene.mesh_extraction import world_points

    facts, character = opened("scan.blend"), bpy.data.objects["Sample Character"]
    rig, (skin,) = characters.linked(character, "rig"), characters.skins_of(character)
    assert not rigs.is_stale(rig) and not characters.is_behind(character, rig.volpose.settings)
    assert rigs.read_settings(rig.volpose.settings).slab == 0.04 and list(rigs.pins_of(rig)) == ["left_knee"]
    before = world_points([skin])
    skin.vertex_groups["mixamorig:Spine"].add([0], 0.25, "REPLACE")
    assert bpy.ops.volpose.pin(joint="right_elbow") == bpy.ops.volpose.rebind() == {"FINISHED"}
    assert skin.vertex_groups["mixamorig:Spine (edited)"].weight(0) == 0.25
    assert not any(group.name.endswith(".001") for group in skin.vertex_groups)
    assert np.allclose(character.pose.bones["mixamorig:LeftLeg"].head, facts["knee"], atol=1e-4)
    assert np.abs(world_points([skin])[: len(before)] - before).max() < 1e-3
    assert skin.vertex_groups["mixamorig:Head"].lock_weight
    assert bpy.ops.volpose.export(filepath=str(tmp_path / "hero.glb")) == {"FINISHED"}


def test_a_take_plays_its_frames_and_keeps_its_pin_through_another(bpy, opened):
    from volpose_addon.scene.sequence import captures, takes

    def wrist():
        bpy.context.scene.frame_set(67)
        return np.array(bpy.context.object.pose.bones["mixamorig:LeftHand"].head)

    facts, take = opened("take.blend"), takes.take_in_hand(bpy.context)
    assert list(captures.source_of(bpy.data.objects["walk"]).numbers) == [0, 33, 67, 100, 133, 167]
    assert np.allclose(wrist(), facts["wrist"], atol=1e-5) and takes.pins_of(take) == [(67, "")]
    bpy.context.scene.cursor.location = bpy.context.object.pose.bones["mixamorig:RightHand"].head
    assert bpy.ops.volpose.pin_frame(joint="right_wrist") == {"FINISHED"}
    assert takes.pins_of(take) == [(67, "left_wrist"), (67, "right_wrist")]
    assert np.linalg.norm(wrist() - facts["wrist"]) < 0.003 and take.volpose_take.saved_edits is None


def test_finished_takes_stay_finished_and_a_stopped_one_resumes(stored, monkeypatch, capfd):
    monkeypatch.chdir(stored)
    assert main(["rig", "scan.ply", "walk", "pair", "--out", "rigs", "--jobs", "1"]) == 0
    assert "3 skipped" in capfd.readouterr().out and (stored / "stopped/steps.resume.npz").exists()
    assert main(["rig", "steps", "--out", "stopped", "--format", "json"]) == 0
    assert json.loads((stored / "stopped/steps.json").read_text())["frames"] == list(range(6))


def test_a_result_has_the_fields_that_it_had(stored, tmp_path):
    assert main(["rig", str(stored / "scan.ply"), "--out", str(tmp_path), "--format", "json"]) == 0
    old, new = (json.loads((folder / "scan.json").read_text()) for folder in (stored / "rigs", tmp_path))
    numbers = ("positions", "rotations", "confidence")
    assert all(np.shape(new[key]) == np.shape(old[key]) if key in numbers else new[key] == old[key] for key in old)
    assert np.linalg.norm(np.subtract(new["positions"], old["positions"]), axis=2).mean() < 0.01


def test_settings_a_camera_rig_and_a_take_file_are_read(stored):
    assert read_settings_file(stored / "settings.json")["slab"] == 0.04
    (camera,) = (rig := read_camera_rig(stored / "rig.json")).cameras
    assert (camera.name, camera.serial, camera.lens.width, rig.room.volume[1, 2]) == ("left", "17", 640, 2)
    second = open_source(stored / "rigs/pair_2.take")
    assert list(second.numbers) == [0, 1] and second.read(1).points[:, 0].min() > 1
