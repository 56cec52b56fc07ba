"""Four small simulated cameras, which have recorded a board and then the sample figure."""

import numpy as np
import pytest

from benchmarks.capture.stage import Stage, Thing, board_poses, board_thing
from volpose_addon.core.capture.board import Board
from volpose_addon.formats.rgbd.board import write_board
from volpose_addon.workflows.calibrate import calibrate_recordings

BOARD = Board(columns=4, rows=5, square=0.15, marker=0.11)


@pytest.fixture(scope="package")
def stage():
    return Stage(np.random.default_rng(0), "NFOV_2X2BINNED", (960, 540), heights=(1.2,))


@pytest.fixture(scope="package")
def figure_at(sample):
    def place(x, y=0.0):
        return Thing(sample.points + np.array([x, y, 0]), sample.faces, lambda f, _: sample.colours[sample.faces[f, 0]])

    return place


@pytest.fixture(scope="package")
def studio(stage, figure_at, tmp_path_factory):
    folder = tmp_path_factory.mktemp("studio é")
    write_board(folder / "board.toml", BOARD)
    poses = board_poses(BOARD, 64, stage.rng)
    poses = [pose for index, pose in enumerate(poses) if index % 16 in (7, 8, 9)]
    stage.record(folder / "board", [[board_thing(BOARD, pose)] for pose in poses], drop_share=0)
    stage.record(folder / "take", [[figure_at(0.04 * frame)] for frame in range(6)], drop_share=0.15)
    stage.record(
        folder / "pair", [[figure_at(-0.5, 0.02 * n - 0.5), figure_at(0.5, 0.5)] for n in range(3)], drop_share=0
    )
    calibrate_recordings([folder / "board"], folder / "board.toml", folder / "rig.json")
    return folder
