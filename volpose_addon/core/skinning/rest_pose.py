"""Rest poses, and taking a scan out of the pose that it was captured in."""

from dataclasses import replace

import numpy as np
from scipy.spatial.transform import Rotation

from ..model.arrays import Floats
from ..model.kinematics import ancestor_matrix
from ..model.motion import Motion
from ..model.rotations import swing, turn
from ..model.skeleton import BODY_JOINTS, FRONT, HUMAN, LEFT, NEXT, SIDES, UP, Joints, kind_of
from .proxy_body import body_size
from .weights import Weights

A_POSE = {"shoulder": 45.0}  # degrees down from a T-pose
SPREAD = {"shoulder": -10.0, "hip": -35.0}
OPEN = {"hip": -14.0}
FLATTEST = 0.3  # of its volume: the most that a blend of bones may squash the skin, since unposing undoes that
# Where a joint that the geometric method lacks lies: between two others, at a share of the way.
_BETWEEN = {"spine": 0.17, "chest": 0.39, "upper_chest": 0.64, "clavicle": 0.15}
TOES = 0.06  # metres
SOLE = 0.025  # metres under the toes, on an adult
BEND = 0.02  # radians at each end of a straight limb, which tell an IK solver how it folds


def stance(joints: Joints, leans: dict[str, float]) -> Joints:
    """A T-pose with the pelvis at the origin, but with some limbs turned down by a number of degrees."""
    sides = [name.startswith("left") - name.startswith("right") for name in joints.names]
    angles = ancestor_matrix(joints.parents) @ (
        np.array([leans.get(kind_of(name), 0) for name in joints.names]) * sides
    )
    return turned(joints, Rotation.from_rotvec(np.outer(np.radians(angles), -FRONT)).as_matrix())


def turned(joints: Joints, rotations: Floats) -> Joints:
    """The same bones at other turns from the T-pose, with the pelvis at the origin."""
    return replace(Motion.still(joints), root=np.zeros((1, 3)), rotations=rotations[None]).at(0)


def rest_pose(joints: Joints, kind: str) -> Joints:
    """One of the Rest Pose setting's poses, upright and facing -Y."""
    if kind != "scanned":
        return turned(joints, stance(joints, A_POSE if kind == "a" else {}).rotations @ _straightening(joints))
    at = dict(zip(joints.names, joints.positions, strict=True))
    spine, across = at["neck"] - at["pelvis"], joints.rotations[0] @ LEFT
    # A person who is on their feet stays as they stood, and is only turned to the front.
    standing = spine[2] > 0.7 * np.linalg.norm(spine)
    return turned(joints, turn((UP if standing else spine, across), (UP, LEFT)) @ joints.rotations)


def absent_soles(rest: Joints) -> float:
    """The height of the soles that a body without feet would have, so that it rests as high as a whole one."""
    if not {f"{side}_ankle" for side in SIDES} <= set(rest.skeleton.absent):
        return np.inf
    return float(rest.tails[[rest.names.index(f"{side}_toe") for side in SIDES], 2].min() - SOLE * body_size(rest))


def open_pose(joints: Joints) -> Joints:
    """The T-pose at rest, but with the legs apart, so that no limb hides another."""
    return turned(joints, stance(joints, OPEN).rotations @ _straightening(joints))


def _straightening(joints: Joints) -> Floats:
    """(joints, 3, 3): the small turns that lay the limbs along the axes, wherever their joints were put."""
    still = Motion.still(joints)
    turns = np.tile(np.eye(3), (len(joints.names), 1, 1))
    for side, outwards in zip(SIDES, (LEFT, -LEFT), strict=True):
        limbs = {"shoulder": (outwards, -BEND), "elbow": (outwards, BEND), "hip": (-UP, BEND), "knee": (-UP, -BEND)}
        for kind, (along, forwards) in limbs.items():
            bone, end = (joints.names.index(name) for name in (f"{side}_{kind}", NEXT[f"{side}_{kind}"]))
            turns[bone] = swing(still.rest[end] - still.rest[bone], along + forwards * FRONT)
    return turns


def blend_between(weights: Weights, before: Joints, after: Joints) -> Floats:
    return weights.blend(after.rotations @ before.rotations.swapaxes(1, 2), before.positions, after.positions)


def unposed(points: Floats, weights: Weights, posed: Joints, rest: Joints) -> Floats:
    """The points at rest, from which skinning brings them back exactly."""
    blend = blend_between(weights, rest, posed)
    x, y, z = blend[:, :, :3].transpose(2, 0, 1)
    offsets, normals = points - blend[..., 3], (np.cross(y, z), np.cross(z, x), np.cross(x, y))
    volumes = np.einsum("nc,nc->n", x, normals[0])
    result = np.column_stack([np.einsum("nc,nc->n", offsets, normal) for normal in normals])
    # Only painted weights can be this flat. Such a point follows its strongest bone back.
    flat = np.flatnonzero(volumes < FLATTEST / 6)
    bones = weights.bones[flat, weights.values[flat].argmax(axis=1)]
    back = rest.rotations[bones] @ posed.rotations[bones].swapaxes(1, 2)
    result /= np.maximum(volumes, FLATTEST / 6)[:, None]
    result[flat] = rest.positions[bones] + np.einsum("nab,nb->na", back, points[flat] - posed.positions[bones])
    return result


def sharpen_weights(table: Floats, joints: Joints) -> Floats:
    """(n, bones) weights, made sharper wherever a folded joint would squash the skin past FLATTEST.

    An absent bone's go to its heir.
    """
    table, flat = table.copy(), np.arange(len(table))
    if joints.skeleton.absent:
        table = table @ np.eye(len(joints.names), dtype=table.dtype)[joints.skeleton.heirs]
    for _ in range(24):
        flat = flat[np.linalg.det((table[flat] @ joints.rotations.reshape(-1, 9)).reshape(-1, 3, 3)) < FLATTEST]
        table[flat] *= 0.92
        table[flat, table[flat].argmax(axis=1)] += 0.08
    return table


def with_whole_body(motion: Motion) -> Motion:
    """Engines need a spine, clavicles and toes. Where a motion lacks them, they are carried by their parents."""
    if set(BODY_JOINTS) <= set(motion.names):
        return motion
    at, ends = (dict(zip(motion.names, points, strict=True)) for points in (motion.rest, motion.rest_tails))
    for name in ("spine", "chest", "upper_chest"):
        at[name] = at["pelvis"] + _BETWEEN[name] * (at["neck"] - at["pelvis"])
    collar = (at["left_shoulder"] + at["right_shoulder"]) / 2
    for side in SIDES:
        at[f"{side}_clavicle"] = collar + _BETWEEN["clavicle"] * (at[f"{side}_shoulder"] - collar)
        at[f"{side}_toe"] = ends[f"{side}_ankle"]
        ends[f"{side}_toe"] = at[f"{side}_toe"] + TOES * FRONT
    carriers = [name if name in motion.names else name.replace("toe", "ankle") for name in BODY_JOINTS]
    sources = [motion.names.index(name) if name in motion.names else 0 for name in carriers]
    return replace(
        motion,
        skeleton=HUMAN.only(BODY_JOINTS),
        rest=np.array([at[name] for name in BODY_JOINTS]),
        rest_tails=np.array([at[NEXT[name]] if NEXT.get(name) in at else ends[name] for name in BODY_JOINTS]),
        rotations=motion.rotations[:, sources],
        confidence=motion.confidence[:, sources],
    )


def nudged(joints: Joints, shifts: Floats) -> Joints:
    """With each joint moved by its (joints, 3) shift in a T-pose, and the bones that end there following."""
    moves = np.einsum("jab,jb->ja", joints.rotations[np.maximum(joints.parents, 0)], shifts)
    at = dict(zip(joints.names, moves, strict=True))
    ends = np.array([at.get(NEXT.get(name, ""), np.zeros(3)) for name in joints.names])
    return replace(joints, positions=joints.positions + moves, tails=joints.tails + ends)
