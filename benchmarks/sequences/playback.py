"""How fast a capture streams in Blender: reading each frame, filling the mesh and evaluating it, but not drawing it.

python -m benchmarks.sequences.playback FOLDER [--frames N]
"""

import argparse
import resource
import time
from itertools import cycle, islice
from pathlib import Path

import bpy
import numpy as np

import volpose_addon
from volpose_addon.cli.terminal import keep_exit_status

from ..stopwatch import peak_megabytes
from ..tables import markdown


def measure(folder: Path, frames: int) -> dict[str, float]:
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    bpy.ops.volpose.import_sequence(filepath=str(folder.resolve()))
    scene, before, times = bpy.context.scene, peak_megabytes(resource.RUSAGE_SELF), [time.perf_counter()]
    for number in islice(cycle(range(scene.frame_start, scene.frame_end + 1)), frames):
        scene.frame_set(number)
        times.append(time.perf_counter())
    return {
        "Points": len(bpy.context.object.data.vertices),
        "Frames a second": frames / (times[-1] - times[0]),
        "Slowest 1%, ms": 1000 * float(np.quantile(np.diff(times), 0.99)),
        "MB gained": round(peak_megabytes(resource.RUSAGE_SELF) - before),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--frames", type=int, default=1000, help="to play, looping")
    options = parser.parse_args()
    volpose_addon.register()
    print(markdown("Take", {options.folder.name: measure(options.folder, options.frames)}))
    keep_exit_status(0)


if __name__ == "__main__":
    main()
