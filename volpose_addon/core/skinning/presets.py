"""Each engine's bone names and rolls. All hold the skeleton's hierarchy, with a root and fillers where wanted."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from ..model.skeleton import FINGER_JOINTS, FINGERS, SIDES, kind_of

Direction = tuple[int, int, int]
_FORWARD, _BACK, _UP, _DOWN = (0, -1, 0), (0, 1, 0), (0, 0, 1), (0, 0, -1)
_TRUNK = "pelvis spine chest upper_chest neck head"
_LIMBS = "clavicle shoulder elbow wrist hip knee ankle toe"
_EXTRAS = "shoulder_half shoulder_twist elbow_twist wrist_twist hip_twist prop"
_DIGITS = [(finger, number) for finger in FINGERS for number in (1, 2, 3)]


@dataclass(frozen=True)
class Filler:
    """A bone that an engine's hierarchy has, and that moves no skin by itself."""

    parent: str  # a joint, an earlier filler or "root"
    start: str | None = None  # a joint; without one it lies as the root does
    end: str | None = None  # the joint that it points at; without one it lies as the bone of `start` does
    share: float = 0.0  # of the way from `start` to `end`, where it begins
    is_link: bool = False  # whether `end` hangs from it
    follows: bool = False  # whether it moves with `start`, as a target for IK


@dataclass(frozen=True)
class Preset:
    names: Mapping[str, str]  # by joint, without its side
    middle: str  # the pattern of a name on the middle line
    left: str
    right: str
    # Where a bone's Z axis points in a T-pose, if not forwards. Fingers go by "finger".
    rolls: Mapping[str, Direction] = field(default_factory=dict)
    root: str | None = None  # a bone on the ground, above the pelvis
    fbx_axes: tuple[str, str] = ("Y", "X")  # what a bone's own Y and X become
    fbx_unit: float = 1.0  # metres
    fillers: Mapping[str, Filler] = field(default_factory=dict)  # by name

    def name(self, joint: str) -> str:
        pattern = {"left": self.left, "right": self.right}.get(joint.partition("_")[0], self.middle)
        return pattern.format(self.names[kind_of(joint)])

    def roll(self, joint: str) -> Direction:
        return self.rolls.get("finger" if joint in FINGER_JOINTS else kind_of(joint), _FORWARD)


def _named(trunk: str, limbs: str, extras: str, digits: list[str]) -> dict[str, str]:
    joints = [*_TRUNK.split(), *_LIMBS.split(), *_EXTRAS.split(), *(f"{finger}_{number}" for finger, number in _DIGITS)]
    return dict(zip(joints, [*trunk.split(), *limbs.split(), *extras.split(), *digits], strict=True))


def _vrm_digit(finger: str, number: int) -> str:
    segments = ("Metacarpal", "Proximal", "Distal") if finger == "thumb" else ("Proximal", "Intermediate", "Distal")
    return finger.replace("pinky", "little").title() + segments[number - 1]


def _unreal_5_fillers() -> dict[str, Filler]:
    fillers = {
        "spine_01": Filler("pelvis", "pelvis", "spine", 0.35, is_link=True),
        "spine_03": Filler("spine", "spine", "chest", 0.5, is_link=True),
        "neck_02": Filler("neck", "neck", "head", 0.5, is_link=True),
        **dict.fromkeys(("ik_foot_root", "ik_hand_root", "interaction", "center_of_mass"), Filler("root")),
        "ik_hand_gun": Filler("ik_hand_root", "right_wrist", follows=True),
    }
    # The first twist bone of a limb's upper half is the nearer to the trunk, and that of its lower half the further.
    limbs = (
        ("upperarm", "shoulder", "elbow", (1, 2)),
        ("lowerarm", "elbow", "wrist", (2, 1)),
        ("thigh", "hip", "knee", (1, 2)),
        ("calf", "knee", "ankle", (2, 1)),
    )
    for side in SIDES:
        wrist, letter = f"{side}_wrist", side[0]
        fillers[f"ik_foot_{letter}"] = Filler("ik_foot_root", f"{side}_ankle", follows=True)
        fillers[f"ik_hand_{letter}"] = Filler("ik_hand_gun", wrist, follows=True)
        for finger in FINGERS[1:]:
            fillers[f"{finger}_metacarpal_{letter}"] = Filler(wrist, wrist, f"{side}_{finger}_1", 0.35, is_link=True)
        for limb, start, end, thirds in limbs:
            for number, third in enumerate(thirds, 1):
                own = f"{side}_{start}"
                fillers[f"{limb}_twist_0{number}_{letter}"] = Filler(own, own, f"{side}_{end}", third / 3)
    return fillers


# A positive turn about X folds each joint, as in Rigify.
_HINGES = {"clavicle": _UP, "finger": _DOWN, "hip": _BACK, "knee": _BACK, "ankle": _DOWN, "toe": _UP}
PRESETS = {
    "mixamo": Preset(
        _named(
            "Hips Spine Spine1 Spine2 Neck Head",
            "Shoulder Arm ForeArm Hand UpLeg Leg Foot ToeBase",
            "ArmHalf ArmRoll ForeArmRoll1 ForeArmRoll UpLegRoll HandProp",
            [f"Hand{finger.title()}{number}" for finger, number in _DIGITS],
        ),
        "mixamorig:{}",
        "mixamorig:Left{}",
        "mixamorig:Right{}",
        dict.fromkeys(("clavicle", "shoulder", "elbow", "wrist", "finger"), _DOWN) | {"ankle": _UP, "toe": _UP},
    ),
    "unreal": Preset(
        _named(
            "pelvis spine_01 spine_02 spine_03 neck_01 head",
            "clavicle upperarm lowerarm hand thigh calf foot ball",
            "upperarm_half upperarm_twist_01 lowerarm_twist_02 lowerarm_twist_01 thigh_twist_01 prop",
            [f"{finger}_0{number}" for finger, number in _DIGITS],
        ),
        "{}",
        "{}_l",
        "{}_r",
        _HINGES,
        root="root",
        fbx_axes=("X", "Z"),
        fbx_unit=0.01,
    ),
    "vrm": Preset(
        _named(
            "hips spine chest upperChest neck head",
            "Shoulder UpperArm LowerArm Hand UpperLeg LowerLeg Foot Toes",
            "UpperArmHalf UpperArmTwist ElbowTwist WristTwist UpperLegTwist Prop",
            [_vrm_digit(*digit) for digit in _DIGITS],
        ),
        "{}",
        "left{}",
        "right{}",
        _HINGES,
    ),
    "blender": Preset(
        _named(
            "spine spine.001 spine.002 spine.003 spine.004 spine.006",
            "shoulder upper_arm forearm hand thigh shin foot toe",
            "upper_arm_half upper_arm_twist forearm_twist.01 forearm_twist.02 thigh_twist prop",
            [f"{'' if finger == 'thumb' else 'f_'}{finger}.0{number}" for finger, number in _DIGITS],
        ),
        "{}",
        "{}.L",
        "{}.R",
        _HINGES,
    ),
}
PRESETS["unreal5"] = replace(
    PRESETS["unreal"],
    names={**PRESETS["unreal"].names, "spine": "spine_02", "chest": "spine_04", "upper_chest": "spine_05"},
    fillers=_unreal_5_fillers(),
)
