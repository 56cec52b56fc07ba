"""Skeletons as values, and the human one that the methods find. Each joint is the head of one bone."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Any

import numpy as np

from .arrays import Floats, Mask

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


class Role(StrEnum):
    """What a bone is for."""

    TRUNK, ARM, FINGER, LEG, TWIST, CLOTH, PROP = "trunk", "arm", "finger", "leg", "twist", "cloth", "prop"


@dataclass(frozen=True)
class Skeleton:
    names: tuple[str, ...]
    parents: tuple[int, ...]  # -1 for the root, which comes first; every parent comes before its children
    roles: tuple[Role, ...]
    # Of a body that lacks a part, the share of each bone that it has: a limb's from its head, the trunk's from its
    # tail. A bone with none is absent. It stays in the arrays, where a whole body would have it, and moves no skin.
    extents: tuple[float, ...] = ()

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Any]) -> "Skeleton":
        """Version 1 stored only the names, which were always human."""
        names = tuple(map(str, arrays["names"]))
        if "parents" not in arrays:
            return HUMAN.only(names)
        extents = tuple(map(float, arrays.get("extents", ())))
        return cls(names, tuple(map(int, arrays["parents"])), tuple(map(Role, arrays["roles"])), extents)

    @property
    def absent(self) -> tuple[str, ...]:
        return tuple(name for name, extent in zip(self.names, self.extents, strict=False) if extent == 0)

    @property
    def present(self) -> tuple[str, ...]:
        absent = self.absent
        return tuple(name for name in self.names if name not in absent)

    @property
    def heirs(self) -> list[int]:
        """Each bone itself; for an absent one, its nearest ancestor that is present, or else the first that is."""
        heirs, absent = list[int](), self.absent
        for bone, (name, parent) in enumerate(zip(self.names, self.parents, strict=True)):
            heirs.append(bone if name not in absent else heirs[parent] if bone else self.names.index(self.present[0]))
        return heirs

    def having(self, *roles: Role) -> Mask:
        return np.array([role in roles for role in self.roles])

    def only(self, names: Sequence[str]) -> "Skeleton":
        """Some of the bones, each under its nearest ancestor among them."""

        def nearest(bone: int) -> int:
            return -1 if bone < 0 else rows.index(bone) if bone in rows else nearest(self.parents[bone])

        rows = [self.names.index(name) for name in names]
        parents, roles = tuple(nearest(self.parents[r]) for r in rows), tuple(self.roles[r] for r in rows)
        return Skeleton(tuple(names), parents, roles, self.extents and tuple(self.extents[r] for r in rows))

    def with_bone(self, name: str, parent: str, role: Role) -> "Skeleton":
        parents, extents = (*self.parents, self.names.index(parent)), self.extents and (*self.extents, 1.0)
        return Skeleton((*self.names, name), parents, (*self.roles, role), extents)


def prop_skeleton(name: str) -> Skeleton:
    """For the motion of a prop alone."""
    return Skeleton((name,), (-1,), (Role.PROP,))


def kind_of(name: str) -> str:
    """A joint's name without its side."""
    return name.removeprefix("left_").removeprefix("right_")


def opposite(name: str) -> str:
    """The same joint on the other side of the body."""
    side, _, joint = name.partition("_")
    return f"{SIDES[1 - SIDES.index(side)]}_{joint}" if side in SIDES else name


_ROLES = dict.fromkeys(_TRUNK, Role.TRUNK) | dict.fromkeys(_ARM, Role.ARM) | dict.fromkeys(_LEG, Role.LEG)
HUMAN = Skeleton(
    ALL_JOINTS,
    tuple(ALL_JOINTS.index(parent) if parent else -1 for parent in PARENT.values()),
    tuple(_ROLES.get(kind_of(name), Role.FINGER) for name in ALL_JOINTS),
)
PAPER_SKELETON = HUMAN.only(PAPER_JOINTS)
FINGER_JOINTS = frozenset(ALL_JOINTS[len(BODY_JOINTS) :])


def confidence_from_error(expected: Floats) -> Floats:
    return 1 / (1 + (expected / DOUBTFUL_ERROR) ** 2)


def with_more_error(confidence: Floats, expected: Floats) -> Floats:
    """The confidence that is left after a further, independent error."""
    return confidence / (1 + confidence * (expected / DOUBTFUL_ERROR) ** 2)


@dataclass(frozen=True)
class Joints:
    """A posed skeleton: PAPER_JOINTS from the geometric method, ALL_JOINTS from the fit."""

    skeleton: Skeleton
    positions: Floats  # (joints, 3)
    tails: Floats  # (joints, 3), where each joint's bone ends
    # (joints, 3, 3): each bone's turn away from a T-pose that stands on Z, faces -Y, palms down.
    rotations: Floats
    confidence: Floats  # (joints,), from 0 to 1

    @property
    def names(self) -> tuple[str, ...]:
        return self.skeleton.names

    @property
    def parents(self) -> tuple[int, ...]:
        return self.skeleton.parents

    @property
    def rolls(self) -> Floats:
        """(joints, 3): where each bone's Z axis points, so that its X axis is the hinge.

        In a T-pose that is forward for trunk, arms and legs, down for fingers and up for feet.
        """
        rest = np.tile([0.0, -1.0, 0.0], (len(self.names), 1))
        rest[self.skeleton.having(Role.FINGER)] = 0, 0, -1
        rest[[name.endswith(("ankle", "toe")) for name in self.names]] = 0, 0, 1
        return np.einsum("jab,jb->ja", self.rotations, rest)

    @property
    def doubtful(self) -> tuple[str, ...]:
        return tuple(name for name, value in zip(self.names, self.confidence, strict=True) if value < DOUBTFUL)

    def without_absent(self) -> "Joints":
        """The bones that the body has. That of a stump ends where the stump does."""
        if not self.skeleton.extents:
            return self
        rows = [self.names.index(name) for name in self.skeleton.present]
        shares = np.where(self.skeleton.having(Role.TRUNK), 1, self.skeleton.extents)[:, None]
        columns = (
            self.positions,
            self.positions + shares * (self.tails - self.positions),
            self.rotations,
            self.confidence,
        )
        return Joints(replace(self.skeleton.only(self.skeleton.present), extents=()), *(each[rows] for each in columns))
