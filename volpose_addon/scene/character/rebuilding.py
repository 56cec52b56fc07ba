"""The stage of skinning that makes one mesh within the budget of triangles, with UVs and baked maps."""

from collections.abc import Sequence
from functools import partial

import bpy
import numpy as np

from ...core.model.arrays import Mask
from ...core.surface.baking import CloudColours
from ...core.surface.rebuilding import baked_maps, reduced
from .. import attributes
from ..characters import CAP, REBUILT, SCANNED, furniture_of, props_of
from ..materials import Palette, linked_inputs, normal_map_of
from ..mesh_extraction import read_meshes
from ..objects import UV, baked_material
from ..triangles import triangle_count, triangle_polygons
from .reduced_mesh import gathered, layer, reduced_object
from .skin_build import SkinBuild, Steps

_NOT_BAKED = {"Alpha", "Roughness", "Metallic"}
PROPS_SHARE = 0.1  # of the budget, at most
BUDGET = "volpose_triangles"  # on a rebuilt mesh: the budget that it was made for


def rebuild_skins(build: SkinBuild) -> Steps[None]:
    """A meshed cloud is always rebuilt, and other meshes when a limit asks for it and they are over it.

    Props and furniture count towards the budget, and stay objects of their own.
    """
    settings, old = build.settings, [] if build.is_export else props_of(build.character) + furniture_of(build.character)
    props = [prop for prop in (*build.props, *old) if prop.data.is_editable and prop.data.polygons]
    meshed, skins = [build.meshed[0]] if build.meshed else [], [skin for skin in build.skins if skin.data.polygons]
    is_cloud = bool(meshed) or not skins
    if not settings.decimate:
        skins = meshed or [skin for skin in skins if BUDGET in skin.data]
    is_over = _is_due(skins, settings.triangles) and _count([*skins, *props]) > settings.triangles
    for prop in props if is_cloud or is_over else ():
        share = int(PROPS_SHARE * settings.triangles / len(props))
        if _is_due([prop], settings.triangles) and (is_cloud or _count([prop]) > share):
            yield from _rebuild(build, [prop], share, prop.name)
    if skins := skins if is_over else meshed:
        build.skins = [skin for skin in build.skins if skin not in skins[1:]]
        yield from _rebuild(build, skins, max(settings.triangles - _count(props), settings.triangles // 2), build.name)


def _count(meshes: Sequence[bpy.types.Object]) -> int:
    return sum(triangle_count(each.data) for each in meshes)


def _is_due(meshes: Sequence[bpy.types.Object], budget: int) -> bool:
    """What was made for this budget stays as the artist has changed it, even with more triangles."""
    return any(each.data.get(BUDGET, np.inf) > budget for each in meshes)


def _rebuild(build: SkinBuild, skins: Sequence[bpy.types.Object], most: int, name: str) -> Steps[None]:
    palette, materials = Palette(for_baking=True), [slot.material for skin in skins for slot in skin.material_slots]
    full = read_meshes(skins, palette.paint)
    assert full.faces is not None
    bumps = read_meshes(skins, palette.bumps).textures if any(map(normal_map_of, materials)) else None
    if lost := {name for material in materials for name in linked_inputs(material)} & _NOT_BAKED:
        build.notes.append(f"Only colour and normals are baked, so these maps are left out: {', '.join(sorted(lost))}.")
    is_new, cloud = gathered(skins, _new_triangles), None
    if build.meshed and build.meshed[0] in skins and build.meshed[1].colours is not None:
        seen = np.repeat([skin == build.meshed[0] for skin in skins], [len(skin.data.vertices) for skin in skins])
        seen[full.faces[is_new]] = False
        cloud = CloudColours(build.meshed[1], gathered(skins, partial(layer, SCANNED, "FLOAT_VECTOR", "POINT")), seen)
    (kept,) = yield "Reducing", partial(reduced, full.points, full.faces, build.rest, [most], [np.repeat(is_new, 3)])
    maps = yield "Baking", partial(baked_maps, full, kept.faces, build.rest, bumps, cloud)

    made = reduced_object(skins, kept, with_look=False)
    made.data[BUDGET] = build.settings.triangles
    made.data.uv_layers.new(name=UV, do_init=False)
    attributes.write(made.data, UV, "FLOAT2", "CORNER", maps.uvs)
    flat = attributes.srgb_to_linear(np.array(palette.paint(next(filter(None, materials), None)).flat) / 255)
    made.data.materials.append(baked_material(name, maps.colour or flat, maps.normal))
    _replace(skins, made)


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
