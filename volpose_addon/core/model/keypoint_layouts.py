"""The names that pose models give their keypoints, and ours for each."""

import re
from collections.abc import Sequence

from .skeleton import BODY_JOINTS, SIDES


def _sided(*names: str) -> list[str]:
    return [f"{side}_{name}" for name in names for side in SIDES]


def _limb(side: str, *names: str) -> list[str]:
    return [f"{side}_{name}" for name in names]


_ARM, _LEG = ("shoulder", "elbow", "wrist"), ("hip", "knee", "ankle")
# Points on the skin, which are no joints of the skeleton.
LANDMARKS = ("nose", "head_top", "mid_spine", *_sided("ear", "index", "pinky", "heel", "toe_tip"))
KNOWN = (*BODY_JOINTS, *LANDMARKS)
# Each model's keypoints in its own order, for files that give no names.
ORDERS = {
    "Human3.6M-17": (
        *("pelvis", *_limb("right", *_LEG), *_limb("left", *_LEG), "mid_spine", "neck", "nose", "head_top"),
        *(*_limb("left", *_ARM), *_limb("right", *_ARM)),
    ),
    "COCO-17": ("nose", *_sided("eye", "ear", *_ARM, *_LEG)),
    "BODY_25": (
        *("nose", "neck", *_limb("right", *_ARM), *_limb("left", *_ARM), "pelvis"),
        *(*_limb("right", *_LEG), *_limb("left", *_LEG), "right_eye", "left_eye", "right_ear", "left_ear"),
        *(*_limb("left", "toe_tip", "small_toe", "heel"), *_limb("right", "toe_tip", "small_toe", "heel")),
    ),
    "MediaPipe": (
        *("nose", *_limb("left", "eye_inner", "eye", "eye_outer"), *_limb("right", "eye_inner", "eye", "eye_outer")),
        *_sided("ear", "mouth", *_ARM, "pinky", "index", "thumb", *_LEG, "heel", "toe_tip"),
    ),
}
# Their words for ours, without sides, spaces or capitals.
_WORDS = {"hip": "pelvis", "hips": "pelvis", "midhip": "pelvis", "root": "pelvis", "thorax": "neck"}
_SIDED_WORDS = {"foot": "ankle", "bigtoe": "toe_tip", "footindex": "toe_tip"}
# Beside a thorax, which only Human3.6M has, these words mean other places.
_HUMAN36M_WORDS = {"spine": "mid_spine", "head": "head_top", "site": "head_top"}
_HUMAN36M_WORDS |= dict.fromkeys(("neck", "neckbase", "necknose"), "nose")


def _plain(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower())


def _spellings() -> dict[str, str]:
    table = {_plain(name): name for name in KNOWN} | _WORDS
    for side in SIDES:
        kinds = [name.removeprefix(f"{side}_") for name in KNOWN if name.startswith(side)]
        for word, kind in ({_plain(kind): kind for kind in kinds} | _SIDED_WORDS).items():
            table |= dict.fromkeys((side + word, side[0] + word, word + side, word + side[0]), f"{side}_{kind}")
    return table


_SPELLINGS = _spellings()


def our_names(names: Sequence[str]) -> list[str | None]:
    """Each name as one of KNOWN, or None for a keypoint that is of no use here."""
    plain = [_plain(name) for name in names]
    table = _SPELLINGS | _HUMAN36M_WORDS if "thorax" in plain else _SPELLINGS
    return [table.get(name) for name in plain]
