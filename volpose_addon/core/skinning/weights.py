"""Skin weights as engines keep them: a few bones for each point."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from ..model.arrays import Floats, Indices, Mask
from ..model.kinematics import blend_bones

STEPS = 512  # every weight is a whole number of these parts, so that Blender takes many vertices in one call


@dataclass(frozen=True)
class Weights:
    bones: Indices  # (n, influences), strongest first
    values: Floats  # (n, influences); each row sums to one
    bone_count: int

    @classmethod
    def strongest(cls, bones: Indices, values: Floats, bone_count: int, influences: int) -> "Weights":
        """The strongest of each point's (n, candidates) bones."""
        order = np.argsort(-values, axis=1)[:, : influences + 1]
        values = np.maximum(np.take_along_axis(values, order, axis=1), 0)
        # Less the first weight left out, a bone fades to nothing before another takes its place.
        values = values[:, :influences] - values[:, influences:].sum(axis=1, keepdims=True)
        values[:, 0] += 1e-6
        values = np.floor(values * (STEPS / values.sum(axis=1, keepdims=True))) / STEPS
        values[:, 0] += 1 - values.sum(axis=1)
        return cls(np.take_along_axis(bones, order[:, :influences], axis=1), values.astype(np.float32), bone_count)

    @classmethod
    def of(cls, table: Floats, influences: int) -> "Weights":
        """From (n, bones)."""
        bones = np.broadcast_to(np.arange(table.shape[1], dtype=np.int16), table.shape)
        return cls.strongest(bones, table, table.shape[1], influences)

    def __getitem__(self, chosen: Mask | Indices | slice) -> "Weights":
        return Weights(self.bones[chosen], self.values[chosen], self.bone_count)

    @property
    def matrix(self) -> sparse.csr_array:
        """(n, bones)"""
        starts = np.arange(0, self.bones.size + 1, self.bones.shape[1])
        return sparse.csr_array((self.values.ravel(), self.bones.ravel(), starts), (len(self.bones), self.bone_count))

    def blend(self, turns: Floats, before: Floats, after: Floats) -> Floats:
        """(n, 3, 4): each point's transform, as the bones turn and their heads move."""
        return blend_bones(self.matrix, turns, before, after)

    def around(self, painted: Floats, heirs: Indices) -> "Weights":
        """The share of each point that (n, k) painted weights leave to the bones that are not locked.

        Each bone's heir is itself, or for a locked bone the one that takes a point which has no other.
        """
        free = np.where(heirs[self.bones] == self.bones, self.values, 0)
        free[~free.any(axis=1), 0] = 1
        room = self.bones.shape[1] - np.count_nonzero(painted, axis=1)
        free *= np.cumsum(free > 0, axis=1) <= np.maximum(room, 1)[:, None]
        free *= np.maximum(1 - painted.sum(axis=1, keepdims=True), 0) / (free.sum(axis=1, keepdims=True) + 1e-12)
        return Weights(heirs[self.bones], free, self.bone_count)

    def plus(self, painted: Floats, bones: Indices) -> "Weights":
        """With (n, k) more weights on (k,) bones."""
        values = np.hstack([self.values, painted])
        values /= values.sum(axis=1, keepdims=True)
        return Weights(np.hstack([self.bones, np.broadcast_to(bones, painted.shape)]), values, self.bone_count)
