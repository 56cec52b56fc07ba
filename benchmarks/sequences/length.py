"""Time and peak memory as a take grows. Linux and macOS.

    python -m benchmarks.sequences.length FOLDER [--frames N ...] [any flags of `volpose rig`]

The folder's frames are played forwards and backwards, through links, until the take is long enough.
"""

import argparse
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory

from volpose_addon.formats.frame_files import find_frames
from volpose_addon.formats.inputs import ALL_SUFFIXES
from volpose_addon.formats.scans.textures import picture_beside

from ..rigging import volpose_command
from ..speed import time_command
from ..tables import markdown


def lengthened(source: Path, count: int, folder: Path) -> Path:
    files = list(find_frames(source.resolve(), ALL_SUFFIXES).values())
    folder.mkdir()
    for number, file in enumerate(islice(cycle(files + files[-2:0:-1]), count), 1):
        (folder / f"{number}{file.suffix}").symlink_to(file)
        if file.suffix == ".drc" and (picture := picture_beside(file)):
            (folder / f"{number}{picture.suffix}").symlink_to(picture)
    return folder


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter, allow_abbrev=False
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("--frames", type=int, nargs="+", default=[300, 3000])
    options, flags = parser.parse_known_args()
    rows = {}
    for count in options.frames:
        with TemporaryDirectory() as scratch:
            take = lengthened(options.folder, count, Path(scratch, "take"))
            rows[f"{count:,}"] = time_command(volpose_command([take], Path(scratch), flags))
    shortest = next(iter(rows.values()))["command"]
    print(markdown("frames", {label: {**row, "ratio": row["command"] / shortest} for label, row in rows.items()}))


if __name__ == "__main__":
    main()
