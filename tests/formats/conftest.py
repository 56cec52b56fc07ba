import numpy as np
import pytest

from volpose_addon.core.model.errors import VolPoseError
from volpose_addon.formats.scans.readers import read_scan


@pytest.fixture
def points():
    return np.random.default_rng(0).normal(size=(40, 3)).astype(np.float32)


@pytest.fixture
def colours():
    return np.random.default_rng(1).integers(0, 256, (40, 3), np.uint8)


@pytest.fixture
def read(tmp_path):
    """Reads text or bytes as a file of the given name."""

    def read_as(name, content):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read_scan(tmp_path / name)

    return read_as


@pytest.fixture
def refusal(read):
    """The one sentence with which a file is refused."""

    def message(name, content):
        with pytest.raises(VolPoseError) as caught:
            read(name, content)
        assert str(caught.value).startswith(f"{name} ")
        assert "\n" not in str(caught.value)
        return str(caught.value)

    return message


@pytest.fixture
def survives_damage(read):
    """Damaged copies of a file are refused or give a consistent surface; no other error escapes."""

    def check(name, content):
        rng = np.random.default_rng(0)
        splices = [b"", b"\n", b" ", b"-", b"0", b"9" * 12, b"\xff\xff", b"\0", b"nan", b"1e99", b",", b"list"]
        refused = 0
        for _ in range(400):
            start = rng.integers(len(content))
            end = start + rng.choice([0, 1, 1, 4, len(content)])
            try:
                surface = read(name, content[:start] + splices[rng.integers(len(splices))] + content[end:])
            except VolPoseError:
                refused += 1
                continue
            assert surface.points.shape[1:] == (3,)
            assert surface.colours is None or surface.colours.shape == surface.points.shape
            assert surface.faces is None or 0 <= surface.faces.min() <= surface.faces.max() < len(surface.points)
        assert refused > 20

    return check
