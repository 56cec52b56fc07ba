"""A clip as another program would have exported it: the same motion under other names, units, axes and rest poses."""

import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from volpose_addon.core.model.rotations import frame
from volpose_addon.core.model.skeleton import FINGERS, kind_of
from volpose_addon.core.retargeting.clip import Clip
from volpose_addon.core.skinning.presets import PRESETS

_KINDS = "pelvis spine chest upper_chest neck head clavicle shoulder elbow wrist hip knee ankle toe"
Namer = Callable[[str], str]


def _family(words: str, digit: Callable[[int, int], str], middle: str, left: str, right: str) -> Namer:
    names = dict(zip(_KINDS.split(), words.split(), strict=True))
    names |= {f"{finger}_{n}": digit(index, n) for index, finger in enumerate(FINGERS) for n in (1, 2, 3)}
    return lambda joint: {"left": left, "right": right}.get(joint.partition("_")[0], middle).format(
        names[kind_of(joint)]
    )


FAMILIES: dict[str, Namer] = {name: PRESETS[name].name for name in ("mixamo", "unreal", "vrm")} | {
    "rigify": lambda joint: f"DEF-{PRESETS['blender'].name(joint)}",
    "biped": _family(
        "Pelvis Spine Spine1 Spine2 Neck Head Clavicle UpperArm Forearm Hand Thigh Calf Foot Toe0",
        lambda finger, number: f"Finger{finger}{number - 1 or ''}",
        *("Bip01 {}", "Bip01 L {}", "Bip01 R {}"),
    ),
    "character creator": _family(
        "Hip Waist Spine01 Spine02 NeckTwist01 Head Clavicle Upperarm Forearm Hand Thigh Calf Foot ToeBase",
        lambda finger, number: f"{FINGERS[finger].replace('middle', 'mid').title()}{number}",
        *("CC_Base_{}", "CC_Base_L_{}", "CC_Base_R_{}"),
    ),
    "smpl": _family(
        "pelvis spine1 spine2 spine3 neck head collar shoulder elbow wrist hip knee ankle foot",
        lambda finger, number: f"{FINGERS[finger]}{number}",
        *("{}", "left_{}", "right_{}"),
    ),
    "vroid": _family(
        "Hips Spine Chest UpperChest Neck Head Shoulder UpperArm LowerArm Hand UpperLeg LowerLeg Foot ToeBase",
        lambda finger, number: f"{FINGERS[finger].replace('pinky', 'little').title()}{number}",
        *("J_Bip_C_{}", "J_Bip_L_{}", "J_Bip_R_{}"),
    ),
}


@dataclass(frozen=True)
class Convention:
    names: str | None = None  # one of FAMILIES; without one, the bones are only numbered
    scale: float = 1.0
    axes: tuple[float, float, float] = (0, 0, 0)  # a rotation vector in degrees, from the clip's own
    rest: str = "own"  # "a": arms down; "posed": one of its frames; "stick": every bone along X, at any roll


COPIES = {
    "Unreal names, Z up, A-pose": Convention("unreal", 0.01, (90, 0, 0), "a"),
    "Biped names, inches, a frame as rest": Convention("biped", 39.37, (0, 0, 0), "posed"),
    "SMPL names, X up": Convention("smpl", 1000, (0, 0, -90)),
    "Character Creator names, all bones along X": Convention("character creator", 7, (0, 0, 0), "stick"),
    "No names": Convention(),
    "No names, Z up, all bones along X": Convention(None, 100, (90, 0, 0), "stick"),
}


def _rest_turns(clip: Clip, bones: Mapping[str, int], rest: str, seed: int) -> np.ndarray:
    """(bones, 3, 3): each bone's world rotation in the new rest pose."""
    own, places = clip.rests.rotations[0].copy(), clip.rests.positions[0]
    if rest == "posed":
        return clip.frames.rotations[len(clip.frames) * 2 // 3]
    if rest == "stick":
        rolls = np.random.default_rng(seed).normal(size=places.shape)
        ends = [places[[*below, bone][0]] for bone, below in enumerate(clip.children)]
        return frame(np.array(ends) - places, rolls).swapaxes(1, 2) @ own
    for side in ("left", "right") if rest == "a" else ():
        shoulder = bones[f"{side}_shoulder"]
        axis = np.cross(
            places[bones[f"{side}_wrist"]] - places[shoulder], places[bones["pelvis"]] - places[bones["neck"]]
        )
        arm = [shoulder in path for path in clip.lineages]
        own[arm] = Rotation.from_rotvec(0.8 * axis / np.linalg.norm(axis)).as_matrix() @ own[arm]
    return own


def write_copy(path: Path, clip: Clip, bones: Mapping[str, int], convention: Convention, seed: int = 0) -> Path:
    """As a BVH in which every joint has six channels. `bones` are the clip's, by joint."""
    world = Rotation.from_rotvec(convention.axes, degrees=True).as_matrix()
    turns = world @ clip.frames.rotations @ _rest_turns(clip, bones, convention.rest, seed).swapaxes(1, 2) @ world.T
    places, parents = convention.scale * clip.frames.positions @ world.T, np.array(clip.parents)
    above = np.where(parents[:, None, None] < 0, np.eye(3), turns[:, parents]).swapaxes(2, 3)
    offsets = np.einsum("fbij,fbj->fbi", above, places - places[:, parents] * (parents >= 0)[:, None])
    names = {bone: FAMILIES[convention.names](joint) for joint, bone in bones.items()} if convention.names else {}
    order: list[int] = []

    def lines(bone: int) -> list[str]:
        order.append(bone)
        offset = "OFFSET {:.8g} {:.8g} {:.8g}".format(*offsets[0, bone])
        head = [f"{'JOINT' if parents[bone] >= 0 else 'ROOT'} {names.get(bone, f'j{bone}')}", "{", offset]
        channels = "CHANNELS 6 Xposition Yposition Zposition Yrotation Zrotation Xrotation"
        return [*head, channels, *(line for child in clip.children[bone] for line in lines(child)), "}"]

    header = ["HIERARCHY", *lines(0), "MOTION", f"Frames: {len(places)}", f"Frame Time: {1 / clip.fps:.7f}"]
    with warnings.catch_warnings(action="ignore"):  # at gimbal lock the angles are still right
        angles = Rotation.from_matrix((above @ turns).reshape(-1, 3, 3)).as_euler("YZX", degrees=True)
    table = np.concatenate([offsets, angles.reshape(offsets.shape)], axis=2)[:, order].reshape(len(places), -1)
    np.savetxt(path, table, "%.8g", header="\n".join(header), comments="")
    return path
