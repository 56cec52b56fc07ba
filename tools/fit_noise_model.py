"""Fit the pose network's noise in footage, and print it beside the tables in core/lifting/noise_model.py.

    python -m tools.fit_noise_model CASES

CASES is from `benchmarks.video.make_cases --seed 0`. Its truth has no face, hands or feet, so their rows are left out.
"""

import argparse
from pathlib import Path

import numpy as np

from volpose_addon.core.lifting import noise_model
from volpose_addon.core.lifting.video_keypoints import watch
from volpose_addon.core.model.arrays import Floats
from volpose_addon.core.model.skeleton import PAPER_JOINTS, kind_of
from volpose_addon.formats.video.camera_file import read_viewpoint
from volpose_addon.formats.video.video import open_footage

from .solved_cases import by_kind, compare, robust_spread

LIMBS = PAPER_JOINTS[3:]


def observed(take: Path) -> tuple[Floats, ...]:
    """For the frames that show the person, and LIMBS: the rays, the relative pose, the heat and the truth."""
    footage = open_footage(take / "input.mp4", None, False)
    lens = read_viewpoint(take / "camera.json", (footage.width, footage.height)).lens
    found = watch(footage.pictures(footage.span), footage.fps, lens)
    seen = np.ix_(np.isfinite(found.scores).all(axis=1), [found.names.index(name) for name in LIMBS])
    truth = np.load(take / "truth.npz")["positions"][np.rint(found.frames[seen[0][:, 0]]).astype(int) - 1, 3:]
    rays = lens.rays(found.points2d[seen].reshape(-1, 2)).reshape(truth.shape)
    return rays, found.points3d[seen], found.scores[seen], truth


def fit_rays(rays: Floats, heat: Floats, truth: Floats) -> None:
    across, plain = (rays * truth[..., 2:] - truth)[..., :2], heat >= noise_model.PLAIN_HEAT
    pools = by_kind((LIMBS[joint], across[frame, joint]) for frame, joint in np.argwhere(plain))
    fitted = {kind: robust_spread(pool) for kind, pool in pools.items()}
    compare("RAY_ERRORS", {kind: noise_model.RAY_ERRORS.get(kind, noise_model.RAY_ERROR) for kind in pools}, fitted)
    faint = ~plain & (heat > 0.3)
    growth = np.log(np.linalg.norm(across, axis=2))
    growth -= np.nanmean(np.where(plain, growth, np.nan), axis=0)
    power = np.linalg.lstsq(np.log(noise_model.PLAIN_HEAT / heat[faint])[:, None], growth[faint], rcond=None)[0][0]
    compare("HEAT_POWER", {"": noise_model.HEAT_POWER}, {"": power})


def fit_bones(relative: Floats, truth: Floats) -> None:
    model, present, pools = noise_model.NoiseModel.of(LIMBS), {}, {}
    for blend, stretch, errors in zip(model.bones, model.stretches, model.bone_errors, strict=True):
        name = " to ".join(kind_of(LIMBS[end]) for end in (blend.argmin(), blend.argmax()))
        present[name] = stretch, errors[0], errors[2]
        pools.setdefault(name, []).append([blend @ relative, blend @ truth])
    fitted = {}
    for name, pool in pools.items():
        found, true = np.concatenate(pool, axis=1)
        stretch = np.median(np.linalg.norm(true, axis=1) / np.linalg.norm(found, axis=1))
        errors = true - stretch * found
        fitted[name] = stretch, robust_spread(errors[:, :2]), robust_spread(errors[:, 2])
    compare("Bones: the true length for each of the network's, and the errors across and in depth", present, fitted)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("cases", type=Path)
    takes = sorted(parser.parse_args().cases.glob("video/*"))
    if not takes:
        parser.error("there is no video suite; write it with benchmarks.video.make_cases")
    rays, relative, heat, truth = map(np.concatenate, zip(*map(observed, takes), strict=True))
    fit_rays(rays, heat, truth)
    fit_bones(relative, truth)


if __name__ == "__main__":
    main()
