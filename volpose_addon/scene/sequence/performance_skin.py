"""A character's skin as a performance needs it, and its morph targets kept true when it is bound again."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import bpy
import numpy as np
from scipy import sparse

from ...core.model.arrays import Floats, Indices
from ...core.model.motion import Motion
from ...core.performance.morphs import Morphs, rebound
from ...core.performance.skin import Skin, held_props, moves_from, rigid_moves
from ...core.performance.skinned_mesh import SkinnedMesh
from ...core.skinning.twist import TWISTS, with_twists
from .. import attributes, characters
from ..character.bones import PROPS, extra_groups
from ..character.skin_build import Steps
from ..character.storage import stored_bound, stored_rest
from ..character.vertex_groups import group_names, read_groups
from ..materials import Palette
from ..mesh_extraction import read_meshes
from ..objects import UV
from ..triangles import by_triangle, corner_vertices
from . import performances, takes
from .take_motion import cleaned


def played(take: bpy.types.Action) -> Motion:
    """As the take's keys have it, but where it was captured."""
    settings = replace(takes.cleaning_of(take), in_place=False)
    return cleaned(take.volpose_take.character, takes.record_of(take), settings)


def skin_of(take: bpy.types.Action) -> tuple[Skin, Indices]:
    """With the numbers of the frames that it has moves for: those that were not bridged."""
    character, motion = take.volpose_take.character, played(take)
    skins, props = skins_for(character), characters.props_of(character)
    is_tracked = ~np.isin(motion.frames, list(takes.record_of(take).faults))
    moves, look = _moves(character, motion)[is_tracked], read_meshes(skins, Palette(for_baking=True).paint)
    assert look.faces is not None
    mesh = SkinnedMesh(look.points.astype(np.float32), look.faces, _weights(character, skins), moves)
    held = held_props([_prop(take, prop, motion.frames[is_tracked], moves) for prop in props])
    data, scanned = skins[0].data, _moves(character, Motion.still(stored_bound(character).joints))[0]
    uvs = by_triangle(data, attributes.values_of(data.attributes[UV])) if _has_atlas(data) else None
    return Skin(look, mesh, stored_rest(character), scanned, held, uvs), motion.frames[is_tracked]


def _prop(take: bpy.types.Action, prop: bpy.types.Object, numbers: Indices, moves: Floats) -> tuple[Floats, Floats]:
    """Its points and its moves, which are its hand's unless it was tracked."""
    character, name = take.volpose_take.character, prop[characters.PROP]
    rest, bone = stored_rest(character), characters.joint_bones(character).get(name)
    wrist, path = rest.names.index(PROPS[name]), takes.record_of(take).props.get(name)
    if path is None or bone is None:
        return attributes.positions(prop.data), moves[:, wrist]
    path = path.bridged(numbers)
    turns = path.rotations[:, 0] @ rest.rotations[wrist].T
    return attributes.positions(prop.data), rigid_moves(turns, np.array(bone.head_local), path.root)


def skins_for(character: bpy.types.Object) -> list[bpy.types.Object]:
    carrier = performances.carrier_of(character)
    return [carrier] if carrier else [skin for skin in characters.skins_of(character) if skin.data.polygons]


def _has_atlas(mesh: bpy.types.Mesh) -> bool:
    return performances.ATLAS in mesh and UV in mesh.uv_layers


def _columns(character: bpy.types.Object) -> dict[str, int]:
    """For each vertex group that deforms, the move that it follows: its own, or that of the bone that carries it."""
    joints = stored_bound(character).joints.names
    own = {group: index for index, group in enumerate(group_names(character, joints))}
    own |= {group: len(joints) + list(TWISTS).index(name) for name, group in extra_groups(character, TWISTS).items()}
    bones = (bone for bone in characters.deformer(character).data.bones if bone.use_deform)
    return {
        bone.name: next((own[b.name] for b in (bone, *bone.parent_recursive) if b.name in own), 0) for bone in bones
    }


def _weights(character: bpy.types.Object, meshes: Sequence[bpy.types.Object]) -> sparse.csr_array:
    columns, count = _columns(character), len(stored_bound(character).joints.names) + len(TWISTS)
    table = sparse.vstack([read_groups(mesh, list(columns)) for mesh in meshes])
    table = sparse.csr_array(table @ sparse.eye(count, format="csr")[list(columns.values())])
    sums = table.sum(axis=1)
    loose = sparse.csr_array(np.outer(sums == 0, np.eye(count, dtype=bool)[0]))  # which follow the pelvis
    return sparse.csr_array(sparse.diags(1 / np.maximum(sums, 1e-9)) @ table + loose, dtype=np.float32)


def _moves(character: bpy.types.Object, motion: Motion) -> Floats:
    """(frames, joints and TWISTS, 3, 4)"""
    rest = stored_rest(character)
    if not extra_groups(character, TWISTS):
        return np.pad(moves_from(rest, motion), ((0, 0), (0, len(TWISTS)), (0, 0), (0, 0)))
    whole, poses = with_twists(rest, rest), (with_twists(motion.at(at), rest) for at in range(len(motion.frames)))
    turns, heads = (np.array(each) for each in zip(*((pose.rotations, pose.positions) for pose in poses), strict=True))
    return rigid_moves(turns @ whole.rotations.swapaxes(1, 2), whole.positions, heads)


@dataclass(frozen=True)
class Held:
    """One take's performance, from before the skin was bound again."""

    take: bpy.types.Action
    mesh: SkinnedMesh
    morphs: dict[str, Morphs]


def hold_performances(character: bpy.types.Object) -> list[Held]:
    skin, held = performances.carrier_of(character), []
    for take in filter(performances.has_performance, takes.takes_of(character)) if skin else ():
        assert skin is not None
        mesh, motion, morphs = _skinned(take, skin), played(take), {}
        for name, table in performances.stretches_of(take).items():
            keys = [_key(skin, name, index) for index in range(table.shape[1] - 1)]
            if all(keys):  # or the artist has deleted some
                targets = np.array([attributes.read(key.data, "co", 3) for key in keys]) - mesh.points
                morphs[name] = Morphs(np.searchsorted(motion.frames, table[:, 0]), targets, table[:, 1:])
        held.append(Held(take, mesh, morphs))
    return held


def restore_performances(character: bpy.types.Object, held: Sequence[Held]) -> Steps[None]:
    """New weights, bones or rest pose would move the surface, so the morph targets take up the difference."""
    skin = performances.carrier_of(character)
    for each in held:
        if skin is None or len(skin.data.vertices) != len(each.mesh.points):
            return
        mesh = _skinned(each.take, skin)
        work = partial(rebound, list(each.morphs.values()), each.mesh, mesh)
        for name, targets in zip(each.morphs, (yield "Fitting the performance", work), strict=True):
            for index, target in enumerate(targets):
                _key(skin, name, index).data.foreach_set("co", (mesh.points + target).ravel())


def _key(skin: bpy.types.Object, stretch: str, index: int) -> bpy.types.ShapeKey:
    return skin.data.shape_keys and skin.data.shape_keys.key_blocks.get(performances.key_name(stretch, index))


def _skinned(take: bpy.types.Action, skin: bpy.types.Object) -> SkinnedMesh:
    character, faces = take.volpose_take.character, by_triangle(skin.data, corner_vertices(skin.data))
    return SkinnedMesh(
        attributes.positions(skin.data), faces, _weights(character, [skin]), _moves(character, played(take))
    )
