"""Which of a clip's bones is which human joint."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import combinations, pairwise, takewhile

import numpy as np

from ..model.arrays import Floats
from ..model.errors import VolPoseError
from ..model.messages import joint_label
from ..model.rotations import unit
from ..model.skeleton import ALL_JOINTS, FINGERS, SIDES, opposite
from .bone_names import SPINE_WORDS, labels_of, loosely, named_joints
from .clip import Clip
from .topology import COINCIDENT, find_fingers, find_limbs, longest_chain, phalanges

LEG, ARM = ("hip", "knee", "ankle"), ("shoulder", "elbow", "wrist")
LIMB_JOINTS = tuple(f"{side}_{kind}" for side in SIDES for kind in (*LEG, *ARM))
SEGMENTS = [(f"{side}_{a}", f"{side}_{b}") for side in SIDES for limb in (LEG, ARM) for a, b in pairwise(limb)]
SPINE = ("spine", "chest", "upper_chest")
ARM_TO_LEG = (0.25, 3.5)  # lengths, of anything that passes for a humanoid
TAIL = 0.25  # leg lengths
CONTRADICTED = -0.3  # the evidence of knees and toes at which named sides are taken for mirrored
NOT_HUMANOID = (
    "Its skeleton is not a humanoid's, with two legs, a spine and two arms; choose another, or map its bones yourself."
)

Bones = dict[str, int]  # by joint


@dataclass(frozen=True)
class BoneMap:
    bones: Bones
    found_by: str  # "names", "shape" or "map"

    def names(self, clip: Clip) -> dict[str, str]:
        """For every joint, with an empty name where it has no bone."""
        return {joint: clip.bones[self.bones[joint]] if joint in self.bones else "" for joint in ALL_JOINTS}

    def __str__(self) -> str:
        how = {"names": "known by their names", "shape": "known by the skeleton's shape", "map": "from the map"}
        return f"{len(self.bones)} bones {how[self.found_by]}"


def map_bones(clip: Clip, given: Mapping[str, str] | None = None) -> BoneMap:
    """`given` names the bones of some joints or of all, and an empty name leaves a joint without one."""
    if given is None:
        found = _recognised(clip)
        if found is None or not _is_humanoid(clip, found):
            raise VolPoseError(NOT_HUMANOID)
        return found
    chosen = {joint: _bone_named(clip, name, joint) for joint, name in given.items() if name}
    if all(joint in chosen for joint in LIMB_JOINTS):
        known = _completed(clip, {joint: chosen[joint] for joint in LIMB_JOINTS}, named_joints(labels_of(clip.bones)))
    else:
        known = found.bones if (found := _recognised(clip)) else {}
    bones = {
        joint: bone for joint, bone in known.items() if joint not in given and bone not in chosen.values()
    } | chosen
    if missing := [joint for joint in ("pelvis", *LIMB_JOINTS) if joint not in bones]:
        raise VolPoseError(f"The map has no bone for the {joint_label(missing[0])}; choose one.")
    if not _has_lengths(clip, bones):
        raise VolPoseError("The map puts two joints of the arms or legs at one place; choose other bones for them.")
    return BoneMap({joint: bones[joint] for joint in ALL_JOINTS if joint in bones}, "map")


def _bone_named(clip: Clip, name: str, joint: str) -> int:
    """A map serves the same skeleton in another namespace too."""
    for spelling in (str, loosely):
        if spelling(name) in (names := [spelling(bone) for bone in clip.bones]):
            return names.index(spelling(name))
    raise VolPoseError(f"It has no bone '{name}', which the map gives for the {joint_label(joint)}; correct the map.")


def _recognised(clip: Clip) -> BoneMap | None:
    named = named_joints(labels_of(clip.bones))
    for side in SIDES:  # where a hand is only the forearm's tip
        if (elbow := named.get(f"{side}_elbow")) is not None and len(clip.children[elbow]) == 1:
            named.setdefault(f"{side}_wrist", clip.children[elbow][0])
    if all(joint in named for joint in LIMB_JOINTS) and _has_lengths(clip, named):
        bones = _completed(clip, {joint: named[joint] for joint in LIMB_JOINTS}, named)
        return BoneMap(_swapped(bones) if _handedness(clip, bones) < CONTRADICTED else bones, "names")
    if not (limbs := find_limbs(clip)):
        return None
    across = [
        clip.samples[:, limbs[f"left_{kind}"]] - clip.samples[:, limbs[f"right_{kind}"]] for kind in ("hip", "shoulder")
    ]
    if np.sum(across[0] * across[1]) < 0:
        limbs |= {joint: limbs[opposite(joint)] for joint in limbs if joint.endswith(ARM)}
    bones = _completed(clip, limbs, {})
    # A straight-legged skeleton without toes does not show its front, but most have their left hand on +X.
    custom = 0.02 * unit(across[0]).mean(axis=0)[0]
    sides = [label.side for bone, label in labels_of(clip.bones).items() if limbs["left_hip"] in clip.lineages[bone]]
    custom += 0.1 * np.sign(sides.count("left") - sides.count("right"))
    return BoneMap(_swapped(bones) if _handedness(clip, bones) + custom < 0 else bones, "shape")


def _swapped(bones: Bones) -> Bones:
    return {opposite(joint): bone for joint, bone in bones.items()}


def _has_lengths(clip: Clip, bones: Bones) -> bool:
    spans = [*SEGMENTS, ("left_hip", "right_hip"), ("left_shoulder", "right_shoulder")]
    lengths = [clip.distance(bones[start], bones[end]) for start, end in spans]
    return min(lengths) > 0.02 * max(lengths)


def _handedness(clip: Clip, bones: Bones) -> float:
    """Above zero if the knees bend backwards and the toes point forwards, for the sides as they are."""
    at = {joint: clip.samples[:, bone] for joint, bone in bones.items()}
    left, evidence = unit(at["left_hip"] - at["right_hip"]), 0.0
    for side in SIDES:
        thigh, shin = (unit(at[f"{side}_{end}"] - at[f"{side}_{start}"]) for start, end in (LEG[:2], LEG[1:]))
        hinges = np.cross(thigh, shin)
        if f"{side}_toe" in at:
            hinges += np.cross(unit(at[f"{side}_toe"] - at[f"{side}_ankle"]), shin)
        evidence += float(np.sum(hinges * left, axis=1).mean())
    return evidence


def _completed(clip: Clip, limbs: Bones, named: Bones) -> Bones:
    """The other joints: by name where they have one, or else by where they hang from the limbs."""
    bones = limbs | _trunk(clip, limbs, named)
    top = clip.fork(limbs["left_shoulder"], limbs["right_shoulder"])
    for side in SIDES:
        shoulder, ankle, wrist = (limbs[f"{side}_{kind}"] for kind in ("shoulder", "ankle", "wrist"))
        between = clip.lineages[shoulder][len(clip.lineages[top]) if top >= 0 else 0 : -1]
        shin = clip.distance(limbs[f"{side}_knee"], ankle)
        clavicle = named.get(f"{side}_clavicle", next(iter(between), None))
        if clavicle is not None and clavicle not in bones.values():
            bones[f"{side}_clavicle"] = clavicle
        toes = [child for child in clip.children[ankle] if 2 * COINCIDENT < clip.distance(ankle, child) / shin < 2]
        toe = named.get(f"{side}_toe", max(toes, key=lambda child: clip.distance(ankle, child), default=None))
        if toe is not None and toe not in bones.values() and clip.distance(ankle, toe) > COINCIDENT * shin:
            bones[f"{side}_toe"] = toe
        for finger, chain in (_named_fingers(clip, wrist) or find_fingers(clip, wrist)).items():
            bones |= {f"{side}_{finger}_{number}": bone for number, bone in enumerate(chain[:3], 1)}
    return {joint: bones[joint] for joint in ALL_JOINTS if joint in bones}


def _named_fingers(clip: Clip, wrist: int) -> dict[str, list[int]]:
    labels = labels_of(clip.bones)
    own = labels.get(wrist)
    # Rigify's deforming fingers hang from other bones than its deforming hand.
    kin = {b for b, label in labels.items() if own and (label.side, label.prefix) == (own.side, own.prefix)}
    below = {bone for bone in labels if wrist in clip.lineages[bone]}
    chains = {}
    for finger in FINGERS:
        members = [bone for bone, label in labels.items() if label.word == finger]
        members = [bone for bone in members if bone in kin] or [bone for bone in members if bone in below]
        chain = sorted(members, key=lambda bone: (len(clip.lineages[bone]), labels[bone].numbers))
        if len(chain := phalanges(clip, wrist, chain, finger == "thumb")) > 1:
            chains[finger] = chain
    return chains


def _trunk(clip: Clip, limbs: Bones, named: Bones) -> Bones:
    labels, hips = labels_of(clip.bones), (limbs["left_hip"], limbs["right_hip"])
    home = labels[hips[0]].prefix if hips[0] in labels else ""
    vertebrae = [bone for bone, label in labels.items() if label.word in SPINE_WORDS and label.prefix == home]
    top = clip.fork(limbs["left_shoulder"], limbs["right_shoulder"])
    centre, places = _between(clip.samples, limbs, "hip"), clip.samples
    # Biped hangs the thighs from its spine, so the pelvis is whichever bone above them is the nearest, and the last.
    above = clip.lineages[clip.fork(*hips)][::-1] if clip.fork(*hips) >= 0 else [hips[0]]
    nearest = min(above, key=lambda bone: np.linalg.norm(places[:, bone] - centre, axis=1).mean())
    nearest = nearest if clip.distance(nearest, above[0]) > 0.2 * clip.distance(*hips) else above[0]
    pelvis, head, neck = named.get("pelvis", nearest), named.get("head"), named.get("neck")
    if home.endswith(("def", "org")) and len(vertebrae) > 3 and head is None:  # Rigify's are all called spine
        pelvis, *path, head = sorted(vertebrae, key=lambda bone: labels[bone].numbers)
        neck = _nearest(clip, path[1:], limbs, above=0.15)
        path = path[: path.index(neck)]
    else:
        if head is None and top >= 0:
            neck, head = _neck_and_head(clip, limbs, top if neck is None else neck, neck)
        end = next((bone for bone in (neck, head) if bone is not None), None)
        path = clip.lineages[end][:-1] if end is not None else clip.lineages[top] if top >= 0 else []
        path = [bone for bone in path if bone not in clip.lineages[pelvis]]
        path = path or sorted(set(vertebrae) - {pelvis}, key=lambda bone: clip.distance(pelvis, bone))
    # Of more than three, the lower two are those that divide the spine most evenly.
    heights = {bone: clip.distance(pelvis, bone) for bone in path}

    def unevenness(two: tuple[int, ...]) -> float:
        return abs(heights[two[0]] - 0.3 * heights[path[-1]]) + abs(heights[two[1]] - 0.63 * heights[path[-1]])

    lower = min(combinations(path[:-1], 2), key=unevenness, default=tuple(path[:-1]))
    found = {"pelvis": pelvis, "neck": neck, "head": head} | dict(zip(SPINE, lower, strict=False))
    return {
        joint: bone
        for joint, bone in (found | dict(zip(SPINE[2:], path[-1:], strict=False))).items()
        if bone is not None
    }


def _nearest(clip: Clip, bones: list[int], limbs: Bones, above: float) -> int:
    """To a place that is `above` the shoulders, as a share of the trunk's length."""
    shoulders, hips = (_between(clip.samples, limbs, kind) for kind in ("shoulder", "hip"))
    place = shoulders + above * (shoulders - hips)
    return min(bones, key=lambda bone: np.linalg.norm(clip.samples[:, bone] - place, axis=1).mean())


def _neck_and_head(clip: Clip, limbs: Bones, start: int, neck: int | None) -> tuple[int | None, int | None]:
    """The chain that leaves the chest between the arms, and leads away from the hips."""
    shoulders, hips = (_between(clip.samples, limbs, kind) for kind in ("shoulder", "hip"))
    trunk = shoulders - hips
    heights = np.einsum("fbc,fc->b", clip.samples - shoulders[:, None], trunk) / np.sum(trunk**2)
    arms = {*clip.lineages[limbs["left_shoulder"]], *clip.lineages[limbs["right_shoulder"]]}
    branches = [longest_chain(clip, child) for child in clip.children[start] if child not in arms]
    chain = max(branches, key=lambda branch: heights[branch[:3]].max(), default=[])
    if not chain or heights[chain[:3]].max() < -0.05:
        return neck, None
    if neck is not None:
        chain = [neck, *chain]
    elif heights[start] > 0.02 and len(chain) < 3:
        chain = [start, *chain]  # Biped hangs the clavicles from the neck
    # Nothing on the face is a link of the neck: that goes on only while it rises.
    rises = (heights[upper] - heights[lower] > 0.04 or heights[upper] < 0.1 for lower, upper in pairwise(chain))
    rising = 1 + sum(1 for _ in takewhile(bool, rises))
    # Eyes, a jaw and hair branch from the head. Otherwise a last bone is its tip, if the one before is above the neck.
    forks = [bone for bone in chain[1:rising] if len(clip.children[bone]) > 1 and heights[bone] > 0.1]
    last = rising - 1 if rising < len(chain) else len(chain) - 2
    head = forks[0] if forks else chain[min(max(last, 1), len(chain) - 1, 3)]
    return (None if head == chain[0] else chain[0]), head


def _between(positions: Floats, bones: Bones, kind: str) -> Floats:
    return (positions[:, bones[f"left_{kind}"]] + positions[:, bones[f"right_{kind}"]]) / 2


def _is_humanoid(clip: Clip, found: BoneMap) -> bool:
    """Four limbs are not enough: a human stands with the trunk over the legs, in some pose or at rest."""
    bones = found.bones
    leg, arm = (sum(clip.distance(bones[a], bones[b]) for a, b in limb) for limb in (SEGMENTS[:2], SEGMENTS[2:4]))
    if not ARM_TO_LEG[0] < arm / leg < ARM_TO_LEG[1]:
        return False
    if "wing" in clip.bones[bones["left_elbow"]].lower().replace("swing", "") and found.found_by == "shape":
        return False
    poses = np.concatenate([clip.rests.positions, clip.samples])
    hips, ankles, shoulders, wrists = (_between(poses, bones, kind) for kind in ("hip", "ankle", "shoulder", "wrist"))
    trunk, legs, arms = unit(shoulders - hips), unit(ankles - hips), unit(wrists - shoulders)
    straightness = -np.sum(trunk * legs, axis=1)
    if (straightness[: len(clip.rests)] > 0.8).any() or np.mean(straightness > 0.8) > 0.1:
        return True
    # A crouch or a crawl, in a file with no sensible rest pose, is told from an animal by what else it has.
    taken = {above for bone in bones.values() for above in clip.lineages[bone]}
    spare = (longest_chain(clip, child) for child in clip.children[bones["pelvis"]] if child not in taken)
    if any(len(tail) > 2 and clip.distance(tail[0], tail[-1]) > TAIL * leg for tail in spare):
        return False
    across = [unit(poses[0, bones[f"left_{k}"]] - poses[0, bones[f"right_{k}"]]) for k in ("hip", "ankle", "wrist")]
    if arms[0] @ legs[0] > 0.6 and abs(straightness[0]) < 0.7 and (np.array(across) @ across[0]).min() > 0.999:
        return False  # it was modelled on all fours
    reaches = np.sum((wrists - ankles) * legs, axis=1) > -0.3 * leg
    on_all_fours = np.mean((np.sum(arms * legs, axis=1) > 0.6) & reaches) > 0.7
    return found.found_by == "names" or (len(clip.frames) > 0 and ("left_index_3" in bones or not on_all_fours))
