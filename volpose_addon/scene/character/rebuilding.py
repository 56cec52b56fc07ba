"""The stage of skinning that makes one mesh within the budget of triangles, with UVs and baked maps."""

from collections.abc import Sequence
from functools import partial

import bpy
import numpy as np

from ...core.model.arrays import Mask
from ...core.surface.baking import CloudColours
from ...core.surface.rebuilding import baked_maps, reduced
from .. import attributes
from ..characters import CAP, REBUILT, SCANNED
from ..materials import Palette, normal_map_of
from ..mesh_extraction import read_meshes
from ..objects import UV, baked_material
from .reduced_mesh import gathered, layer, reduced_object, triangle_count, triangle_polygons
from .skin_build import SkinBuild, Steps

BUDGET = "volpose_triangles"  # on a rebuilt mesh: the budget that it was made for


def rebuild_skins(build: SkinBuild) -> Steps[None]:
    """A meshed cloud is always rebuilt, and other meshes when a limit asks for it and they are over it."""
    skins, most = _due(build), build.settings.triangles
    if not skins:
        return
    palette, materials = Palette(for_baking=True), [slot.material for skin in skins for slot in skin.material_slots]
    full = read_meshes(skins, palette.paint)
    assert full.faces is not None
    bumps = read_meshes(skins, palette.bumps).textures if any(map(normal_map_of, materials)) else None
    is_new, cloud = gathered(skins, _new_triangles), None
    if build.meshed and build.meshed[1].colours is not None:
        seen = np.repeat([skin == build.meshed[0] for skin in skins], [len(skin.data.vertices) for skin in skins])
        seen[full.faces[is_new]] = False
        cloud = CloudColours(build.meshed[1], gathered(skins, partial(layer, SCANNED, "FLOAT_VECTOR", "POINT")), seen)
    (kept,) = yield "Reducing", partial(reduced, full.points, full.faces, build.rest, [most], [np.repeat(is_new, 3)])
    maps = yield "Baking", partial(baked_maps, full, kept.faces, build.rest, bumps, cloud)

    made = reduced_object(skins, kept, with_look=False)
    made.data[BUDGET] = most
    made.data.uv_layers.new(name=UV, do_init=False)
    attributes.write(made.data, UV, "FLOAT2", "CORNER", maps.uvs)
    flat = attributes.srgb_to_linear(np.array(palette.paint(next(filter(None, materials), None)).flat) / 255)
    made.data.materials.append(baked_material(build.name, maps.colour or flat, maps.normal))
    build.skins = [skin for skin in build.skins if skin not in skins[1:]]
    _replace(skins, made)


def _due(build: SkinBuild) -> list[bpy.types.Object]:
    settings, meshed = build.settings, [build.meshed[0]] if build.meshed else []
    skins = [skin for skin in build.skins if skin.data.polygons]
    if not settings.decimate:
        skins = meshed or [skin for skin in skins if BUDGET in skin.data]
    is_done = all(skin.data.get(BUDGET, np.inf) <= settings.triangles for skin in skins)  # though the artist adds more
    is_over = sum(triangle_count(skin.data) for skin in skins) > settings.triangles
    return skins if is_over and not is_done else meshed


def _new_triangles(mesh: bpy.types.Mesh) -> Mask:
    return ((layer(CAP, "INT", "FACE", mesh) != 0) | layer(REBUILT, "BOOLEAN", "FACE", mesh))[triangle_polygons(mesh)]


def _replace(skins: Sequence[bpy.types.Object], made: bpy.types.Object) -> None:
    """The first skin takes the new mesh, and so keeps its name, modifiers and whatever refers to it."""
    old, mesh = [skin.data for skin in skins], made.data
    name, materials = old[0].name, {material for each in old for material in each.materials if material}
    skins[0].data = mesh
    for slot in skins[0].material_slots:
        slot.link = "DATA"
    bpy.data.batch_remove([made, *skins[1:]])
    bpy.data.batch_remove([each for each in old if not each.users])
    bpy.data.batch_remove([each for each in materials if not each.users])
    mesh.name = name
