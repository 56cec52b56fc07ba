"""Each function of the API. Its name is yielded once it has returned; an empty name stands for work not to count."""

import json
from collections.abc import Iterator
from pathlib import Path

from volpose_addon import api
from volpose_addon.formats.frame_files import find_frames


def _frames(folder: Path) -> dict[int, api.Surface]:
    return {number: api.read(path) for number, path in find_frames(folder, [".ply", ".drc"]).items()}


def calls(inputs: Path, out: Path) -> Iterator[str]:
    cloud = api.read(inputs / "cloud.ply")
    yield "`read`, a cloud"
    rigged = api.rig(cloud)
    yield "`rig`"
    rigged.weights()
    yield "`weights`"
    api.rig(cloud, markers=json.loads((inputs / "markers.json").read_text()))
    yield "`rig`, from markers"
    api.retarget(inputs / "clip.bvh", rigged)
    yield "`retarget`"
    api.track(_frames(inputs / "take"))
    yield "`read` and `track`, clouds"
    api.track(_frames(inputs / "draco"))
    yield "`read` and `track`, Draco frames"
    api.track(_frames(inputs / "performance"), api.Settings(performance=True), video=out / "take.mp4")
    yield "`read` and `track`, with the performance"
