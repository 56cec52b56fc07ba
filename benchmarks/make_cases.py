"""Write unrigged meshes, point clouds and sequences, each with its true joints.

    python -m benchmarks.make_cases OUT --data DATA [--seed N] [--suite NAME ...]

DATA holds characters/*.glb and motion/*, as named in suites.toml.
OUT/<suite>/inputs/<take>      an OBJ, a PLY or a folder of frames: what `volpose rig` is given
OUT/<suite>/truth/<take>.npz   in the input's own coordinates:
    joint_names, positions (frames, joints, 3), mm_per_unit, up
    rotations (frames, joints, 3, 3)   each bone's turn away from the character's rest pose
    rest_positions (joints, 3)         that rest pose, in metres, standing on Z and facing -Y
    in_view (joints,)                  false for the joints that a one-sided scan does not show, or that the rig lacks
    beyond (joints,)                   where the body lacks a part: metres by which each joint lies past its end
    character                          the stem of its file
    vertices, faces                    the body in the first frame, without added clothes or props

Another seed gives other builds, poses, headings and noise.
"""

import argparse
import sys
import tomllib
import zlib
from pathlib import Path

import numpy as np

from .cases.take import Recipe, write_take

HERE = Path(__file__).parent


def write_suite(folder: Path, suite: Recipe, data: Path, seed: int) -> None:
    rng = np.random.default_rng([seed, zlib.crc32(folder.name.encode())])
    characters = sorted(file for glob in suite["characters"] for file in data.glob(f"characters/{glob}.glb"))
    if not characters:
        sys.exit(f"{data / 'characters'} holds none of the characters of {folder.name}.")
    characters = [characters[index] for index in rng.permutation(len(characters))]
    forms = suite["form"].split()
    for index in range(suite["takes"]):
        motion = suite["motions"][index % len(suite["motions"])]
        sources = characters[index % len(characters)], data / "motion", motion
        label = motion.split(":")[-1].split(".")[0].lower()
        write_take(folder, f"{index:02}_{label}", suite | {"form": forms[index % len(forms)]}, sources, rng)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("out", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--suite", nargs="*", help="default: all")
    parser.add_argument("--suites-file", type=Path, default=HERE / "suites.toml")
    parser.add_argument("--data", type=Path, required=True, help="the folder of characters and motion")
    options = parser.parse_args()
    suites = tomllib.loads(options.suites_file.read_text())
    if unknown := set(options.suite or ()) - set(suites):
        parser.error(f"no suite named {', '.join(sorted(unknown))}; choose from {', '.join(suites)}")
    for title, suite in suites.items():
        if not options.suite or title in options.suite:
            write_suite(options.out / title, suite, options.data, options.seed)
            print(f"{title}: {suite['takes']} takes")


if __name__ == "__main__":
    main()
