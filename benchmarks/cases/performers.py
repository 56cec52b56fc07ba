"""Artist-rigged characters driven by recorded motion: surfaces whose true joints are known.

Everything is in Blender's axes (Z up, a resting character faces -Y) and in metres.
"""

import re
from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial.transform import Rotation

from .joints import DRIVEN, JOINTS, LIMB_END, SIDED, leg_length, limb_direction

Curl = float | dict[int, np.ndarray]  # radians for every finger joint, or each bone's own turn


@dataclass(frozen=True)
class Motion:
    rest: np.ndarray  # (joints, 3), in the source's units
    turns: np.ndarray  # (frames, joints, 3, 3), each bone's world rotation away from rest
    root: np.ndarray  # (frames, 3), the pelvis


@dataclass(frozen=True)
class Character:
    vertices: np.ndarray  # (V, 3)
    faces: np.ndarray  # (F, 3)
    uvs: np.ndarray  # (F, 3, 2)
    face_texture: np.ndarray  # (F,), an index into textures
    textures: list[np.ndarray]  # sRGB bytes, bottom row first
    weights: np.ndarray  # (V, bones)
    bones: list[str]  # parents before children
    parents: list[int]
    heads: np.ndarray  # (bones, 3)
    joint_bones: list[int]  # the bone of each of JOINTS

    def with_random_build(self, rng: np.random.Generator) -> "Character":
        """The same character with another height, girth and limb lengths."""
        girth, size = rng.uniform(0.92, 1.2), rng.uniform(0.9, 1.08)
        stretch = {part: rng.uniform(0.92, 1.08) for part in SIDED}
        linear = np.tile(np.eye(3), (len(self.bones), 1, 1))
        for joint, bone in zip(JOINTS, self.joint_bones, strict=False):
            if joint in LIMB_END:
                axis = limb_direction(self.heads[self.joint_bones], joint)
                along = np.outer(axis, axis)
                linear[bone] = stretch[joint.split("_")[1]] * along + girth * (np.eye(3) - along)
        for bone, name in enumerate(self.bones):
            if re.search("hips|pelvis|spine", name):
                linear[bone] = np.diag([girth**0.5, girth, 1.0])
        vertices, heads = self._deform(linear, self.heads[self.joint_bones[0]])
        return replace(self, vertices=vertices * size, heads=heads * size)

    def as_child(self, height: float) -> "Character":
        """The same character `height` metres tall, with the larger head and shorter limbs of that age."""
        youth = np.interp(height, [0.95, 1.7], [1, 0])  # 1 at about three years
        linear = np.tile(np.eye(3), (len(self.bones), 1, 1))
        for bone, joint in enumerate(self._bone_joints()):
            if joint == "head":
                linear[bone] *= 1 + 0.5 * youth
            elif joint in LIMB_END:
                axis = limb_direction(self.rest, joint)
                linear[bone] -= (0.2 if abs(axis[2]) > 0.5 else 0.1) * youth * np.outer(axis, axis)
            elif joint in ("pelvis", "spine", "chest"):
                linear[bone] = np.diag([1, 1 + 0.12 * youth, 1])
        vertices, heads = self._deform(linear, self.rest[0])
        floor, size = [0, 0, vertices[:, 2].min()], height / np.ptp(vertices[:, 2])
        return replace(self, vertices=(vertices - floor) * size, heads=(heads - floor) * size)

    @property
    def rest(self) -> np.ndarray:
        """(JOINTS, 3)"""
        return self.heads[self.joint_bones]

    @property
    def parts(self) -> np.ndarray:
        """(V,): the name of the one of DRIVEN that moves each vertex most."""
        return np.array(self._bone_joints())[self.weights.argmax(axis=1)]

    def retarget(self, motion: Motion | None, frame: int) -> tuple[np.ndarray, np.ndarray]:
        """The turns of DRIVEN and the place of the pelvis at one frame."""
        rest = self.rest
        turns, root = np.tile(np.eye(3), (len(DRIVEN), 1, 1)), rest[0]
        if motion is not None:
            turns = motion.turns[frame].copy()
            for index, joint in enumerate(DRIVEN):
                limb = joint.replace("wrist", "elbow")
                if limb in LIMB_END:
                    directions = limb_direction(motion.rest, limb), limb_direction(rest, limb)
                    turns[index] = turns[index] @ Rotation.align_vectors(*directions)[0].as_matrix()
            root = motion.root[frame] * leg_length(rest) / leg_length(motion.rest)
        return turns, root

    def pose(self, turns: np.ndarray, root: np.ndarray, curl: Curl) -> tuple[np.ndarray, ...]:
        """Vertices, and the places and rotations of JOINTS."""
        driven = dict(zip(self.joint_bones, turns, strict=False))
        linear = np.empty((len(self.bones), 3, 3))
        for bone, (name, parent) in enumerate(zip(self.bones, self.parents, strict=True)):
            linear[bone] = driven.get(bone, linear[parent] if parent >= 0 else np.eye(3))
            if isinstance(curl, dict):
                linear[bone] = linear[bone] @ curl.get(bone, np.eye(3))
            elif re.search("index|middle|ring|pinky", name):
                bend = Rotation.from_euler("y", curl * np.sign(self.heads[bone, 0]))
                linear[bone] = linear[bone] @ bend.as_matrix()
        vertices, heads = self._deform(linear, root)
        return vertices, heads[self.joint_bones], linear[self.joint_bones]

    def colours_at(self, faces: np.ndarray, barycentric: np.ndarray) -> np.ndarray:
        uv = np.einsum("nk,nkc->nc", barycentric, self.uvs[faces]) % 1
        colours = np.empty((len(faces), 3), np.uint8)
        for index, texture in enumerate(self.textures):
            chosen = self.face_texture[faces] == index
            row, column = (uv[chosen, ::-1] * (np.array(texture.shape[:2]) - 1)).astype(int).T
            colours[chosen] = texture[row, column]
        return colours

    def _bone_joints(self) -> list[str]:
        """For each bone, the one of DRIVEN that carries it."""
        driven = dict(zip(self.joint_bones, DRIVEN, strict=False))
        joints: list[str] = []
        for bone, parent in enumerate(self.parents):
            joints.append(driven.get(bone, joints[parent] if parent >= 0 else "pelvis"))
        return joints

    def _deform(self, linear: np.ndarray, pelvis: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        heads = self.heads.copy()
        for bone, parent in enumerate(self.parents):
            if parent >= 0:
                heads[bone] = heads[parent] + linear[parent] @ (self.heads[bone] - self.heads[parent])
        heads += pelvis - heads[self.joint_bones[0]]
        shifts = heads - np.einsum("bij,bj->bi", linear, self.heads)
        blended = (self.weights @ linear.reshape(-1, 9)).reshape(-1, 3, 3)
        return np.einsum("vij,vj->vi", blended, self.vertices) + self.weights @ shifts, heads
