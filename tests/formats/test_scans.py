import numpy as np
import pytest

from volpose_addon.core.model.errors import VolPoseError
from volpose_addon.formats.scans.readers import SUFFIXES, read_scan


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_empty_foreign_and_missing_files(refusal, tmp_path, suffix):
    assert "is empty" in refusal(f"scan{suffix}", b"")
    assert "export the scan as" in refusal(f"scan{suffix}", np.random.default_rng(0).bytes(200_000))
    with pytest.raises(VolPoseError, match=f"absent{suffix} cannot be opened"):
        read_scan(tmp_path / f"absent{suffix}")


def test_another_suffix(refusal):
    assert "export it as one of .ply, .obj" in refusal("scan.e57", b"ASTM-E57")


@pytest.fixture
def exported(real_scans):
    return real_scans.parent / "formats"


def test_every_exported_file_loads(exported):
    files = [file for file in exported.rglob("*") if file.suffix in SUFFIXES]
    assert files
    for file in files:
        assert np.isfinite(read_scan(file).points).all(), file


def test_meshlabs_text_and_binary_agree(exported):
    text, binary = (read_scan(exported / "trimesh" / name) for name in ("fuze_ascii.ply", "fuze.ply"))
    np.testing.assert_allclose(text.points, binary.points, atol=1e-6)
    np.testing.assert_array_equal(text.faces, binary.faces)
    np.testing.assert_allclose(text.textures.uvs, binary.textures.uvs, atol=1e-6)
