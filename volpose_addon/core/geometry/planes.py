"""Planes through points, each as (4,): a unit normal and an offset."""

from collections.abc import Sequence

import numpy as np

from ..model.arrays import Floats, Indices, Mask


def principal_axes(points: Floats) -> Floats:
    """As rows, from the direction in which the points spread most."""
    return np.linalg.eigh(np.cov(points.T))[1].T[::-1]


def fit_plane(points: Floats) -> Floats:
    normal = principal_axes(points)[-1]
    return np.append(normal, -points.mean(axis=0) @ normal)


def heights_over(plane: Floats, points: Floats) -> Floats:
    """(n,), or (n, planes) for several."""
    return points @ plane[..., :3].T + plane[..., 3]


def ransac_plane(
    points: Floats, normals: Floats, seeds: Indices, reaches: Sequence[float], cosine: float, fewest: float
) -> tuple[Floats, Mask] | None:
    """The best of the seeds' tangent planes, and its inliers. It is refitted for each reach after the first."""
    planes = np.column_stack([normals[seeds], -np.sum(points[seeds] * normals[seeds], axis=1)])
    for index, reach in enumerate(reaches):
        votes = (np.abs(heights_over(planes, points)) < reach) & (np.abs(normals @ planes[:, :3].T) > cosine)
        best = votes.sum(axis=0).argmax()
        plane, inliers = planes[best], votes[:, best]
        if inliers.sum() < (fewest if index else fewest / 2):
            return None
        planes = fit_plane(points[inliers])[None]
    return plane, inliers
