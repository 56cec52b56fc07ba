from contextlib import nullcontext

import cv2
import numpy as np
import pytest

from volpose_addon.core.model.errors import VolPoseError
from volpose_addon.core.model.frames import shape_only
from volpose_addon.formats.scans.obj import read_obj
from volpose_addon.formats.scans.readers import read_scan
from volpose_addon.formats.scans.words import Words
from volpose_addon.formats.takes.virtual_take import open_source

SQUARE = "v 0 0 0\nv 1 0 0\nv 1 1 0\nv 0 1 0\nvt 0 0\nvt 1 1\nvn 0 0 1\n"


@pytest.fixture
def read(tmp_path):
    def written(text):
        (tmp_path / "a.obj").write_bytes(text.encode())
        return read_scan(tmp_path / "a.obj")

    return written


@pytest.mark.parametrize(
    "faces",
    ["f 1 2 3 4", "f 1//1 2//1 3//1 4//1", "f -4/1 -3/1 -2/2 -1/2", "f 1 2 3\nf 1/1/1 3/1/1 4/2/1", "f 1 2 3 4 # top"],
)
@pytest.mark.parametrize("saved", [str, lambda text: "\ufeff" + text.replace("\n", " \r\n\r\n").replace(" ", "\t")])
def test_every_way_to_write_a_square(read, faces, saved):
    surface = read(saved(f"{SQUARE}{faces}\n"))
    assert surface.faces.tolist() == [[0, 1, 2], [0, 2, 3]] and surface.points[2].tolist() == [1, 1, 0]


def test_colours_and_textures(read, tmp_path):
    assert read("v 0 0 0 1 0.5 0\n").colours.tolist() == [[255, 128, 0]]
    (tmp_path / "a b.mtl").write_text("newmtl bare\nnewmtl skin\n map_Kd -s 1 1 1 C:\\scans\\my skin.png\n")
    cv2.imwrite(str(tmp_path / "my skin.png"), np.full((2, 2, 3), (1, 2, 3), np.uint8))
    textures = read(f"mtllib a b.mtl\n{SQUARE}usemtl bare\nf 1 2 3\nusemtl skin\nf 1/1 3/2 4/1\n").textures
    assert textures.face_image.tolist() == [-1, 0] and textures.images[0][0, 0].tolist() == [3, 2, 1]
    assert textures.uvs[1].tolist() == [[0, 0], [1, 1], [0, 0]]


@pytest.mark.parametrize("seed", range(25))
def test_indices_from_either_end_name_the_same_corners(read, tmp_path, seed):
    """Objects of random sizes, whose faces use any point and UV above them."""
    (tmp_path / "a.mtl").write_text("newmtl skin\nmap_Kd skin.png\n")
    cv2.imwrite(str(tmp_path / "skin.png"), np.zeros((2, 2, 3), np.uint8))
    rng, lines, points, uvs, expected = np.random.default_rng(seed), ["mtllib a.mtl"], [], [], []
    for number in range(rng.integers(2, 6)):
        indent = " " * rng.integers(3)
        lines += [f"o part{number}", f"{indent}usemtl skin", "vn 0 0 1"]
        for keyword, table, width in (("v", points, 3), ("vt", uvs, 2)):
            rows = (rng.integers(0, 1024, (rng.integers(3, 9), width)) / 1024).tolist()
            lines += [f"{indent}{keyword} {' '.join(map(str, row))}" for row in rows]
            table += rows
        for _ in range(rng.integers(1, 5)):
            counts = [len(points), len(uvs)]
            corners = rng.integers(0, counts, (rng.integers(3, 6), 2))
            written = np.where(rng.random(corners.shape) < 0.6, corners - counts, corners + 1)
            lines.append(f"{indent}f " + " ".join(f"{point}/{uv}/-1" for point, uv in written))
            rows = [points[point] + uvs[uv] for point, uv in corners]
            expected += [[rows[0], *rows[side : side + 2]] for side in range(1, len(rows) - 1)]
    surface = read("\n".join(lines))
    assert np.dstack([surface.points[surface.faces], surface.textures.uvs]).tolist() == expected
    assert not surface.textures.face_image.any()


@pytest.mark.parametrize(
    "text",
    ["# nothing", "v 0 0 0\nv 1 0", f"{SQUARE}f 1 2 9", f"{SQUARE}f 1 2 x", "v 1 2", f"{SQUARE}f -1 -2 -5\n{SQUARE}"],
)
def test_damage_is_named(read, text):
    with pytest.raises(VolPoseError, match=r"^a\.obj "):
        read(text)


@pytest.mark.parametrize("name", ["liam/liam_0120.obj", "dancer/dancer_fr0005.obj"])
def test_real_frames_read_as_blender_reads_them(bpy, real_scans, name):
    from volpose_addon.scene.importing import import_with_blender

    ours, theirs = read_obj(real_scans / name), import_with_blender(real_scans / name).surface()
    assert np.allclose(ours.points[ours.faces], theirs.points[theirs.faces], atol=1e-3)
    assert (ours.textures is None) == (theirs.textures is None)
    assert ours.textures is None or np.allclose(ours.textures.uvs, theirs.textures.uvs)


def test_numbers_of_every_length_are_parsed_as_python_does():
    rng = np.random.default_rng(0)
    values = rng.normal(size=3000) * 10.0 ** rng.integers(-3, 6, 3000)
    spelt = [f"{value:.{rng.integers(0, 12)}f}" for value in values] + ["1e-5", "-.5", "7.", "+2", "123456789.5", "-0"]
    words = Words.of(("\n" + " \t".join(spelt)).encode())
    assert words.floats(np.arange(len(spelt))).tolist() == [float(word) for word in spelt]
    with pytest.raises(ValueError, match="convert"):
        Words.of(b"\n1 2 3 4 5 1.2.3").floats(np.arange(6))


def test_shapes_alone_are_read_ahead_either_way_and_a_fault_comes_with_its_own_frame(tmp_path):
    cv2.imwrite(str(tmp_path / "skin.png"), np.zeros((2, 2, 3), np.uint8))
    (tmp_path / "a.mtl").write_text("newmtl skin\nmap_Kd skin.png\n")
    for number in range(8):
        (tmp_path / f"f_{number}.obj").write_text(
            f"mtllib a.mtl\nv {number} 0 0\n{SQUARE}f 1/1 2/1 3/2\n" * (number != 5)
        )
    source = open_source(tmp_path)
    with shape_only():
        for number in (2, 3, 4, 5, 6, 7, 1, 0):
            with pytest.raises(VolPoseError, match="f_5") if number == 5 else nullcontext():
                frame = source.read(number)
                assert frame.points[0, 0] == number and frame.textures is None
    assert source.read(3).textures is not None
