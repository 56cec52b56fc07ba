"""The cloths and the skin that a scan shows. Each is a cluster of colours, and a print is several that interleave."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from ...geometry.colour import lab_colours
from ...geometry.graphs import totals
from ...model.arrays import Floats, Indices, Mask

SHADES, ROUNDS = 20, 6  # of k-means
JUDGED = 8000  # samples, which lie about 15 mm apart
NEIGHBOURS = 12
ALIKE = 11.0  # CIELAB units between two clusters of one cloth, in its light and its shade
MIXED = 0.25  # the share of a cluster's neighbours that are of one other, past which it is a part of that
BUSY = 9.0  # CIELAB units between most neighbours on a print


@dataclass(frozen=True)
class Fabrics:
    shades: Floats  # (k, 3) CIELAB
    of_shade: Indices  # (k,)
    is_print: Mask  # (fabrics,)

    def __len__(self) -> int:
        return len(self.is_print)

    def of(self, colours: Floats) -> Indices:
        return self.of_shade[_nearest(lab_colours(colours), self.shades)]


def find_fabrics(points: Floats, colours: Floats) -> Fabrics:
    """From the sRGB colours of points that lie evenly."""
    step = len(points) // JUDGED + 1
    some, colours = points[::step], lab_colours(colours[::step])
    shades = _k_means(colours)
    own, near = _nearest(colours, shades), KDTree(some).query(some, np.arange(NEIGHBOURS) + 2)[1]
    near, groups = near % len(some), np.arange(len(shades))  # a scrap has fewer neighbours
    while (count := groups.max() + 1) > 1:
        labels = groups[own]
        sizes = np.bincount(labels, minlength=count) + 1e-9
        means = totals(labels, colours, count) / sizes[:, None]
        contacts = np.bincount((count * labels[:, None] + labels[near]).ravel(), minlength=count**2).reshape(count, -1)
        unlike = np.linalg.norm(means[:, None] - means, axis=2) + 1e-6
        bonds = np.maximum(ALIKE / unlike, contacts / (NEIGHBOURS * MIXED * sizes[:, None])) * (1 - np.eye(count))
        if bonds.max() < 1:
            break
        first, second = np.unravel_index(bonds.argmax(), bonds.shape)
        groups = np.unique(np.where(groups == first, second, groups), return_inverse=True)[1]
    labels = groups[own]
    is_same = labels[near] == labels[:, None]  # or a tie would be busy for its edges alone
    steps = np.sum(np.linalg.norm(colours[near] - colours[:, None], axis=2) * is_same, axis=1) / is_same.sum(1).clip(1)
    return Fabrics(shades, groups, np.array([np.median(np.append(steps[labels == n], 0)) > BUSY for n in range(count)]))


def _k_means(colours: Floats) -> Floats:
    """From the farthest colours first, so that a small tie has a cluster of its own."""
    centres, gaps = [colours[0]], np.linalg.norm(colours - colours[0], axis=1)
    while len(centres) < SHADES and gaps.max() > ALIKE / 4:
        centres.append(colours[gaps.argmax()])
        gaps = np.minimum(gaps, np.linalg.norm(colours - centres[-1], axis=1))
    shades = np.array(centres)
    for _ in range(ROUNDS):
        own = _nearest(colours, shades)
        sizes = np.bincount(own, minlength=len(shades))
        shades = totals(own, colours, len(shades))[sizes > 0] / sizes[sizes > 0, None]
    return shades


def _nearest(colours: Floats, shades: Floats) -> Indices:
    return (np.sum(shades**2, axis=1) - 2 * colours @ shades.T).argmin(axis=1)
