"""Seconds for every operator and command, on a small input and on one ten times as large. Linux and macOS.

python -m benchmarks.everywhere [--only GROUP ...] [--keep DIR]
"""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

import volpose_addon
from volpose_addon.cli.terminal import keep_exit_status

from ..tables import markdown
from .commands import time_commands
from .inputs import write_inputs
from .operators import GROUPS, time_operators

SCALES = (1, 10)


def measure(group: str, inputs: Path, scale: int) -> dict[str, float]:
    with TemporaryDirectory() as out:
        if group == "commands":
            return time_commands(inputs, Path(out))
        return time_operators(group, inputs, Path(out), scale)


def main() -> None:
    groups = [*GROUPS, "commands"]
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--only", nargs="+", choices=groups, default=groups)
    parser.add_argument("--keep", type=Path, help="a folder for the inputs, which a later run uses again")
    options = parser.parse_args()
    volpose_addon.register()
    rows: dict[str, dict[str, float]] = {}
    with TemporaryDirectory() as scratch:
        folders = {scale: (options.keep or Path(scratch)).resolve() / str(scale) for scale in SCALES}
        for scale, folder in folders.items():
            if not folder.exists():
                write_inputs(folder, scale)
        for group in options.only:
            small, large = (measure(group, folder, scale) for scale, folder in folders.items())
            rows |= {name: {"small": small[name], "ten times": large[name]} for name in small}
    print(markdown("", rows, digits=2))
    keep_exit_status(0)


if __name__ == "__main__":
    main()
