"""Frames a second over a whole suite in one command, beside the peer's in the same run. Linux and macOS.

    python -m benchmarks.sequences.speed SUITE [--peer PYTHON] [--peer-step N]

VolPose's time is that of the whole command: starting, reading, each take's first fit and writing. The peer rigs
every Nth frame, reading included, and the time that it takes to start is left out. It runs once as a single
process, and once as one process for each core.
"""

import argparse
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from volpose_addon.cli.pool import usual_jobs
from volpose_addon.formats.frame_files import find_frames

from ..rigging import inputs_of, peer_command, told, volpose_command
from ..speed import time_command
from ..tables import markdown


def peer_rate(python: Path, frames: list[tuple[Path, float, np.ndarray]], processes: int, out: Path) -> float:
    def seconds(chosen: list[tuple[Path, float, np.ndarray]]) -> float:
        commands = [peer_command(python, chosen[start::processes], out) for start in range(processes)]
        with ThreadPoolExecutor(processes) as pool:
            return max(run["command"] for run in pool.map(time_command, commands))

    return (len(frames) - processes) / (seconds(frames) - seconds(frames[:processes]))


def measure(suite: Path, peer: Path | None, peer_step: int) -> dict[str, dict[str, float]]:
    takes = inputs_of(suite)
    frames = [(truth, file) for truth, folder in takes.items() for file in find_frames(folder, [".ply"]).values()]
    for _, file in frames:  # so that neither side is the one that waits for the disk
        file.read_bytes()
    with TemporaryDirectory() as scratch:
        ours = len(frames) / time_command(volpose_command(list(takes.values()), Path(scratch)))["command"]
        rows = {"VolPose": {"Frames a second": ours}}
        for processes in sorted({1, usual_jobs()}):
            if peer:
                rate = peer_rate(peer, [told(*frame) for frame in frames[::peer_step]], processes, Path(scratch))
                label = "The peer" if processes == 1 else f"{processes} peers at once"
                rows[label] = {"Frames a second": rate, "VolPose over it": ours / rate}
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("suite", type=Path, help="a suite of sequences from make_cases")
    parser.add_argument("--peer", type=Path, metavar="PYTHON", help="the Python of the peer's environment")
    parser.add_argument("--peer-step", type=int, default=1, metavar="N")
    options = parser.parse_args()
    print(markdown("", measure(options.suite, options.peer, options.peer_step)))


if __name__ == "__main__":
    main()
