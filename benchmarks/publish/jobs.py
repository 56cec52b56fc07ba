"""Seconds for every button, command and call, on a small input and on one ten times as large."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from ..everywhere import commands as command_line
from ..tables import Rows, markdown
from .bench import Bench
from .cases import SCALES


def _timed(bench: Bench, title: str, jobs: Callable[[Path, Path], Iterator[str]]) -> str:
    rows: Rows = defaultdict(dict)
    for column in bench.some(list(SCALES)):
        work, start = jobs(bench.cases.samples(SCALES[column]), bench.new_folder()), time.perf_counter()
        for name in work:
            rows[name][column], start = time.perf_counter() - start, time.perf_counter()
    return markdown(title, {name: row for name, row in rows.items() if name}, 2)


def _buttons(bench: Bench, group: str) -> str:
    import volpose_addon

    from ..everywhere import operators

    for scale in bench.some(list(SCALES.values())):
        bench.cases.samples(scale)
    volpose_addon.register()
    return _timed(bench, "Button", partial(operators.pressed, getattr(operators, group)))


def cloud(bench: Bench) -> str:
    return _buttons(bench, "cloud")


def mesh(bench: Bench) -> str:
    return _buttons(bench, "mesh")


def take(bench: Bench) -> str:
    return _buttons(bench, "take")


def textured(bench: Bench) -> str:
    return _buttons(bench, "textured")


def capture(bench: Bench) -> str:
    return _buttons(bench, "capture")


def video(bench: Bench) -> str:
    return _buttons(bench, "video")


def commands(bench: Bench) -> str:
    return _timed(bench, "Command", command_line.commands)


def python(bench: Bench) -> str:
    from ..everywhere.calls import calls

    return _timed(bench, "Call", calls)
