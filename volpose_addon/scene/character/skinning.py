"""Binding mesh objects: their weights, their separated limbs and their shape at rest."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial

import bmesh
import bpy
import numpy as np
from scipy.spatial import KDTree

from ...core.geometry.vertex_colours import vertex_colours
from ...core.model.arrays import Floats, Indices, Mask
from ...core.model.kinematics import transform
from ...core.model.skeleton import UP, Joints
from ...core.model.surface import Surface
from ...core.skinning.binding import Binding, bind
from ...core.skinning.rest_pose import absent_soles, blend_between, unposed
from ...core.skinning.split_fused_limbs import separate
from ...core.skinning.weights import Weights
from ...core.surface.completion.weighting import Anchors, bind_completed
from .. import attributes
from ..characters import ANCHOR, ANCHOR_PULL, CAP, PLACED, REBUILT, SCANNED, SOURCE
from ..materials import Palette
from ..mesh_extraction import read_meshes
from ..triangles import by_triangle, corner_vertices, triangle_polygons
from .skin_build import SkinBuild, Steps
from .vertex_groups import read_groups, sign_groups, write_groups

STRAY_SHARE = 0.002  # of a cloud: so few points are noise, and no object
LONG_WEB = 0.3  # metres on an adult: shorter ones are creases, which binding again leaves alone
SCULPTED = 1e-5  # metres


def scanned_surface(skins: Sequence[bpy.types.Object]) -> Surface:
    """The skins as they were scanned, as one surface. It is a cloud if most of its points are on no face."""
    points = [_scanned(skin.data) for skin in skins]
    starts = np.cumsum([0, *map(len, points)]).tolist()
    faces = np.concatenate([_triangles(skin.data)[0] + start for skin, start in zip(skins, starts, strict=False)])
    on_faces = sum(len(skin.data.vertices) for skin in skins if skin.data.polygons)
    return Surface(np.concatenate(points), None, faces if 2 * on_faces > starts[-1] else None)


def bind_skins(build: SkinBuild) -> Steps[None]:
    """Weight the skins, and take them to the rest pose, which is lifted until the feet stand at zero.

    A new skin loses its scenery, and may be left empty.
    """
    skins, joints, rest, groups, before = build.skins, build.joints, build.rest, build.groups, build.before
    binding = build.binding or (yield "Weighting", _weighting(build))
    build.notes += left_out(skins, binding.scenery)
    start, shapes, soles = 0, [], [absent_soles(rest)]
    for skin in skins:
        mesh, points = skin.data, _scanned(skin.data)
        mine = slice(start, start := start + len(points))
        free, whole = _round_painted(skin, binding.weights[mine], joints, groups, build.own_groups)
        was_bound = SCANNED in mesh.attributes
        kept = ~binding.scenery[mine] | was_bound
        _cut(mesh, points, whole, joints, kept, parting=build.binding is None and not build.proxy.is_doll)
        write_groups(skin, free[kept], groups)
        attributes.write(mesh, SCANNED, "FLOAT_VECTOR", "POINT", points[kept])
        sign_groups(skin, free[kept].matrix if whole is free else read_groups(skin, groups))
        shapes.append(unposed(points[kept], whole[kept], joints, rest))
        if mesh.shape_keys and not (was_bound and (before is None or before[0].names != joints.names)):
            _turn_shape_keys(mesh, whole[kept], (joints, rest), before if was_bound else None)
        soles.append(_lowest(shapes[-1], whole[kept], rest))
    lift = -min(soles) * UP if not build.is_export and np.isfinite(min(soles)) else np.zeros(3)
    for skin, shape in zip(skins, shapes, strict=True):
        _reshape(skin.data, shape + lift)
    build.rest = replace(rest, positions=rest.positions + lift, tails=rest.tails + lift)


def _weighting(build: SkinBuild) -> Callable[[], Binding]:
    surface, meshes = scanned_surface(build.skins), [skin.data for skin in build.skins]
    # Hair and capes that are fused to the body are told by their colour.
    surface = replace(surface, colours=vertex_colours(read_meshes(build.skins, Palette().paint)))
    body = build.joints, build.proxy, build.settings.influences
    if surface.faces is None or not any(ANCHOR in mesh.attributes for mesh in meshes):
        return partial(bind, surface, *body)
    rebuilt = np.concatenate([_flags(mesh, REBUILT)[_triangles(mesh)[1]] for mesh in meshes])
    places, pulls = np.zeros((len(surface.points), 3), np.float32), np.zeros(len(surface.points), np.float32)
    for mesh, end in zip(meshes, np.cumsum([len(mesh.vertices) for mesh in meshes]), strict=True):
        if ANCHOR in mesh.attributes and ANCHOR_PULL in mesh.attributes:
            places[end - len(mesh.vertices) : end] = attributes.read(mesh.attributes[ANCHOR].data, "vector", 3)
            pulls[end - len(mesh.vertices) : end] = attributes.read(mesh.attributes[ANCHOR_PULL].data, "value")
    return partial(bind_completed, surface, rebuilt, Anchors(places, pulls), *body)


def _flags(mesh: bpy.types.Mesh, name: str) -> Mask:
    """Of each polygon."""
    layer = mesh.attributes.get(name)
    if layer is None or layer.domain != "FACE" or layer.data_type not in ("BOOLEAN", "INT"):
        return np.zeros(len(mesh.polygons), bool)
    return attributes.read(layer.data, "value", dtype=bool if layer.data_type == "BOOLEAN" else np.int32) > 0


def left_out(skins: Sequence[bpy.types.Object], scenery: Mask) -> list[str]:
    """A note that names the scenery, if there is any."""
    parts, starts = [], np.cumsum([len(skin.data.vertices) for skin in skins])
    for skin, own in zip(skins, np.split(scenery, starts), strict=False):
        if SOURCE in skin and own.all():
            parts.append(f"'{skin[SOURCE]}'")
        elif SOURCE in skin and own.mean() > (0 if skin.data.polygons else STRAY_SHARE):
            parts.append(f"{own.sum():,} of the {len(own):,} points of '{skin[SOURCE]}'")
    return [f"Left out of the skin, as no part of the person: {', '.join(parts)}."] if parts else []


def keep_sculpting(skin: bpy.types.Object, joints: Joints, rest: Joints, groups: Sequence[str]) -> None:
    """Carry what the artist has changed or added at rest into the scanned pose, from which it is bound again."""
    mesh = skin.data
    points = attributes.positions(mesh)
    changed = np.abs(points - attributes.read(mesh.attributes[PLACED].data, "vector", 3)).max(axis=1) > SCULPTED
    if not changed.any():
        return
    table = read_groups(skin, groups)
    weighted = np.flatnonzero(table.sum(axis=1) > 0)
    if len(weighted):
        weights = Weights.of(table[weighted[KDTree(points[weighted]).query(points[changed])[1]]].toarray(), len(groups))
        scanned = _scanned(mesh)
        scanned[changed] = transform(blend_between(weights, rest, joints), points[changed])
        attributes.write(mesh, SCANNED, "FLOAT_VECTOR", "POINT", scanned)


def _scanned(mesh: bpy.types.Mesh) -> Floats:
    found = mesh.attributes.get(SCANNED)
    return attributes.read(found.data, "vector", 3) if found else attributes.positions(mesh)


def _triangles(mesh: bpy.types.Mesh) -> tuple[Indices, Indices]:
    """The scan's own (n, 3) triangles, and the polygon of each."""
    triangles = by_triangle(mesh, corner_vertices(mesh))
    polygons = triangle_polygons(mesh)
    own = ~_flags(mesh, CAP)[polygons]
    return triangles[own], polygons[own]


def _round_painted(
    skin: bpy.types.Object, weights: Weights, joints: Joints, groups: Sequence[str], own_groups: Mapping[str, int]
) -> tuple[Weights, Weights]:
    """The weights that are ours to write, and those together with the artist's."""
    locked = {
        group.name: groups.index(group.name)
        for group in skin.vertex_groups
        if group.lock_weight and group.name in groups
    }
    carriers = locked | {name: joint for name, joint in own_groups.items() if name in skin.vertex_groups}
    if not carriers:
        return weights, weights
    painted, heirs = read_groups(skin, list(carriers)).toarray(), np.arange(len(groups))
    spare = next((joint for joint in heirs if joint not in locked.values()), 0)
    for joint in sorted(locked.values()):
        heirs[joint] = heirs[joints.parents[joint]] if joint else spare
    free = weights.around(painted, heirs)
    return free, free.plus(painted, np.array(list(carriers.values())))


def _cut(mesh: bpy.types.Mesh, points: Floats, weights: Weights, joints: Joints, kept: Mask, parting: bool) -> None:
    """Remove the vertices that are not kept. With `parting`, separate the limbs that corrected joints show fused."""
    if kept.all() and not parting:
        return
    triangles, polygons = _triangles(mesh)
    whole = kept[triangles].all(axis=1) & ~_flags(mesh, REBUILT)[polygons] & parting
    separation = separate(
        points, triangles[whole], weights, joints, polygons[whole], LONG_WEB * (SCANNED in mesh.attributes)
    )
    if kept.all() and not separation.webs.any():
        return
    edited = bmesh.new()
    edited.from_mesh(mesh)
    is_cap = edited.faces.layers.int.get(CAP) or edited.faces.layers.int.new(CAP)
    edited.verts.ensure_lookup_table()
    edited.faces.ensure_lookup_table()
    webs = [edited.faces[index] for index in np.unique(polygons[whole][separation.webs]).tolist()]
    dropped = [edited.verts[index] for index in np.flatnonzero(~kept).tolist()]
    for corners in [[edited.verts[index] for index in cap] for cap in separation.caps.tolist()]:
        if len(set(corners)) == 3 and edited.faces.get(corners) is None:
            _add_cap(edited, corners)[is_cap] = 1
    edges = {edge for web in webs for edge in web.edges}
    for web in webs:
        edited.faces.remove(web)
    for edge in edges:
        if edge.is_wire:
            edited.edges.remove(edge)
    bmesh.ops.delete(edited, geom=dropped, context="VERTS")
    edited.to_mesh(mesh)
    edited.free()


def _add_cap(edited: bmesh.types.BMesh, corners: list[bmesh.types.BMVert]) -> bmesh.types.BMFace:
    """The scan never saw this face, so it takes the colour of its rim."""
    rim = [corner.link_loops[0] for corner in corners]
    cap, layers = edited.faces.new(corners, rim[0].face), edited.loops.layers
    for loop, beside in zip(cap.loops, rim, strict=True):
        for layer in (*layers.color.values(), *layers.float_color.values()):
            loop[layer] = beside[layer]
        for layer in layers.uv.values():
            loop[layer].uv = rim[0][layer].uv  # the corners may lie on different islands of the texture
    return cap


def _lowest(points: Floats, weights: Weights, rest: Joints) -> float:
    """Of the body, since a prop may hang below the feet. A lone stray point is not the sole."""
    in_hand = np.array([name.endswith("wrist") for name in rest.names])[weights.bones[:, 0]]
    heights = points[~in_hand, 2]
    return float(np.partition(heights, len(heights) // 5000)[len(heights) // 5000]) if len(heights) else np.inf


def _turn_shape_keys(
    mesh: bpy.types.Mesh, weights: Weights, now: tuple[Joints, Joints], before: tuple[Joints, Joints] | None
) -> None:
    """A key's offsets turn with the skin into the rest pose, so that they look the same in the scanned one."""
    basis = attributes.read(mesh.shape_keys.reference_key.data, "co", 3)
    for shape in mesh.shape_keys.key_blocks[1:]:
        places = attributes.read(shape.data, "co", 3)
        moved = np.flatnonzero((places != basis).any(axis=1))
        offsets, own = (places - basis)[moved], weights[moved]
        if before and len(moved):
            offsets = np.einsum("nab,nb->na", blend_between(own, before[1], before[0])[..., :3], offsets)
        if len(moved):
            places[moved] = basis[moved] + unposed(offsets, own, *now) - unposed(0 * offsets, own, *now)
            shape.data.foreach_set("co", places.ravel())


def _reshape(mesh: bpy.types.Mesh, points: Floats) -> None:
    shifts = (points - attributes.positions(mesh)).astype(np.float32)
    for shape in mesh.shape_keys.key_blocks if mesh.shape_keys else ():
        shape.data.foreach_set("co", (attributes.read(shape.data, "co", 3) + shifts).ravel())
    for name in ("position", PLACED):
        attributes.write(mesh, name, "FLOAT_VECTOR", "POINT", points)
    mesh.update()
