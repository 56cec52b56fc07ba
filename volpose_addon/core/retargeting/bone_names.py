"""What a bone's name says: Mixamo, Unreal, VRM, Rigify, Biped, Character Creator, CMU, SMPL and their kin."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from ..model.skeleton import FINGERS, SIDES

# Each joint's words, the surest first. A bone is taken once, in this order, which settles the words that families
# use differently: SMPL's "shoulder" is an upper arm and its "foot" a toe, where Mixamo's are a clavicle and an ankle.
SIDED_WORDS = {
    "knee": "shin calf lowerleg lowleg loleg leglower tibia knee leg",
    "hip": "thigh thighbend upleg upperleg legupper femur leg hip",
    "ankle": "ankle foot",
    "toe": "toebase ball toe toes foot",
    "elbow": "forearm forearmbend lowerarm lowarm loarm armlower radius elbow",
    "shoulder": "upperarm uparm armupper humerus shldr shldrbend arm shoulder",
    "wrist": "wrist hand",
    "clavicle": "clavicle collar collarbone clav scapula shoulder",
}
CENTRAL_WORDS = {"pelvis": "pelvis hips hip", "head": "head", "neck": "neck lowerneck necklower necktwist"}
SPINE_WORDS = ("spine", "chest", "upperchest", "lowerback", "upperback", "thorax", "waist", "abdomen", "torso")
_FINGER_WORDS = dict(zip(FINGERS, FINGERS, strict=True)) | {"mid": "middle", "little": "pinky", "pinkie": "pinky"}
_WORDS = {*" ".join([*SIDED_WORDS.values(), *CENTRAL_WORDS.values()]).split(), *SPINE_WORDS, *_FINGER_WORDS, "finger"}
_SIDES = {"l": "left", "left": "left", "lft": "left", "r": "right", "right": "right", "rgt": "right", "rt": "right"}
_FILLERS = {"joint", "jnt", "jt", "bone", "bind", "bn", "skin", "def", "c", "m", "x", "stretch"}
_SEGMENTS = {"metacarpal", "proximal", "intermediate", "distal"}
_HELPERS = {"ik", "mch", "pole", "target", "tweak", "vis", "wgt"}
_TOKEN = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")
SHARED_PREFIX = 0.7  # of the bones


@dataclass(frozen=True)
class Label:
    word: str  # a finger's is one of FINGERS
    side: str | None
    prefix: str  # which tells a rig's sets of bones apart, such as Rigify's DEF and ORG
    numbers: tuple[int, ...]


def bare(name: str) -> str:
    """Without its namespace."""
    return re.split("[:|]", name)[-1]


def loosely(name: str) -> str:
    """As the same bone may be spelt in another file: programs change namespaces, letter case and spaces."""
    return re.sub(r"[\s_]+", " ", bare(name)).strip().casefold()


@lru_cache(maxsize=8)
def labels_of(names: tuple[str, ...]) -> dict[int, Label]:
    """By bone, for those whose names say something."""
    cut = shared_prefix([bare(name) for name in names])
    cut = "" if cut.startswith(("DEF-", "ORG-")) else cut  # which say that it is Rigify's
    labels = (_label(bare(name).removeprefix(cut), name.removesuffix(bare(name))) for name in names)
    return {bone: label for bone, label in enumerate(labels) if label}


def shared_prefix(names: Sequence[str]) -> str:
    starts = Counter(name[:length] for name in names for length in range(min(len(name), 100) + 1))
    return max((start for start, count in starts.items() if count > SHARED_PREFIX * len(names)), key=len, default="")


def _label(name: str, namespace: str) -> Label | None:
    tokens = [token.lower() for token in _TOKEN.findall(name)]
    words, digits = [t for t in tokens if not t.isdigit()], [t for t in tokens if t.isdigit()]
    if _HELPERS & set(words):
        return None
    side = next((_SIDES[word] for word in reversed(words) if word in _SIDES), None)
    words = [word for word in words if word not in _SIDES and word not in _SEGMENTS]
    while words and (words[-1] in _FILLERS or (words[-1] == "finger" and set(words) & _FINGER_WORDS.keys())):
        words.pop()
    for start in range(len(words)):
        word = "".join(words[start:])
        if word not in _WORDS and side is None:  # a side that is joined on, as in "lfemur"
            side, word = next(((_SIDES[s], word[len(s) :]) for s in _SIDES if _follows(s, word)), (None, word))
        word = word.removeprefix("hand") if word.removeprefix("hand") in _FINGER_WORDS else word
        if word == "finger":
            if not (counted := re.search(r"finger[\W_]?([0-4])", name.lower())):
                return None
            word = FINGERS[int(counted[1])]  # Biped counts them from the thumb, in the first digit
        if word in _WORDS:
            prefix = namespace + next(iter(words[:start]), "")
            return Label(_FINGER_WORDS.get(word, word), side, prefix, tuple(int(number[:9]) for number in digits))
    return None


def _follows(side: str, word: str) -> bool:
    rest = word.removeprefix(side)
    return rest != word and (rest in _WORDS or rest.removeprefix("hand") in _FINGER_WORDS)


def named_joints(labels: dict[int, Label]) -> dict[str, int]:
    """The bone of each joint that has a word of its own. The spine and the fingers are left to the hierarchy."""
    counts = Counter(label.prefix for label in labels.values() if label.side and label.word not in FINGERS)
    # A control rig has several whole sets, of which the deforming one is what is seen.
    order = sorted(counts, key=lambda prefix: (not prefix.endswith("def"), -counts[prefix]))
    ranks = {prefix: rank for rank, prefix in enumerate(order)}
    found: dict[str, int] = {}
    wanted = [(f"{side}_{kind}", side, words) for side in SIDES for kind, words in SIDED_WORDS.items()]
    for joint, side, words in [*wanted, *((joint, None, words) for joint, words in CENTRAL_WORDS.items())]:
        options = words.split()
        ranked = [
            (ranks.get(label.prefix, len(ranks)), options.index(label.word), label.numbers, bone)
            for bone, label in labels.items()
            if label.side == side and label.word in options and bone not in found.values()
        ]
        if ranked:
            found[joint] = min(ranked)[-1]
    # Rigify numbers its pelvis, neck and head with the spine, and gives their words to controls.
    home = labels[found["left_knee"]].prefix if "left_knee" in found else ""
    if home.endswith(("def", "org")):
        return {joint: bone for joint, bone in found.items() if labels[bone].prefix == home}
    return found
