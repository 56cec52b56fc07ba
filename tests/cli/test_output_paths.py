"""An input is never a target, and two runs never share a result."""

import json
import struct
import zlib

import numpy as np
import pytest

from volpose_addon.cli import main
from volpose_addon.core.model.errors import VolPoseError
from volpose_addon.formats.output_paths import claimed
from volpose_addon.formats.scans.readers import read_scan
from volpose_addon.formats.takes.virtual_take import open_source


def glb(document):
    text = json.dumps(document).encode()
    return b"glTF" + struct.pack("<III", 2, 20 + len(text), len(text)) + b"JSON" + text


NAMES_A_PNG = {
    "a.obj": b"mtllib b.mtl\n",
    "a.glb": glb({"images": [{"uri": "a.png"}]}),
    "a.gltf": json.dumps({"images": [{"uri": "a.png"}]}).encode(),
    "a.fbx": b"RelativeFilenameS\x05\0\0\0a.png",
    "a.ply": b"ply\ncomment TextureFile a.png\nend_header\n",
    "a/f_1.obj": b"mtllib c.mtl\n",
}


@pytest.mark.parametrize("overwrite", [[], ["--overwrite"]])
@pytest.mark.parametrize(
    ("name", "kind"), [("a.glb", "glb"), ("a.fbx", "fbx"), *((name, "png") for name in NAMES_A_PNG)]
)
def test_neither_a_scan_nor_a_file_that_it_names_is_replaced(tmp_path, capfd, name, kind, overwrite):
    (tmp_path / "a").mkdir()
    others = {"a.png": b"mine", "b.mtl": b"newmtl m\nmap_Bump -bm 2 a.png\n", "a/c.mtl": b"map_Kd ../a.png\n"}
    for file, content in (files := {name: NAMES_A_PNG[name]} | others).items():
        (tmp_path / file).write_bytes(content)
    scan = tmp_path / name.partition("/")[0]
    assert main(["rig", str(scan), "--out", str(tmp_path), "--format", kind, *overwrite]) == 1
    said = capfd.readouterr().err
    assert "is an input" in said and "--overwrite" not in said
    assert all((tmp_path / file).read_bytes() == content for file, content in files.items())


@pytest.mark.parametrize(("flag", "kind"), [("--actor", "blend"), ("--settings", "json")])
def test_nor_is_a_file_given_by_a_flag(write_cloud, tmp_path, capfd, flag, kind):
    (given := tmp_path / f"a.{kind}").write_text('{"views": 4}')
    arguments = ["rig", write_cloud(tmp_path / "a.ply"), "--out", tmp_path, flag, given, "--overwrite"]
    assert main([*map(str, arguments)]) == 1
    assert "is an input" in capfd.readouterr().err and given.read_text() == '{"views": 4}'


def test_a_take_that_another_run_is_writing_is_refused(rig, dates, write_cloud, tmp_path, capfd):
    scan = write_cloud(tmp_path / "a.ply")
    with claimed(tmp_path / "out", "A"):
        assert rig(scan, "--overwrite") == 1
    assert "Another run" in capfd.readouterr().err and not [*(tmp_path / "out").iterdir()]
    assert rig(scan) == 0 and dates().keys() == {"a.json"}


def test_takes_that_differ_in_any_byte_have_other_signatures(tmp_path):
    rng = np.random.default_rng(0)
    content, signatures = rng.bytes(300_000), set()
    for take, place in enumerate(rng.choice(len(content), 20, replace=False)):
        (folder := tmp_path / str(take)).mkdir()
        (folder / "f_1.ply").write_bytes(content[:place] + bytes([content[place] ^ 1]) + content[place + 1 :])
        signatures.add(open_source(folder).signature())
    assert len(signatures) == 20


def test_a_huge_texture_is_refused_from_its_header_and_a_missing_one_is_named(tmp_path):
    fields = "".join(f"property float {name}\n" for name in "xyzst")
    faces = "element face 1\nproperty list uchar int vertex_indices\nend_header\n"
    body = "0 0 0 0 0\n1 0 0 1 0\n0 1 0 0 1\n3 0 1 2\n"
    scan = tmp_path / "a.ply"
    scan.write_text(f"ply\nformat ascii 1.0\ncomment TextureFile a.png\nelement vertex 3\n{fields}{faces}{body}")
    assert read_scan(scan).missing == ("a.png",)
    header = b"IHDR" + struct.pack(">IIBBBBB", 20_000, 20_000, 1, 0, 0, 0, 0)
    png = b"\x89PNG\r\n\x1a\n\0\0\0\x0d" + header + struct.pack(">I", zlib.crc32(header)) + b"\0\0\0\0IDAT"
    (tmp_path / "a.png").write_bytes(png)
    with pytest.raises(VolPoseError, match=r"a\.png, of 400,000,000 pixels"):
        read_scan(scan)
