"""Gaussian splats stay splats, through the command line, the panel and the API."""

import shutil
from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from volpose_addon import api
from volpose_addon.cli import main
from volpose_addon.core.body_model.sample import sample_figure, sample_pose
from volpose_addon.core.body_model.template import JOINT
from volpose_addon.core.geometry.point_cloud import sample
from volpose_addon.formats.scans.packed_splats import BASE, ROTATION, SCALE
from volpose_addon.formats.scans.splats import columns, read_splats, write_splats

XYZ, TO_FILE = tuple("xyz"), np.array([[1.0, 0, 0], [0, 0, -1], [0, 1, 0]])  # -Y up
TURN = Rotation.from_euler("z", 0.6)


def write_splat(path, shift=0.0):
    """With one in ten too faint to be in the scan."""
    cloud = sample(sample_figure(), 20_000)
    values = {XYZ: (cloud.points + np.array([shift, 0, 0])) @ TO_FILE.T, BASE: (cloud.colours / 255 - 0.5) / 0.282}
    values |= {SCALE: [[-5, -5.5, -8]], ROTATION: [[1, 0, 0, 0]], ("opacity",): np.arange(20_000)[:, None] % 10 * 9 - 5}
    splats = np.zeros(20_000, [(name, "<f4") for names in values for name in names] + [("id", "<i4")])
    for names, table in values.items():
        for name, column in zip(names, np.transpose(table), strict=True):
            splats[name] = column
    splats["id"] = np.arange(20_000)
    path.parent.mkdir(exist_ok=True)
    write_splats(path, splats, [splats])
    return path


def check_head_is_turned(source, written):
    before, after = read_splats(source), read_splats(written)
    old, new = (columns(each, XYZ) @ TO_FILE for each in (before, after))
    head, neck = old[:, 2] > old[:, 2].max() - 0.12, sample_pose().joints[JOINT["head"]]
    assert np.abs(new[head] - neck - TURN.apply(old[head] - neck)).max() < 0.02
    turns = Rotation.from_quat(np.roll(columns(after, ROTATION)[head], -1, axis=1))
    assert turns.as_rotvec() @ TO_FILE == pytest.approx(np.tile(TURN.as_rotvec(), (head.sum(), 1)), abs=0.03)
    body = old[:, 2] < 1.3
    assert columns(after, [*XYZ, *SCALE, *ROTATION])[body] == pytest.approx(
        columns(before, [*XYZ, *SCALE, *ROTATION])[body], abs=1e-3
    )
    assert all((after[name] == before[name]).all() for name in (*BASE, "opacity", "id"))


def test_a_rigged_splat_is_posed_in_the_panel_after_its_project_has_moved(bpy, scene, tmp_path):
    from mathutils import Matrix

    source = write_splat(tmp_path / "project/person.ply")
    assert main(["rig", str(source), "--out", str(source.parent / "rigs"), "--format", "blend"]) == 0
    moved = shutil.move(source.parent, tmp_path / "moved")
    bpy.ops.wm.open_mainfile(filepath=str(moved / "rigs/person.blend"))
    head = bpy.context.object.pose.bones["mixamorig:Head"]
    head.matrix = Matrix.Translation(head.head) @ Matrix(TURN.as_matrix()).to_4x4() @ head.matrix.to_3x3().to_4x4()
    head.keyframe_insert("rotation_quaternion", frame=2)
    assert bpy.ops.volpose.export(filepath=str(tmp_path / "posed.ply")) == {"FINISHED"}
    check_head_is_turned(moved / "person.ply", tmp_path / "posed_ply/posed_0002.ply")
    with pytest.raises(RuntimeError, match="is an input"):
        bpy.ops.volpose.export(filepath=str(moved / "person.ply"))


def test_a_take_of_splats_is_written_as_splats(bpy, scene, tmp_path):
    files = [write_splat(tmp_path / f"walk/f_{number}.ply", 0.02 * number) for number in (3, 4, 5)]
    assert main(["rig", str(files[0].parent), "--out", str(tmp_path), "--format", "ply", "--in-place"]) == 0
    before, after = read_splats(files[2]), read_splats(tmp_path / "walk_ply/walk_0005.ply")
    shifts = columns(after, XYZ) - columns(before, XYZ)
    assert after.dtype == before.dtype and np.ptp(shifts, axis=0).max() < 0.001 and shifts[:, 0].mean() < -0.07


def test_the_api_poses_a_splat(tmp_path):
    rigged = api.rig(api.read(source := write_splat(tmp_path / "person.ply")))
    rotations = rigged.rotations.copy()
    rotations[0, JOINT["head"]] = TO_FILE @ TURN.as_matrix() @ TO_FILE.T @ rotations[0, JOINT["head"]]
    (written,) = api.pose_splats(source, rigged, replace(rigged, rotations=rotations), tmp_path / "out/posed.ply")
    check_head_is_turned(source, written)
