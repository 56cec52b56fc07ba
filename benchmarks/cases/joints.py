"""The joints of the truth files, and the bones that they are in each family of rigs."""

import re

import numpy as np

SIDES = ("left", "right")

# A joint, and the bones whose head it is in the Mixamo, Unreal and Rigify namings.
_TRUNK = {
    "pelvis": "hips pelvis",
    "spine": "spine spine_01 spine.001",
    "chest": "spine1 spine_02 spine.002",
    "neck": "neck neck_01",
    "head": "head",
}
SIDED = {
    "clavicle": "{side}shoulder clavicle_{s} shoulder.{s}",
    "shoulder": "{side}arm upperarm_{s} upper_arm.{s}",
    "elbow": "{side}forearm lowerarm_{s} forearm.{s}",
    "wrist": "{side}hand hand_{s} hand.{s}",
    "hip": "{side}upleg thigh_{s} thigh.{s}",
    "knee": "{side}leg calf_{s} shin.{s}",
    "ankle": "{side}foot foot_{s} foot.{s}",
}
_CARRIED = {"toe": "{side}toebase ball_{s} toe.{s}"} | {
    f"{finger}_{n}": f"{{side}}hand{finger}{n} {finger}_0{n}_{{s}} f_{finger}.0{n}.{{s}} {finger}.0{n}.{{s}}"
    for finger in ("thumb", "index", "middle", "ring", "pinky")
    for n in (1, 2, 3)
}
_ALIASES = _TRUNK | {
    f"{side}_{joint}": names.format(side=side, s=side[0])
    for group in (SIDED, _CARRIED)
    for side in SIDES
    for joint, names in group.items()
}
JOINTS = list(_ALIASES)
DRIVEN = JOINTS[: -2 * len(_CARRIED)]  # by the recordings; toes and fingers are carried along
LIMB_END = {
    f"{side}_{start}": f"{side}_{end}"
    for side in SIDES
    for start, end in [("shoulder", "elbow"), ("elbow", "wrist"), ("hip", "knee"), ("knee", "ankle")]
}


def bones_of(joints: list[str], bone_names: list[str]) -> list[int]:
    """A rig without toes or fingers gives its foot or hand for them."""
    plain = [re.sub("^(mixamorig:|character1_|def-)", "", name.lower()) for name in bone_names]

    def bone(joint: str) -> int:
        found = [plain.index(alias) for alias in _ALIASES[joint].split() if alias in plain]
        if found or joint in DRIVEN:
            return found[0]
        return bone(joint.split("_")[0] + ("_ankle" if joint.endswith("toe") else "_wrist"))

    return [bone(joint) for joint in joints]


def limb_direction(joints: np.ndarray, start: str) -> np.ndarray:
    limb = joints[JOINTS.index(LIMB_END[start])] - joints[JOINTS.index(start)]
    return limb / np.linalg.norm(limb)


def leg_length(joints: np.ndarray) -> float:
    return float(np.linalg.norm(joints[JOINTS.index("left_hip")] - joints[JOINTS.index("left_ankle")]))
