"""Lifting a take of benchmarks.video.make_cases through the command line, and its errors in millimetres."""

import json
import sys
from contextlib import redirect_stdout
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from volpose_addon.cli import main as volpose
from volpose_addon.core.model.skeleton import PAPER_JOINTS

LIMBS = PAPER_JOINTS[3:]
_HIPS = [LIMBS.index("left_hip"), LIMBS.index("right_hip")]


def lifted(take: Path, *flags: str | Path, ground: bool = True) -> tuple[np.ndarray, np.ndarray]:
    """The found and the true (frames, PAPER_JOINTS, 3). Frames missing at either end repeat the nearest pose."""
    truth, camera = np.load(take / "truth.npz")["positions"], json.loads((take / "camera.json").read_text())
    with TemporaryDirectory() as name, redirect_stdout(sys.stderr):
        folder = Path(name)
        (folder / "camera.json").write_text(json.dumps(camera if ground else {"K": camera["K"]}))
        given = [next(take.glob("input.*")), "--camera", folder / "camera.json", "--out", folder, *flags]
        if volpose(["lift", *map(str, given), "--format", "json"]):
            sys.exit(f"{take} was refused.")
        result = json.loads((folder / "input.json").read_text())
    rows = np.clip(np.arange(1, len(truth) + 1) - result["frames"][0], 0, len(result["frames"]) - 1)
    return np.array(result["positions"])[rows][:, [result["joint_names"].index(n) for n in PAPER_JOINTS]], truth


def from_pelvis(found: np.ndarray, truth: np.ndarray) -> float:
    errors = found - truth
    return 1000 * float(np.linalg.norm(errors[:, 1:] - errors[:, :1], axis=2).mean())


def from_hips(found: np.ndarray, truth: np.ndarray) -> float:
    errors = found - truth
    return 1000 * float(np.nanmean(np.linalg.norm(errors - errors[:, _HIPS].mean(axis=1, keepdims=True), axis=2)))
