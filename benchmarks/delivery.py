"""From a scan's file to its character's GLB: time, memory, and what the file holds. Linux and macOS.

    python -m benchmarks.delivery [SCAN ...] [--heavy TRIANGLES] [--repeats N] [-- OPTIONS FOR volpose rig]

command    seconds for the whole of `volpose rig --format glb`, and the processor's seconds, the best of the repeats
peak MB    the most memory that it held
--heavy    also a coloured mesh of the built-in sample, divided until it has about that many triangles
"""

import argparse
import resource
import sys
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from volpose_addon.core.body_model.sample import sample_figure
from volpose_addon.core.geometry.decimation import decimate
from volpose_addon.core.geometry.half_edges import compacted, edge_keys
from volpose_addon.formats.glb import Glb

from .cases.writing import write_ply
from .speed import time_command
from .tables import markdown


def write_heavy(path: Path, triangles: int) -> None:
    figure = sample_figure()
    assert figure.faces is not None and figure.colours is not None
    times = max(int(np.ceil(np.log(triangles / len(figure.faces)) / np.log(4))), 0)
    used, faces = compacted(decimate(figure.points, figure.faces, triangles // 4**times).faces, len(figure.points))
    values = np.hstack([figure.points, figure.colours])[used]
    for _ in range(times):
        edges, middles = np.unique(edge_keys(faces.ravel(), faces[:, [1, 2, 0]].ravel()), return_inverse=True)
        faces = np.hstack([faces, len(values) + middles.reshape(-1, 3)])
        faces = faces[:, [0, 3, 5, 1, 4, 3, 2, 5, 4, 3, 4, 5]].reshape(-1, 3)
        values = np.vstack([values, (values[edges >> 32] + values[edges & 0xFFFFFFFF]) / 2])
    write_ply(path, values[:, :3], values[:, 3:].astype(np.uint8), faces)


def measure(scan: Path, folder: Path, options: list[str]) -> dict[str, float]:
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    rig = [sys.executable, "-m", "volpose_addon", "rig", str(scan.absolute()), "--out", str(folder), "--overwrite"]
    row = time_command([*rig, "--format", "glb", *options])
    row["processor"] = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
    gltf = Glb(path := folder / f"{scan.stem}.glb").json
    counts, parts = [each["count"] for each in gltf["accessors"]], [p for m in gltf["meshes"] for p in m["primitives"]]
    row["k triangles"] = sum(counts[part["indices"]] for part in parts) / 3000
    row["k vertices"] = sum(counts[index] for index in {part["attributes"]["POSITION"] for part in parts}) / 1000
    return row | {"file MB": path.stat().st_size / 1e6}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("scans", type=Path, nargs="*")
    parser.add_argument("--heavy", type=int, metavar="TRIANGLES")
    parser.add_argument("--repeats", type=int, default=3)
    cut = [*sys.argv, "--"].index("--")
    options, rows = parser.parse_args(sys.argv[1:cut]), {}
    with TemporaryDirectory() as scratch:
        if options.heavy:
            options.scans.append(Path(scratch, "heavy.ply"))
            with ProcessPoolExecutor(1, get_context("spawn")) as pool:  # which frees its memory before the commands run
                pool.submit(write_heavy, options.scans[-1], options.heavy).result()
        for scan in options.scans:
            runs = [measure(scan, Path(scratch), sys.argv[cut + 1 :]) for _ in range(options.repeats)]
            rows[scan.stem] = {name: min(run[name] for run in runs) for name in runs[0]}
    print(markdown("scan", rows, digits=1))


if __name__ == "__main__":
    main()
