import pytest

from volpose_addon.cli import main

QUICK = ["--method", "geometric", "--views", "4"]


@pytest.fixture
def rig(tmp_path):
    """Rigs to JSON in tmp_path/out, by the quickest method."""
    return lambda *more: main(["rig", "--out", str(tmp_path / "out"), "--format", "json", *QUICK, *map(str, more)])


@pytest.fixture
def dates(tmp_path):
    """When each result was written."""
    return lambda: {path.name: path.stat().st_mtime_ns for path in (tmp_path / "out").glob("[!.]*")}
