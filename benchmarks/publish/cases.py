"""The inputs that are made, and the peers' results on them. Neither depends on VolPose's results, so both are kept."""

import json
import subprocess
import tomllib
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec
from pathlib import Path

from ..rigging import ROOT, inputs_of, peer_command, run_quietly, told
from .cache import UnavailableError, once

SUITES = tomllib.loads((ROOT / "benchmarks/suites.toml").read_text())
ORDINARY, PEOPLE = ("mesh", "cloud", "clay", "hard", "inverted"), ("people", "people_hard")
SCALES = {"Small": 1, "Ten times": 10}
HEAVY = 5_000_000  # triangles
RECORDED_TAKES, RECORDED_FRAMES = 2, 40


@dataclass(frozen=True)
class Cases:
    """Each maker imports Blender, so it is imported only for what is not there yet."""

    folder: Path
    data: Path
    seed: int
    peer_python: Path | None

    @property
    def peer(self) -> Path:
        if self.peer_python is None:
            raise UnavailableError("It needs the peer; give --peer.")
        return self.peer_python

    def suite(self, name: str) -> Path:
        def make(folder: Path) -> None:
            from ..make_cases import write_suite

            write_suite(folder, SUITES[name], self.data, self.seed)

        return once(self.folder / name, make, [self.seed, SUITES[name]])

    def peer_results(self, name: str) -> Path:
        takes = [told(*take) for take in inputs_of(self.suite(name)).items()]
        folder, recipe = self.folder / "peer" / name, [self.seed, SUITES[name]]
        return once(folder, lambda out: run_quietly(peer_command(self.peer, takes, out)), recipe)

    def unposing(self) -> Path:
        def make(folder: Path) -> None:
            from .. import unposing

            unposing.make(folder, self.data / "characters/people", self.seed)

        return once(self.folder / "unposing", make, self.seed)

    def frames(self, capture: str) -> Path:
        """A real take as OBJ frames."""

        def make(folder: Path) -> None:
            from .. import surfaces

            surfaces.make(self.data / "takes" / capture, folder)

        return once(self.folder / "frames" / Path(capture).stem, make)

    def dem_bones(self) -> dict[str, float]:
        def make(folder: Path) -> None:
            from .. import performance

            if not find_spec("py_dem_bones"):
                raise UnavailableError("It needs py-dem-bones.")
            (folder / "scores.json").write_text(json.dumps(performance.peer(self.data / "takes/samba.npz")))

        return dict(json.loads((once(self.folder / "peer/samba", make) / "scores.json").read_text()))

    def lifting(self, suite: str) -> list[Path]:
        """The takes of `keypoints` or `video`."""

        def make(folder: Path) -> None:
            from ..video.make_cases import write_suite

            peer = self.peer if suite == "video" else None
            write_suite(folder, self.data, self.seed)
            if peer:
                subprocess.run([peer, ROOT / "benchmarks/video/peer.py", folder.parent], check=True)

        return sorted(once(self.folder / "lifting" / suite, make, self.seed).iterdir())

    def clips(self) -> Path:
        def make(folder: Path) -> None:
            from ..retargeting.accuracy import write_cases

            write_cases(folder, self.data, self.seed)

        return once(self.folder / "clips", make, self.seed)

    def recordings(self) -> Path:
        def make(folder: Path) -> None:
            from ..capture.simulated import write_cases

            write_cases(folder, self.data, self.seed, RECORDED_TAKES, RECORDED_FRAMES)

        return once(self.folder / "recordings", make, [self.seed, RECORDED_TAKES, RECORDED_FRAMES])

    def samples(self, scale: int) -> Path:
        def make(folder: Path) -> None:
            from ..everywhere.inputs import write_inputs

            write_inputs(folder, scale)

        return once(self.folder / "samples" / str(scale), make)

    def heavy(self) -> Path:
        def make(folder: Path) -> None:
            from ..delivery import write_heavy

            write_heavy(folder / "heavy.ply", HEAVY)

        return once(self.folder / "heavy", make, HEAVY) / "heavy.ply"

    def makers(self) -> list[Callable[[], object]]:
        return [
            *(partial(self.samples, scale) for scale in SCALES.values()),
            *(partial(self.suite, name) for name in SUITES),
            *(partial(self.peer_results, name) for name in (*ORDINARY, *PEOPLE, "stylised")),
            *(partial(self.lifting, suite) for suite in ("keypoints", "video")),
            *(partial(self.frames, capture) for capture in ("samba.npz", "liam")),
            *(self.unposing, self.clips, self.recordings, self.heavy, self.dem_bones),
        ]
