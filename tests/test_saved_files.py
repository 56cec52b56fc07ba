"""Files as other tools write them, from the command line to the joints."""

import json
import struct
import zlib

import cv2
import numpy as np
import pytest

from volpose_addon.cli import main
from volpose_addon.core.geometry.point_cloud import sample as spread
from volpose_addon.core.model.skeleton import PAPER_JOINTS

FAR = np.array([4_500_000.25, 650_000.5, 0])
RGB = ("red", "green", "blue")
KINDS = {"u1": "uchar", "u2": "ushort", "f4": "float", "f8": "double"}


def rows(table, layout, end="\n"):
    return "".join(layout % tuple(row) + end for row in table.tolist()).encode()


def ply(points, values, names=RGB, kind="u1", order="<", end="\n", faces=(), comments=()):
    encoding = {"<": "binary_little_endian", ">": "binary_big_endian", "": "ascii"}[order]
    header = ["ply", f"format {encoding} 1.0", *comments, f"element vertex {len(points)}"]
    header += [f"property double {name}" for name in "xyz"] + [f"property {KINDS[kind]} {name}" for name in names]
    header += [f"element face {len(faces)}", "property list uchar int vertex_indices", "end_header", ""]
    table = np.zeros(len(points), [("xyz", f"{order}f8", 3), ("more", order + kind, len(names))])
    table["xyz"], table["more"] = points, values
    body = table.tobytes() if order else rows(np.c_[points, values], "%.4f %.4f %.4f" + " %g" * len(names), end)
    return end.join(header).encode() + body + b"".join(struct.pack("<B3i", 3, *face) for face in faces)


def splats(cloud):
    values = np.c_[(cloud.colours / 255 - 0.5) / 0.282095, np.full(len(cloud.points), 4)]
    return ply(cloud.points, values, ("f_dc_0", "f_dc_1", "f_dc_2", "opacity"), "f4")


def textured(mesh, name):
    return ply(mesh.points, 0.5, ("s", "t"), "f4", faces=mesh.faces, comments=[f"comment TextureFile {name}"])


def organised(cloud, encoding, end):
    table = np.full((2 * len(cloud.points), 4), np.nan, "<f4")
    table[::2, :3], table.view("<u4")[::2, 3] = cloud.points, cloud.colours.astype("<u4") @ [1 << 16, 1 << 8, 1]
    header = ["FIELDS x y z rgb", "SIZE 4 4 4 4", "TYPE F F F F", f"WIDTH {len(cloud.points)}", "HEIGHT 2"]
    body = table.tobytes() if encoding == "binary" else rows(table, "%.4f %.4f %.4f %.9g", end)
    return end.join([*header, f"DATA {encoding}", ""]).encode() + body


def obj(mesh, shift=0, end="\n", top=""):
    points = rows(np.c_[mesh.points + shift, mesh.colours / 255], "v" + " %.4f" * 6, end)
    return top.encode() + points + f"vt 0 0{end}".encode() + rows(mesh.faces + 1, "f %d/1 %d/1 %d/1", end)


def xyz(cloud, between, top="", shift=0):
    return top.encode() + rows(np.c_[cloud.points + shift, cloud.colours], between.join(3 * ["%.4f"] + 3 * ["%d"]))


CLOUDS = {
    "far big-endian 16-bit Zoë.PLY": lambda c: ply(c.points + FAR, c.colours * 257.0, kind="u2", order=">"),
    "crlf floats.ply": lambda c: ply(c.points, c.colours / 255, kind="f4", order="", end="\r\n"),
    "cr diffuse.ply": lambda c: ply(c.points, c.colours, [f"diffuse_{n}" for n in RGB], order="", end="\r"),
    "cr binary.ply": lambda c: ply(c.points, c.colours, end="\r"),
    "splats.ply": splats,
    "cr text.pcd": lambda c: organised(c, "ascii", "\r"),
    "cr binary.PCD": lambda c: organised(c, "binary", "\r"),
    "far commas.xyz": lambda c: xyz(c, ",", "X,Y,Z,R,G,B\n", FAR),
    "semicolons.XYZ": lambda c: xyz(c, ";", "A scan\n\n").replace(b".", b","),
}
MESHES = {
    "textured.ply": lambda m: textured(m, "skin é.png"),
    "missing texture.ply": lambda m: textured(m, "gone.png"),
    "far.OBJ": lambda m: obj(m, FAR),
    "cr.obj": lambda m: obj(m, end="\r"),
    "bom.obj": lambda m: obj(m, top="\ufeff"),
    "missing texture.obj": lambda m: obj(m, top="mtllib skin.mtl\nusemtl gone\n"),
}


@pytest.fixture(scope="module")
def cloud(sample):
    return spread(sample, 30_000)


@pytest.fixture
def folder(tmp_path):
    (folder := tmp_path / "scans é").mkdir()
    picture = cv2.imencode(".png", np.full((4, 4, 3), (140, 170, 220), np.uint8))[1].tobytes()
    (folder / "skin é.png").write_bytes(picture)
    header = b"IHDR" + struct.pack(">II", 500_000, 500_000) + picture[24:29]
    (folder / "vast.png").write_bytes(picture[:12] + header + struct.pack(">I", zlib.crc32(header)) + picture[33:])
    (folder / "skin.mtl").write_text("newmtl gone\nmap_Kd gone.png\nnewmtl vast\nmap_Kd vast.png\n")
    return folder


def rig(path, content, formats="json"):
    path.write_bytes(content)
    return main(["rig", str(path), "--out", str(path.parent / "out"), "--format", formats, "--no-fingers"])


def gap(path, expected):
    result = json.loads((path.parent / "out" / f"{path.stem}.json").read_text())
    found = dict(zip(result["joint_names"], np.array(result["positions"][0]) - FAR * ("far" in path.name), strict=True))
    return np.mean([np.linalg.norm(found[joint] - expected[joint]) for joint in PAPER_JOINTS])


@pytest.mark.parametrize("name", CLOUDS)
def test_a_cloud_gives_the_same_points_colours_and_joints_however_it_was_saved(folder, cloud, sample_joints, name):
    from volpose_addon.formats.scans.readers import read_scan

    assert rig(folder / name, CLOUDS[name](cloud)) == 0
    assert gap(folder / name, sample_joints) < 0.015
    read = read_scan(folder / name)
    known = np.isfinite(read.points).all(axis=1)
    assert np.abs(read.points[known] - FAR * ("far" in name) - cloud.points).max() < 1e-4
    assert np.array_equal(read.colours[known], cloud.colours)


@pytest.mark.parametrize("name", MESHES)
def test_a_mesh_gives_the_same_joints_and_shape_however_it_was_saved(bpy, folder, sample, sample_joints, name):
    from volpose_addon.scene.mesh_extraction import world_points

    assert rig(folder / name, MESHES[name](sample), "json,blend" if "far" in name else "json") == 0
    assert gap(folder / name, sample_joints) < 0.015
    bpy.ops.volpose.import_scan(filepath=str(folder / name))
    points = world_points(bpy.context.selected_objects)
    assert np.abs(points - points[0] - (sample.points - sample.points[0])).max() < 3e-4


@pytest.mark.parametrize(
    ("name", "content", "said"),
    [
        ("a.ply", b"ply\nformat ascii 1.0\nelement vertex 100000001\nend_header\n", "limit of 100,000,000"),
        ("a.ply", b"ply\nformat ascii 1.0\nelement vertex 3\nelement face 50000001\nend_header\n", "50,000,000"),
        ("a.pcd", b"FIELDS x y z\nSIZE 4 4 4\nTYPE F F F\nWIDTH 20000\nHEIGHT 20000\nDATA binary\n", "limit"),
        ("a.pts", b"99999999999\n0 0 0\n", "a.pts"),
        ("a.stl", bytes(80) + struct.pack("<I", 4_000_000_000) + bytes(50), "a.stl"),
    ],
    ids=range(5),
)
def test_a_header_that_claims_too_much_is_refused(bpy, folder, capfd, name, content, said):
    assert rig(folder / name, content) == 1
    error = capfd.readouterr().err
    assert said in error and "memory" not in error and "report it" not in error


def test_a_texture_that_claims_too_much_is_refused(folder, sample, capfd):
    assert rig(folder / "a.ply", textured(sample, "vast.png")) == 1
    assert rig(folder / "b.obj", obj(sample, top="mtllib skin.mtl\nusemtl vast\n")) == 1
    assert capfd.readouterr().err.count("vast.png") == 2
