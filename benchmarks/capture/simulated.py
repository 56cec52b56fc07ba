"""Eight simulated Azure Kinects, from real .mkv files to tracked joints, through the command line.

    python -m benchmarks.capture.simulated --data DATA [--seed N] [--takes N] [--frames N] [--keep DIR]

registration  mean distance between two cameras' ideas of one point on the person, over all pairs, in mm
floor         the largest error of height over the capture volume, in mm
fuse          frames a second and peak memory of `volpose fuse`, start-up and writing included; and of a third as many
joints        mpjpe and tracking, as score.py defines them, from the recordings and from ready-made clouds
              of the same frames, which are made as the sequence suite's are
"""

import argparse
import json
import shutil
import subprocess
import tomllib
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from scipy.spatial.transform import Rotation

from volpose_addon.core.capture.board import Board
from volpose_addon.core.geometry.transforms import moved
from volpose_addon.formats.rgbd.board import write_board
from volpose_addon.formats.rgbd.camera_rig import read_camera_rig

from ..cases.depth_rig import DepthRig
from ..cases.joints import JOINTS
from ..cases.loading import load_character, load_motion
from ..cases.posed_character import PosedCharacter
from ..cases.writing import write_ply
from ..measures import Take, figures
from ..rigging import ROOT, VOLPOSE, volpose_command
from ..speed import time_command
from ..tables import markdown
from .registration import registration
from .stage import Stage, Thing, board_poses, board_thing

BOARD_FRAMES = 36
ROAMING = 0.35  # metres that the pelvis may stray from the middle, which keeps the person in every camera's view


def performance(character_file: Path, motion_file: Path, count: int, rng: np.random.Generator) -> list[PosedCharacter]:
    character, motion = load_character(character_file).with_random_build(rng), load_motion(motion_file)
    count = min(count, len(motion.root))
    first, heading = rng.integers(len(motion.root) - count + 1), Rotation.from_euler("z", rng.uniform(0, 2 * np.pi))
    posed = [
        PosedCharacter(character, *character.pose(*character.retarget(motion, first + n), 0.3)) for n in range(count)
    ]
    path = np.array([figure.joint("pelvis") for figure in posed]) * [1, 1, 0]
    strayed = path - (path.min(axis=0) + path.max(axis=0)) / 2
    shifts = strayed * min(1, ROAMING / np.linalg.norm(strayed, axis=1).max()) - path
    shifts[:, 2] = -np.quantile([figure.vertices[:, 2].min() for figure in posed], 0.1)
    return [
        replace(figure, vertices=figure.vertices + shift, joints=figure.joints + shift).turned(heading)
        for figure, shift in zip(posed, shifts, strict=True)
    ]


def thing(figure: PosedCharacter) -> Thing:
    return Thing(figure.vertices, figure.character.faces, figure.character.colours_at)


def _calibrate(stage: Stage, holder: PosedCharacter, folder: Path) -> tuple[dict[str, float], np.ndarray]:
    board = Board()
    write_board(folder / "board.toml", board)
    poses = board_poses(board, BOARD_FRAMES, stage.rng)
    standing = thing(holder)
    stage.record(folder / "board", [[standing, board_thing(board, pose)] for pose in poses])
    files = [str(folder / "board"), "--board", str(folder / "board.toml"), "--out", str(folder / "rig.json")]
    seconds = time_command([*VOLPOSE, "calibrate", *files])["command"]
    rig = read_camera_rig(folder / "rig.json")
    error, to_rig = registration([camera.pose for camera in rig.cameras], stage.poses, holder.vertices[::20])
    corners = rig.room.volume[1] * np.array([[1, 1, 0], [1, -1, 0], [-1, 1, 0], [-1, -1, 0]])
    floor = 1000 * np.abs(moved(np.linalg.inv(to_rig), corners)[:, 2]).max()
    return {"registration": error, "floor": floor, "seconds": seconds}, to_rig


def _fuse(take: Path, rig: Path, count: int) -> dict[str, float]:
    out = take.with_name(f"{take.name}_fused")
    command = [*VOLPOSE, "fuse", str(take), "--rig", str(rig), "--out", str(out), "--overwrite"]
    third, whole = time_command([*command, "--frames", f"1-{count // 3}"]), time_command(command)
    return {"fuse fps": count / whole["command"], "peak MB": whole["peak MB"], "a third, peak MB": third["peak MB"]}


def _joints(take: Path, flags: list[str], posed: list[PosedCharacter], to_take: np.ndarray) -> dict[str, float]:
    out = take.with_name("results")
    subprocess.run(volpose_command([take], out, flags), cwd=ROOT, capture_output=True, check=False)
    truth = {
        "joint_names": np.array(JOINTS),
        "positions": moved(to_take, np.array([figure.joints for figure in posed])),
        "rotations": to_take[:3, :3] @ np.array([figure.turns for figure in posed]),
        "mm_per_unit": np.array(1000.0),
        "in_view": np.ones(len(JOINTS), bool),
    }
    file = out / f"{take.name}.json"
    result = json.loads(file.read_text(encoding="utf-8")) if file.exists() else {}
    scores = figures(Take(truth, result if len(result.get("positions", ())) == len(posed) else {}))
    return {name: scores[name] for name in ("mpjpe", "tracking")}


def measure(data: Path, folder: Path, seed: int, takes: int, count: int, tidy: bool) -> None:
    suite = tomllib.loads((ROOT / "benchmarks" / "suites.toml").read_text())["sequence"]
    rng = np.random.default_rng(seed)
    characters = sorted(file for glob in suite["characters"] for file in data.glob(f"characters/{glob}.glb"))
    characters = [characters[index] for index in rng.permutation(len(characters))]
    stage, rows = Stage(rng), {}
    holder = performance(characters[-1], data / "motion" / "walk.bvh", 2, rng)[0]
    calibration, to_rig = _calibrate(stage, holder, folder)
    print(markdown("", {"calibration": calibration}, 2), end="\n\n", flush=True)
    for character, motion in zip(characters[:takes], suite["motions"], strict=False):
        posed, take = performance(character, data / "motion" / motion, count, rng), folder / Path(motion).stem
        stage.record(take, [[thing(figure)] for figure in posed])
        clouds, cameras = take.with_name(f"{take.name}_clouds"), DepthRig(rng)
        clouds.mkdir()
        for number, figure in enumerate(posed, 1):
            seen = cameras.capture(figure.vertices, figure.character.faces, figure.character.colours_at)
            write_ply(clouds / f"frame_{number}.ply", *seen, None)
        recorded = _joints(take, ["--rig", str(folder / "rig.json")], posed, to_rig)
        ready = {f"{name}, ready-made": score for name, score in _joints(clouds, [], posed, np.eye(4)).items()}
        rows[take.name] = _fuse(take, folder / "rig.json", len(posed)) | recorded | ready
        for written in folder.glob(f"{take.name}*") if tidy else ():
            shutil.rmtree(written)
    if rows:
        rows["mean"] = {name: float(np.mean([row[name] for row in rows.values()])) for name in rows[take.name]}
        print(markdown("take", rows))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--data", type=Path, required=True, help="the folder of characters and motion")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--takes", type=int, default=5, help="default: %(default)s")
    parser.add_argument(
        "--frames", type=int, default=40, help="at most, of each take, 9 MB each (default: %(default)s)"
    )
    parser.add_argument("--keep", type=Path, help="a new folder in which to keep the recordings and results")
    options = parser.parse_args()
    with TemporaryDirectory() as scratch:
        folder = (options.keep or Path(scratch, "capture")).resolve()
        folder.mkdir(parents=True)
        measure(options.data, folder, options.seed, options.takes, options.frames, tidy=not options.keep)


if __name__ == "__main__":
    main()
