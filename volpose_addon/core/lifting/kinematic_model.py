"""The person as the solve sees them: the skeleton, with each keypoint as one more point that a bone carries."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np

from ..body_model.joint_limits import HIERARCHY, USUAL
from ..body_model.pose import Pose
from ..body_model.template import JOINT, TEMPLATE_HEIGHT, template
from ..model.arrays import Floats, Indices
from ..model.keypoints import OFFSETS, side_axes
from ..model.kinematics import ancestor_matrix, forward_kinematics
from ..model.rotations import unit
from ..model.skeleton import ALL_JOINTS, BODY_JOINTS, NEXT, PAPER_JOINTS, PARENT, kind_of
from .keypoints import Person

BONES = len(BODY_JOINTS)
SIZE_SPREAD = 0.15  # of the first guess at the person's size
_Triple = tuple[float, float, float]  # metres outwards, forwards and upwards in a T-pose
_FIXED = (0.0, 0.0, 0.0)
# How much each joint's place on its parent differs between people, and between rigs.
_JOINT_SPREADS: dict[str, _Triple] = {
    "spine": (0, 0, 0.02),
    "chest": (0, 0, 0.03),
    "neck": (0, 0.02, 0.025),
    "head": (0, 0.02, 0.02),
    "clavicle": (0, 0.025, 0.03),
    "shoulder": (0.02, 0, 0),
    "elbow": (0.025, 0, 0),
    "wrist": (0.025, 0, 0),
    "hip": (0.015, 0.025, 0.03),
    "knee": (0, 0, 0.03),
    "ankle": (0, 0, 0.03),
}
# More freedom, for joints that only some files have.
_SEEN_SPREADS: dict[str, _Triple] = {
    "spine": (0, 0.02, 0.03),
    "chest": (0, 0.03, 0.04),
    "upper_chest": (0, 0.03, 0.04),
    "clavicle": (0.015, 0.03, 0.03),
    "shoulder": (0.02, 0.03, 0.02),
    "toe": (0, 0.02, 0.015),
}
# Each landmark's bone, its place from that bone's joint, and how much that place differs.
_LANDMARKS: dict[str, tuple[str, _Triple, _Triple]] = {
    "nose": ("head", (0, 0.1, 0.03), (0, 0.02, 0.02)),
    "head_top": ("head", (0, 0.02, 0.14), (0, 0.02, 0.04)),
    "mid_spine": ("chest", (0, 0, 0.06), (0, 0.03, 0.05)),
    "ear": ("head", (0.07, 0.0, 0.05), (0.015, 0, 0)),
    "index": ("wrist", (0.085, 0.025, 0), (0.02, 0, 0)),
    "pinky": ("wrist", (0.075, -0.025, 0), (0.02, 0, 0)),
    "heel": ("ankle", (-0.007, -0.035, -0.033), _FIXED),
    "toe_tip": ("ankle", (-0.005, 0.17, -0.045), (0, 0.02, 0)),
}


@cache
def usual_skeleton() -> tuple[Floats, Floats]:
    """The template's joints and bones' tails in a T-pose."""
    pose = replace(Pose.usual(), angles=np.zeros_like(USUAL))
    return pose.joints, pose.skinned(template().tails)


def size_of(rest: Floats) -> Floats:
    """A T-pose's height as a multiple of the template's, judged from ankle to shoulder; or its change for each mode."""
    shoulder, ankle, usual = JOINT["left_shoulder"], JOINT["left_ankle"], usual_skeleton()[0]
    return (rest[shoulder, 2] - rest[ankle, 2]) / (usual[shoulder, 2] - usual[ankle, 2])


def stature(rest: Floats) -> Floats:
    return TEMPLATE_HEIGHT * size_of(rest)


def spans(bones: Mapping[str, float]) -> dict[tuple[int, int], float]:
    """Each length by its two joints. It starts at the nearest ancestor that is a main joint or has a length too.

    Skeletons without a spine or clavicles hang the neck and shoulders from different joints, which the length tells.
    """
    usual, found = usual_skeleton()[0], {}
    for name in (name for name in BODY_JOINTS[1:] if name in bones):
        parent = above = PARENT[name] or "pelvis"
        while above not in bones and above not in PAPER_JOINTS:
            above = PARENT[above] or "pelvis"
        starts = [above] if above == parent else [above, "neck" if name.endswith("shoulder") else parent]
        misfits = [abs(np.log(np.linalg.norm(usual[JOINT[name]] - usual[JOINT[s]]) / bones[name])) for s in starts]
        found[JOINT[starts[int(np.argmin(misfits))]], JOINT[name]] = bones[name]
    return found


@dataclass(frozen=True)
class KinematicModel:
    """Its points are the body's joints, and then the keypoints."""

    parents: tuple[int, ...]
    mean: Floats  # (points, 3), in a T-pose
    modes: Floats  # (points, 3, modes): the shift for one standard deviation of each
    shape: Floats  # (modes,)

    @classmethod
    def of(cls, names: tuple[str, ...], from_network: bool, size: float, person: Person) -> "KinematicModel":
        """`size` is a first guess, as a multiple of the template's."""
        actor = person.actor if person.actor and person.actor.names[:BONES] == BODY_JOINTS else None
        rest, own = (actor.rest if actor else size * usual_skeleton()[0])[:BONES], actor is None
        parents, steps = [*HIERARCHY[:BONES]], [*(rest - rest[np.maximum(HIERARCHY[:BONES], 0)])]
        spreads = [
            _joint_spread(name, name in names or name in person.bones) if own else _FIXED for name in BODY_JOINTS
        ]
        for name in names:
            kind = kind_of(name)
            joint = (kind, -np.array(OFFSETS.get(kind, _FIXED)) * from_network, _FIXED)
            bone, offset, spread = _LANDMARKS.get(kind, joint)
            parents.append(JOINT.get(name.removesuffix(kind) + bone) or JOINT[bone])
            steps.append(size * (offset @ side_axes(name)))
            spreads.append(spread)
        table, carried = np.array(steps), ancestor_matrix(tuple(parents))
        for (start, end), length in spans(person.bones).items():
            if carried[end, start] and own:
                between = carried[end] > carried[start]
                table[between] *= length / np.linalg.norm(table[between].sum(axis=0))
        modes: dict[object, Floats] = {"size": SIZE_SPREAD * table} if own else {}
        for point, (name, spread) in enumerate(zip((*BODY_JOINTS, *names), spreads, strict=True)):
            for axis in np.flatnonzero(spread):
                mode = modes.setdefault((kind_of(name), axis), np.zeros_like(table))
                mode[point] = size * spread[axis] * side_axes(name)[axis]
        stacked = np.array(list(modes.values())).reshape(-1, *table.shape)
        return cls(tuple(parents), carried @ table, np.moveaxis(carried @ stacked, 0, 2), np.zeros(len(modes)))

    @cached_property
    def rest(self) -> Floats:
        return self.mean + self.modes @ self.shape

    @cached_property
    def carriers(self) -> Indices:
        """(keypoints,): the bone that carries each."""
        return np.array(self.parents[BONES:])

    def posed(self, pose: Pose) -> Floats:
        """(frames, points, 3)"""
        return pose.place[:, None] + forward_kinematics(self.parents, pose.rotations, self.rest[..., None])[..., 0]

    def span(self, start: int, end: int) -> tuple[float, Floats]:
        """The distance between two points at rest, and its change for each mode."""
        line = self.rest[end] - self.rest[start]
        return float(np.linalg.norm(line)), np.tensordot(unit(line), self.modes[end] - self.modes[start], 1)

    def skeleton(self) -> tuple[Floats, Floats]:
        """The joints and tails of ALL_JOINTS, with the template's hands at this person's size."""
        usual, usual_tails = usual_skeleton()
        size = float(size_of(self.rest))
        rest = np.vstack([self.rest[:BONES], usual[BONES:]])
        for joint in range(BONES, len(ALL_JOINTS)):
            rest[joint] = rest[HIERARCHY[joint]] + size * (usual[joint] - usual[HIERARCHY[joint]])
        tails = rest + size * (usual_tails - usual)
        for name, following in NEXT.items():
            tails[JOINT[name]] = rest[JOINT[following]]
        return rest, np.asarray(tails)


def _joint_spread(name: str, seen: bool) -> _Triple:
    usual = _JOINT_SPREADS.get(kind_of(name), _FIXED)
    return _SEEN_SPREADS.get(kind_of(name), usual) if seen else usual
