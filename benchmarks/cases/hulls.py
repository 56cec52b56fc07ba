"""Convex surfaces, as vertices and faces."""

import numpy as np
from scipy.spatial import ConvexHull


def padded_hull(points: np.ndarray, slack: float, facets: int = 40) -> tuple[np.ndarray, np.ndarray]:
    corners = points[ConvexHull(points).vertices]
    vertices, faces = hull((corners[:, None] + slack * directions(facets)).reshape(-1, 3))
    return hull(vertices[np.unique(faces)])


def hull(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The points, and outward faces round them."""
    convex = ConvexHull(points)
    a, b, c = points[convex.simplices].transpose(1, 0, 2)
    outward = np.sum(np.cross(b - a, c - a) * convex.equations[:, :3], axis=1) > 0
    return points, np.where(outward[:, None], convex.simplices, convex.simplices[:, ::-1])


def directions(count: int) -> np.ndarray:
    """Unit vectors spread evenly along a golden spiral."""
    height, turn = 1 - (2 * np.arange(count) + 1) / count, np.arange(count) * np.pi * (3 - np.sqrt(5))
    level = np.sqrt(1 - height**2)
    return np.column_stack([level * np.cos(turn), level * np.sin(turn), height])


def ring(count: int) -> np.ndarray:
    turn = np.linspace(0, 2 * np.pi, count, endpoint=False)
    return np.column_stack([np.cos(turn), np.sin(turn), np.zeros(count)])
