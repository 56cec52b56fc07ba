"""Build the Blender extension: a zip with its wheels and networks, for one platform and one Python.

For the pip package, run `python -m pip wheel --no-deps .` instead.
"""

import argparse
import json
import sys
import tomllib
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile

from distribution.networks import download_wheels, fetch_networks
from volpose_addon.formats.atomic import atomic_path

ROOT = Path(__file__).parent
PACKAGE = ROOT / "volpose_addon"
MANIFEST = ROOT / "blender_manifest.toml"
# Blender's name for each platform, and the wheel tags that suit it.
PLATFORMS = {
    "linux-x64": ["manylinux_2_28_x86_64", "manylinux_2_27_x86_64", "manylinux2014_x86_64"],
    "windows-x64": ["win_amd64"],
    "macos-arm64": ["macosx_14_0_arm64"],
}
# What each Python adds to the manifest. Linux distributions build even Blender 4 on 3.13, so that has no bound.
PYTHONS = {"3.11": {"blender_version_max": "5.1.0"}, "3.13": {}}
SHIPPED = (".py", ".js", ".npz", ".tflite")


def write_extension(path: Path, platform: str, python: str, wheels: list[Path]) -> None:
    added = {"platforms": [platform], "wheels": [f"./wheels/{wheel.name}" for wheel in wheels], **PYTHONS[python]}
    keys = "".join(f"{key} = {json.dumps(value, indent=2)}\n" for key, value in added.items())
    with atomic_path(path) as temporary, ZipFile(temporary, "w", ZIP_DEFLATED, strict_timestamps=False) as archive:
        archive.writestr(MANIFEST.name, keys + MANIFEST.read_text(encoding="utf-8"))
        for file in sorted(PACKAGE.rglob("*")):
            if file.suffix in SHIPPED:
                archive.write(file, file.relative_to(PACKAGE))
        for notice in ("LICENSE", "CREDITS.md", "distribution/Apache-2.0.txt"):
            archive.write(ROOT / notice, Path(notice).name)
        for wheel in wheels:
            archive.write(wheel, f"wheels/{wheel.name}", ZIP_STORED)


def main() -> None:
    here = {"win32": "windows-x64", "darwin": "macos-arm64"}.get(sys.platform, "linux-x64")
    parser = argparse.ArgumentParser("build.py", description=__doc__)
    parser.add_argument("--platform", nargs="+", choices=PLATFORMS, default=[here], help=f"default: {here}")
    blenders = "3.11 for Blender 4.2 to 5.0, 3.13 for later ones (default: both)"
    parser.add_argument("--python", nargs="+", choices=PYTHONS, default=list(PYTHONS), help=blenders)
    parser.add_argument("--out", type=Path, default=ROOT / "dist", help="default: dist")
    options = parser.parse_args()
    version = tomllib.loads(MANIFEST.read_text(encoding="utf-8"))["version"]
    fetch_networks(PACKAGE / "assets")
    options.out.mkdir(parents=True, exist_ok=True)
    bundled = ["--requirement", str(ROOT / "distribution" / "bundled.txt")]
    for platform, python in product(options.platform, options.python):
        path = options.out / f"volpose-{version}-{platform}-py{python}.zip"
        with TemporaryDirectory() as scratch:
            write_extension(
                path, platform, python, download_wheels(bundled, PLATFORMS[platform], python, Path(scratch))
            )
        print(f"{path} ({path.stat().st_size / 1e6:.0f} MB)")


if __name__ == "__main__":
    main()
