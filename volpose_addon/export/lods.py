"""Levels of detail: coarser copies of a mesh that share its materials, UVs, weights and shape keys."""

from collections.abc import Iterable, Sequence

import bpy
import numpy as np
from mathutils import Matrix

from ..core.model.skeleton import Joints
from ..core.surface.rebuilding import reduced
from ..formats.glb import Glb
from ..scene import attributes
from ..scene.character.reduced_mesh import reduced_object
from ..scene.materials import normal_map_of
from ..scene.triangles import corner_vertices, triangle_corners, triangle_slots
from .export_scene import bind_copy

FEWEST = 12  # triangles, under which a part is reduced no further
FULL_COVERAGE = 0.25  # of the screen, under which the full mesh gives way. Each level holds for half of the one before.


def coarser_copies(mesh: bpy.types.Object, count: int, rest: Joints) -> list[bpy.types.Object]:
    """In the scene and bound as the mesh is, each with half of the triangles of the one before."""
    data, corners = mesh.data, triangle_corners(mesh.data).ravel()
    looks = [attributes.values_of(data.attributes[uvs.name])[corners] for uvs in data.uv_layers]
    faces = corner_vertices(data)[corners].reshape(-1, 3)
    budgets = [max(len(faces) >> level, FEWEST) for level in range(1, count + 1)]
    levels = reduced(attributes.positions(data), faces, rest, budgets, [np.repeat(triangle_slots(data), 3), *looks])
    copies = [reduced_object([mesh], level, with_look=True) for level in levels]
    has_normal_map = any(normal_map_of(slot.material) for slot in mesh.material_slots)
    for copy, level in zip(copies, levels, strict=True):
        if has_normal_map:  # which holds the difference from the full mesh's normals
            normals = attributes.read(data.corner_normals, "vector", 3)[corners[level.wedges.ravel()]]
            copy.data.normals_split_custom_set(normals)
        bpy.context.scene.collection.objects.link(copy)
        bind_copy(copy, mesh.parent)
    return copies


def group_for_fbx(levels: Sequence[bpy.types.Object]) -> bpy.types.Object:
    """The LOD group by which Unreal and Maya know them. Unity goes by their names."""
    group = bpy.data.objects.new("LODs", None)
    group["fbx_type"] = "LodGroup"
    # The exporter gives a skinned mesh its whole turn to Y up whatever its parent, so the group must be left with none.
    group.matrix_basis = Matrix.Rotation(np.pi / 2, 4, "X")
    bpy.context.scene.collection.objects.link(group)
    for level in levels:
        level.parent, level.matrix_parent_inverse = group, group.matrix_basis.inverted()
    return group


def link_in_glb(glb: Glb, families: Iterable[Sequence[bpy.types.Object]]) -> None:
    """By MSFT_lod. The coarser nodes leave the scene, so a viewer that lacks it shows the full mesh alone."""
    nodes = glb.json["nodes"]
    numbers = {node["name"]: index for index, node in enumerate(nodes) if "mesh" in node}
    for levels in families:
        full, *coarser = (numbers[level.name] for level in levels)
        glb.extend(nodes[full], "MSFT_lod", {"ids": coarser})
        coverages = [FULL_COVERAGE / 2**level for level in range(len(coarser))]
        nodes[full].setdefault("extras", {})["MSFT_screencoverage"] = [*coverages, 0]
        glb.detach(coarser)
