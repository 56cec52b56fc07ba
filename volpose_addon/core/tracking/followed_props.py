"""Props that have been followed through a take: the frames without them, and their bones' motion."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from ..body_model.template import JOINT
from ..geometry.transforms import moved, rigid
from ..model.arrays import Floats, Indices
from ..model.frames import Frames
from ..model.motion import Motion
from ..model.placement import Placement
from ..model.skeleton import DOUBTFUL, SIDES, prop_skeleton
from ..model.surface import Surface
from ..skinning.known_props import KnownProp
from .prop_model import PropModel

FOUND, SEEN = 0.8, 0.35  # of a prop's usual area: with more it is surely found, and with fewer it is hidden
HELD = 0.06  # metres on an adult, from a knuckle to what its hand holds
SHELL = 0.006  # metres on an adult: what is this near to a prop goes with it
WRISTS, KNUCKLES = ([JOINT[f"{side}_{name}"] for side in SIDES] for name in ("wrist", "middle_1"))
_STORED = "prop"


@dataclass(frozen=True)
class FollowedProp:
    """In a space of its own, in metres, since the take may be rigged again and get another."""

    model: PropModel
    to_space: Floats  # (4, 4), from the frames' coordinates
    size: float  # the performer's height there, as a share of an adult's
    numbers: Indices  # (frames,)
    placements: Floats  # (frames, 4, 4)
    seen: Floats  # (frames,): the share of its usual area that each frame shows

    def taken_from(self, number: int, surface: Surface) -> Surface:
        at = min(int(np.searchsorted(self.numbers, number)), len(self.numbers) - 1)
        if self.numbers[at] != number or not self.seen[at]:
            return surface
        points = moved(self.to_space, surface.points, precise=True)
        on = self.model.covers(self.placements[at], points, self.size, SHELL)
        if surface.faces is not None:
            kept = ~on[surface.faces].all(axis=1)
            return surface.with_faces(kept) if kept.any() else surface
        return Surface(surface.points[~on], None if surface.colours is None else surface.colours[~on])

    def placed(self, placement: Placement) -> "FollowedProp":
        """In metres with Z up."""
        change = placement.matrix @ np.linalg.inv(self.to_space)
        scale, placements = float(np.cbrt(np.linalg.det(change[:3, :3]))), change @ self.placements
        placements[:, :3, :3] /= scale
        model = PropModel(scale * self.model.points, self.model.normals, scale * self.model.radius)
        return replace(self, model=model, to_space=placement.matrix, size=scale * self.size, placements=placements)

    def gaps(self, knuckles: Floats) -> Floats:
        """(frames, sides): how far it is from each frame's (frames, sides, 3) knuckles, on an adult."""
        local = (knuckles - self.placements[:, None, :3, 3]) @ self.placements[:, :3, :3]
        gaps = self.model.match(local.reshape(-1, 3), self.size).distances.reshape(-1, len(SIDES)) / self.size
        return np.where(self.seen[:, None] > 0, gaps, np.inf)


@dataclass(frozen=True)
class WithoutProps:
    frames: Frames
    props: Sequence[FollowedProp]

    @property
    def numbers(self) -> Sequence[int]:
        return self.frames.numbers

    def read(self, number: int) -> Surface:
        surface = self.frames.read(number)
        for prop in self.props:
            surface = prop.taken_from(number, surface)
        return surface


def on_bones(props: Sequence[FollowedProp], body: Motion, bind: int) -> tuple[dict[str, Motion], list[KnownProp]]:
    """For props in the body's space: each one's motion by its bone, and each as the frame `bind` has it.

    A prop's bone hangs from the hand that holds it longest, and has that hand's turn in one frame where it does.
    """
    motions, known = {}, []
    for prop in props:
        whole = body.bridged(prop.numbers)
        gaps = prop.gaps(whole.positions[:, KNUCKLES])
        held = np.maximum(gaps, HELD)
        free = [side for side, name in enumerate(SIDES) if f"{name}_prop" not in motions]
        side = min(free, key=(held.min(axis=0) - 1e-6 * np.mean(gaps < HELD, axis=0)).__getitem__)
        bound = min(int(np.searchsorted(prop.numbers, bind)), len(prop.numbers) - 1)
        nearest = np.flatnonzero(held[:, side] == held[:, side].min())
        grip = bound if bound in nearest else nearest[len(nearest) // 2]
        hands = [rigid(whole.rotations[at, WRISTS[side]], whole.positions[at, WRISTS[side]]) for at in (grip, bound)]
        turns = prop.placements[:, :3, :3] @ prop.placements[grip, :3, :3].T @ hands[0][:3, :3]
        name, confidence = f"{SIDES[side]}_prop", np.interp(prop.seen, (0, SEEN, FOUND), (0, DOUBTFUL, 1))
        rest, centres = np.zeros((1, 3)), prop.placements[:, :3, 3]
        own = Motion(
            prop_skeleton(name), rest, rest, prop.numbers, body.fps, centres, turns[:, None], confidence[:, None]
        )
        motions[name], placement = own.bridged(body.frames), prop.placements[bound]
        to_hand = hands[1] @ np.linalg.inv(hands[0]) @ prop.placements[grip] @ np.linalg.inv(placement)
        points = moved(placement, prop.model.points)[: None if prop.seen[bound] else 0]
        known.append(KnownProp(SIDES[side], points, placement[:3, 3], prop.model.radius, to_hand))
    return motions, known


def prop_arrays(props: Sequence[FollowedProp]) -> dict[str, np.ndarray]:
    return {
        f"{_STORED}{index}/{field.name}": np.array(getattr(part, field.name))
        for index, prop in enumerate(props)
        for part in (prop, prop.model)
        for field in fields(part)
        if field.name != "model"
    }


def stored_props(arrays: Mapping[str, Any]) -> list[FollowedProp]:
    def one(prefix: str) -> FollowedProp:
        model = PropModel(*(arrays[prefix + field.name][()] for field in fields(PropModel)))
        return FollowedProp(model, *(arrays[prefix + field.name][()] for field in fields(FollowedProp)[1:]))

    return [one(f"{_STORED}{index}/") for index in range(len(SIDES)) if f"{_STORED}{index}/seen" in arrays]
