"""Animations that end as they begin. Filtering three rounds and keeping the middle one leaves no seam."""

import numpy as np

from .arrays import Floats
from .motion import Motion

SEAM = 2e-3  # radians by which a loop's last pose may differ from its first


def is_loop(rotations: Floats) -> bool:
    """From (frames, bones, 3, 3) turns in the world."""
    return len(rotations) > 2 and bool(np.abs(rotations[-1] - rotations[0]).max() < SEAM)


def three_rounds(rows: np.ndarray, travel: Floats | None = None) -> np.ndarray:
    """Of a loop's (frames, ...) values. Places move on by `travel` in each round."""
    if travel is None:
        return np.concatenate([rows[:-1], rows, rows[1:]])
    return np.concatenate([rows[:-1] - travel, rows, rows[1:] + travel])


def repeated(motion: Motion) -> Motion:
    travel = motion.root[-1] - motion.root[0]
    rows = {
        name: three_rounds(own, travel if name in ("root", "footholds") else None)
        for name, own in motion.by_frame.items()
    }
    return motion.with_rows(rows | {"frames": np.arange(len(rows["root"]))})


def middle_round(motion: Motion, first: int) -> Motion:
    """Numbered from `first`."""
    length = (len(motion.frames) - 1) // 3
    rows = {name: own[length : 2 * length + 1] for name, own in motion.by_frame.items()}
    return motion.with_rows(rows | {"frames": first + np.arange(length + 1)})
