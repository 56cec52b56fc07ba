"""Write takes for `volpose lift`, each with its camera, its bone lengths and its true joints.

    python -m benchmarks.video.make_cases OUT --data DATA [--seed N] [--suite keypoints video]

OUT/keypoints/<take>/input.npz   true 2D points, and relative 3D poses with 35 mm of mean error
OUT/video/<take>/input.mp4       a character rendered at 720p
Beside each: camera.json, bones.json, and truth.npz with joint_names, positions in the camera's axes, and height.
"""

import argparse
import json
import zlib
from pathlib import Path

import numpy as np
from scipy.ndimage import gaussian_filter1d, uniform_filter1d

from volpose_addon.core.lifting.ray_method import bone_lengths
from volpose_addon.core.model.skeleton import PAPER_JOINTS

from ..cases.joints import JOINTS
from ..cases.loading import FPS, load_character, load_motion
from .filming import Tripod, write_video

RECORDED = ["walk.bvh", "run.bvh", "dance.bvh", "balance.bvh", "pirouette.bvh", "cmu_01_01.bvh", "cartwheel.bvh"]
CLIPS = ["clips.glb:Idle_Talking_Loop", "clips.glb:Crouch_Idle_Loop", "clips.glb:Sword_Attack"]
SUITES = {"keypoints": (2 * RECORDED + CLIPS, 240), "video": (RECORDED + CLIPS, 72)}  # motions, and most frames
MEAN_ERROR = 0.035  # metres
FLIGHT = 0.04  # metres: a body that is further above its usual floor is in the air, and is left there


def write_take(folder: Path, character_file: Path, motion_file: Path, suite: str, rng: np.random.Generator) -> None:
    character = load_character(character_file).with_random_build(rng)
    file, _, clip = motion_file.name.partition(":")
    motion = load_motion(motion_file.with_name(file), clip or None)
    count = min(SUITES[suite][1], len(motion.root))
    first = rng.integers(len(motion.root) - count + 1)
    poses = [character.pose(*character.retarget(motion, frame), 0.3) for frame in range(first, first + count)]
    vertices = np.array([pose[0] for pose in poses])
    joints = np.array([pose[1] for pose in poses])[:, [JOINTS.index(name) for name in PAPER_JOINTS]]
    lowest = vertices[..., 2].min(axis=1)
    floor = gaussian_filter1d(np.minimum(lowest, np.median(lowest) + FLIGHT), 1.0)[:, None, None] * [0, 0, 1]
    vertices -= floor
    tripod = Tripod.framing(vertices[:, ::20].reshape(-1, 3), rng)
    truth = tripod.local(joints - floor)
    lengths = bone_lengths(truth).mean(axis=0)
    folder.mkdir(parents=True, exist_ok=True)
    camera = {"K": tripod.matrix.tolist(), "R": tripod.rotation.tolist(), "t": tripod.shift.tolist()}
    (folder / "camera.json").write_text(json.dumps(camera))
    (folder / "bones.json").write_text(json.dumps(dict(zip(PAPER_JOINTS[1:], lengths[1:], strict=True))))
    np.savez(folder / "truth.npz", joint_names=PAPER_JOINTS, positions=truth, height=np.ptp(character.vertices[:, 2]))
    if suite == "video":
        write_video(folder / "input.mp4", (tripod.picture(character, frame) for frame in vertices), FPS)
    else:
        relative = truth - truth[:, :1] + noise(truth.shape, rng)
        np.savez(folder / "input.npz", joint_names=PAPER_JOINTS, points2d=tripod.pixels(truth), points3d=relative)


def noise(shape: tuple[int, ...], rng: np.random.Generator) -> np.ndarray:
    """Gaussian for each joint but the pelvis, twice as large in depth, and averaged over three frames."""
    errors = uniform_filter1d(rng.normal(size=shape) * [1, 1, 2], 3, axis=0)
    errors[:, 0] = 0
    return errors * MEAN_ERROR / np.linalg.norm(errors[:, 1:], axis=2).mean()


def write_suite(folder: Path, data: Path, seed: int) -> None:
    """The folder is named for one of SUITES."""
    rng = np.random.default_rng([seed, zlib.crc32(folder.name.encode())])
    characters = [*sorted(data.glob("characters/valid_*.glb")), data / "characters/sintel.glb"]
    order = rng.permutation(len(characters))
    for index, motion in enumerate(SUITES[folder.name][0]):
        take = folder / f"{index:02}_{motion.split(':')[-1].split('.')[0].lower()}"
        write_take(take, characters[order[index % len(order)]], data / "motion" / motion, folder.name, rng)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("out", type=Path)
    parser.add_argument("--data", type=Path, required=True, help="the folder of characters and motion")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--suite", nargs="+", choices=SUITES, default=list(SUITES))
    options = parser.parse_args()
    for suite in options.suite:
        write_suite(options.out / suite, options.data, options.seed)


if __name__ == "__main__":
    main()
