"""The clothes' thickness over the body: measured where it was seen, and carried from there to where it was not."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.spatial import KDTree

from ...geometry.half_edges import area_normals
from ...geometry.laplacian import screened
from ...model.arrays import Floats, Mask
from ...model.skeleton import SIDES
from ...skinning.binding import PARTS
from ...skinning.proxy_body import within_extents
from .body import Body, mean_body
from .other_frames import OtherFrames
from .scan import Samples

ASIDE = 0.006  # how far from a vertex's normal its sample may lie, besides a share of the height
DEEPEST, HIGHEST = -0.04, 0.25
SEEN, MIRRORED, REMEMBERED = 2.0, 0.1, 0.3  # the pull of a height from the scan, its other side and other frames
LOOSE = (0.03, 0.06)  # the thickness of clothes over which the body stops telling their shape
GLIMPSED = 0.1  # of a part's area: one that shows less was not scanned
GLOVE = 0.01  # the most by which a new hand is thickened
SLACK = 0.004  # by which a rim may stand off the wrapped body unheeded
SAG = 0.1  # the pull of the wrapped body against such a rim
BARE = 0.01  # the pull towards the fitted body


@dataclass(frozen=True)
class Wrapping:
    body: Body
    heights: Floats  # of the surface over each vertex, along its normal
    wanted: Mask  # the vertices that the scan does not show, of the parts that it holds

    @cached_property
    def points(self) -> Floats:
        return self.body.points + self.heights[:, None] * self.body.normals

    @cached_property
    def tree(self) -> KDTree:
        return KDTree(self.points)

    @cached_property
    def snugness(self) -> Floats:
        """How far the body tells the surface's shape at each vertex, from 0 to 1."""
        return np.interp(self.heights, LOOSE, (1, 0))


@dataclass(frozen=True)
class Observation:
    """Of each of the body's vertices."""

    seen: Mask
    heights: Floats  # along its normal
    colours: Floats


def observe(body: Body, samples: Samples, heights: Floats | float = 0.0) -> Observation:
    """The surface over each vertex, looked for at a first guess of its height."""
    starts = body.points + np.reshape(heights, (-1, 1)) * body.normals
    gaps, nearest = samples.tree.query(starts, eps=0.1)
    offsets = samples.points[nearest] - starts
    rises = np.sum(offsets * body.normals, axis=1)
    aside, found = np.sqrt(np.maximum(gaps**2 - rises**2, 0)), heights + rises
    facing = np.sum(samples.normals[nearest] * body.normals, axis=1)
    seen = (aside < ASIDE + 0.5 * np.abs(rises)) & (facing > 0.5) & (found > DEEPEST) & (found < HIGHEST)
    return Observation(seen, found, samples.colours[nearest])


def wrap(body: Body, samples: Samples, others: OtherFrames, grafted: Mask) -> Wrapping:
    mean, heights = mean_body(), np.zeros(len(body.points))
    for _ in range(2):
        own = observe(body, samples, heights)
        mirrored = own.seen[mean.mirror] & ~own.seen
        sources = [(SEEN * own.seen, own.heights), (MIRRORED * mirrored, own.heights[mean.mirror])]
        sources.append((REMEMBERED * (others.seen & ~own.seen), others.heights))
        trust, found = np.array(sources).swapaxes(0, 1)
        pulls = BARE + trust.sum(axis=0)
        heights = screened(mean.links, (np.sum(trust * found, axis=0) / pulls)[:, None], pulls)[:, 0]
    areas = np.bincount(mean.faces[:, 0], np.linalg.norm(area_normals(body.points, mean.faces), axis=1), len(heights))
    shown = np.bincount(body.parts, areas * (own.seen - GLIMPSED), len(PARTS)) > 0
    shown[body.parts[grafted]] = True
    for part in reversed(range(len(PARTS))):  # a hidden limb is there if the next one is
        shown[part] |= PARTS[part].endswith(("arm", "thigh", "shin")) and shown[part + 1]
    wanted = ~own.seen & ~grafted & shown[body.parts]
    wanted &= within_extents(body.points, body.weights.bones[:, 0], body.joints)
    if own.seen.any() and not any(
        shown[PARTS.index(f"{side}_thigh")] for side in SIDES
    ):  # a bust ends where it was cut
        wanted &= body.points[:, 2] > np.quantile(body.points[own.seen, 2], 0.002)
    return Wrapping(body, heights, wanted)


def through_rim(wrapping: Wrapping, rim: Floats) -> Wrapping:
    """Raised to meet a rim that stands off it, as the edge of a wide sleeve does."""
    nearest, count = wrapping.tree.query(rim)[1], len(wrapping.heights)
    rises = np.zeros(count)
    np.maximum.at(rises, nearest, np.sum((rim - wrapping.points[nearest]) * wrapping.body.normals[nearest], axis=1))
    pulls = np.where(np.bincount(nearest, minlength=count) > 0, 1 + rises / SLACK, SAG)
    return replace(
        wrapping,
        heights=wrapping.heights + screened(mean_body().links, np.maximum(rises - SLACK, 0)[:, None], pulls)[:, 0],
    )


def with_hands(wrapping: Wrapping, posed: Body, removed: Samples, grafted: Mask) -> Wrapping:
    """The grafted vertices take the thickness of what was removed, which is still in the scanned pose."""
    if not len(removed):
        return wrapping
    found = observe(posed, removed)
    seen = found.seen & (np.abs(found.heights) < GLOVE)
    heights = np.where(grafted, np.maximum(found.heights, 0) * seen, wrapping.heights)[:, None]
    heights = screened(mean_body().links, heights, 0.03 + 0.05 * seen, ~grafted)[:, 0]
    # A lump is fatter than its fingers, which must not grow into each other.
    return replace(wrapping, heights=heights * np.where(grafted, 1 - mean_body().finger_shares, 1))
