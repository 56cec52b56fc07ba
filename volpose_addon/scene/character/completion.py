"""The stage of skinning that rebuilds what the scanner never saw."""

from functools import partial

import bpy
import numpy as np

from ...core.model.arrays import Bytes, Indices, Mask
from ...core.model.memory import release_memory
from ...core.model.surface import Surface
from ...core.surface.completion.pipeline import Patch, complete
from ...core.surface.completion.weighting import rows_of
from .. import attributes
from ..characters import ANCHOR, ANCHOR_PULL, REBUILT, SCANNED
from ..materials import Palette, colour_sockets, upstream
from ..mesh_extraction import read_meshes
from ..objects import UV
from ..triangles import triangle_polygons
from ..versions import shader_tree
from .mesh_editing import Edit, apply_edit, write_last
from .skin_build import SkinBuild, Steps
from .skinning import left_out


def complete_skins(build: SkinBuild) -> Steps[None]:
    """New meshes lose their scenery and the bridges between their limbs, and get the surface that they lack."""
    skins = build.skins
    if not skins or any(SCANNED in skin.data.attributes or not skin.data.polygons for skin in skins):
        return
    surface = read_meshes(skins, Palette().paint)
    polygons = [triangle_polygons(skin.data) for skin in skins]
    starts = np.cumsum([0, *(len(skin.data.polygons) for skin in skins)]).tolist()
    owners = np.concatenate([own + start for own, start in zip(polygons, starts, strict=False)])
    cloud = build.meshed[1] if build.meshed and skins == [build.meshed[0]] else None
    work = partial(complete, surface, build.joints, build.proxy, build.settings.influences)
    done = yield "Completing", partial(work, owners if len(owners) > starts[-1] else None, build.other_frames, cloud)
    release_memory()
    build.binding, patch = None if done.is_fused else done.binding, done.patch
    if patch is None:
        return
    build.notes += left_out(skins, done.scenery)
    rows, first_point, first_face = [], 0, 0
    for skin, own in zip(skins, polygons, strict=True):
        points = range(first_point, first_point := first_point + len(skin.data.vertices))
        faces = range(first_face, first_face := first_face + len(own))
        rows.append(_patch_skin(skin, surface, patch, points, faces, own))
    build.binding = rows_of(done.binding, np.concatenate(rows))
    build.skins = [skin for skin in skins if skin.data.vertices]
    empty = [skin for skin in skins if not skin.data.vertices]
    bpy.data.batch_remove([*empty, *(skin.data for skin in empty)])


def _patch_skin(
    skin: bpy.types.Object, surface: Surface, patch: Patch, points: range, faces: range, polygons: Indices
) -> Indices:
    """Give a skin its share of a patch. The row in the binding of each of its vertices is returned."""
    mesh, count = skin.data, len(surface.points)
    mine = (patch.donors >= faces.start) & (patch.donors < faces.stop)
    triangles, donors = patch.faces[mine], patch.donors[mine]
    # A rim's vertex that belongs to another object is added as a new one is.
    is_own = (triangles >= points.start) & (triangles < points.stop)
    added = np.unique(triangles[~is_own])
    local = np.where(is_own, triangles - points.start, len(points) + np.searchsorted(added, triangles))
    places = np.where((added < count)[:, None], surface.points.take(added, 0, mode="clip"), 0)
    places[added >= count] = patch.points[added[added >= count] - count]
    points_kept, polygons_kept = patch.points_kept[points.start : points.stop], np.zeros(len(mesh.polygons), bool)
    polygons_kept[polygons] = patch.faces_kept[faces.start : faces.stop]
    rows = np.cumsum(np.append(patch.points_kept, np.ones(len(patch.points), bool)), dtype=np.int32) - 1
    rows = rows[np.append(points.start + np.flatnonzero(points_kept), added)]
    if points_kept.all() and polygons_kept.all() and not len(triangles):
        return rows
    apply_edit(skin, Edit(points_kept, polygons_kept, places, local, polygons[donors - faces.start]))
    if not len(triangles):
        return rows
    mesh.attributes.new(REBUILT, "BOOLEAN", "FACE")
    write_last(mesh.attributes[REBUILT], *np.ones((2, len(triangles)), bool))
    attributes.write(mesh, ANCHOR, "FLOAT_VECTOR", "POINT", patch.anchors.places[rows])
    attributes.write(mesh, ANCHOR_PULL, "FLOAT", "POINT", patch.anchors.pulls[rows])
    images = np.full(len(donors), -1) if surface.textures is None else surface.textures.face_image[donors]
    _colour(mesh, local - len(points), patch.colours[mine], images < 0)
    if patch.uvs is None or patch.image is None:
        return rows
    if not mesh.uv_layers:
        mesh.uv_layers.new(name=UV, do_init=False)
    for name in [layer.name for layer in mesh.uv_layers]:
        write_last(mesh.attributes[name], patch.uvs[mine].reshape(-1, 2), np.ones(triangles.size, bool))
    if surface.textures is None:
        _texture(mesh, np.ones(len(donors), bool), patch.image)
    elif (chosen := np.array([*(image.size > 3 for image in surface.textures.images), False])[images]).any():
        _texture(mesh, chosen, patch.image)
    return rows


def _colour(mesh: bpy.types.Mesh, triangles: Indices, colours: Bytes, chosen: Mask) -> None:
    """The chosen new faces' (n, 3, 3) colours. Their vertices are numbered from the first new one."""
    layers = mesh.color_attributes
    if not chosen.any() or not len(layers):
        return
    layer, values = layers.get(layers.default_color_name) or layers[0], attributes.opaque_floats(colours)
    if layer.data_type == "FLOAT_COLOR":
        values = attributes.srgb_to_linear(values)
    if layer.domain == "CORNER":
        write_last(layer, values.reshape(-1, 4), np.repeat(chosen, 3))
        return
    at_points, new = (
        np.zeros((triangles.max() + 1 if triangles.max() >= 0 else 0, 4)),
        (triangles >= 0) & chosen[:, None],
    )
    at_points[triangles[new]] = values[new]
    write_last(layer, at_points, at_points[:, 3] > 0)


def _texture(mesh: bpy.types.Mesh, chosen: Mask, pixels: Bytes) -> None:
    """The chosen new faces get a copy of their usual material, with this picture in place of its own."""
    if not chosen.any():
        return
    slots = attributes.read(mesh.polygons, "material_index", dtype=np.int32).clip(0, len(mesh.materials) - 1)
    new = slots[len(slots) - len(chosen) :]
    usual = mesh.materials[int(np.bincount(new[chosen]).argmax())]
    material = usual.copy()
    material.name, tree = f"{usual.name} {REBUILT}", shader_tree(material)
    assert tree is not None
    output = tree.get_output_node("ALL")
    sockets = colour_sockets(output) or [output.inputs["Surface"]]
    pictures = [node for socket in sockets for node in upstream(socket) if node.type == "TEX_IMAGE" and node.image]
    picture = pictures[0] if pictures else tree.nodes.new("ShaderNodeTexImage")
    if not pictures:
        tree.links.new(picture.outputs["Color"], sockets[0])
    old = picture.image
    for node in [node for node in tree.nodes if node.type in ("TEX_IMAGE", "NORMAL_MAP") and node != picture]:
        if node.type == "NORMAL_MAP" or node.image != old:
            tree.nodes.remove(node)
    image = bpy.data.images.new(material.name, pixels.shape[1], pixels.shape[0])
    image.pixels.foreach_set(attributes.opaque_floats(pixels).ravel())
    image.pack()
    for node in (node for node in tree.nodes if node.type == "TEX_IMAGE"):
        node.image = image
        for link in node.inputs["Vector"].links:
            tree.links.remove(link)
    new[chosen] = len(mesh.materials)
    mesh.materials.append(material)
    attributes.write(mesh, "material_index", "INT", "FACE", slots)
