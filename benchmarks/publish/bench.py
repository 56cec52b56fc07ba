"""What every table is given: the cases, and the runs that tables share."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import mkdtemp
from typing import Any, TypeVar

from ..measures import Take
from ..rigging import inputs_of, run_quietly, volpose_command
from ..score import load_takes
from .cache import once
from .cases import Cases

Item = TypeVar("Item")
REAL_SCANS = {
    "liam": "liam/liam_0120.obj",
    "dancer": "dancer/dancer_fr0005.obj",
    "basketball": "basketball/basketball_0010.ply",
    "dress": "dress/magdalena.obj",
    "loot": "loot_dense/loot_0001.ply",
}


@dataclass(frozen=True)
class Bench:
    cases: Cases
    results: Path  # which may be kept for another run
    scratch: Path  # which is not
    is_trial: bool

    @property
    def data(self) -> Path:
        return self.cases.data

    def real_scan(self, name: str) -> Path:
        return self.data / "scans" / REAL_SCANS[name]

    def some(self, items: Sequence[Item]) -> Sequence[Item]:
        """All of them, but in a trial only the first."""
        return items[:1] if self.is_trial else items

    def new_folder(self) -> Path:
        return Path(mkdtemp(dir=self.scratch))

    def first(self, suite: Path, count: int | None = None) -> Path:
        """A suite of only so many takes."""
        if not (count := 1 if self.is_trial else count):
            return suite
        (truth := self.new_folder() / suite.name / "truth").mkdir(parents=True)
        for path in {*suite.iterdir()} - {suite / "truth"}:
            truth.with_name(path.name).symlink_to(path)
        for path in sorted(suite.glob("truth/*"))[:count]:
            (truth / path.name).symlink_to(path)
        return truth.parent

    def suite(self, name: str, count: int | None = None) -> Path:
        return self.first(self.cases.suite(name), count)

    def rigged(self, name: str, inputs: Sequence[Path], *flags: str) -> Path:
        """The folder of results. They are rigged one at a time, since other tables have the other cores."""
        folder, recipe = self.results / "".join((name, *flags)), [self.cases.seed, *(path.name for path in inputs)]
        return once(folder, lambda out: run_quietly(volpose_command(inputs, out, ["--jobs", "1", *flags])), recipe)

    def takes(self, name: str, *flags: str) -> list[Take]:
        suite = self.suite(name)
        return list(load_takes(suite, self.rigged(name, list(inputs_of(suite).values()), *flags)).values())

    def peer_takes(self, name: str) -> list[Take]:
        return list(load_takes(self.suite(name), self.cases.peer_results(name)).values())

    def shared(self, name: str, measure: Callable[[], Any]) -> Any:
        """Times that two tables show, as JSON holds them."""
        folder = once(self.scratch / name, lambda out: (out / "times.json").write_text(json.dumps(measure())))
        return json.loads((folder / "times.json").read_text())
