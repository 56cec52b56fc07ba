import os
import re
import shutil

import numpy as np
import pytest

from volpose_addon.cli.fingerprint import fingerprint
from volpose_addon.cli.takes import BatchOptions, Take
from volpose_addon.core.model.settings import Settings
from volpose_addon.export import preview as previews


@pytest.fixture
def scan(write_cloud, tmp_path):
    return write_cloud(tmp_path / "a.ply")


def test_a_rerun_does_only_what_is_left_and_ends_with_a_table(rig, dates, scan, tmp_path, capfd):
    assert rig(scan) == 0
    before, other = dates(), shutil.copy(scan, tmp_path / "b.ply")
    os.utime(scan, (0, 0))
    assert rig(scan, other, tmp_path / "absent.ply", "--jobs", 1) == 1
    assert dates().keys() == {"a.json", "b.json"} and before.items() <= dates().items()
    *table, total = capfd.readouterr().out.splitlines()[-5:]
    rows = [["Take", "Result"], ["a", "skipped"], ["b", "rigged"], ["absent", "failed"]]
    assert [row.split()[:2] for row in table] == rows and re.search(r"\d\.\d s  Metres, Z up", table[2])
    assert total == "1 of 3 takes rigged, 1 skipped, 1 failed."


def test_a_changed_input_or_setting_is_neither_skipped_nor_overwritten(rig, dates, scan, write_cloud, capfd):
    assert rig(scan) == 0
    before = dates()
    assert rig(scan, "--slab", 0.04) == rig(scan, "--preset", "vrm") == 1
    assert rig(write_cloud(scan, shift=0.5)) == 1
    assert dates() == before and capfd.readouterr().err.count("add --overwrite") == 3
    assert rig(scan, "--overwrite") == 0
    after = dates()
    assert after != before and rig(scan) == 0 and dates() == after


def test_an_edited_result_is_kept_and_a_missing_one_is_made(rig, scan, tmp_path, capfd):
    result, preview = tmp_path / "out/a.json", tmp_path / "out/a.png"
    assert rig(scan, "--format", "json,png") == 0
    result.write_text("mine")
    assert rig(scan) == 0 and "has been edited" in capfd.readouterr().out
    preview.unlink()
    assert rig(scan, "--format", "json,png") == 0
    assert preview.exists() and result.read_text() == "mine"


def test_a_take_stopped_between_its_files_is_finished_unless_they_were_edited(rig, dates, scan, tmp_path, monkeypatch):
    def stopped(*arguments):
        write(*arguments)
        raise KeyboardInterrupt

    write, preview = previews.write_preview, tmp_path / "out/a.png"
    with monkeypatch.context() as patch:
        patch.setattr(previews, "write_preview", stopped)
        assert rig(scan, "--format", "json,png") == 130
    ours = preview.read_bytes()
    preview.write_text("mine")
    assert rig(scan, "--format", "json,png") == 1 and preview.read_text() == "mine"
    preview.write_bytes(ours)
    assert rig(scan, "--format", "json,png") == 0 and dates().keys() == {"a.json", "a.png"}


def test_a_damaged_receipt_vouches_for_nothing(rig, dates, scan, tmp_path):
    assert rig(scan) == 0
    before = dates()
    for content in ("", "[]", '{"files": 3}', '{"formats": ["json"]}', '{"format_version": 2}'):
        (tmp_path / "out/.volpose/a.receipt").write_text(content)
        assert rig(scan) == 1 and dates() == before


@pytest.mark.parametrize(
    ("name", "part"), [("a.obj", "a.mtl"), ("a.obj", "a.png"), ("a.gltf", "a b.bin"), ("a.ply", "a.png"), ("", "2.ply")]
)
def test_every_file_of_an_input_counts_and_no_result_does(tmp_path, name, part):
    files = {
        "a.obj": "mtllib a.mtl\n",
        "a.mtl": "map_Kd a.png\n",
        "a.gltf": '{"buffers": [{"uri": "a%20b.bin"}]}',
        "a.ply": "ply\ncomment TextureFile a.png\nend_header\n",
    }
    for file, content in ({part: ""} | files).items():
        (tmp_path / file).write_text(content)
    take, order = Take("a", tmp_path / name, not name), BatchOptions(Settings(), tmp_path / "out", ("json",), False)
    before = fingerprint(take, order, ())
    order.folder.mkdir()
    (order.folder / "other.json").touch()
    (tmp_path / "a.json").touch()
    assert fingerprint(take, order, ["a.json"]) == before
    (tmp_path / part).write_text(files.get(part, "") + "\n")
    assert fingerprint(take, order, ["a.json"]) != before


def test_a_person_never_takes_another_inputs_name(rig, dates, sample, write_cloud, tmp_path, capfd):
    from volpose_addon.core.geometry.point_cloud import sample as spread

    points = spread(sample, 30_000).points
    pair = write_cloud(tmp_path / "a.ply", points=np.concatenate([points, points + np.array([2, 0, 0])]))
    assert rig(write_cloud(tmp_path / "a_1.ply"), pair, "--overwrite", "--jobs", 1) == 1
    assert dates().keys() == {"a_1.json"} and "a_1 would name both" in capfd.readouterr().err
