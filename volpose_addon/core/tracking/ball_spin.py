"""A ball's turn, which its shape cannot tell, from its pattern."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from ..geometry.point_cloud import Cloud
from ..model.arrays import Floats, Indices
from ..model.rotations import unit

CELLS = 40  # along each side of the grid in which a direction is looked up
PLAIN = 12.0  # levels of colour: a ball that varies less has no pattern
UNLIKE = 60.0  # levels of colour, past which a difference counts no more
SPREADS = (0.3, 0.12, 0.05, 0.02, 0.008)  # radians: of each round's trials about the best so far
TRIALS, PROBES, FEWEST_POINTS = 80, 300, 60
MATCHED = 0.6  # of the difference that a chance turn leaves
UNSEEN = 0.15  # radians from the nearest point of the pattern


@dataclass(frozen=True)
class Pattern:
    colours: Floats  # (CELLS**3, 3), by direction; NaN where the ball was hidden

    @classmethod
    def of(cls, ball: Cloud) -> "Pattern | None":
        """From points about the ball's centre."""
        if ball.colours is None or len(ball.points) < FEWEST_POINTS or ball.colours.std(axis=0).max() < PLAIN:
            return None
        cells = (np.indices((CELLS,) * 3, float).reshape(3, -1).T + 0.5) * 2 / CELLS - 1
        shell = np.flatnonzero(np.abs(np.linalg.norm(cells, axis=1) - 1) < 2 / CELLS)
        gaps, nearest = KDTree(unit(ball.points)).query(unit(cells[shell]), 3)
        colours = np.full((len(cells), 3), np.nan, np.float32)
        colours[shell] = np.where(gaps[:, :1] < UNSEEN, ball.colours[nearest].mean(axis=1), np.nan)
        return cls(colours)

    def turn_of(self, ball: Cloud, guess: Floats) -> Floats:
        """The (3, 3) turn near a guess that lays the pattern on the points, or the guess if none does."""
        if ball.colours is None or len(ball.points) < FEWEST_POINTS:
            return guess
        rng, best, chance = np.random.default_rng(0), guess, None
        chosen = rng.permutation(len(ball.points))[:PROBES]
        directions, colours = unit(ball.points[chosen]), ball.colours[chosen].astype(np.float32)
        for spread in SPREADS:
            steps = np.vstack([np.zeros(3), rng.normal(0, spread, (TRIALS, 3))])
            turns = Rotation.from_rotvec(steps).as_matrix() @ best
            apart = np.abs(self.colours[_cells(directions @ turns.astype(np.float32))] - colours) @ np.ones(3) / 3
            costs = np.fmin(apart, UNLIKE).sum(axis=1, where=~np.isnan(apart)) / (~np.isnan(apart)).sum(axis=1).clip(1)
            best, chance = turns[costs.argmin()], chance or float(np.quantile(costs, 0.8))
        return best if costs.min() < MATCHED * (chance or 0) else guess


def _cells(directions: Floats) -> Indices:
    return ((directions + 1) * (CELLS / 2)).astype(np.intp).clip(0, CELLS - 1) @ [CELLS**2, CELLS, 1]
