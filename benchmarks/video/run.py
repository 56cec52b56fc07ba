"""Lift the takes of benchmarks.video.make_cases through the command line, and print their errors in millimetres.

    python -m benchmarks.video.run CASES [--suite keypoints video speed]

keypoints   the mean error of the 14 joints from the pelvis, its cut from that of the input, and the lengths' error
video       the same for the 12 limb joints from between the hips, against MediaPipe's own (see peer.py);
            and the pelvis's error as a percentage of its distance from the camera
speed       frames a second from the file to the motion, by the clock and by this process's own time
"""

import argparse
import json
import sys
import time
from contextlib import redirect_stdout
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from volpose_addon.cli import main as volpose
from volpose_addon.core.lifting.ray_method import bone_lengths
from volpose_addon.core.model.keypoint_layouts import ORDERS
from volpose_addon.core.model.skeleton import PAPER_JOINTS
from volpose_addon.workflows.lift import lift_file

from ..tables import markdown

LIMBS = PAPER_JOINTS[3:]
_HIPS = [LIMBS.index("left_hip"), LIMBS.index("right_hip")]
Rows = dict[str, dict[str, float]]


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


def keypoint_rows(takes: list[Path]) -> Rows:
    rows = {}
    for method in ("geometric", "fit"):
        for lengths in ("known", "estimated"):
            scores = []
            for take in takes:
                found, truth = lifted(
                    take, "--method", method, *["--bones", str(take / "bones.json")] * (lengths == "known")
                )
                misfit = 1000 * np.abs((bone_lengths(found) - bone_lengths(truth)).mean(axis=0))[1:].mean()
                given = np.load(take / "input.npz")["points3d"]
                scores.append((from_pelvis(given, truth), from_pelvis(found, truth), misfit))
            before, after, misfit = np.mean(scores, axis=0)
            row = {"input": before, "error": after, "cut %": 100 * (1 - after / before), "lengths": misfit}
            rows[f"{method}, {lengths} lengths"] = row | {"worst take's lengths": np.max(scores, axis=0)[2]}
    return rows


def video_rows(takes: list[Path]) -> Rows:
    rows = {}
    for known in ("ground", "ground and bones", "height"):
        scores = []
        for take in takes:
            height = ["--height", str(np.load(take / "truth.npz")["height"])]
            flags = {"height": height, "ground and bones": ["--bones", str(take / "bones.json")]}.get(known, [])
            found, truth = lifted(take, *flags, ground=known != "height")
            own = np.load(take / "peer.npy")[:, [ORDERS["MediaPipe"].index(name) for name in LIMBS]]
            pelvis = 100 * np.mean(np.linalg.norm((found - truth)[:, 0], axis=1) / np.linalg.norm(truth[:, 0], axis=1))
            scores.append((from_hips(own, truth[:, 3:]), from_hips(found[:, 3:], truth[:, 3:]), pelvis))
        peer, ours, pelvis = np.transpose(scores)
        rows[known] = {"MediaPipe": peer.mean(), "error": ours.mean(), "cut %": 100 * (1 - ours.mean() / peer.mean())}
        rows[known] |= {"least cut %": 100 * (1 - ours / peer).min(), "pelvis %": pelvis.mean()}
        rows[known] |= {"worst pelvis %": pelvis.max(), "takes within 3%": (pelvis <= 3).sum()}
    return rows


def speed_rows(cases: Path) -> Rows:
    rows = {}
    for suite in ("keypoints", "video"):
        inputs = [(path, path.with_name("camera.json")) for path in sorted(cases.glob(f"{suite}/*/input.*"))]
        lift_file(*inputs[0])
        clock, own = time.perf_counter(), time.process_time()
        frames = sum(len(lift_file(*pair)[0].lifted.motion.frames) for pair in inputs)
        rows[suite] = {"by the clock": frames / (time.perf_counter() - clock)}
        rows[suite]["on one core"] = frames / (time.process_time() - own)
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("cases", type=Path)
    suites = ["keypoints", "video", "speed"]
    parser.add_argument("--suite", nargs="+", choices=suites, default=suites)
    options = parser.parse_args()
    for suite in options.suite:
        takes = sorted(options.cases.glob(f"{suite}/*"))
        rows = speed_rows(options.cases) if suite == "speed" else {"video": video_rows}.get(suite, keypoint_rows)(takes)
        print(markdown(suite, rows), end="\n\n", flush=True)


if __name__ == "__main__":
    main()
