"""A clip on a body: the source's turns in the T-pose's terms, the limbs aimed as its are, and the body on the floor."""

from dataclasses import replace

import numpy as np
from scipy.spatial.transform import Rotation

from ..body_model.joint_limits import AXES, USUAL
from ..model.arrays import Floats
from ..model.loops import is_loop, middle_round, three_rounds
from ..model.motion import Motion
from ..model.rotations import frame, swing, unit
from ..model.skeleton import ALL_JOINTS, FINGERS, FRONT, LEFT, PARENT, SIDES, UP
from .body import Body
from .bone_map import ARM, SEGMENTS, SPINE, Bones
from .clip import Clip, Poses
from .footholds import with_footholds
from .ground import feet_of, find_floor, levelled_foot, upright
from .reference_pose import ALIGNED, OUTWARDS, Figure, Track, about, find_reference, relative_turn, t_pose_turns
from .support import RADII, on_the_floor, with_toes_clear

OWN_LEAN = 0.1  # radians: two trunks that differ by less at rest differ only in where their joints were put
TIP_CURL = 0.7  # of the middle joint's, for a fingertip whose own is not known
SHRUG = 0.3  # of an arm's rise above the shoulder, for a clavicle that the source does not move
NEAR_ORIGIN = 1.0  # leg lengths: a clip that starts further away is brought to the origin


def retarget(clip: Clip, bones: Bones, body: Body) -> Motion:
    """From frame 1, at the clip's rate. Clean-up puts the feet on its footholds."""
    frames, pelvis = clip.frames, bones["pelvis"]
    if not is_loop(frames.rotations[:, list(bones.values())]):
        return _retargeted(clip, bones, body, 0)
    travel = frames.positions[-1, pelvis] - frames.positions[0, pelvis]
    rounds = Poses(three_rounds(frames.positions, travel), three_rounds(frames.rotations))
    return middle_round(_retargeted(replace(clip, frames=rounds), bones, body, len(frames) - 1), 1)


def _retargeted(clip: Clip, bones: Bones, body: Body, first: int) -> Motion:
    source, reference = _upright(clip, bones)
    turns = _source_turns(clip, source, reference)
    floor, level = find_floor(source, reference, clip.fps, RADII)
    feet, target, count = feet_of(source, turns, level, clip.fps), body.figure, len(clip.frames)
    aimed = _on_body(source, reference, turns, body)
    rotations = np.stack([aimed[joint] for joint in body.skeleton.names], axis=1)
    hips = source.between("hip") / source.leg
    start = hips[first] * [1, 1, 0] * (np.linalg.norm(hips[first, :2]) > NEAR_ORIGIN)
    root = (hips - start - UP * floor / source.leg) * target.leg - rotations[:, 0] @ target.between("hip")[0]
    frames, confidence = np.arange(1, count + 1), np.ones(rotations.shape[:2])
    skeleton = body.skeleton
    motion = Motion(
        skeleton.skeleton, skeleton.rest, skeleton.rest_tails, frames, clip.fps, root, rotations, confidence
    )
    motion = on_the_floor(motion, source, feet, floor, body)
    return with_toes_clear(with_footholds(motion, feet, target.leg, body.floor), feet, body)


def _upright(clip: Clip, bones: Bones) -> tuple[Figure, Figure | None]:
    figure, reference = Figure.of(clip.frames, bones), find_reference(clip, bones)
    rotation = np.eye(3) if clip.is_take else upright(figure, reference, clip.up)
    return figure.turned(rotation), reference and reference.turned(rotation)


def _source_turns(clip: Clip, source: Figure, reference: Figure | None) -> Track:
    """For every joint but the fingers."""
    turns = dict(source.rotations) if clip.is_take else t_pose_turns(source, reference)
    for side in SIDES:
        ankle, toe = f"{side}_ankle", f"{side}_toe"
        if clip.is_take:
            turns[ankle] = turns[ankle] @ _splay(reference, side)
        else:
            turns[ankle] = levelled_foot(source, side, turns[ankle], reference is not None, clip.fps)
            _share_roll(source, turns, side)
        turns[toe] = relative_turn(source, reference, toe, turns[ankle]) if toe in source.positions else turns[ankle]
    trunk = ("pelvis", *SPINE, "neck", "head")
    known = [index for index, joint in enumerate(trunk) if joint in turns]
    for index, joint in enumerate(trunk):
        below, above = (
            max(at for at in known if at <= index),
            min((at for at in known if at >= index), default=known[-1]),
        )
        if joint not in turns:
            turns[joint] = _blend(turns[trunk[below]], turns[trunk[above]], (index - below) / max(above - below, 1))
    for side in SIDES:
        chest, outwards = turns["upper_chest"], OUTWARDS[side]
        own = turns.get(f"{side}_clavicle", chest)
        if not clip.is_take and np.abs(own.swapaxes(1, 2) @ chest - np.eye(3)).max() < 1e-3:
            rise = np.einsum("fa,fa->f", chest[:, :, 2], source.along(f"{side}_shoulder", f"{side}_elbow"))
            own = about(chest @ np.cross(outwards, UP), SHRUG * np.arcsin(np.clip(rise, 0, 1))) @ chest
        turns[f"{side}_clavicle"] = own
    return turns


def _blend(first: Floats, second: Floats, share: float) -> Floats:
    mixed = first + share * (second - first)
    return frame(mixed[..., 0], mixed[..., 1])


def _splay(figure: Figure | None, side: str) -> Floats:
    """The turn about Z by which a T-pose's foot points away from the front."""
    if figure is None or f"{side}_toe" not in figure.positions:
        return np.eye(3)
    return frame(UP, figure.along(f"{side}_ankle", f"{side}_toe")[0]) @ frame(UP, FRONT).T


def _share_roll(source: Figure, turns: Track, side: str) -> None:
    """Rigs roll the hand at the elbow, at the wrist or between them. A skin suffers least from half at each."""
    shoulder, elbow, wrist = (f"{side}_{kind}" for kind in ARM)
    forearm = source.along(elbow, wrist)
    unrolled = swing(source.along(shoulder, elbow), forearm) @ turns[shoulder]
    own = unrolled.swapaxes(1, 2) @ turns[wrist]
    angles = np.unwrap(np.arctan2(own[:, 2, 1] - own[:, 1, 2], own[:, 1, 1] + own[:, 2, 2]))
    angles -= 2 * np.pi * np.round(np.median(angles) / (2 * np.pi))
    # A whole turn that was gained in passing through a fold is not a roll.
    turns[elbow] = unrolled @ about(LEFT, np.where(abs(angles) < np.pi, angles / 2, np.pi / 2 * np.sin(angles / 2)))


def _aimed(turns: Floats, bone: Floats, direction: Floats) -> Floats:
    return swing(turns @ bone, direction) @ turns


def _on_body(source: Figure, reference: Figure | None, turns: Track, body: Body) -> Track:
    target, turns = body.figure, dict(turns)
    for start, end in SEGMENTS:
        turns[start] = _aimed(turns[start], target.along(start, end)[0], source.along(start, end))
    for side in SIDES:
        for joint in (f"{side}_ankle", f"{side}_toe"):
            turns[joint] = turns[joint] @ _splay(target, side).T
        if len(shared := [finger for finger in source.fingers(side) if finger in target.fingers(side)]) > 1:
            turns[f"{side}_wrist"] = source.hand(side, shared) @ target.hand(side, shared)[0].T
        turns |= _fingers(source, reference, body.skeleton, turns[f"{side}_wrist"], side)
    lean = _trunk_lean(source, reference, turns, body)
    return turns | {joint: lean @ turns[joint] for joint in ("pelvis", *SPINE, "left_clavicle", "right_clavicle")}


def _trunk_lean(source: Figure, reference: Figure | None, turns: Track, body: Body) -> Floats:
    """The turn that lays the line from the hips to the neck along the source's, however the two spines divide it."""
    target = body.figure
    tops = (
        ["neck"] if "neck" in source.positions.keys() & target.positions.keys() else ["left_shoulder", "right_shoulder"]
    )

    def line(figure: Figure) -> Floats:
        return unit(np.mean([figure.positions[top] for top in tops], axis=0) - figure.between("hip"))

    rotations = np.stack([turns[joint] for joint in body.skeleton.names], axis=1)
    posed = replace(body.skeleton, root=np.zeros((len(rotations), 3)), rotations=rotations).positions
    own = line(target)[0] - (line(reference)[0] @ reference.axes()[0] if reference else UP)
    own *= max(1 - OWN_LEAN / (np.linalg.norm(own) + 1e-9), 0)
    now = Figure(dict(zip(body.skeleton.names, posed.swapaxes(0, 1), strict=True)), {}, target.leg)
    return swing(line(now), line(source) + turns["chest"] @ own)


def _fingers(source: Figure, reference: Figure | None, skeleton: Motion, hand: Floats, side: str) -> Track:
    """Each points as the source's does. One that the source lacks curls with its neighbour, or else is relaxed."""
    bones, turns = dict(zip(skeleton.names, skeleton.rest_tails - skeleton.rest, strict=True)), {f"{side}_wrist": hand}
    present = [finger for finger in source.fingers(side) if f"{side}_{finger}_2" in source.positions]
    for finger in FINGERS:
        kin = [each for each in present if (each == "thumb") == (finger == "thumb")]
        guide = min(kin, key=lambda each: abs(FINGERS.index(each) - FINGERS.index(finger)), default=None)
        directions = _finger_directions(source, reference, f"{side}_{guide}") if guide else []
        for number, joint in enumerate(f"{side}_{finger}_{number}" for number in (1, 2, 3)):
            above, row = turns[PARENT[joint] or joint], ALL_JOINTS.index(joint)
            if guide and joint in bones:
                turns[joint] = _aimed(above, bones[joint], directions[number])
            else:
                turns[joint] = above @ Rotation.from_rotvec(USUAL[row] @ AXES[row]).as_matrix()
    return turns


def _finger_directions(source: Figure, reference: Figure | None, finger: str) -> list[Floats]:
    first, second, third = (f"{finger}_{number}" for number in (1, 2, 3))
    directions = [source.along(first, second)]
    if third in source.positions:
        directions.append(source.along(second, third))
    if reference:  # at rest, a finger's last bone goes on as the one before it does
        before, last = (second, third) if third in source.positions else (first, second)
        directions.append(source.rotations[last] @ (reference.along(before, last)[0] @ reference.rotations[last][0]))
    elif third in source.positions:  # most rigs give all of a finger's bones the same axes
        axis = unit(np.einsum("fab,fa->b", source.rotations[second], directions[1]))
        rolled = Rotation.from_matrix(source.rotations[second].swapaxes(1, 2) @ source.rotations[third]).as_rotvec()
        if abs(axis).max() > ALIGNED and abs(rolled @ axis).max() < 0.1 and np.linalg.norm(rolled, axis=1).max() < 1.7:
            directions.append(source.rotations[third] @ axis)
    while len(directions) < 3:
        curl = Rotation.from_matrix(swing(directions[0], directions[-1])).as_rotvec()
        directions.append(Rotation.from_rotvec(TIP_CURL * curl).apply(directions[-1]))
        if third in source.positions:  # so that it is right on average, and moves as its own bone does
            directions[-1] = source.rotations[third] @ unit(
                np.einsum("fab,fa->b", source.rotations[third], directions[-1])
            )
    return directions
