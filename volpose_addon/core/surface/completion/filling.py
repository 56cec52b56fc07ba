"""One new mesh across all the holes: the patches and the body's hands, stitched to the rims."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.spatial import KDTree

from ...geometry.graphs import connected_components
from ...geometry.half_edges import area_normals, compacted, opposite_half_edges, smooth_normals
from ...geometry.laplacian import averaging, edge_lengths, factorised, mesh_edges
from ...geometry.stitching import border_edges, stitch, without_spikes
from ...geometry.subdivision import split_long_edges
from ...model.arrays import Floats, Indices, Mask
from ...model.rotations import unit
from ...model.surface import Surface
from ...skinning.binding import PARTS
from .body import mean_body
from .patches import Coverage, poisson_patches, support
from .scan import Samples, Scan
from .wrapping import Wrapping

PINHOLE = 0.11  # round a hole that needs no patch
RUNG = 0.035  # the widest gap between a rim and its patch
EDGES = (0.0035, 0.016)  # the least and the most that the new triangles' longest edges are
FAIRING = 0.005  # the size of the bumps that are smoothed out of a patch
DRAPING = 0.015  # the same on the trunk, whose hollows clothes span
SEAM = (0.012, 0.05)  # the least and the most width over which a patch bends to meet its rim
CREASE = 0.1  # the cosine between the normals of two neighbours, under which they are folded
RIM_STEP = 0.002  # between the points that stand for a rim


@dataclass(frozen=True)
class Filling:
    """Its vertices are the rims', then the hands', then the patches'."""

    points: Floats  # in the open pose
    faces: Indices
    rim: Indices  # the scan's number for each of the first
    hands: Indices  # the body's for each of the next
    origins: Indices  # (faces,): the scan's face that each was taken over from, or -1

    @property
    def is_rim(self) -> Mask:
        return np.arange(len(self.points)) < len(self.rim)

    @property
    def in_hands(self) -> slice:
        return slice(len(self.rim), len(self.rim) + len(self.hands))

    def left_of(self, kept: Mask) -> Mask:
        """The scan's kept faces, less those that it has taken over."""
        kept = kept.copy()
        kept[self.origins[self.origins >= 0]] = False
        return kept

    def taking(self, scan: Scan, kept: Mask, taken: Mask) -> "Filling":
        """With some of the scan's kept faces too. Their vertices are its own, unless another kept face has them."""
        count, first = len(scan.points), len(self.rim)
        taken, is_held = taken & kept & scan.is_solid, np.zeros(count, bool)
        is_held[scan.faces[self.left_of(kept) & ~taken]] = True
        origins = np.setdiff1d(np.flatnonzero(taken), self.origins)
        theirs = np.union1d(self.rim, scan.faces[origins])
        rim, freed = theirs[is_held[theirs]], theirs[~is_held[theirs]]
        numbers, own = np.empty(count, np.int32), len(rim) + np.arange(len(self.points) - first)
        numbers[rim], numbers[freed] = np.arange(len(rim)), len(rim) + len(own) + np.arange(len(freed))
        faces = np.vstack([np.append(numbers[self.rim], own)[self.faces], numbers[scan.faces[origins]]])
        points = np.vstack([scan.opened[rim], self.points[first:], scan.opened[freed]])
        return Filling(points, faces, rim, self.hands, np.append(self.origins, origins))


def fill(scan: Scan, kept: Mask, rim: Indices, samples: Samples, wrapping: Wrapping, grafted: Mask) -> Filling:
    """Across the (n, 2) rim edges of the kept faces, with the grafted vertices of the body among the new ones."""
    faces, wrapped = mean_body().faces, wrapping.points
    faces = faces[without_spikes(faces, grafted[faces].all(axis=1))]
    if len(faces):
        graft = Scan(Surface(wrapped, None, faces), wrapped, wrapped, faces, faces[:, 0] < 0, wrapping.body.parts)
        samples = samples + graft.samples(wrapped, ~graft.flipped)
    hands, hand_faces = compacted(faces, len(wrapped))
    cuffs = border_edges(hand_faces)
    loops = connected_components(len(scan.points), rim)[rim[:, 0]]
    is_wide = np.bincount(loops, edge_lengths(scan.opened, rim))[loops] > PINHOLE
    patches, patch_faces = np.empty((0, 3)), np.empty((0, 3), int)
    if is_wide.any():
        coverage = Coverage(samples, _along(np.vstack([scan.opened[rim[is_wide]], wrapped[hands][cuffs]])))
        patches, patch_faces = poisson_patches(coverage, *support(wrapping, coverage))

    on_rim = np.zeros(len(scan.points), bool)
    on_rim[rim] = True
    old, beside = compacted(scan.faces[kept & on_rim[scan.faces].any(axis=1)], len(on_rim))
    first, second = len(old), len(old) + len(hands)
    points = np.vstack([scan.opened[old], wrapped[hands], patches])
    hand_faces, patch_faces = hand_faces + first, patch_faces + second
    sheets = np.repeat([0, 1, 2], [first, len(hands), len(patches)])
    around = np.vstack([beside, hand_faces, patch_faces])
    normals, rim = smooth_normals(points, around), np.searchsorted(old, rim)
    borders = np.vstack([rim[is_wide], cuffs + first, border_edges(patch_faces)])
    seams = [stitch(points, normals, around, each, sheets, RUNG) for each in (borders, rim[~is_wide]) if len(each)]
    faces = np.vstack([patch_faces, *seams])
    pieces = connected_components(len(points), mesh_edges(np.vstack([faces, hand_faces])))
    faces, hand_faces = (each[np.isin(pieces[each[:, 0]], pieces[:first])] for each in (faces, hand_faces))
    longest = np.clip(1.7 * np.median(edge_lengths(scan.points[old], mesh_edges(beside))), *EDGES)
    for _ in range(4):
        points, faces = split_long_edges(points, faces, longest, second)
    points = _faired(points, faces, second, wrapping) if len(points) > second and len(faces) else points
    points = _unfolded(points, np.vstack([faces, beside]), second)
    used, faces = compacted(np.vstack([faces, hand_faces]), len(points))
    hands = hands[used[(used >= first) & (used < second)] - first]
    return Filling(points[used], faces, old[used[used < first]], hands, np.full(len(faces), -1))


def _along(ends: Floats) -> Floats:
    """Points along (n, 2, 3) edges."""
    counts = np.clip(np.linalg.norm(ends[:, 0] - ends[:, 1], axis=1) / RIM_STEP, 1, 30).astype(int)
    edges = np.repeat(np.arange(len(ends)), counts)
    shares = (np.arange(len(edges)) - (np.cumsum(counts) - counts)[edges]) / counts[edges]
    return ends[edges, 0] + shares[:, None] * (ends[edges, 1] - ends[edges, 0])


def _faired(points: Floats, faces: Indices, fixed: int, wrapping: Wrapping) -> Floats:
    """A thin plate that is held at the first few points, and drawn to the others' places.

    It is slack along the seams, and further from them where a rim stands off the wrapped body.
    """
    edges, is_fixed = mesh_edges(faces), np.arange(len(points)) < fixed
    under = wrapping.tree.query(points, eps=0.2)[1]
    misfits = np.abs(np.sum((points - wrapping.points[under]) * wrapping.body.normals[under], axis=1))
    held = np.unique(faces[is_fixed[faces]])
    gaps, nearest = KDTree(points[held]).query(points[fixed:], eps=0.1)
    widths = np.minimum(SEAM[0] + 2 * misfits[held[nearest]], SEAM[1])
    on_trunk = wrapping.body.parts[under[fixed:]] == PARTS.index("trunk")
    lengths = np.where(on_trunk, DRAPING, FAIRING) + 0.5 * widths * np.exp(-np.square(gaps / widths))
    pulls = (np.median(edge_lengths(points, edges)) / lengths / 2) ** 4
    count = len(points)
    bending = (sparse.identity(count) - averaging(count, edges)).tocsr()[fixed:]
    free = bending[:, fixed:]
    changes = factorised(free.T @ free + sparse.diags(pulls))(free.T @ (bending @ points))
    return np.vstack([points[:fixed], points[fixed:] - changes])


def _unfolded(points: Floats, faces: Indices, fixed: int) -> Floats:
    """With the free vertices of faces that lie back over a neighbour drawn to the middle of theirs."""
    twins, average = opposite_half_edges(faces), averaging(len(points), mesh_edges(faces))
    first, second = np.flatnonzero(twins >= 0) // 3, twins[twins >= 0] // 3
    slack = np.zeros(len(points), bool)
    for _ in range(8):
        normals = unit(1e6 * area_normals(points, faces))
        slack[faces[first[np.einsum("nc,nc->n", normals[first], normals[second]) < CREASE]]] = True
        slack[:fixed] = False
        for _ in range(3):
            points = np.where(slack[:, None], average @ points, points)
    return points
