"""The body template: points on a skinned human, and the linear ways in which people differ."""

from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path

import numpy as np

from ..model.arrays import Floats, Indices
from ..model.skeleton import ALL_JOINTS, NEXT, SIDES
from .caricature import PREFIX, STRETCHES, caricature_modes

FILE = Path(__file__).parents[2] / "assets" / "body.npz"
TEMPLATE_HEIGHT = 1.72  # metres, as baked
JOINT = {name: index for index, name in enumerate(ALL_JOINTS)}


@dataclass(frozen=True)
class Skin:
    """Points that follow the bones, in the stance that they are bound in. The template's arms slope down."""

    points: Floats  # (n, 3)
    normals: Floats  # (n, 3)
    weights: Floats  # (n, bones)
    modes: Floats  # (n, 3, modes): the shift for one standard deviation of each

    def __getitem__(self, chosen: Indices | slice | list[int]) -> "Skin":
        return Skin(*(array[chosen] for array in self._arrays))

    def __add__(self, other: "Skin") -> "Skin":
        return Skin(*map(np.concatenate, zip(self._arrays, other._arrays, strict=True)))

    def __len__(self) -> int:
        return len(self.points)

    @property
    def _arrays(self) -> tuple[Floats, ...]:
        return self.points, self.normals, self.weights, self.modes

    @cached_property
    def bones(self) -> Indices:
        """The bone that moves each point most."""
        return self.weights.argmax(axis=1)


@dataclass(frozen=True)
class BindPose:
    """A skeleton in the stance that a skin is bound in."""

    joints: Skin  # one point for each of ALL_JOINTS
    tails: Skin  # where each bone ends
    to_t_pose: Floats  # (bones, 3, 3), from the bound stance


@dataclass(frozen=True)
class Template(BindPose):
    bare_joints: Skin  # the same where the flesh shows them, before the offsets in tools/bake_body.py
    body: Skin  # any leading part is spread evenly
    hands: dict[str, Skin]  # closer points, by side
    mode_names: tuple[str, ...]

    def modes(self, *prefixes: str) -> list[int]:
        return [index for index, name in enumerate(self.mode_names) if name.startswith(prefixes)]


@cache
def template() -> Template:
    with np.load(FILE) as file:
        whole = Skin(*(file[name].astype(np.float32) for name in ("points", "normals", "weights", "modes")))
        bones, body, left = np.cumsum(file["group_sizes"])[:3]
        names, to_t_pose = tuple(file["mode_names"].tolist()), file["to_t_pose"]
    count = len(ALL_JOINTS)
    whole.weights[:] /= whole.weights.sum(axis=1, keepdims=True)  # the file rounds them
    # The head's bone stands upright on its joint, which lies further forward than MakeHuman's.
    whole.points[count + JOINT["head"], 1] = whole.points[JOINT["head"], 1]
    ends = [JOINT[NEXT[name]] if name in NEXT else count + index for name, index in JOINT.items()]
    drawn = caricature_modes(whole.points, whole.weights, whole.points[:count], whole.points[ends])
    whole, names = replace(whole, modes=np.dstack([whole.modes, drawn])), (*names, *(PREFIX + n for n in STRETCHES))
    tails = whole[ends]
    hands = dict(zip(SIDES, (whole[body:left], whole[left:]), strict=True))
    return Template(whole[:count], tails, to_t_pose, whole[bones - count : bones], whole[bones:body], hands, names)


def template_mesh() -> tuple[Skin, Indices]:
    """The mean body as a mesh: its vertices, which have no normals or modes, and its triangles."""
    with np.load(FILE) as file:
        points, weights, faces = file["mesh_points"], file["mesh_weights"].astype(np.float32), file["mesh_faces"]
    modes = np.broadcast_to(np.float32(0), (*points.shape, len(template().mode_names)))
    weights /= weights.sum(axis=1, keepdims=True)
    return Skin(points, np.zeros_like(points), weights, modes), faces.astype(np.int32)
