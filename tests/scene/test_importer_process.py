"""No file can take the artist's Blender down."""

import pytest

from volpose_addon.cli import main


@pytest.fixture
def damaged(bpy, tmp_path):
    """An Alembic cache whose header is whole, but whose samples are overwritten."""
    bpy.ops.mesh.primitive_uv_sphere_add()
    bpy.ops.wm.alembic_export(filepath=str(path := tmp_path / "cut.abc"), start=1, end=2, as_background_job=False)
    data = path.read_bytes()
    path.write_bytes(data[: len(data) // 2])
    return path


def test_a_damaged_cache_is_one_sentence_and_leaves_the_scene_alone(bpy, census, damaged):
    before = census()
    with pytest.raises(RuntimeError, match=r"cut\.abc: .* export it again"):
        bpy.ops.volpose.import_sequence(filepath=str(damaged))
    assert census() == before


def test_a_batch_goes_on_after_it(bpy, damaged, write_cloud, tmp_path, capfd):
    scans = [damaged, write_cloud(tmp_path / "a.ply")]
    assert main(["rig", *map(str, scans), "--out", str(tmp_path), "--format", "json", "--jobs", "1"]) == 1
    assert (tmp_path / "a.json").exists() and capfd.readouterr().err.count("export it again") == 1


def test_a_crash_of_the_importer_is_survived_and_the_next_file_is_read(bpy, tmp_path, monkeypatch):
    from volpose_addon.scene.trial_import import read_with_blender
    from volpose_addon.worker.client import Worker

    bpy.ops.mesh.primitive_cube_add()
    bpy.ops.wm.stl_export(filepath=str(path := tmp_path / "cube.stl"))
    with monkeypatch.context() as patch, pytest.raises(RuntimeError, match="crashes on this file"):
        patch.setattr(Worker, "request", lambda worker, *_: worker.process.kill())
        bpy.ops.volpose.import_scan(filepath=str(path))
    assert len(read_with_blender(path).faces) == 12
