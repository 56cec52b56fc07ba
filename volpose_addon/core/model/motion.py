"""A skeleton moving over numbered frames. A single scan is a motion of one frame."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from .arrays import Floats, Indices
from .kinematics import ancestor_matrix, forward_kinematics
from .rotations import nearest_rotations
from .settings import USUAL_FPS
from .skeleton import DOUBTFUL, PAPER_JOINTS, Joints, Skeleton


@dataclass(frozen=True)
class Motion:
    skeleton: Skeleton
    rest: Floats  # (joints, 3): the T-pose, with the pelvis at the origin
    rest_tails: Floats  # (joints, 3)
    frames: Indices  # (frames,), their numbers, rising; a gap keeps its place in time
    fps: float
    root: Floats  # (frames, 3), the pelvis
    rotations: Floats  # (frames, joints, 3, 3): each bone's turn in the world, away from the T-pose
    confidence: Floats  # (frames, joints)
    translations: Floats | None = None  # (frames, joints, 3): each bone's, along its parent's T-pose axes
    footholds: Floats | None = None  # (frames, joints, 3): where a retargeted foot stands, and NaN while it is free

    @classmethod
    def still(cls, joints: Joints, frame: int = 1, fps: float = USUAL_FPS) -> "Motion":
        undo = joints.rotations.swapaxes(1, 2)
        rest = forward_kinematics(joints.parents, undo, joints.positions[..., None])[..., 0]
        tails = rest + np.einsum("jab,jb->ja", undo, joints.tails - joints.positions)
        root, rotations, confidence = joints.positions[:1], joints.rotations[None], joints.confidence[None]
        return cls(joints.skeleton, rest, tails, np.array([frame]), fps, root, rotations, confidence)

    @property
    def names(self) -> tuple[str, ...]:
        return self.skeleton.names

    @property
    def parents(self) -> tuple[int, ...]:
        return self.skeleton.parents

    @property
    def by_frame(self) -> dict[str, np.ndarray]:
        """The fields that have a row for each frame."""
        fields = ("frames", "root", "rotations", "confidence", "translations", "footholds")
        return {name: rows for name in fields if (rows := getattr(self, name)) is not None}

    def with_rows(self, rows: Mapping[str, Any]) -> "Motion":
        return replace(self, **rows)

    @cached_property
    def positions(self) -> Floats:
        """(frames, joints, 3)"""
        positions = self.root[:, None] + forward_kinematics(self.parents, self.rotations, self.rest[..., None])[..., 0]
        if self.translations is None:
            return positions
        shifts = np.einsum("fjab,fjb->fja", self.rotations[:, np.maximum(self.parents, 0)], self.translations)
        return positions + ancestor_matrix(self.parents) @ shifts

    @property
    def doubtful(self) -> Indices:
        """The numbers of the frames in which a main joint is doubtful."""
        return self.frames[self.only(PAPER_JOINTS).confidence.min(axis=1) < DOUBTFUL]

    def only(self, names: tuple[str, ...]) -> "Motion":
        """With some of its joints."""
        rows = [self.names.index(name) for name in names]
        some = replace(self, skeleton=self.skeleton.only(names), rest=self.rest[rows], rest_tails=self.rest_tails[rows])
        return some.with_rows(
            {name: own[:, rows] for name, own in self.by_frame.items() if name not in ("frames", "root")}
        )

    def bridged(self, frames: Indices) -> "Motion":
        """Over more frames: the new ones are blended from their neighbours, and have no confidence."""
        place = np.interp(frames, self.frames, np.arange(len(self.frames)))
        before, after, share = np.floor(place).astype(int), np.ceil(place).astype(int), place % 1
        new = ~np.isin(frames, self.frames)
        root = self.root[before] + share[:, None] * (self.root[after] - self.root[before])
        rotations = self.rotations[before]
        blends = rotations[new] + share[new, None, None, None] * (self.rotations[after[new]] - rotations[new])
        rotations[new] = nearest_rotations(blends)
        confidence = self.confidence[before] * ~new[:, None]
        if (shifts := self.translations) is not None:
            shifts = shifts[before] + share[:, None, None] * (shifts[after] - shifts[before])
        return replace(self, frames=frames, root=root, rotations=rotations, confidence=confidence, translations=shifts)

    def at(self, index: int) -> Joints:
        """The pose at `frames[index]`."""
        positions, rotations = self.positions[index], self.rotations[index]
        tails = positions + np.einsum("jab,jb->ja", rotations, self.rest_tails - self.rest)
        return Joints(self.skeleton, positions, tails, rotations, self.confidence[index])
