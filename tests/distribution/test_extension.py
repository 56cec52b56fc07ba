import re
import runpy
import subprocess
import sys
import tomllib
from pathlib import Path
from zipfile import ZipFile

import pytest

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize("python", ["3.11", "3.13"])
def test_blender_accepts_the_zip(tmp_path, python):
    import bpy

    wheel, path = tmp_path / "tqdm-4.0-py3-none-any.whl", tmp_path / "volpose.zip"
    ZipFile(wheel, "w").close()
    runpy.run_path(str(ROOT / "build.py"))["write_extension"](path, "windows-x64", python, [wheel])
    (validator,) = Path(bpy.utils.resource_path("LOCAL")).rglob("blender_ext.py")
    subprocess.run([sys.executable, validator, "validate", path], check=True)
    with ZipFile(path) as archive:
        names, manifest = set(archive.namelist()), tomllib.loads(archive.read("blender_manifest.toml").decode())
    assert {"__init__.py", "LICENSE", "assets/body.npz", "assets/pose_landmark_full.tflite"} <= names
    assert (manifest["platforms"], manifest["wheels"]) == (["windows-x64"], [f"./wheels/{wheel.name}"])


def test_the_extension_bundles_every_dependency_that_blender_lacks():
    dependencies = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    bundled = set(re.findall(r"(?m)^([\w-]+)==", (ROOT / "distribution" / "bundled.txt").read_text()))
    assert {re.match(r"[\w-]+", line)[0] for line in dependencies} - bundled == {"bpy", "numpy", "zstandard"}
