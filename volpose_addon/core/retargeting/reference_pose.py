"""Each bone's turn away from a T-pose, whatever its axes and its rest pose.

Joint positions settle where a limb points, and the way that it folds settles its roll. What they leave open comes from
a rest pose in which the figure stands straight. Without one, a bone is taken to be neutral on average over the clip.
"""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from ..model.arrays import Floats
from ..model.rotations import nearest_rotations, squared, swing, turn, unit
from ..model.skeleton import FINGERS, FRONT, LEFT, PARENT, SIDES, UP, kind_of, opposite
from .bone_map import ARM, LEG, SEGMENTS, SPINE, Bones
from .clip import Clip, Poses

ASYMMETRY = 0.05  # of the leg's length, in a pose that counts as mirrored
UPRIGHT = 0.97  # the cosine within which a standing figure's up is taken for the nearest axis
STRAIGHT = 0.88  # the cosine within which its trunk and legs lie along that
ALIGNED = 0.9995  # the cosine within which a bone's own axis is meant to lie along the body's
HINGE_BEND = 0.25  # the sine of the bend from which a limb shows its hinge, and not its knock knee
HINGE_PRIOR = 0.02  # the rest pose's weight against that: as much as a bend of about 20 degrees throughout
OUTWARDS = dict(zip(SIDES, (LEFT, -LEFT), strict=True))

Track = dict[str, Floats]  # by joint, with a row for each frame


@dataclass(frozen=True)
class Figure:
    """A clip's mapped bones, as human joints."""

    positions: Track
    rotations: Track
    leg: float  # the thigh and the shin together
    up: Floats | None = None  # where it is known to stand upright

    @classmethod
    def of(cls, poses: Poses, bones: Bones) -> "Figure":
        at = {joint: poses.positions[:, bone] for joint, bone in bones.items()}
        spans = [at[f"{side}_{a}"] - at[f"{side}_{b}"] for side in SIDES for a, b in (LEG[:2], LEG[1:])]
        leg = float(np.median(np.linalg.norm(spans, axis=2).sum(axis=0)) / 2)
        return cls(at, {joint: poses.rotations[:, bone] for joint, bone in bones.items()}, leg)

    def turned(self, rotation: Floats) -> "Figure":
        positions = {joint: places @ rotation.T for joint, places in self.positions.items()}
        return Figure(positions, {joint: rotation @ own for joint, own in self.rotations.items()}, self.leg)

    def along(self, start: str, end: str) -> Floats:
        return unit(self.positions[end] - self.positions[start])

    def between(self, kind: str) -> Floats:
        return (self.positions[f"left_{kind}"] + self.positions[f"right_{kind}"]) / 2

    def across(self, kind: str) -> Floats:
        return self.along(f"right_{kind}", f"left_{kind}")

    def axes(self) -> Floats:
        """(frames, 3, 3): the turn of a figure that stands straight."""
        up = unit(self.between("shoulder") - self.between("ankle")) if self.up is None else self.up[None]
        return turn((LEFT, UP), (self.across("hip"), np.where(abs(up).max(axis=1)[:, None] > UPRIGHT, up.round(), up)))

    def hand(self, side: str, fingers: list[str]) -> Floats:
        """(frames, 3, 3), from the knuckles of at least two fingers, in order from the thumb."""
        knuckles = [self.positions[f"{side}_{finger}_1"] for finger in fingers]
        palm = [knuckle for finger, knuckle in zip(fingers, knuckles, strict=True) if finger != "thumb"]
        across = palm[0] - palm[-1] if len(palm) > 1 else knuckles[0] - knuckles[1]
        return turn((OUTWARDS[side], FRONT), (np.mean(palm, axis=0) - self.positions[f"{side}_wrist"], across))

    def fingers(self, side: str) -> list[str]:
        return [finger for finger in FINGERS if f"{side}_{finger}_1" in self.positions]


def find_reference(clip: Clip, bones: Bones) -> Figure | None:
    """A rest pose in which the figure stands straight, or else such a first frame of this clip or of another."""
    openings = clip.frames[:1] if clip.openings is None else clip.openings
    spans = np.linalg.norm(np.subtract(*(openings.positions[:, bones[f"{side}_wrist"]] for side in SIDES)), axis=1)
    candidates = [(clip.rests, at) for at in range(len(clip.rests))] + [(openings, at) for at in np.argsort(-spans)]
    figures = (Figure.of(poses[at : at + 1], bones) for poses, at in candidates)
    return next((figure for figure in figures if clip.is_take or _stands_straight(figure)), None)


def _on_own_axes(figure: Figure) -> Track:
    """The joints of its first pose, from between the hips and in leg lengths."""
    hips, axes = figure.between("hip")[0], figure.axes()[0]
    return {joint: (place[0] - hips) @ axes / (figure.leg or 1) for joint, place in figure.positions.items()}


def is_symmetric(figure: Figure) -> bool:
    at = _on_own_axes(figure)
    joints = [joint for joint in at if kind_of(joint) in (*LEG, *ARM, "toe", "neck", "head") and opposite(joint) in at]
    return all(np.linalg.norm(at[joint] * [-1, 1, 1] - at[opposite(joint)]) < ASYMMETRY for joint in joints)


def _stands_straight(figure: Figure) -> bool:
    at = _on_own_axes(figure)
    thigh, shin, upper, fore = (unit(at[end] - at[start]) for start, end in SEGMENTS[:4])
    trunk = unit(at["left_shoulder"] + at["right_shoulder"])
    foot = unit(at["left_toe"] - at["left_ankle"]) if "left_toe" in at else FRONT
    stands = min(-thigh[2], -shin[2], trunk[2]) > STRAIGHT and foot @ FRONT > 0.3
    hangs = upper @ fore > 0.6 and upper[0] > -0.1 and upper[2] < 0.5 and at["left_shoulder"][0] > 0
    return bool(stands and hangs) and is_symmetric(figure)


def t_pose_turns(figure: Figure, reference: Figure | None) -> Track:
    """For the trunk and the limbs, down to the hands and the toes."""
    turns = _from_reference(figure, reference) if reference else _trunk_from_motion(figure)
    for side in SIDES:
        chest = next(turns[joint] for joint in (*SPINE[::-1], "pelvis") if joint in turns)
        if (clavicle := f"{side}_clavicle") in figure.rotations and not reference:
            turns[clavicle] = attached(figure.rotations[clavicle], chest)
        for limb, axis, hinge, carrier in (
            (ARM, OUTWARDS[side], np.cross(OUTWARDS[side], FRONT), chest),
            (LEG, -UP, LEFT, turns["pelvis"]),
        ):
            start, middle, end = (f"{side}_{kind}" for kind in limb)
            upper, lower = figure.along(start, middle), figure.along(middle, end)
            prior = (turns[start] if reference else swing(carrier @ axis, upper) @ carrier) @ hinge
            folds = np.cross(upper, lower)
            folds *= np.maximum(1 - HINGE_BEND / (np.linalg.norm(folds, axis=1, keepdims=True) + 1e-9), 0)
            own = np.einsum("fab,fa->b", figure.rotations[start], folds + HINGE_PRIOR * prior)
            turns[start] = turn((axis, hinge), (upper, figure.rotations[start] @ own))
            turns[middle] = attached(figure.rotations[middle], swing(upper, lower) @ turns[start])
            if not reference:
                turns[end] = attached(figure.rotations[end], turns[middle])
        if len(fingers := figure.fingers(side)) > 1:
            turns[f"{side}_wrist"] = attached(figure.rotations[f"{side}_wrist"], figure.hand(side, fingers))
    return turns


def _from_reference(figure: Figure, reference: Figure) -> Track:
    """Its arms are taken to have come down from a T-pose the shortest way, and its legs to have parted likewise."""
    axes = reference.axes()[0]
    stance = dict.fromkeys((joint for joint in figure.rotations if not joint[-1].isdigit()), axes)
    for side in SIDES:
        shoulder, elbow, wrist, hip, knee = (f"{side}_{kind}" for kind in (*ARM, *LEG[:2]))
        stance[shoulder] = swing(axes @ OUTWARDS[side], reference.along(shoulder, elbow)[0]) @ axes
        bend = swing(reference.along(shoulder, elbow)[0], reference.along(elbow, wrist)[0])
        stance[elbow] = stance[wrist] = bend @ stance[shoulder]
        stance[hip] = stance[knee] = swing(axes @ -UP, reference.along(hip, knee)[0]) @ axes
    return {joint: figure.rotations[joint] @ (reference.rotations[joint][0].T @ own) for joint, own in stance.items()}


def _trunk_from_motion(figure: Figure) -> Track:
    """Each bone of the spine lies between its own piece of it and the whole trunk's line."""
    joints = ["pelvis", *(joint for joint in SPINE if joint in figure.positions)]
    hips, top = figure.between("hip"), figure.positions.get("neck", figure.between("shoulder"))
    places, turns = [hips, *(figure.positions[joint] for joint in joints[1:]), top], {}
    collar = "shoulder"
    if {"left_clavicle", "right_clavicle"} <= figure.positions.keys():  # which the chest carries, if they start apart
        apart = np.linalg.norm(figure.positions["left_clavicle"] - figure.positions["right_clavicle"], axis=1).min()
        collar = "clavicle" if apart > 0.01 * figure.leg else collar
    for index, joint in enumerate(joints):
        share = index / max(len(joints) - 1, 1)
        up = unit(top - hips) + unit(places[min(index + 2, len(joints))] - places[max(index - 1, 0)])
        across = (1 - share) * figure.across("hip") + share * figure.across(collar)
        turns[joint] = attached(figure.rotations[joint], turn((LEFT, UP), (across, up)))
    pelvis, chest = turns["pelvis"], turns[joints[-1]]
    # People hold their heads more level than their chests, unless they lie or hang.
    level = turn((UP, LEFT), (chest @ UP + np.maximum(chest[:, 2:, 2], 0) * UP, (pelvis + chest) @ LEFT))
    axes = (
        _own_axes(figure.rotations[joints[-1]], chest)
        if _own_axes(figure.rotations["pelvis"], pelvis) is not None
        else None
    )
    for joint, estimate in (("neck", chest + level), ("head", level)):
        if joint in figure.rotations:
            turns[joint] = attached(figure.rotations[joint], estimate)
            # A rigger who squares the trunk's bones with the body gives the head's the same axes.
            if axes is not None and np.trace(figure.rotations[joint][0] @ axes @ turns[joint][0].T) > 2:
                turns[joint] = figure.rotations[joint] @ axes
                if joint == "neck":  # which may lean forwards
                    turns[joint] = turn(
                        (LEFT, UP), (turns[joint] @ LEFT, attached(figure.rotations[joint], estimate) @ UP)
                    )
    return turns


def _own_axes(bone: Floats, turns: Floats) -> Floats | None:
    """The bone's own axes that are the nearest to the T-pose's, if one of them points exactly to the left."""
    offset = bone[0].T @ turns[0]
    return squared(offset) if abs(offset @ LEFT).max() > ALIGNED else None


def attached(bone: Floats, estimate: Floats) -> Floats:
    """(frames, 3, 3) turns that are rigid with a bone's, and on average the nearest to an estimate."""
    return bone @ nearest_rotations((bone.swapaxes(1, 2) @ estimate).mean(axis=0))


def relative_turn(figure: Figure, reference: Figure | None, joint: str, parent: Floats) -> Floats:
    """A joint's turns, given its parent's, if it lies in line with that at rest or else on average."""
    if reference is None:
        return attached(figure.rotations[joint], parent)
    above = PARENT[joint] or joint
    offset = (figure.rotations[above].swapaxes(1, 2) @ parent)[0]
    return figure.rotations[joint] @ (reference.rotations[joint][0].T @ reference.rotations[above][0] @ offset)


def about(axes: Floats, angles: Floats) -> Floats:
    """(frames, 3, 3) turns about unit axes."""
    return Rotation.from_rotvec(axes * angles[:, None]).as_matrix()
