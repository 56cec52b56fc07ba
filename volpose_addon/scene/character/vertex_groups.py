"""Weights into and out of vertex groups."""

from array import array
from collections.abc import Sequence
from itertools import pairwise

import bpy
import numpy as np
from scipy import sparse

from ...core.model.arrays import Floats, Indices, Mask
from ...core.skinning.weights import Weights
from .. import attributes, characters
from .controls import METARIG

CHECKSUM = ".volpose_weights"


def group_names(character: bpy.types.Object, joints: Sequence[str]) -> list[str]:
    """The vertex group of each joint; an empty name for one that has no bone."""
    bones = characters.joint_bones(character)
    if characters.linked(character, "controls"):
        return [f"DEF-{METARIG.name(joint)}" if joint in bones else "" for joint in joints]
    return [bones[joint].name if joint in bones else "" for joint in joints]


def write_groups(skin: bpy.types.Object, weights: Weights, names: Sequence[str]) -> None:
    """Replace each bone's vertex group, unless the artist has locked it."""
    groups, active = skin.vertex_groups, skin.vertex_groups.active and skin.vertex_groups.active.name
    old = [groups[name] for name in names if name in groups and not groups[name].lock_weight]
    if len(old) == len(groups):
        groups.clear()  # one pass over the vertices, where each removal takes one
    else:
        for group in old:
            groups.remove(group)
    made = [name and (groups.get(name) or groups.new(name=name)) for name in names]
    vertices, columns = np.nonzero(weights.values)
    add_weights(made, vertices, weights.bones[vertices, columns], weights.values[vertices, columns])
    groups.active_index = groups.find(active) if active else 0


def add_weights(groups: Sequence[bpy.types.VertexGroup], vertices: Indices, columns: Indices, values: Floats) -> None:
    """Each value to a vertex in one of the groups, unless that is locked."""
    keys = 2.0 * columns + values.astype(float)
    order = np.argsort(keys, kind="stable")
    bounds = np.flatnonzero(np.diff(keys[order], prepend=-1, append=-1))
    firsts, vertices = order[bounds[:-1]], vertices[order]
    # Blender has no bulk setter, but takes any number of vertices that share one weight.
    runs = zip(columns[firsts].tolist(), values[firsts].tolist(), pairwise(bounds.tolist()), strict=True)
    for column, value, (start, end) in runs:
        if not groups[column].lock_weight:
            groups[column].add(vertices[start:end].tolist(), value, "REPLACE")


def read_groups(skin: bpy.types.Object, names: Sequence[str], chosen: Indices | None = None) -> sparse.csr_array:
    """(vertices, names), of all vertices or some. A name without a group has no weights."""
    vertices, counts, groups, values = skin.data.vertices, array("i", [0]), array("i"), array("f")
    for vertex in vertices if chosen is None else map(vertices.__getitem__, chosen.tolist()):
        for entry in vertex.groups:
            groups.append(entry.group)
            values.append(entry.weight)
        counts.append(len(values))
    width = max(len(skin.vertex_groups), max(groups, default=0) + 1) + 1  # the last is empty
    table = sparse.csr_array((np.array(values), np.array(groups), np.array(counts)), (len(counts) - 1, width))
    return table[:, np.array([skin.vertex_groups.find(name) for name in names], int)]


def sign_groups(skin: bpy.types.Object, table: sparse.csr_array) -> None:
    """Leave a checksum of its (vertices, joints) weights on each vertex, by which painting is told later."""
    attributes.write(skin.data, CHECKSUM, "FLOAT", "POINT", table @ _codes(table.shape[1]))


def painted_rows(skin: bpy.types.Object, table: sparse.csr_array) -> Mask:
    """The vertices whose weights are not those that were signed."""
    if (signed := skin.data.attributes.get(CHECKSUM)) is None:
        return np.ones(table.shape[0], bool)
    return np.abs(table @ _codes(table.shape[1]) - attributes.read(signed.data, "value")) > 1e-3


def save_painted(skin: bpy.types.Object, names: Sequence[str]) -> None:
    """Copy each unlocked group that has been painted, before it is replaced. Version 1 left no way to tell which."""
    table, groups = read_groups(skin, names), skin.vertex_groups
    is_locked = np.array([name in groups and groups[name].lock_weight for name in names])
    painted = painted_rows(skin, table)
    if CHECKSUM in skin.data.attributes:
        painted &= table @ is_locked.astype(float) == 0
    active, columns = groups.active_index, table.tocsc()
    for column in np.flatnonzero((painted.astype(float) @ table) * ~is_locked).tolist():
        copy, own = groups.new(name=f"{names[column]} (edited)"), slice(*columns.indptr[column : column + 2])
        for vertex, weight in zip(columns.indices[own].tolist(), columns.data[own].tolist(), strict=True):
            copy.add([vertex], weight, "REPLACE")
    groups.active_index = active


def _codes(count: int) -> Floats:
    return 1 + np.arange(count) * (5**0.5 - 1) / 2 % 1
