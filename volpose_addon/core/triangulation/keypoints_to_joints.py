"""From the network's keypoints to the joints that a rigger would place, with a frame for each bone."""

import numpy as np

from ..model.arrays import Floats
from ..model.keypoints import KEYPOINTS, MIDPOINT_OF, OFFSETS, side_axes
from ..model.rotations import swing, turn, unit
from ..model.skeleton import FRONT, LEFT, NEXT, PAPER_JOINTS, PAPER_SKELETON, SIDES, UP, Joints, kind_of

HEAD_LENGTH = 0.19  # metres
HAND_LENGTH = 0.1
BALL_OF_FOOT = np.array([0, -0.13, -0.065])  # from the ankle, in a T-pose
_NEXT = {start: end for start, end in NEXT.items() if end in PAPER_JOINTS} | {"pelvis": "neck"}
# Each of PAPER_JOINTS as the mean of some of KEYPOINTS.
_SOURCES = np.array([[MIDPOINT_OF.get(j, j) in (name, kind_of(name)) for name in KEYPOINTS] for j in PAPER_JOINTS])
JOINT_REGRESSOR = _SOURCES / _SOURCES.sum(axis=1, keepdims=True)


def bone_rotations(keypoints: Floats) -> dict[str, Floats]:
    """Each paper joint's turn away from the T-pose."""
    at = dict(zip(KEYPOINTS, keypoints, strict=True))
    spine = at["left_shoulder"] + at["right_shoulder"] - at["left_hip"] - at["right_hip"]
    shoulders, hips, ears = (at[f"left_{name}"] - at[f"right_{name}"] for name in ("shoulder", "hip", "ear"))
    chest, pelvis = turn((UP, LEFT), (spine, shoulders)), turn((UP, LEFT), (spine, hips))
    face = at["nose"] - (at["left_ear"] + at["right_ear"]) / 2
    head = turn((LEFT, FRONT - 0.15 * UP), (ears + 0.1 * shoulders, face + 0.02 * chest @ FRONT))
    rotations = {"pelvis": pelvis, "neck": chest, "head": head}
    for side, outwards in zip(SIDES, (LEFT, -LEFT), strict=True):
        shoulder, elbow, wrist, knuckles, hip, knee, ankle, heel, toe = (
            at[f"{side}_{name}"]
            for name in ("shoulder", "elbow", "wrist", "knuckles", "hip", "knee", "ankle", "heel", "toe")
        )
        resting = swing(chest @ outwards, elbow - shoulder) @ chest @ FRONT
        upper, lower = hinged(outwards, FRONT, elbow - shoulder, wrist - elbow, resting)
        thigh, shin = hinged(-UP, -FRONT, knee - hip, ankle - knee, unit(heel - toe))
        hand = swing(wrist - elbow, knuckles - wrist + 0.1 * (wrist - elbow)) @ lower
        foot = turn((FRONT - 0.1 * UP, UP), (toe - heel, knee - ankle))
        limbs = {"shoulder": upper, "elbow": lower, "wrist": hand, "hip": thigh, "knee": shin, "ankle": foot}
        rotations |= {f"{side}_{name}": rotation for name, rotation in limbs.items()}
    return rotations


def hinged(along: Floats, folds: Floats, upper: Floats, lower: Floats, resting: Floats) -> tuple[Floats, Floats]:
    """The turns of a limb's two bones, which in a T-pose lie `along` and bend towards `folds`.

    The bend sets the twist. A nearly straight limb is taken to fold towards `resting`.
    """
    bend = unit(lower) - unit(upper) * np.sum(unit(upper) * unit(lower), axis=-1, keepdims=True)
    first = turn((along, folds), (upper, bend * np.linalg.norm(bend, axis=-1, keepdims=True) + 0.15 * resting))
    return first, swing(upper, lower) @ first


def offset_axes(keypoints: Floats) -> Floats:
    """(15, 3, 3): as rows, the directions of each joint's OFFSETS. Shoulders and hips turn with the trunk."""
    rotations, carriers = bone_rotations(keypoints), {"shoulder": "neck", "hip": "pelvis"}
    return np.array([side_axes(name) @ rotations[carriers.get(kind_of(name), name)].T for name in PAPER_JOINTS])


def regress_joints(keypoints: Floats) -> Floats:
    """(15, 3): PAPER_JOINTS."""
    offsets = [OFFSETS[kind_of(name)] for name in PAPER_JOINTS]
    return JOINT_REGRESSOR @ keypoints + np.einsum("ja,jac->jc", offsets, offset_axes(keypoints))


def stick_figure(positions: Floats, confidence: Floats, keypoints: Floats) -> Joints:
    """The paper's skeleton through (15, 3) `positions`."""
    rotations = bone_rotations(keypoints)
    at = dict(zip(PAPER_JOINTS, positions, strict=True))
    ends = {"head": HEAD_LENGTH * UP, "left_wrist": HAND_LENGTH * LEFT, "right_wrist": -HAND_LENGTH * LEFT}
    tails = [at[_NEXT[j]] if j in _NEXT else at[j] + rotations[j] @ ends.get(j, BALL_OF_FOOT) for j in PAPER_JOINTS]
    turns = np.array([rotations[j] for j in PAPER_JOINTS])
    return Joints(PAPER_SKELETON, positions, np.array(tails), turns, confidence)
