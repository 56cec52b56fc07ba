"""Each command, from the start of its process to the end. Its name is yielded once it has run."""

import subprocess
from collections.abc import Iterator
from pathlib import Path

from ..rigging import ROOT, VOLPOSE
from .inputs import BUDGET


def commands(inputs: Path, out: Path) -> Iterator[str]:
    cloud, mesh, cameras, glb = inputs / "cloud.ply", inputs / "mesh.ply", out / "cameras.json", ("--format", "glb")
    words: dict[str, tuple[object, ...]] = {
        "`rig`, a cloud": ("rig", cloud),
        "`rig --format json`, a cloud": ("rig", cloud, "--format", "json"),
        "The same, with `--markers`": ("rig", cloud, "--format", "json", "--markers", inputs / "markers.json"),
        "`rig`, a mesh": ("rig", mesh),
        f"`rig --triangles {BUDGET} --format glb`, a mesh": ("rig", mesh, "--triangles", BUDGET, *glb),
        "`rig --format vrm,usd,abc`, a mesh": ("rig", mesh, "--format", "vrm,usd,abc"),
        "`rig`, a take of clouds": ("rig", inputs / "take"),
        "`rig`, a take of OBJ frames": ("rig", inputs / "obj"),
        "`rig`, a take of Draco frames": ("rig", inputs / "draco"),
        "`rig --performance --format glb`": ("rig", inputs / "performance", "--performance", *glb),
        "`retarget --format glb`": ("retarget", inputs / "clip.bvh", "--actor", out / "mesh/mesh.blend", *glb),
        "`calibrate`": ("calibrate", inputs / "board", "--board", inputs / "board.toml"),
        "`fuse`": ("fuse", inputs / "recordings", "--rig", cameras),
        "`lift`": ("lift", inputs / "keypoints.npz", "--camera", inputs / "camera.json"),
    }
    needed_later = {"`rig`, a mesh": out / "mesh", "`calibrate`": cameras}
    for number, (name, own) in enumerate(words.items()):
        target = needed_later.get(name, out / str(number))
        subprocess.run([*VOLPOSE, *map(str, own), "--out", str(target)], cwd=ROOT, check=True)
        yield name
