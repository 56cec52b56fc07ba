import cv2
import DracoPy
import numpy as np
import pytest

from volpose_addon.core.model.errors import VolPoseError
from volpose_addon.formats.scans.references import companions
from volpose_addon.formats.takes.virtual_take import open_source

FACES = np.arange(39).reshape(-1, 3)
UVS = np.random.default_rng(2).uniform(size=(39, 2))


def encoded(points, **more):
    return DracoPy.encode(points, quantization_bits=20, preserve_order=True, **more)


def test_a_cloud_keeps_its_colours(read, points, colours):
    cloud = read("a.drc", encoded(points, colors=colours))
    assert cloud.faces is None
    np.testing.assert_allclose(cloud.points, points, atol=1e-4)
    np.testing.assert_array_equal(cloud.colours, colours)


@pytest.mark.parametrize("picture", ["Mesh-F{:03}.png", "Mesh-F{:03}.PNG", "Atlas-F{:05}.png"])
def test_each_frame_has_its_own_picture(tmp_path, points, picture):
    for number in (1, 2, 3):
        (tmp_path / f"Mesh-F{number:03}.drc").write_bytes(encoded(points[:39], faces=FACES, tex_coord=UVS))
        cv2.imwrite(str(tmp_path / f"Normal-F{number:03}.png"), np.zeros((2, 1, 3), np.uint8))
    for number in (1, 2):
        cv2.imwrite(str(tmp_path / picture.format(number)), np.uint8([[[0, 0, 0]], [[0, 0, number]]]))
    source = open_source(tmp_path)
    for number in (1, 2):
        frame = source.read(number)
        assert frame.textures.images[0][0, 0].tolist() == [number, 0, 0]
        np.testing.assert_allclose(frame.points[frame.faces], points[FACES], atol=1e-4)
        np.testing.assert_allclose(frame.textures.uvs, UVS[FACES], atol=1e-3)
    assert companions(tmp_path / "Mesh-F001.drc")[0].samefile(tmp_path / picture.format(1))
    assert source.read(3).missing == ("Mesh-F003.jpg",)


def test_a_file_cut_short(refusal, points):
    assert "cut short" in refusal("a.drc", encoded(points[:39], faces=FACES)[:60])


@pytest.mark.parametrize(("suffix", "said"), [(".vdb", r"OpenVDB files \(.vdb\)"), (".qqq", "holds .qqq files")])
def test_a_folder_of_another_format_is_told_its_name(tmp_path, suffix, said):
    for name in (f"a_1{suffix}", f"a_2{suffix}", "a_1.jpg", "a_2.jpg", "a_3.jpg"):
        (tmp_path / name).write_bytes(b"0")
    with pytest.raises(VolPoseError, match=said):
        open_source(tmp_path)


def test_a_real_take(real_scans):
    source = open_source(real_scans.parent / "takes" / "liam")
    frame = source.read(source.numbers[0])
    assert len(source.numbers) == 90
    assert frame.textures.uvs.shape == (len(frame.faces), 3, 2)
