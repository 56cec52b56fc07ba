"""A motion as keys on a Rigify rig's FK controls."""

from collections.abc import Mapping

import bpy
import numpy as np
from scipy.spatial.transform import Rotation

from ...core.model.arrays import Floats
from ...core.model.motion import Motion
from ...core.model.skeleton import FINGER_JOINTS, SIDES, kind_of
from ...core.skinning.presets import PRESETS
from . import keyframes

METARIG = PRESETS["blender"]
_TRUNK = {"pelvis": "spine_fk", "spine": "torso", "chest": "spine_fk.002", "upper_chest": "spine_fk.003"}
_TRUNK |= {"neck": "neck", "head": "head"}
_IK_ENDS = {"hand": "wrist", "foot": "ankle"}
# With these, each control turns with the one before it, as the captured bones do.
_SWITCHES = {"torso": {"neck_follow": 1.0, "head_follow": 1.0}}
_SWITCHES |= {f"{limb}_parent.{side}": {"IK_FK": 1.0} for limb in ("upper_arm", "thigh") for side in "LR"}


def control_channels(controls: bpy.types.Object, motion: Motion, moves: Mapping[str, Floats]) -> keyframes.Channels:
    """`moves` are by joint."""
    bones, pairs = controls.pose.bones, zip(motion.names[1:], motion.parents[1:], strict=True)
    above = {
        joint: motion.names[parent] for joint, parent in pairs if f"ORG-{METARIG.name(motion.names[parent])}" in bones
    }
    if "torso" in bones:  # which carries the lower spine, from which the pelvis hangs
        above["pelvis"] = "spine"
        del above["spine"]
    # The controls of a stump or a bust are named as their bones are.
    names = {joint: control_name(joint) if control_name(joint) in bones else METARIG.name(joint) for joint in moves}
    own = {names[j]: keyframes.inverse(moves[above[j]]) @ move if j in above else move for j, move in moves.items()}
    if "torso" in bones:
        own |= _spine_tweaks(controls, own[_TRUNK["pelvis"]], own[_TRUNK["chest"]])
    for side in SIDES:  # so that switching a limb to IK leaves its end where it is
        own |= {f"{end}_ik.{side[0].upper()}": moves[f"{side}_{joint}"] for end, joint in _IK_ENDS.items()}
    channels = keyframes.channels_of(controls, motion.frames, {n: m for n, m in own.items() if n in bones})
    for bone in (bone for bone in _SWITCHES if bone in bones):
        for switch, value in _SWITCHES[bone].items():
            bones[bone][switch] = value
            channels[f'{bones[bone].path_from_id()}["{switch}"]', bone] = np.array([[motion.frames[0], value]])
    return channels


def _spine_tweaks(controls: bpy.types.Object, pelvis: Floats, chest: Floats) -> dict[str, Floats]:
    """The spine's bones twist with their tweaks: one hangs from the pelvis, and one from halfway to the chest."""
    half = Rotation.from_rotvec(Rotation.from_matrix(chest[:, :3, :3]).as_rotvec() / 2).as_matrix()
    pivot, halfway = np.array(controls.data.bones["tweak_spine.002"].head_local), chest.copy()
    halfway[:, :3] = np.dstack([half, pivot - half @ pivot])
    return {"tweak_spine.001": keyframes.inverse(pelvis), "tweak_spine.002": halfway}


def control_name(joint: str) -> str:
    name = METARIG.name(joint)
    plain = joint in FINGER_JOINTS or kind_of(joint) == "clavicle"
    return _TRUNK.get(joint) or (name if plain else f"{name[:-2]}_fk{name[-2:]}")
