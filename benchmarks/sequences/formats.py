"""Frames a second on takes of meshes, beside the same frames as binary PLY clouds. Linux and macOS.

    python -m benchmarks.sequences.formats FOLDER... [--points N] [--runs N]

Each time is that of one whole command on one take, and the least of the runs. Processor time counts every core.
"""

import argparse
import resource
import subprocess
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from volpose_addon.core.geometry.point_cloud import sample
from volpose_addon.core.model.surface import Surface
from volpose_addon.formats.scans.ply_writing import write_cloud
from volpose_addon.formats.takes.virtual_take import open_source

from ..rigging import ROOT, volpose_command
from ..tables import markdown


def seconds(take: Path, out: Path) -> tuple[float, float]:
    """On the clock, and of processor time."""

    def now() -> np.ndarray:
        return np.array([time.perf_counter(), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])])

    start = now()
    subprocess.run(volpose_command([take.resolve()], out, ["--overwrite"]), cwd=ROOT, capture_output=True, check=True)
    return tuple(now() - start)


def measure(take: Path, points: int, runs: int) -> dict[str, float]:
    with TemporaryDirectory() as scratch:
        source, clouds, out = open_source(take), Path(scratch, "clouds"), Path(scratch, "out")
        clouds.mkdir()
        for number in source.numbers:
            write_cloud(clouds / f"f_{number}.ply", Surface(**vars(sample(source.read(number), points))))
        times = [[seconds(each, out) for each in (take, clouds)] for _ in range(runs)]
    (own, own_cpu), (cloud, cloud_cpu) = len(source.numbers) / np.min(times, axis=0)
    row = {"Frames a second": own, "As clouds": cloud, "Ratio": own / cloud}
    return row | {"The ratio by processor time": own_cpu / cloud_cpu}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("takes", type=Path, nargs="+", metavar="FOLDER")
    parser.add_argument("--points", type=int, default=200_000, metavar="N", help="of each cloud")
    parser.add_argument("--runs", type=int, default=3, metavar="N")
    options = parser.parse_args()
    rows = {take.name: measure(take, options.points, options.runs) for take in options.takes}
    print(markdown("Take", rows, digits=2))


if __name__ == "__main__":
    main()
