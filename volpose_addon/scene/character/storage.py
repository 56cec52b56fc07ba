"""What a character was made from, kept in the .blend so that it can be bound again without the scan."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import bpy
import numpy as np
from scipy.spatial.transform import Rotation

from ...core.model.motion import Motion
from ...core.model.settings import Settings
from ...core.model.skeleton import Joints, Skeleton
from ...core.skinning.proxy_body import ProxyBody
from ...core.skinning.rest_pose import rest_pose
from ...formats.archive import pack, unpack
from ..characters import RECORD, SKIN_SETTINGS, record_of

_PLAIN = ("rest", "rest_tails", "frames", "root", "confidence", "translations")


@dataclass(frozen=True)
class Bound:
    """The skeleton as it stood in the scan."""

    joints: Joints
    proxy: ProxyBody | None  # without one, the skin comes from the bones alone


def store_bound(character: bpy.types.Object, bound: Bound, settings: Settings, rest: Joints) -> None:
    proxy = {name: np.asarray(values, np.float32) for name, values in vars(bound.proxy).items()} if bound.proxy else {}
    _store(character, "bound", _fields(bound.joints, ("positions", "tails", "rotations", "confidence")) | proxy)
    character[RECORD]["settings"] = {name: getattr(settings, name) for name in SKIN_SETTINGS}
    character[RECORD]["lift"] = rest.positions[0].tolist()


def store_motion(character: bpy.types.Object, motion: Motion) -> None:
    turns = Rotation.from_matrix(motion.rotations.reshape(-1, 3, 3)).as_quat().astype(np.float32)
    _store(character, "motion", _fields(motion, (*_PLAIN, "fps")) | {"turns": turns})


def stored_bound(character: bpy.types.Object) -> Bound:
    kept = _load(character, "bound")
    joints = Joints(Skeleton.from_arrays(kept), kept["positions"], kept["tails"], kept["rotations"], kept["confidence"])
    if "points" not in kept:
        return Bound(joints, None)
    return Bound(joints, ProxyBody(kept["points"], kept["normals"], kept["weights"], bool(kept.get("is_doll", False))))


def stored_motion(character: bpy.types.Object) -> Motion:
    """As it was given, before any bone was moved."""
    kept = _load(character, "motion")
    skeleton, plain = Skeleton.from_arrays(kept), {name: kept[name] for name in _PLAIN if name in kept}
    rotations = Rotation.from_quat(kept["turns"]).as_matrix().reshape(-1, len(skeleton.names), 3, 3)
    return Motion(skeleton, fps=float(kept["fps"]), rotations=rotations, **plain)


def stored_settings(character: bpy.types.Object) -> Settings:
    return replace(Settings(), **record_of(character)["settings"])


def stored_rest(character: bpy.types.Object) -> Joints:
    """The rest pose as it was last placed."""
    rest, lift = rest_pose(stored_bound(character).joints, stored_settings(character).rest), character[RECORD]["lift"]
    return replace(rest, positions=rest.positions + lift, tails=rest.tails + lift)


def boned(rest: Joints, settings: Settings) -> Joints:
    """The joints that a character has bones for."""
    return rest if settings.whole_skeleton else rest.without_absent()


def played_motion(character: bpy.types.Object) -> Motion:
    """The stored motion on the character's own bones."""
    motion, skeleton = stored_motion(character), Motion.still(stored_bound(character).joints)
    shift = np.array(character[RECORD].get("nudges", {}).get("pelvis", (0, 0, 0)))
    return replace(
        motion, rest=skeleton.rest, rest_tails=skeleton.rest_tails, root=motion.root + motion.rotations[:, 0] @ shift
    )


def _fields(posed: Joints | Motion, names: tuple[str, ...]) -> dict[str, Any]:
    return vars(posed.skeleton) | {name: value for name in names if (value := getattr(posed, name)) is not None}


def _store(character: bpy.types.Object, role: str, arrays: Mapping[str, Any]) -> None:
    character[RECORD].pop(role, None)  # Blender cuts bytes short when it writes over others
    character[RECORD][role] = pack({}, arrays)


def _load(character: bpy.types.Object, role: str) -> dict[str, np.ndarray]:
    return unpack(record_of(character)[role], f"'{character.name}'")[1]
