"""Hems and openings run straight on behind whatever hides the trunk: directional inpainting on a cylinder round it."""

import numpy as np
from scipy import ndimage

from ...model.arrays import Floats, Indices, Mask
from ...skinning.binding import PARTS

SECTORS, STEP = 80, 0.012  # round the trunk, where each is about a step wide, and metres up it
HEIGHTS = (-0.3, 0.8)  # over the pelvis
HEM = 1.5  # more lines run round a body than down it, so a gap counts as this much longer downwards
RAREST = 0.1  # of the trunk
FURTHEST = 1.2  # metres: across such a gap, two sides that agree have as much say as the nearest surface
IS_TRUNK = np.array([name.endswith(("trunk", "thigh")) for name in PARTS])


def continued(places: Floats, points: Floats, fabrics: Indices, count: int) -> Floats:
    """(places, count): each fabric's votes, where the points show it on both sides, level or upright.

    All lie on a trunk that stands upright over the origin. A vote of one is as sure as a guess.
    """
    counts = np.zeros((SECTORS, round(np.ptp(HEIGHTS) / STEP) + 1, count))
    np.add.at(counts, (*_cells(points), fabrics), 1)
    is_seen, around = counts.any(axis=2), ndimage.uniform_filter(counts, (3, 3, 1), mode="wrap").clip(0)
    shares = around / (around.sum(axis=2, keepdims=True) + 1e-9)
    level = _agreement(np.tile(shares, (3, 1, 1)), np.tile(is_seen, (3, 1)))[SECTORS : 2 * SECTORS]
    upright = _agreement(shares.swapaxes(0, 1), is_seen.T).swapaxes(0, 1)
    # That a rare fabric shows on both sides is less likely to be chance.
    usual = shares[is_seen].sum(axis=0) / max(is_seen.sum(), 1)
    return (level + upright / HEM**2)[_cells(places)] / np.maximum(usual, RAREST)


def _cells(points: Floats) -> tuple[Indices, Indices]:
    sectors = np.floor(np.arctan2(points[:, 0], points[:, 1]) * SECTORS / (2 * np.pi)).astype(int) % SECTORS
    return sectors, ((points[:, 2].clip(*HEIGHTS) - HEIGHTS[0]) / STEP).astype(int)


def _agreement(shares: Floats, is_seen: Mask) -> Floats:
    """Along the first axis: the product of the shares in the seen cells before and after, over their squared gap."""
    count, columns = len(is_seen), np.arange(is_seen.shape[1])
    rows = np.arange(count)[:, None]
    before = np.maximum.accumulate(np.where(is_seen, rows, -1))
    after = np.minimum.accumulate(np.where(is_seen, rows, count)[::-1])[::-1]
    say = ((before >= 0) & (after < count)) * (FURTHEST / (STEP * (after - before + 3))) ** 2
    return shares[before, columns] * shares[after % count, columns] * say[..., None]
