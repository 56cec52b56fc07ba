"""The stages of skinning that give a character its twist bones, or take them away."""

import bpy
import numpy as np
from scipy import sparse

from ...core.model.arrays import Floats, Mask
from ...core.model.kinematics import blend_bones, transform
from ...core.skinning.presets import PRESETS
from ...core.skinning.rest_pose import unposed
from ...core.skinning.twist import TWISTS, shared_with_twists, with_twists
from ...core.skinning.weights import Weights
from .. import attributes, characters
from .bones import extra_groups, remove_bones, set_twist_bones, twists_of
from .skin_build import SkinBuild, Steps
from .skinning import keep_sculpting
from .vertex_groups import read_groups, sign_groups, write_groups

CHECKSUM = ".volpose_twist_weights"
_CODES = 1 + np.arange(len(TWISTS)) / len(TWISTS)


def keep_twist_edits(build: SkinBuild) -> Steps[None]:
    """Before a skin with twist bones is bound again. Only the groups that must stay count as the artist's."""
    yield from ()
    groups = {} if build.is_export else extra_groups(build.character, TWISTS)
    if not groups or build.before is None:
        return
    bones, (joints, rest) = characters.joint_bones(build.character), build.before
    for name, group in groups.items():
        build.own_groups.pop(bones[name].name, None)
        if any(_is_held(skin, build, name, group) for skin in build.skins):
            build.own_groups[group] = build.joints.names.index(TWISTS[name].limb)
    twist_groups = [groups.get(name, name) for name in TWISTS]
    for skin in build.skins:
        _save_painted(skin, twist_groups)
        if joints.names == build.joints.names:
            keep_sculpting(skin, with_twists(joints, rest), with_twists(rest, rest), build.groups + twist_groups)


def weight_twists(build: SkinBuild) -> Steps[None]:
    """Share the limbs' weights with their twist bones, and change the rest shape so that the scanned pose stays."""
    yield from ()
    if build.is_export:
        groups = {name: bone.name for name, bone in characters.joint_bones(build.character).items() if name in TWISTS}
    elif build.settings.twist_bones:
        lost = extra_groups(build.character, TWISTS.keys() - twists_of(build.rest))
        for skin in build.skins if lost else ():
            _hand_back(skin, build, lost)
        remove_bones(build.character, list(lost))
        set_twist_bones(build.character, build.rest, PRESETS[build.settings.preset])
        groups = extra_groups(build.character, TWISTS)
    else:
        groups = extra_groups(build.character, TWISTS)
        for skin in build.skins if groups else ():
            _hand_back(skin, build, groups)
        remove_bones(build.character, list(groups))
        return
    for skin in build.skins if groups else ():
        _share(skin, build, [groups.get(name, "") for name in TWISTS], np.isin(list(TWISTS), list(groups)))


def _is_held(skin: bpy.types.Object, build: SkinBuild, name: str, group: str) -> bool:
    """A locked limb cannot take back what it has given to a twist bone, so that stays too."""
    givers = (build.groups[build.joints.names.index(joint)] for joint in (TWISTS[name].limb, TWISTS[name].parent))
    present = skin.vertex_groups
    return group in present and any(each in present and present[each].lock_weight for each in (group, *givers))


def _share(skin: bpy.types.Object, build: SkinBuild, twist_groups: list[str], present: np.ndarray) -> None:
    joints, rest, count = build.joints, build.rest, len(build.groups)
    names, theirs = build.groups + twist_groups, [name for name in build.own_groups if name not in twist_groups]
    is_held = np.array([name in build.own_groups for name in twist_groups])
    is_locked = np.append(
        [n in skin.vertex_groups and skin.vertex_groups[n].lock_weight for n in build.groups], is_held
    )
    kept = np.append(is_locked, np.ones(len(theirs), bool))
    limbs = [joints.names.index(twist.limb) for twist in TWISTS.values()]
    carriers = np.array([*range(count), *limbs, *(build.own_groups[name] for name in theirs)])
    table, points = read_groups(skin, names + theirs), attributes.positions(skin.data)
    painted, free = table[:, np.flatnonzero(kept)].toarray(), table[:, :count].toarray() * ~is_locked[:count]
    carried = free + painted @ np.eye(count, dtype=np.float32)[carriers[kept]]
    carried /= np.maximum(carried.sum(axis=1, keepdims=True), 1e-9)
    turns = joints.rotations @ rest.rotations.swapaxes(1, 2)
    posed = transform(blend_bones(carried, turns, rest.positions, joints.positions), points)
    shared = shared_with_twists(free, points, rest, present & ~is_held)
    weights = Weights.of(shared, build.settings.influences).around(painted, np.arange(len(names)))
    bones = np.append(np.arange(len(names)), carriers[len(names) :])
    shape = unposed(posed, weights.plus(painted, bones[kept]), with_twists(joints, rest), with_twists(rest, rest))
    _shift(skin.data, shape - points)
    held = [skin.vertex_groups.get(name) for name in np.array(twist_groups)[is_held].tolist()]
    unlocked = [group for group in held if group and not group.lock_weight]
    for group in unlocked:
        group.lock_weight = True
    write_groups(skin, weights, names)
    for group in unlocked:
        group.lock_weight = False
    written = read_groups(skin, names) if kept.any() else weights.matrix
    sign_groups(skin, written[:, :count])
    attributes.write(skin.data, CHECKSUM, "FLOAT", "POINT", written[:, count:] @ _CODES)


def _shift(mesh: bpy.types.Mesh, shifts: Floats) -> None:
    for shape in mesh.shape_keys.key_blocks if mesh.shape_keys else ():
        shape.data.foreach_set("co", (attributes.read(shape.data, "co", 3) + shifts).astype(np.float32).ravel())
    points = attributes.positions(mesh) + shifts
    for name in ("position", characters.PLACED):
        attributes.write(mesh, name, "FLOAT_VECTOR", "POINT", points)
    mesh.update()


def _hand_back(skin: bpy.types.Object, build: SkinBuild, groups: dict[str, str]) -> None:
    """The groups go. The weights of those that were kept through the binding return to their limbs."""
    for group in (group for group in groups.values() if group in skin.vertex_groups):
        if group in build.own_groups:
            limb, column = skin.vertex_groups[build.groups[build.own_groups[group]]], read_groups(skin, [group]).tocoo()
            for vertex, weight in zip(column.row.tolist(), column.data.tolist(), strict=True):
                limb.add([vertex], weight, "ADD")
            sign_groups(skin, read_groups(skin, build.groups))
        skin.vertex_groups.remove(skin.vertex_groups[group])
    if CHECKSUM in skin.data.attributes:
        skin.data.attributes.remove(skin.data.attributes[CHECKSUM])


def has_painted_twists(character: bpy.types.Object, skin: bpy.types.Object) -> bool:
    groups = extra_groups(character, TWISTS)
    names = [groups.get(name, name) for name in TWISTS]
    return CHECKSUM in skin.data.attributes and bool(_painted_rows(skin, read_groups(skin, names)).any())


def _painted_rows(skin: bpy.types.Object, table: sparse.csr_array) -> Mask:
    return np.abs(table @ _CODES - attributes.read(skin.data.attributes[CHECKSUM].data, "value")) > 1e-3


def _save_painted(skin: bpy.types.Object, names: list[str]) -> None:
    """Copy each unlocked twist group that has been painted, before it is replaced."""
    if CHECKSUM not in skin.data.attributes:
        return
    table, groups, active = read_groups(skin, names), skin.vertex_groups, skin.vertex_groups.active_index
    for index in np.flatnonzero(_painted_rows(skin, table).astype(float) @ table).tolist():
        if not groups[names[index]].lock_weight:
            copy, column = groups.new(name=f"{names[index]} (edited)"), table[:, [index]].tocoo()
            for vertex, weight in zip(column.row.tolist(), column.data.tolist(), strict=True):
                copy.add([vertex], weight, "REPLACE")
    groups.active_index = active
