"""A mesh of fewer triangles on some of the skins' own vertices, which keep their weights, shape keys and attributes."""

from collections.abc import Callable, Sequence
from functools import partial

import bpy
import numpy as np
from scipy import sparse

from ...core.geometry.decimation import Decimated
from ...core.geometry.half_edges import compacted
from ...core.model.arrays import Indices
from ...core.model.surface import Surface
from .. import attributes
from ..objects import fill_mesh
from ..triangles import triangle_corners, triangle_polygons
from ..versions import assign_action
from .vertex_groups import add_weights, read_groups

_NOT_CARRIED = ("position", "sharp_face", "custom_normal")
_KEY_FIELDS = ("slider_min", "slider_max", "slider_min", "value", "mute", "vertex_group")  # each limit bounds the other


def gathered(
    skins: Sequence[bpy.types.Object], read: Callable[[bpy.types.Mesh], np.ndarray], counted: str = ""
) -> np.ndarray:
    """An array from each skin, joined. Numbers of the elements `counted`, such as "vertices", run on."""
    if len(skins) == 1:
        return read(skins[0].data)
    starts = np.cumsum([0, *(len(getattr(skin.data, counted)) if counted else 0 for skin in skins)]).tolist()
    return np.concatenate([read(s.data) + n if n else read(s.data) for s, n in zip(skins, starts, strict=False)])


def layer(name: str, kind: str, domain: str, mesh: bpy.types.Mesh) -> np.ndarray:
    """An attribute's values, or zeros where the mesh lacks it."""
    found = mesh.attributes.get(name)
    if found and (found.data_type, found.domain) == (kind, domain):
        return attributes.values_of(found)
    count = len({"POINT": mesh.vertices, "FACE": mesh.polygons, "CORNER": mesh.loops}[domain])
    _, width, dtype = attributes.LAYOUTS[kind]
    return np.zeros((count, width) if width > 1 else count, dtype)


def reduced_object(skins: Sequence[bpy.types.Object], kept: Decimated, with_look: bool) -> bpy.types.Object:
    """In no scene. `kept` numbers the skins' vertices and triangles in a row.

    Their materials, UVs and colours come along only `with_look`, which is for a single skin.
    """
    points = gathered(skins, attributes.positions)
    used, faces = compacted(kept.faces, len(points))
    mesh = bpy.data.meshes.new("Reduced")
    fill_mesh(mesh, Surface(points[used], None, faces))
    mesh.shade_smooth()
    rows = {"POINT": used, "FACE": gathered(skins, triangle_polygons, "polygons")[kept.origins]}
    if with_look:
        rows["CORNER"] = triangle_corners(skins[0].data).ravel()[kept.wedges.ravel()]
    layers = {each.name: (each.data_type, each.domain) for skin in skins for each in skin.data.attributes}
    for name, (kind, domain) in layers.items():
        is_ours = name not in _NOT_CARRIED and (not name.startswith(".") or name.startswith(".volpose"))
        is_look = kind.endswith("COLOR") or name == "material_index"
        if is_ours and kind in attributes.LAYOUTS and domain in rows and (with_look or not is_look):
            attributes.write(
                mesh, name, kind, domain, gathered(skins, partial(layer, name, kind, domain))[rows[domain]]
            )
    if with_look:
        _copy_look(skins[0], mesh)
    made = bpy.data.objects.new("Reduced", mesh)
    _copy_groups(skins, used, made)
    _copy_shape_keys(skins, used, made)
    return made


def _copy_look(skin: bpy.types.Object, mesh: bpy.types.Mesh) -> None:
    for slot in skin.material_slots:
        mesh.materials.append(slot.material)
    for uvs in skin.data.uv_layers:
        if uvs.active_render:
            mesh.uv_layers[uvs.name].active_render = True
        if uvs.active:
            mesh.uv_layers.active = mesh.uv_layers[uvs.name]
    for role in ("active_color_name", "default_color_name"):
        if name := getattr(skin.data.color_attributes, role):
            setattr(mesh.color_attributes, role, name)


def _copy_groups(skins: Sequence[bpy.types.Object], used: Indices, made: bpy.types.Object) -> None:
    locks = {group.name: group.lock_weight for skin in skins for group in skin.vertex_groups}
    starts = np.cumsum([0, *(len(skin.data.vertices) for skin in skins)])
    parts = zip(skins, starts, np.split(used, np.searchsorted(used, starts[1:-1])), strict=False)
    table = sparse.vstack([read_groups(skin, list(locks), own - start) for skin, start, own in parts]).tocoo()
    add_weights([made.vertex_groups.new(name=name) for name in locks], table.row, table.col, table.data)
    for group in made.vertex_groups:
        group.lock_weight = locks[group.name]


def _copy_shape_keys(skins: Sequence[bpy.types.Object], used: Indices, made: bpy.types.Object) -> None:
    holders = [skin.data.shape_keys for skin in skins if skin.data.shape_keys]
    if not holders:
        return

    def places(name: str, mesh: bpy.types.Mesh) -> np.ndarray:
        key = mesh.shape_keys and mesh.shape_keys.key_blocks.get(name)
        return attributes.read(key.data, "co", 3) if key else attributes.positions(mesh)

    basis = made.shape_key_add(name=holders[0].reference_key.name, from_mix=False)
    keys = {key.name: key for holder in holders for key in holder.key_blocks[1:]}
    copies = {name: made.shape_key_add(name=name, from_mix=False) for name in keys}
    for name, copy in copies.items():
        copy.data.foreach_set("co", gathered(skins, partial(places, name))[used].ravel())
        copy.relative_key = copies.get(keys[name].relative_key.name, basis)
        for field in _KEY_FIELDS:
            setattr(copy, field, getattr(keys[name], field))
    for animation in (holder.animation_data for holder in holders if holder.animation_data):
        assign_action(made.data.shape_keys, animation.action)
        for driver in animation.drivers:
            made.data.shape_keys.animation_data.drivers.from_existing(src_driver=driver)
