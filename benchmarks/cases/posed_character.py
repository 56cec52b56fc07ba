"""One posed frame of a character, with whatever has been added round it."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial.transform import Rotation

from .joints import JOINTS
from .performers import Character

_MIRROR = np.array([-1, 1, 1])
_OPPOSITES = [JOINTS.index(n.replace("left", "right") if "left" in n else n.replace("right", "left")) for n in JOINTS]


@dataclass(frozen=True)
class PosedCharacter:
    character: Character  # its faces and textures include the additions
    vertices: np.ndarray  # the body's come first
    joints: np.ndarray  # (JOINTS, 3)
    turns: np.ndarray  # (JOINTS, 3, 3)

    def joint(self, name: str) -> np.ndarray:
        return self.joints[JOINTS.index(name)]

    def turn(self, name: str) -> np.ndarray:
        return self.turns[JOINTS.index(name)]

    @property
    def body(self) -> np.ndarray:
        return self.vertices[: len(self.character.vertices)]

    def skin(self, *parts: str) -> np.ndarray:
        """The vertices that the named joints move."""
        return self.body[np.isin(self.character.parts, parts)]

    def turned(self, rotation: Rotation) -> "PosedCharacter":
        vertices, joints = rotation.apply(self.vertices), rotation.apply(self.joints)
        return replace(self, vertices=vertices, joints=joints, turns=rotation.as_matrix() @ self.turns)

    def lowered(self, metres: float) -> "PosedCharacter":
        return replace(self, vertices=self.vertices - [0, 0, metres], joints=self.joints - [0, 0, metres])

    def mirrored(self) -> "PosedCharacter":
        """The left hand becomes a right hand. The faces are left inside out, as a negative scale leaves them."""
        heads = self.character.heads * _MIRROR
        character = replace(
            self.character, heads=heads, joint_bones=[self.character.joint_bones[i] for i in _OPPOSITES]
        )
        turns = self.turns[_OPPOSITES] * np.outer(_MIRROR, _MIRROR)
        return PosedCharacter(character, self.vertices * _MIRROR, self.joints[_OPPOSITES] * _MIRROR, turns)

    def plus(self, vertices: np.ndarray, faces: np.ndarray, colour: np.ndarray) -> "PosedCharacter":
        """With one more piece, of one colour."""
        old = self.character
        character = replace(
            old,
            faces=np.vstack([old.faces, faces + len(self.vertices)]),
            uvs=np.vstack([old.uvs, np.zeros((len(faces), 3, 2))]),
            face_texture=np.append(old.face_texture, np.full(len(faces), len(old.textures))),
            textures=[*old.textures, np.tile(colour, (2, 2, 1)).astype(np.uint8)],
        )
        return replace(self, character=character, vertices=np.vstack([self.vertices, vertices]))
