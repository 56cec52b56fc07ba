"""The one skeleton: joint names and hierarchy. Each joint is the head of one bone."""

from dataclasses import dataclass

import numpy as np

from .arrays import Floats

SIDES = ("left", "right")
FINGERS = ("thumb", "index", "middle", "ring", "pinky")
LEFT, FRONT, UP = np.array([[1.0, 0, 0], [0, -1, 0], [0, 0, 1]])  # of a T-pose
DOUBTFUL = 0.5  # a confidence under this
DOUBTFUL_ERROR = 0.05  # metres of expected error, on an adult, at which a joint becomes doubtful

_TRUNK = ("pelvis", "spine", "chest", "upper_chest", "neck", "head")
_ARM = ("clavicle", "shoulder", "elbow", "wrist")
_LEG = ("hip", "knee", "ankle", "toe")


def _chain(root: str | None, names: list[str]) -> dict[str, str | None]:
    return dict(zip(names, [root, *names], strict=False))


PARENT = _chain(None, list(_TRUNK))
for _side in SIDES:
    PARENT |= _chain("upper_chest", [f"{_side}_{joint}" for joint in _ARM])
    PARENT |= _chain("pelvis", [f"{_side}_{joint}" for joint in _LEG])
BODY_JOINTS = tuple(PARENT)
for _side in SIDES:
    for _finger in FINGERS:
        PARENT |= _chain(f"{_side}_wrist", [f"{_side}_{_finger}_{number}" for number in (1, 2, 3)])
ALL_JOINTS = tuple(PARENT)  # parents before children
# The joint at which each bone ends, for those that end at one. A hand points at its middle finger.
NEXT = {parent: name for name, parent in reversed(PARENT.items()) if parent}
NEXT |= {f"{side}_wrist": f"{side}_middle_1" for side in SIDES}
PAPER_JOINTS = ("pelvis", "neck", "head", *(f"{side}_{joint}" for side in SIDES for joint in _ARM[1:] + _LEG[:3]))


def parents_of(names: tuple[str, ...]) -> tuple[int, ...]:
    """For each joint, the index of its nearest ancestor among `names`; -1 for the root."""

    def nearest(name: str | None) -> int:
        return -1 if name is None else names.index(name) if name in names else nearest(PARENT[name])

    return tuple(nearest(PARENT[name]) for name in names)


def kind_of(name: str) -> str:
    """A joint's name without its side."""
    return name.removeprefix("left_").removeprefix("right_")


def opposite(name: str) -> str:
    """The same joint on the other side of the body."""
    side, _, joint = name.partition("_")
    return f"{SIDES[1 - SIDES.index(side)]}_{joint}" if side in SIDES else name


def confidence_from_error(expected: Floats) -> Floats:
    return 1 / (1 + (expected / DOUBTFUL_ERROR) ** 2)


def with_more_error(confidence: Floats, expected: Floats) -> Floats:
    """The confidence that is left after a further, independent error."""
    return confidence / (1 + confidence * (expected / DOUBTFUL_ERROR) ** 2)


@dataclass(frozen=True)
class Joints:
    """A posed skeleton: PAPER_JOINTS from the geometric method, ALL_JOINTS from the fit."""

    names: tuple[str, ...]
    positions: Floats  # (joints, 3)
    tails: Floats  # (joints, 3), where each joint's bone ends
    # (joints, 3, 3): each bone's turn away from a T-pose that stands on Z, faces -Y, palms down.
    rotations: Floats
    confidence: Floats  # (joints,), from 0 to 1

    @property
    def parents(self) -> tuple[int, ...]:
        return parents_of(self.names)

    @property
    def rolls(self) -> Floats:
        """(joints, 3): where each bone's Z axis points, so that its X axis is the hinge.

        In a T-pose that is forward for trunk, arms and legs, down for fingers and up for feet.
        """
        rest = np.tile([0.0, -1.0, 0.0], (len(self.names), 1))
        rest[[name[-1].isdigit() for name in self.names]] = 0, 0, -1
        rest[[name.endswith(("ankle", "toe")) for name in self.names]] = 0, 0, 1
        return np.einsum("jab,jb->ja", self.rotations, rest)

    @property
    def doubtful(self) -> tuple[str, ...]:
        return tuple(name for name, value in zip(self.names, self.confidence, strict=True) if value < DOUBTFUL)
