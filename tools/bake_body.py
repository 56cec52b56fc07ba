"""Bake volpose_addon/assets/body.npz from the `anny` package's CC0 MakeHuman data.

    pip install anny==0.6.2 scipy && PYTHONPATH=. python tools/bake_body.py

The file is committed, so torch is needed only here. Its arrays are described in core/body_model/template.py.
"""

from pathlib import Path

import anny
import numpy as np
import torch
from scipy.spatial import KDTree

from volpose_addon.core.body_model.template import JOINT, TEMPLATE_HEIGHT
from volpose_addon.core.model.arrays import Floats, Indices
from volpose_addon.core.model.keypoints import side_axes
from volpose_addon.core.model.kinematics import ancestor_matrix
from volpose_addon.core.model.rotations import swing, turn, unit
from volpose_addon.core.model.skeleton import (
    ALL_JOINTS,
    FINGERS,
    FRONT,
    HUMAN,
    LEFT,
    NEXT,
    SIDES,
    UP,
    kind_of,
    opposite,
)

PEOPLE, CHILD_SHARE, BUILDS = 600, 0.2, 14
BODY_POINTS, HAND_POINTS = 3000, 450
PARENTS = np.array(HUMAN.parents)
MIRROR_JOINTS = [JOINT[opposite(name)] for name in ALL_JOINTS]
FLIP = np.array([-1.0, 1, 1])
_MIXAMO = {"pelvis": "Hips", "spine": "Spine", "chest": "Spine1", "upper_chest": "Spine2", "neck": "Neck"}
_MIXAMO |= {"head": "Head", "clavicle": "Shoulder", "shoulder": "Arm", "elbow": "ForeArm", "wrist": "Hand"}
_MIXAMO |= {"hip": "UpLeg", "knee": "Leg", "ankle": "Foot", "toe": "ToeBase"}
_MIXAMO |= {f"{finger}_{n}": f"Hand{finger.title()}{n}" for finger in FINGERS for n in (1, 2, 3)}
VARIED: tuple[str, ...] = (
    "torso-scale-depth-incr",
    "torso-vshape-incr",
    "hip-scale-depth-incr",
    "buttocks-volume-incr",
)
VARIED += ("stomach-pregnant-incr", "measure-waist-circ-incr", "measure-hips-circ-incr", "measure-neck-circ-incr")
# From fit_offsets.py. Metres along `side_axes`, from MakeHuman's joints to where game and film rigs have them.
JOINT_OFFSETS: dict[str, tuple[float, float, float]] = {
    "pelvis": (0, -0.009, -0.006),
    "spine": (0, -0.014, -0.041),
    "chest": (0, -0.035, -0.075),
    "upper_chest": (0, 0.012, -0.06),
    "neck": (0, 0.019, -0.038),
    "head": (0, 0.024, 0.017),
    "clavicle": (-0.025, -0.01, -0.025),
    "shoulder": (-0.009, 0.001, 0.003),
    "elbow": (-0.005, 0.004, 0.001),
    "wrist": (0.003, -0.003, 0.002),
    "hip": (-0.01, 0.008, -0.003),
    "knee": (0.002, -0.001, 0.008),
    "toe": (0.004, -0.01, -0.001),
    "thumb_1": (-0.002, 0.005, -0.018),
    "index_1": (-0.002, 0.001, -0.002),
    "middle_1": (-0.002, 0.004, -0.003),
    "ring_1": (0, 0.002, -0.004),
    "pinky_1": (0.004, 0.001, -0.004),
    "index_2": (0.008, 0, -0.002),
    "middle_2": (0.007, 0, -0.002),
    "ring_2": (0.009, 0, -0.002),
    "pinky_2": (0.012, 0, -0.001),
    "index_3": (0.007, 0, -0.001),
    "middle_3": (0.006, 0, -0.001),
    "ring_3": (0.008, 0, -0.001),
    "pinky_3": (0.012, 0, 0),
    "ankle": (0.007, 0.004, 0.013),
}
SHOULDER = (0.35, 0.8)  # the shares of an arm in MakeHuman's weights at which it has none and all of the template's
ARMPIT, ARMPIT_DEPTH = (0.25, 1.0), (0.04, 0.08)  # the same under the arm, and the metres down over which it takes over
BUILD_SPREAD = 0.75  # of the population's: the designed modes below cover part of the same ground

TRUNK = ("pelvis", "spine", "chest", "upper_chest")
DIGITS = tuple(f"{finger}_{n}" for finger in FINGERS for n in (1, 2, 3))
# A mode's bones, what it scales (along each bone, across the body, or all ways) and one standard deviation.
PROPORTIONS = {
    "upper_arm": (("shoulder",), "along", 0.085),
    "forearm": (("elbow",), "along", 0.085),
    "thigh": (("hip",), "along", 0.06),
    "shin": (("knee",), "along", 0.06),
    "trunk": (TRUNK, "along", 0.05),
    "neck": (("neck",), "along", 0.15),
    "shoulders": (("clavicle", "upper_chest"), "across", 0.08),
    "hips": (("pelvis",), "across", 0.07),
    "head": (("head",), "all", 0.07),
    "foot": (("ankle", "toe"), "all", 0.07),
    "hand": (("wrist", *DIGITS), "all", 0.07),
    "hand_palm": (("wrist",), "along", 0.07),
    "hand_fingers": (DIGITS, "along", 0.08),
}
UNEVEN = ("upper_arm", "forearm", "thigh", "shin")
# Hair, shoes and clothes: the bones that each covers, and one standard deviation of its thickness in metres.
LAYERS = {
    "hair": (("head",), 0.008),
    "collar": (("neck",), 0.008),
    "chest": (("chest", "upper_chest", "clavicle"), 0.008),
    "waist": (("spine",), 0.012),
    "seat": (("pelvis",), 0.01),
    "upper_arm": (("shoulder",), 0.008),
    "forearm": (("elbow",), 0.008),
    "thigh": (("hip",), 0.01),
    "shin": (("knee",), 0.012),
    "shoe": (("ankle", "toe"), 0.008),
    "hand_glove": (("wrist", *DIGITS), 0.002),
}
# Loose cloth hangs straight where a limb tapers.
CUFFS = {"sleeve": ("elbow", 0.008), "trouser": ("knee", 0.014), "knee": ("hip", 0.01)}


def bones(*kinds: str) -> list[int]:
    return [index for name, index in JOINT.items() if kind_of(name) in kinds]


class FrameSource:
    """Anny's people as (points, 3) arrays: the vertices, then each bone's head, then each bone's tail."""

    def __init__(self) -> None:
        self.model = anny.Anny(rig="mixamo", local_changes="default", phenotypes="all")
        side = {name: name.removesuffix(kind_of(name)).strip("_").title() for name in ALL_JOINTS}
        self.order = [self.model.bone_labels.index(f"mixamorig:{side[n]}{_MIXAMO[kind_of(n)]}") for n in ALL_JOINTS]
        self.faces = self.model.faces.numpy()
        self.count = len(self.model.template_vertices)
        skin = np.zeros((self.count, len(JOINT)))
        rows = np.arange(self.count)[:, None]
        np.add.at(skin, (rows, self.model.vertex_bone_indices.numpy()), self.model.vertex_bone_weights.numpy())
        vertices = self.model.template_vertices.numpy()
        twins = KDTree(vertices).query(vertices * FLIP)[1]
        self.mirror = np.concatenate([twins, *(self.count + n * len(JOINT) + np.array(MIRROR_JOINTS) for n in (0, 1))])
        weights = np.vstack([skin[:, self.order], np.eye(len(JOINT)), np.eye(len(JOINT))])
        self.weights = (weights + weights[self.mirror][:, MIRROR_JOINTS]) / 2

    def joints(self, points: Floats) -> Floats:
        return points[self.count : -len(JOINT)]

    def directions(self, points: Floats) -> Floats:
        joints = self.joints(points)
        ends = [joints[JOINT[NEXT[n]]] if n in NEXT else points[JOINT[n] - len(JOINT)] for n in ALL_JOINTS]
        return unit(np.array(ends) - joints)

    def person(self, rng: np.random.Generator) -> Floats:
        traits = {name: rng.beta(2.5, 2.5) for name in self.model.phenotype_labels} | {"gender": rng.beta(0.5, 0.5)}
        traits["age"] = rng.uniform(0.1, 0.5) if rng.random() < CHILD_SHARE else rng.uniform(0.55, 0.95)
        changes = {name: float(np.clip(rng.normal(0, 0.3), -1, 1)) for name in VARIED}
        with torch.no_grad():
            made = self.model(phenotype_kwargs=traits, local_changes_kwargs=changes)
        heads, tails = (made[f"rest_bone_{end}"][0, self.order] for end in ("heads", "tails"))
        points = torch.cat([made["rest_vertices"][0], heads, tails]).numpy()
        points = (points + points[self.mirror] * FLIP) / 2
        return (points - points[self.count]) * TEMPLATE_HEIGHT / np.ptp(points[: self.count, 2])

    def deformed(self, points: Floats, linear: Floats) -> Floats:
        """With each bone's (3, 3) map applied about its head, and its children carried along."""
        rest = self.joints(points)
        moved = rest.copy()
        for bone, parent in list(enumerate(PARENTS))[1:]:
            moved[bone] = moved[parent] + linear[parent] @ (rest[bone] - rest[parent])
        blended = (self.weights @ linear.reshape(-1, 9)).reshape(-1, 3, 3)
        shifts = moved - np.einsum("bij,bj->bi", linear, rest)
        return np.einsum("vij,vj->vi", blended, points) + self.weights @ shifts

    def normals(self, points: Floats) -> Floats:
        corners, normals = points[self.faces], np.zeros_like(points)
        faces = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
        np.add.at(normals, self.faces, faces[:, None])
        return normals


def builds(source: FrameSource) -> tuple[Floats, Floats]:
    """The mean person and the main ways in which people differ, once all hold their limbs alike."""
    rng = np.random.default_rng(0)
    people = [source.person(rng) for _ in range(PEOPLE)]
    stance, limbs = (
        source.directions(np.mean(people, axis=0)),
        bones("shoulder", "elbow", "wrist", "hip", "knee", *DIGITS),
    )
    for index, person in enumerate(people):
        linear = np.tile(np.eye(3), (len(JOINT), 1, 1))
        linear[limbs] = swing(source.directions(person)[limbs], stance[limbs])
        people[index] = source.deformed(person, linear)
    mean = np.mean(people, axis=0)
    # Weighted by area, or the many small faces of the head and hands would decide.
    area = np.sqrt(np.linalg.norm(source.normals(mean), axis=1))[:, None]
    mixes = np.linalg.svd(((people - mean) * area).reshape(PEOPLE, -1), full_matrices=False)[0][:, :BUILDS]
    return mean, np.tensordot(mixes.T, people - mean, 1) * BUILD_SPREAD / np.sqrt(PEOPLE)


def designed_modes(source: FrameSource, mean: Floats, normals: Floats) -> dict[str, Floats]:
    """Proportions and clothes, which no population of bare bodies varies enough."""
    along = source.directions(mean)
    stretches = {"along": along[:, :, None] * along[:, None], "across": np.diag(LEFT), "all": np.eye(3)}
    leftness = np.array([name.startswith("left") - name.startswith("right") for name in ALL_JOINTS])

    def stretched(name: str, signs: Floats | float) -> Floats:
        kinds, how, spread = PROPORTIONS[name]
        amounts = spread * signs * np.isin(np.arange(len(JOINT)), bones(*kinds))
        return source.deformed(mean, np.eye(3) + amounts[:, None, None] * stretches[how]) - mean

    modes = {f"size_{name}": stretched(name, 1) for name in PROPORTIONS}
    modes |= {f"uneven_{name}": stretched(name, leftness / 2) for name in UNEVEN}
    for name, (kinds, spread) in LAYERS.items():
        modes[f"layer_{name}"] = spread * source.weights[:, bones(*kinds)].sum(axis=1, keepdims=True) * normals
    joints = source.joints(mean)
    for name, (limb, spread) in CUFFS.items():
        flare = np.zeros(len(mean))
        for bone in bones(limb):
            length = np.linalg.norm(joints[JOINT[NEXT[ALL_JOINTS[bone]]]] - joints[bone])
            reach = (mean - joints[bone]) @ along[bone] / length
            flare += source.weights[:, bone] * np.clip(reach, 0, 1) ** 2
        modes[f"layer_{name}"] = spread * flare[:, None] * normals
    return modes


def to_t_pose(source: FrameSource, mean: Floats) -> Floats:
    """(bones, 3, 3): from the stance that the skin is bound in, to a T-pose with the palms down."""
    along, at = source.directions(mean), source.joints(mean)
    turns = np.tile(np.eye(3), (len(JOINT), 1, 1))
    for side, outwards in zip(SIDES, (LEFT, -LEFT), strict=True):
        bone = {kind_of(name): index for name, index in JOINT.items() if name.startswith(side)}
        upper, lower, hand = bone["shoulder"], bone["elbow"], bone["wrist"]
        turns[upper] = turn((along[upper], along[lower]), (outwards, FRONT))
        thumbwards = at[bone["index_1"]] - at[bone["pinky_1"]]
        turns[hand] = turn((along[hand], thumbwards), (outwards, FRONT))
        untwisted = swing(along[upper], along[lower]) @ turns[upper].T @ FRONT
        turns[lower] = turn((along[lower], untwisted + unit(thumbwards)), (outwards, FRONT))
        for digit in DIGITS:
            lying = turns[hand] @ along[bone[digit]]
            straight = turns[hand] @ along[bone["thumb_1"]] if digit.startswith("thumb") else outwards
            turns[bone[digit]] = swing(lying, straight) @ turns[hand]
        for limb in (bone["hip"], bone["knee"]):
            turns[limb] = swing(along[limb], -UP)
    return turns


def with_rig_joints(source: FrameSource, mean: Floats) -> Floats:
    moved, turns = mean.copy(), to_t_pose(source, mean)
    for name, index in JOINT.items():
        source.joints(moved)[index] += JOINT_OFFSETS.get(kind_of(name), (0, 0, 0)) @ side_axes(name) @ turns[index]
    return moved


def tightened(weights: Floats, points: Floats, joints: Floats) -> Floats:
    """With each arm's blend into the trunk narrowed. MakeHuman's drags the neck and ribs along, and loses volume."""
    for side in SIDES:
        arm = ancestor_matrix(HUMAN.parents)[:, JOINT[f"{side}_shoulder"]] > 0
        shares = weights[:, arm].sum(axis=1, keepdims=True)
        depths = np.interp(joints[JOINT[f"{side}_shoulder"], 2] - points[:, 2:], ARMPIT_DEPTH, (0, 1))
        wanted = (1 - depths) * np.interp(shares, SHOULDER, (0, 1)) + depths * np.interp(shares, ARMPIT, (0, 1))
        weights = weights * np.where(arm, wanted / (shares + 1e-9), (1 - wanted) / np.maximum(1 - shares, 1e-6))
    return weights / weights.sum(axis=1, keepdims=True)


def outer_vertices(points: Floats, normals: Floats) -> Indices:
    """Those that do not look straight at more of the body, as inside the mouth and eye sockets."""
    tree = KDTree(points)
    free = [tree.query(points + step * normals)[0] > 0.6 * step for step in (0.004, 0.008, 0.02, 0.04, 0.08)]
    head = points[:, 2] > points[:, 2].max() - 0.26
    return np.flatnonzero(np.where(head, np.all(free, axis=0), free[0]))


def spread_out(points: Floats, candidates: Indices, count: int) -> Indices:
    """Farthest first, so that any leading part is an even sample."""
    chosen, distances = [], np.full(len(candidates), np.inf)
    for _ in range(count):
        chosen.append(candidates[distances.argmax()])
        distances = np.minimum(distances, np.linalg.norm(points[candidates] - points[chosen[-1]], axis=1))
    return np.array(chosen)


def main() -> None:
    source = FrameSource()
    bare, people = builds(source)
    mean = with_rig_joints(source, bare)
    vertices, normals = mean[: source.count], unit(source.normals(mean))
    outer = outer_vertices(vertices, normals[: source.count])
    modes = {f"build_{n}": mode for n, mode in enumerate(people)} | designed_modes(source, mean, normals)
    in_hand = source.weights[:, [b for b in bones("wrist", *DIGITS) if ALL_JOINTS[b].startswith("left")]].sum(axis=1)
    hand = spread_out(vertices, outer[in_hand[outer] > 0.1], HAND_POINTS)
    skeleton = source.count + np.arange(3 * len(JOINT)) % (2 * len(JOINT))  # heads, tails, and the heads left bare
    groups = [skeleton, spread_out(vertices, outer, BODY_POINTS), hand, source.mirror[hand]]
    kept = np.concatenate(groups)
    points = mean[kept]
    points[2 * len(JOINT) : len(skeleton)] = source.joints(bare)
    weights = tightened(source.weights, mean, source.joints(mean))
    np.savez_compressed(
        Path(__file__).parents[1] / "volpose_addon" / "assets" / "body.npz",
        points=points.astype("f4"),
        normals=normals[kept].astype("f2"),
        weights=weights[kept].astype("f2"),
        modes=np.stack(list(modes.values()), axis=-1)[kept].astype("f2"),
        mode_names=list(modes),
        group_sizes=[len(group) for group in groups],
        to_t_pose=to_t_pose(source, mean),
        mesh_points=vertices.astype("f4"),
        mesh_faces=source.faces.astype("u2"),
        mesh_weights=weights[: source.count].astype("f2"),
    )


if __name__ == "__main__":
    main()
