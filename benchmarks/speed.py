"""Time and memory on clouds of the built-in sample, beside the peer's in the same run. Linux and macOS.

    python -m benchmarks.speed [--peer PYTHON] [--points N ...] [--repeats N] [--method METHOD]

read      seconds to read the binary PLY
loaded    seconds from points in memory to joints, with modules and networks loaded
command   seconds for the whole of `volpose rig --format json`
peak MB   the most memory that the command held
ratio     VolPose's figure over the peer's. Each figure is the median of the repeats.
"""

import argparse
import json
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np

from volpose_addon.core.model.settings import Settings

from .rigging import ROOT, peer_command, volpose_command
from .tables import markdown

NOISE = 0.002  # metres, as from a depth camera


def write_cloud(path: Path, count: int) -> None:
    from volpose_addon.core.body_model.sample import sample_figure
    from volpose_addon.core.geometry.point_cloud import sample

    from .cases.writing import write_ply

    cloud, rng = sample(sample_figure(), min(count, 1_000_000)), np.random.default_rng(0)
    chosen = np.resize(rng.permutation(len(cloud.points)), count)
    colours = None if cloud.colours is None else cloud.colours[chosen]
    write_ply(path, cloud.points[chosen] + rng.normal(0, NOISE, (count, 3)), colours, None)


def time_in_process(path: Path, method: str, repeats: int) -> dict[str, float]:
    from volpose_addon.core.pipeline import Session
    from volpose_addon.formats.scans.readers import read_scan

    times = []
    for _ in range(1 + repeats):  # the first pass loads the networks
        start = time.perf_counter()
        surface = read_scan(path)
        read = time.perf_counter()
        Session(surface).solve(Settings(method=method))
        times.append((read - start, time.perf_counter() - read))
    return dict(zip(("read", "loaded"), np.median(times[1:], axis=0).tolist(), strict=True))


def time_command(command: list[str]) -> dict[str, float]:
    timed = [sys.executable, "-m", "benchmarks.stopwatch", *command]
    run = subprocess.run(timed, cwd=ROOT, capture_output=True, text=True, check=False)
    if run.returncode:
        sys.exit(f"{' '.join(command)} failed:\n{run.stderr}")
    return dict(json.loads(run.stdout))


def measure(folder: Path, count: int, peer: Path | None, repeats: int, method: str) -> dict[str, dict[str, float]]:
    scan = folder / "cloud.ply"
    # In a fresh process, which frees its memory before the commands run.
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        pool.submit(write_cloud, scan, count).result()
        loaded = pool.submit(time_in_process, scan, method, repeats).result()
    runs: dict[str, list[dict[str, float]]] = {"VolPose": [], "peer": []}
    for _ in range(repeats):
        command = volpose_command([scan], folder, ["--overwrite", "--method", method])
        runs["VolPose"].append(loaded | time_command(command))
        if peer:
            (result := scan.with_suffix(".json")).unlink()
            whole = time_command(peer_command(peer, [(scan, 1.0, np.eye(3)[2])], folder))
            runs["peer"].append({"loaded": json.loads(result.read_text())["seconds"]} | whole)
    rows = {who: {key: median(run[key] for run in made) for key in made[0]} for who, made in runs.items() if made}
    if peer:
        rows["ratio"] = {key: rows["VolPose"][key] / value for key, value in rows["peer"].items()}
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--peer", type=Path, metavar="PYTHON", help="the Python of the peer's environment")
    parser.add_argument("--points", type=int, nargs="+", default=[300_000, 10_000_000])
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--method", default=Settings().method)
    options = parser.parse_args()
    rows: dict[str, dict[str, float]] = {}
    for count in options.points:
        with TemporaryDirectory() as scratch:
            found = measure(Path(scratch), count, options.peer, options.repeats, options.method)
        rows |= {f"{count:,}: {who}": row for who, row in found.items()}
    print(markdown("points", rows, digits=3))


if __name__ == "__main__":
    main()
