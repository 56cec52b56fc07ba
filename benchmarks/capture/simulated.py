"""Eight simulated Azure Kinects, from real .mkv files to tracked joints, through the command line.

registration  mean distance between two cameras' ideas of one point on the person, over all pairs, in mm
floor         the largest error of height over the capture volume, in mm
joints        mpjpe and tracking, as score.py defines them, from the recordings and from ready-made clouds
              of the same frames, which are made as the sequence suite's are
"""

import json
import tomllib
from dataclasses import replace
from pathlib import Path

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
from ..rigging import ROOT, VOLPOSE, run_quietly, volpose_command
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


def write_cases(folder: Path, data: Path, seed: int, takes: int, count: int) -> None:
    """The recordings `board` and `takes/NAME`, with `clouds/NAME`, `truth/NAME.npz` and the true `stage.npz`."""
    suite = tomllib.loads((ROOT / "benchmarks" / "suites.toml").read_text())["sequence"]
    rng = np.random.default_rng(seed)
    characters = sorted(file for glob in suite["characters"] for file in data.glob(f"characters/{glob}.glb"))
    characters = [characters[index] for index in rng.permutation(len(characters))]
    stage, board = Stage(rng), Board()
    holder = performance(characters[-1], data / "motion" / "walk.bvh", 2, rng)[0]
    write_board(folder / "board.toml", board)
    standing, poses = thing(holder), board_poses(board, BOARD_FRAMES, stage.rng)
    stage.record(folder / "board", [[standing, board_thing(board, pose)] for pose in poses])
    np.savez(folder / "stage.npz", poses=stage.poses, points=holder.vertices[::20])
    (folder / "truth").mkdir()
    for character, motion in zip(characters[:takes], suite["motions"], strict=False):
        posed, name = performance(character, data / "motion" / motion, count, rng), Path(motion).stem
        stage.record(folder / "takes" / name, [[thing(figure)] for figure in posed])
        clouds, cameras = folder / "clouds" / name, DepthRig(rng)
        clouds.mkdir(parents=True)
        for number, figure in enumerate(posed, 1):
            seen = cameras.capture(figure.vertices, figure.character.faces, figure.character.colours_at)
            write_ply(clouds / f"frame_{number}.ply", *seen, None)
        joints, turns = [figure.joints for figure in posed], [figure.turns for figure in posed]
        np.savez(folder / "truth" / name, positions=joints, rotations=turns)


def calibrate(cases: Path, rig_file: Path) -> tuple[dict[str, float], np.ndarray]:
    """The errors, and the transform from the true world to the rig's."""
    board = [str(cases / "board"), "--board", str(cases / "board.toml")]
    run_quietly([*VOLPOSE, "calibrate", *board, "--out", str(rig_file)])
    rig, stage = read_camera_rig(rig_file), np.load(cases / "stage.npz")
    error, to_rig = registration([camera.pose for camera in rig.cameras], list(stage["poses"]), stage["points"])
    corners = rig.room.volume[1] * np.array([[1, 1, 0], [1, -1, 0], [-1, 1, 0], [-1, -1, 0]])
    return {"registration": error, "floor": 1000 * np.abs(moved(np.linalg.inv(to_rig), corners)[:, 2]).max()}, to_rig


def joints(take: Path, truth_file: Path, out: Path, flags: list[str], to_take: np.ndarray) -> dict[str, float]:
    run_quietly(volpose_command([take], out, flags))
    true = np.load(truth_file)
    truth = {
        "joint_names": np.array(JOINTS),
        "positions": moved(to_take, true["positions"]),
        "rotations": to_take[:3, :3] @ true["rotations"],
        "mm_per_unit": np.array(1000.0),
        "in_view": np.ones(len(JOINTS), bool),
    }
    file = out / f"{take.name}.json"
    result = json.loads(file.read_text(encoding="utf-8")) if file.exists() else {}
    return figures(Take(truth, result if len(result.get("positions", ())) == len(true["positions"]) else {}))
