"""Text clouds with words in them, LAS, OFF and zips."""

import io
import zipfile

import laspy
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from volpose_addon.core.model.errors import VolPoseError
from volpose_addon.formats.inputs import ALL_SUFFIXES, is_sequence
from volpose_addon.formats.scans.readers import read_scan
from volpose_addon.formats.takes.virtual_take import open_source
from volpose_addon.formats.zips import clear_unpacked, is_unpacked


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("x,y,z,red,green,blue,Remarks", "{},{},{},{},{},{},checked"),
        ("Name;X (m);Y (m);Z (m);R;G;B;Note\n;m;m;m;;;;", "P 1;{};{};{};{};{};{};"),
        ("Class\tx\ty\tz\tr\tg\tb", "\t{}\t{}\t{}\t{}\t{}\t{}"),
        ("x,y,z,note,r,g,b", '{},{},{},"left, 2 or 3",{},{},{}'),
        ("// X Y Z R G B Label", " {}  {} {} {} {} {} arm"),
        ("A scan", "P7,{},{},{},{},{},{},ok"),
    ],
)
@pytest.mark.parametrize(("name", "encoding"), [("a.csv", "utf-8"), ("a.txt", "utf-16")])
def test_columns_of_words_are_passed_over(read, points, colours, header, row, name, encoding):
    rows = [row.format(*map(float, point), *colour) for point, colour in zip(points, colours, strict=True)]
    cloud = read(name, "\r\n".join([header, *rows, ""]).encode(encoding))
    assert_array_equal(cloud.points, points)
    assert_array_equal(cloud.colours, colours)


def test_remarks_on_some_rows_lose_no_point_and_a_missing_number_is_named(read, refusal, survives_damage):
    table = "x,y,z,note\n1,2,3,first\n4,5,6,\n7,8,9\n"
    assert read("a.asc", table).points.tolist() == [[1, 2, 3], [4, 5, 6], [7, 8, 9]]
    assert "line 5" in refusal("a.csv", table + "1,,3,\n")
    assert "line 2" in refusal("a.csv", table.replace("1,2", "n/a,2"))
    survives_damage("a.csv", table.encode())


@pytest.mark.parametrize("name", ["a.las", "a.laz"])
def test_las_keeps_survey_coordinates_and_colour(read, refusal, points, colours, name):
    far, stream = points + np.array([665_187.0, 5_648_349.0, 0]), io.BytesIO()
    las = laspy.create(point_format=2)
    las.header.offsets, las.header.scales = far[0], np.full(3, 1e-4)
    las.x, las.y, las.z = far.T
    las.red, las.green, las.blue = 257 * colours.T.astype(np.uint16)
    las.write(stream, do_compress=name == "a.laz")
    cloud = read(name, stream.getvalue())
    assert_allclose(cloud.points, far, atol=1e-4, rtol=0)
    assert_array_equal(cloud.colours, colours)
    assert "cut short" in refusal(name, stream.getvalue()[:-130])


def test_off(read, survives_damage):
    off = "COFF\n# a\n4 1 0\n0 0 0 255 0 0 255\n1 0 0 0 9 0 255\n1 1 0 0 0 0 255\n0 1 0 0 0 0 255\n4 0 1 2 3 1 0 0\n"
    mesh = read("a.off", off)
    assert mesh.faces.tolist() == [[0, 1, 2], [0, 2, 3]] and mesh.colours[:2].tolist() == [[255, 0, 0], [0, 9, 0]]
    assert read("a.off", "OFF3 1 0\r0 0 0\r1 0 0\r0 1 0\r3 0 1 2").faces.tolist() == [[0, 1, 2]]
    survives_damage("a.off", off.encode())


def test_numbered_text_files_are_frames_unless_they_lie_beside_others(tmp_path):
    for number in (1, 2):
        (tmp_path / f"pose_{number}.txt").write_text("1 2 3\n")
    assert open_source(tmp_path).files[1].suffix == ".txt"
    for number in (1, 2):
        (tmp_path / f"f_{number}.xyz").write_text("1 2 3\n")
    assert open_source(tmp_path).files[1].suffix == ".xyz" and not open_source(tmp_path).notes


def zipped(path, files):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return path


def test_a_zip_of_a_scan_or_of_frames(tmp_path):
    one = zipped(tmp_path / "one.zip", {"a/scan.xyz": "1 2 3", "__MACOSX/a/._scan.xyz": "", "1.txt": "", "2.txt": ""})
    assert not is_sequence(one) and read_scan(one).points.tolist() == [[1, 2, 3]]
    take = zipped(tmp_path / "walk.zip", {f"../out\\f_{number}.xyz": f"{number} 0 0" for number in (4, 5)})
    source = open_source(take)
    assert is_sequence(take) and (source.name, source.numbers) == ("walk", [4, 5]) and source.read(5).points[0, 0] == 5
    assert is_unpacked(source.files[4].resolve())
    clear_unpacked()
    assert not source.files[4].exists()


def test_zips_that_are_refused(tmp_path, monkeypatch):
    with pytest.raises(VolPoseError, match=rf"a.zip holds no scan.*{ALL_SUFFIXES[0]}"):
        read_scan(zipped(tmp_path / "a.zip", {"a.doc": "1"}))
    monkeypatch.setattr("volpose_addon.formats.zips.SMALL", 1000)
    with pytest.raises(VolPoseError, match="over the limit"):
        read_scan(zipped(tmp_path / "b.zip", {"a.xyz": " " * 1_000_000}))
    (tmp_path / "c.zip").write_bytes((tmp_path / "b.zip").read_bytes()[:-30])
    with pytest.raises(VolPoseError, match="cut short"):
        read_scan(tmp_path / "c.zip")
