"""Rigging a suite as a user would, with VolPose's command line or with the peer."""

import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from .measures import AXES
from .score import load_takes, summary

ROOT = Path(__file__).parents[1]
VOLPOSE = (sys.executable, "-m", "volpose_addon")


def inputs_of(suite: Path) -> dict[Path, Path]:
    """Each take's input, by its truth file."""
    given = {path.stem: path.resolve() for path in suite.glob("inputs/*") if path.suffix in ("", ".obj", ".ply")}
    return {truth: given[truth.stem] for truth in sorted(suite.glob("truth/*.npz"))}


def volpose_command(inputs: Sequence[Path], out: Path, flags: Sequence[str] = ()) -> list[str]:
    return [*VOLPOSE, "rig", *map(str, inputs), "--out", str(out), "--format", "json", *flags]


def peer_command(python: Path, takes: Sequence[tuple[Path, float, np.ndarray]], out: Path) -> list[str]:
    """Each take is a file, its metres per unit and its up axis."""
    command = [str(python.absolute()), "-m", "benchmarks.peer.paper", "--out", str(out)]
    for scan, metres_per_unit, up in takes:
        command += ["--take", str(scan), str(metres_per_unit), *map(str, up)]
    return command


def told(truth_file: Path, scan: Path) -> tuple[Path, float, np.ndarray]:
    """The peer is told the unit, and the axis nearest to up."""
    with np.load(truth_file) as truth:
        return scan, truth["mm_per_unit"] / 1000, max(AXES.values(), key=truth["up"].dot)


def run_quietly(command: Sequence[str]) -> None:
    """A take may be refused, but nothing may crash."""
    run = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False)
    if run.returncode not in (0, 1) or "Traceback" in run.stderr:
        sys.exit(f"{' '.join(command)} ended with status {run.returncode}:\n{run.stderr}")


def rig_and_score(
    suite: Path, flags: Sequence[str], peer: Path | None = None, keep: Path | None = None
) -> dict[str, float]:
    """`keep` is a folder for the results, which must not exist yet: an old result would hide a refusal."""
    with TemporaryDirectory() as scratch:
        out, takes = (keep or Path(scratch, "results")).resolve(), inputs_of(suite)
        out.mkdir(parents=True)
        if peer:
            command = peer_command(peer, [told(*take) for take in takes.items()], out)
        else:
            command = volpose_command(list(takes.values()), out, flags)
        run_quietly(command)
        return summary(load_takes(suite, out).values())
