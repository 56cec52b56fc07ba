"""Any hierarchy of bones and its animation, in its own unit and axes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..model.arrays import Floats, Indices
from ..model.motion import Motion
from ..model.rotations import frame


@dataclass(frozen=True)
class Poses:
    """In world space. A bone's own axes may be any."""

    positions: Floats  # (poses, bones, 3)
    rotations: Floats  # (poses, bones, 3, 3)

    @classmethod
    def of_matrices(cls, matrices: Floats) -> "Poses":
        """From (poses, bones, 4, 4) transforms, which may scale or mirror."""
        return cls(matrices[..., :3, 3].astype(float), frame(*(matrices[..., :3, a].astype(float) for a in (0, 1))))

    def __len__(self) -> int:
        return len(self.positions)

    def __getitem__(self, chosen: slice | Indices) -> "Poses":
        return Poses(self.positions[chosen], self.rotations[chosen])

    def at(self, places: Floats) -> "Poses":
        """At fractional indices."""
        before, share = np.floor(places).astype(int), (places % 1)[:, None, None]
        first, second = self[before], self[np.minimum(before + 1, len(self) - 1)]
        x, y = (first.rotations[..., a] + share * (second.rotations - first.rotations)[..., a] for a in (0, 1))
        return Poses(first.positions + share * (second.positions - first.positions), frame(x, y))


@dataclass(frozen=True)
class Clip:
    name: str
    bones: tuple[str, ...]
    parents: tuple[int, ...]  # -1 for a root; every parent comes before its children
    rests: Poses  # each pose that the file offers as its rest, the likeliest first
    frames: Poses  # none for a skeleton that is not animated
    fps: float
    up: str | None = None  # the axis that the file declares, such as "y"
    is_take: bool = False  # VolPose's own, so that its rest pose and its up axis are certain
    openings: Poses | None = None  # the first frame of each clip in its file, of which one may be a T-pose

    @classmethod
    def of_motion(cls, name: str, motion: Motion) -> "Clip":
        rest = Poses(motion.rest[None], np.broadcast_to(np.eye(3), (1, len(motion.names), 3, 3)))
        places = np.interp(np.arange(motion.frames[0], motion.frames[-1] + 1), motion.frames, range(len(motion.frames)))
        frames = Poses(motion.positions, motion.rotations).at(places)
        return cls(name, motion.names, motion.parents, rest, frames, motion.fps, "z", is_take=True)

    def resampled(self, fps: float) -> "Clip":
        """At another rate, and as long to within half a frame."""
        if abs(fps / self.fps - 1) * len(self.frames) < 0.01:
            return replace(self, fps=fps)
        last = len(self.frames) - 1
        places = np.minimum(np.arange(round(last * fps / self.fps) + 1) * self.fps / fps, last)
        return replace(self, frames=self.frames.at(places), fps=fps)

    @cached_property
    def children(self) -> list[list[int]]:
        children: list[list[int]] = [[] for _ in self.bones]
        for bone, parent in enumerate(self.parents):
            if parent >= 0:
                children[parent].append(bone)
        return children

    @cached_property
    def lineages(self) -> list[list[int]]:
        """For each bone, the path from its root down to it."""
        paths: list[list[int]] = []
        for bone, parent in enumerate(self.parents):
            paths.append([*(paths[parent] if parent >= 0 else []), bone])
        return paths

    def fork(self, first: int, second: int) -> int:
        """The lowest common ancestor, or -1."""
        return max(set(self.lineages[first]) & set(self.lineages[second]), default=-1)

    @cached_property
    def samples(self) -> Floats:
        """(poses, bones, 3): enough of the frames to judge the skeleton by, or else its rest pose."""
        return self.frames.positions[:: len(self.frames) // 64 + 1] if len(self.frames) else self.rests.positions[:1]

    def distance(self, first: int, second: int) -> float:
        return float(np.linalg.norm(self.samples[:, first] - self.samples[:, second], axis=1).mean())


def sharing_openings(clips: list[Clip]) -> list[Clip]:
    """The clips of one skeleton, each with the first frames of all."""
    firsts = [clip.frames[:1] for clip in clips]
    openings = Poses(
        *(np.concatenate([getattr(first, part) for first in firsts]) for part in ("positions", "rotations"))
    )
    return [replace(clip, openings=openings) for clip in clips]


def distinct(names: Sequence[str]) -> tuple[str, ...]:
    """Each name that has been used already, in any letter case, gains a number."""
    taken: dict[str, str] = {}
    for name in names:
        free, number = name, 1
        while free.casefold() in taken:
            number += 1
            free = f"{name} {number}"
        taken[free.casefold()] = free
    return tuple(taken.values())
