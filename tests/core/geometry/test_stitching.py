import numpy as np

from volpose_addon.core.geometry.half_edges import area_normals, opposite_half_edges, smooth_normals
from volpose_addon.core.geometry.laplacian import edge_lengths, mesh_edges
from volpose_addon.core.geometry.stitching import border_edges, stitch
from volpose_addon.core.geometry.subdivision import split_long_edges


def cone(count, base, tip):
    """Open at its base, and facing outwards."""
    angles, ring = 2 * np.pi * np.arange(count) / count, np.arange(count)
    points = np.vstack([np.column_stack([np.cos(angles), np.sin(angles), np.full(count, base)]), [0, 0, tip]])
    faces = np.column_stack([ring, (ring + 1) % count, np.full(count, count)])
    return points, faces[:, :: 1 if tip > base else -1]


def test_borders_of_unlike_fineness_are_zipped_and_the_result_can_be_refined():
    (upper, above), (lower, below) = cone(50, 0.05, 3), cone(17, -0.05, -3)
    points, faces = np.vstack([upper, lower]), np.vstack([above, below + len(upper)])
    sheets = np.repeat([0, 1], [len(upper), len(lower)])
    seam = stitch(points, smooth_normals(points, faces), faces, border_edges(faces), sheets, 0.5)
    assert len(seam) == 67 and edge_lengths(points, mesh_edges(seam)).max() < 0.5
    faces = np.vstack([faces, seam])
    area = np.linalg.norm(area_normals(points, faces), axis=1).sum()
    for _ in range(5):
        points, faces = split_long_edges(points, faces, 0.6)
    assert (opposite_half_edges(faces) >= 0).all() and edge_lengths(points, mesh_edges(faces)).max() <= 0.6
    assert np.isclose(np.linalg.norm(area_normals(points, faces), axis=1).sum(), area)
