"""Flat shapes packed into the unit square: each, largest first, drops onto the skyline of those before it."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ..model.arrays import Floats

_QUARTER = np.array([[0.0, 1], [-1, 0]])
USUAL_FILL = 0.62  # of the square, as a first guess
TRIES = 4


def pack(outlines: Sequence[Floats], areas: Floats, cells: int, tries: int = TRIES) -> Floats:
    """(shapes, 3, 2) affine maps of row vectors. Each outline is (edges, 2, 2). Shapes stay 1 / `cells` apart."""
    turns = [_upright(outline) for outline in outlines]
    outlines = [outline @ turn for outline, turn in zip(outlines, turns, strict=True)]
    longest = max(np.ptp(outline, axis=(0, 1)).max() for outline in outlines)
    most = (cells - 4) / (longest + 1e-30)
    scale, found = min(cells * np.sqrt(USUAL_FILL / (areas.sum() + 1e-30)), most), []
    for _ in range(tries):
        maps, height = _dropped([outline * scale for outline in outlines], np.argsort(-areas), cells)
        maps[:, :2] = scale * np.array(turns) @ maps[:, :2]
        found.append((scale / max(height, cells), maps / max(height, cells)))
        if 0.98 * cells <= height <= cells or len(outlines) > 5000:
            break
        scale = min(scale * (0.99 * cells / height) ** 0.4, most)
    return max(found, key=lambda each: each[0])[1]


def _upright(outline: Floats) -> Floats:
    corners = outline[:, 0] - outline[0, 0]
    angle = np.radians(cv2.minAreaRect((corners * (1000 / (np.abs(corners).max() + 1e-30))).astype(np.float32))[2])
    return np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])


def _dropped(outlines: Sequence[Floats], order: np.ndarray, cells: int) -> tuple[Floats, float]:
    skyline, maps = np.zeros(cells, np.float32), np.empty((len(outlines), 3, 2))
    for index in order.tolist():
        starts, spans = outlines[index][:, 0], np.diff(outlines[index], axis=1)[:, 0]
        counts = (2 * np.abs(spans).max(axis=1)).astype(int) + 1
        edges = np.repeat(np.arange(len(counts)), counts)
        shares = (np.arange(len(edges)) - (np.cumsum(counts) - counts)[edges]) / counts[edges]
        points, turn, choices = starts[edges] + shares[:, None] * spans[edges], np.eye(2), []
        sums = np.append(0, np.cumsum(skyline))
        for _ in range(4 if len(points) > 60 else 1):
            shift = 1 - points.min(axis=0)
            x, y = (points + shift).astype(np.float32).T
            columns = np.append(x - 0.75, x + 0.75).astype(int)
            lows, highs = np.full((2, columns.max() + 1), [[np.inf], [-np.inf]], np.float32)
            np.minimum.at(lows, columns, np.tile(y, 2) - np.float32(0.6))
            np.maximum.at(highs, columns, np.tile(y, 2) + np.float32(0.6))
            rises = (sliding_window_view(skyline, cells - len(lows) + 1) - lows[:, None]).max(axis=0).clip(0)
            levels = (sums[len(lows) :] - sums[: -len(lows)]) / len(lows)
            # Low is good, and so is leaving no room shut in underneath.
            costs = 1.5 * (rises + lows.mean()) - levels + 0.25 * highs.max()
            costs += 10 * np.maximum(rises + highs.max() - cells, 0)
            at = int(costs.argmin())
            choices.append((costs[at], at, highs + rises[at], np.vstack([turn, shift + np.array([at, rises[at]])])))
            points, turn = points @ _QUARTER, turn @ _QUARTER
        _, at, highs, maps[index] = min(choices, key=lambda choice: choice[0])
        skyline[at : at + len(highs)] = np.maximum(highs, skyline[at : at + len(highs)])
    return maps, float(skyline.max())
