"""Any points near a skin, taken with it from one pose to another."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from ..geometry.gaussians import cofactors
from ..model.arrays import Floats
from .rest_pose import FLATTEST
from .weights import Weights

NEIGHBOURS, INFLUENCES = 4, 4
KINDRED = 0.3  # the weight that two landmarks must share, or they lie on limbs that only touch


def borrowed_weights(landmarks: Floats, table: Floats, points: Floats, apart: bool = False) -> tuple[Weights, Floats]:
    """From the nearest of some landmarks with (landmarks, bones) weights; and how far each point is from those.

    With `apart`, a point between two limbs goes with the nearer, so that nothing is left between them when they part.
    """
    gaps, nearest = KDTree(landmarks).query(points, NEIGHBOURS + 1, workers=-1)
    # A landmark's share falls to nothing as the next one overtakes it, so the weights have no steps.
    shares = (1 / (gaps[:, :-1] + 1e-4) - 1 / (gaps[:, -1:] + 1e-4) + 1e-6).astype(np.float32)
    bones = np.argsort(-table, axis=1)[:, : INFLUENCES + 2][nearest[:, 0]]
    lent = np.array([table[nearest[:, [at]], bones] for at in range(NEIGHBOURS)])
    if apart:
        shares *= np.minimum(lent, lent[0]).sum(axis=2).T > KINDRED
    values = np.einsum("nk,knb->nb", shares / (shares.sum(axis=1, keepdims=True) + 1e-12), lent)
    return Weights.strongest(bones, values, table.shape[1], INFLUENCES), gaps[:, 0]


@dataclass(frozen=True)
class Reposing:
    """Points with their weights, in some coordinates of their own. Moves are (bones, 4, 4), from rest, in metres."""

    weights: Weights
    before: Floats  # the moves that the points stand in
    to_metres: Floats  # (4, 4)

    def transforms(self, after: Floats, chosen: slice = slice(None)) -> Floats:
        """(n, 3, 4), in the points' own coordinates: back to rest as the skin goes, and on to other moves."""
        weights, to_own = self.weights[chosen], np.linalg.inv(self.to_metres)
        moves = [(to_own @ each @ self.to_metres)[:, :3] for each in (self.before, after)]
        old, new = ((weights.matrix @ each.reshape(-1, 12)).reshape(-1, 3, 4) for each in moves)
        adjugate = cofactors(old[..., :3])
        # A blend of opposed bones is nearly flat and has no inverse, so such a point follows its strongest bone.
        flat = np.flatnonzero(np.einsum("nc,nc->n", old[:, 0, :3], adjugate[:, 0]) < FLATTEST / 2)
        old[flat], new[flat] = (each[weights.bones[flat, 0]] for each in moves)
        adjugate[flat] = cofactors(old[flat, :, :3])
        volumes = np.einsum("nc,nc->n", old[:, 0, :3], adjugate[:, 0])
        linear = new[..., :3] @ adjugate.swapaxes(1, 2) / volumes[:, None, None]
        return np.concatenate([linear, new[..., 3:] - linear @ old[..., 3:]], axis=2)
