"""One new mesh across all the holes: the patches and the body's hands, stitched to the rims."""

from dataclasses import dataclass

import numpy as np

from ...geometry.graphs import connected_components
from ...geometry.half_edges import compacted, smooth_normals
from ...geometry.laplacian import adjacency, averaging, edge_lengths, geodesic_distances, mesh_edges
from ...geometry.stitching import border_edges, stitch, without_spikes
from ...geometry.subdivision import split_long_edges
from ...model.arrays import Floats, Indices, Mask
from ...model.surface import Surface
from .body import mean_body
from .patches import Coverage, poisson_patches, support
from .scan import Samples, Scan
from .wrapping import Wrapping

RUNG = 0.035  # the widest gap between a rim and its patch
EDGES = (0.0035, 0.016)  # the least and the most that the new triangles' longest edges are
SEAM = (0.01, 0.025)  # from a rim: where the smoothing of the seam fades out
RIM_STEP = 0.002  # between the points that stand for a rim


@dataclass(frozen=True)
class Filling:
    """Its vertices are the rims', then the hands', then the patches'."""

    points: Floats  # in the open pose
    faces: Indices
    rim: Indices  # the scan's number for each of the first
    hands: Indices  # the body's for each of the next

    @property
    def is_rim(self) -> Mask:
        return np.arange(len(self.points)) < len(self.rim)

    @property
    def in_hands(self) -> slice:
        return slice(len(self.rim), len(self.rim) + len(self.hands))


def fill(scan: Scan, kept: Mask, rim: Indices, samples: Samples, wrapping: Wrapping, grafted: Mask) -> Filling:
    """Across the (n, 2) rim edges of the kept faces, with the grafted vertices of the body among the new ones."""
    faces, wrapped = mean_body().faces, wrapping.points
    faces = faces[without_spikes(faces, grafted[faces].all(axis=1))]
    if len(faces):
        graft = Scan(Surface(wrapped, None, faces), wrapped, wrapped, faces, faces[:, 0] < 0, wrapping.body.parts)
        samples = samples + graft.samples(wrapped, ~graft.flipped)
    hands, hand_faces = compacted(faces, len(wrapped))
    cuffs = border_edges(hand_faces)
    coverage = Coverage(samples, _along(np.vstack([scan.opened[rim], wrapped[hands][cuffs]])))
    patches, patch_faces = poisson_patches(coverage, *support(wrapping, coverage))

    on_rim = np.zeros(len(scan.points), bool)
    on_rim[rim] = True
    old, beside = compacted(scan.faces[kept & on_rim[scan.faces].any(axis=1)], len(on_rim))
    first, second = len(old), len(old) + len(hands)
    points = np.vstack([scan.opened[old], wrapped[hands], patches])
    hand_faces, patch_faces = hand_faces + first, patch_faces + second
    sheets, around = (
        np.repeat([0, 1, 2], [first, len(hands), len(patches)]),
        np.vstack([beside, hand_faces, patch_faces]),
    )
    borders = np.vstack([np.searchsorted(old, rim), cuffs + first, border_edges(patch_faces)])
    faces = np.vstack([patch_faces, stitch(points, smooth_normals(points, around), around, borders, sheets, RUNG)])
    pieces = connected_components(len(points), mesh_edges(np.vstack([faces, hand_faces])))
    faces, hand_faces = (each[np.isin(pieces[each[:, 0]], pieces[:first])] for each in (faces, hand_faces))
    longest = np.clip(1.7 * np.median(edge_lengths(scan.points[old], mesh_edges(beside))), *EDGES)
    for _ in range(4):
        points, faces = split_long_edges(points, faces, longest)
    points = _faired(points, np.vstack([faces, beside, hand_faces]), second)
    used, faces = compacted(np.vstack([faces, hand_faces]), len(points))
    return Filling(points[used], faces, old[used[used < first]], hands[used[(used >= first) & (used < second)] - first])


def _along(ends: Floats) -> Floats:
    """Points along (n, 2, 3) edges."""
    counts = np.clip(np.linalg.norm(ends[:, 0] - ends[:, 1], axis=1) / RIM_STEP, 1, 30).astype(int)
    edges = np.repeat(np.arange(len(ends)), counts)
    shares = (np.arange(len(edges)) - (np.cumsum(counts) - counts)[edges]) / counts[edges]
    return ends[edges, 0] + shares[:, None] * (ends[edges, 1] - ends[edges, 0])


def _faired(points: Floats, faces: Indices, fixed: int) -> Floats:
    """With all but the first few smoothed, most along the seams."""
    edges, is_fixed = mesh_edges(faces), np.arange(len(points)) < fixed
    average, lengths = averaging(len(points), edges), adjacency(len(points), edges, edge_lengths(points, edges) + 1e-6)
    seam = np.interp(geodesic_distances(lengths, is_fixed, SEAM[1]), SEAM, (1, 0))[:, None]
    for step in range(12):
        # Taubin's steps back keep the volume.
        rate = 0.6 if step % 2 == 0 else -0.62 * (1 - seam * (step < 6))
        points = points + ~is_fixed[:, None] * rate * (average @ points - points)
    return points
