"""The stages of skinning that make props and furniture objects of their own, and put each prop on its bone."""

from functools import partial

import bmesh
import bpy
import numpy as np
from mathutils import Matrix

from ...core.geometry.graphs import WELD
from ...core.geometry.point_cloud import Cloud, sample
from ...core.geometry.transforms import moved
from ...core.geometry.vertex_colours import vertex_colours
from ...core.model.arrays import Floats, Mask
from ...core.model.skeleton import Joints
from ...core.model.surface import Surface
from ...core.skinning.known_props import find_with_known
from ...core.skinning.presets import PRESETS
from ...core.skinning.props import Prop, refined_by_colour
from ...core.skinning.proxy_body import body_size
from ...core.surface.prop_meshes import ball_mesh, prop_mesh
from .. import attributes, characters
from ..characters import FURNITURE, PROP, RECORD, SOURCE
from ..mesh_extraction import read_surface
from ..objects import add_scan
from .bones import PROPS, extra_groups, set_prop_bone
from .cloud_mesh import cloud_of
from .skin_build import SkinBuild, Steps
from .skinning import scanned_surface

BALL_SAMPLES = 300_000
FEWEST_POINTS = 100  # of a cloud: fewer make no mesh


def part_props(build: SkinBuild) -> Steps[None]:
    """New skins lose whatever is not the person. It is left in `build.props`, as it was scanned."""
    if build.is_export or build.before is not None:
        return
    skins, whole, size = list(build.skins), scanned_surface(build.skins), body_size(build.joints)
    found: list[Prop] = yield (
        "Looking for props",
        partial(find_with_known, whole, build.joints, build.proxy, build.known_props),
    )
    found = [prop for prop in found if f"{prop.side}_wrist" not in build.joints.skeleton.absent]
    if not found:
        return
    starts, surfaces = np.cumsum([len(skin.data.vertices) for skin in skins])[:-1], []
    if not all(prop.is_whole for prop in found) or not all(skin.data.polygons for skin in skins):
        surfaces = [read_surface([skin]) if skin.data.polygons else cloud_of([skin]) for skin in skins]
    taken = np.zeros(len(whole.points), bool)
    for prop in found:
        if len(prop.doubtful):
            colours = np.concatenate([vertex_colours(surface) for surface in surfaces])
            prop = yield "Parting the props", partial(refined_by_colour, prop, whole, colours, size)
        owns = np.split(prop.points & ~taken, starts)
        if prop.sphere and not prop.is_whole:
            person = whole.points[~prop.points]
            mesh = yield "Closing the ball", partial(ball_mesh, prop.sphere, _samples(surfaces, owns), person)
            made = [add_scan("Ball", mesh)]
        elif sum(own.sum() for skin, own in zip(skins, owns, strict=True) if not skin.data.polygons) > FEWEST_POINTS:
            cloud = _samples(surfaces, owns)
            mesh = yield "Meshing a prop", partial(prop_mesh, Surface(cloud.points, cloud.colours), size)
            made = [add_scan("Prop", mesh)]
        else:
            made = [_copy(skin, own) for skin, own in zip(skins, owns, strict=True) if own.any() and skin.data.polygons]
        for each in made:
            if not prop.is_whole and not prop.sphere:
                _close_holes(each.data)
            kind = "Ball" if prop.sphere else "Prop" if prop.side else "Furniture"
            each.name = each.data.name = f"{build.name} {kind}"
            each[PROP] = f"{prop.side}_prop" if prop.side else FURNITURE
            build.props.append(each)
        taken |= prop.points
    for skin, own in zip(skins, np.split(taken, starts), strict=True):
        _remove_vertices(skin.data, own)
    emptied = [skin for skin in skins if not skin.data.vertices]
    build.skins = [skin for skin in skins if skin not in emptied]
    bpy.data.batch_remove([*emptied, *(skin.data for skin in emptied)])


def place_props(build: SkinBuild) -> Steps[None]:
    """Each prop goes to the rest pose with its hand. Furniture stays where it was scanned."""
    yield from ()
    if build.is_export:
        return
    character, old = build.character, characters.props_of(build.character)
    for made in build.props:
        characters.move_to(made, character.users_collection[0])
    furniture = [made for made in build.props if made[PROP] == FURNITURE]
    for made in furniture:
        made.matrix_world = character.matrix_world
    if furniture:
        character[RECORD][FURNITURE] = {str(number): made for number, made in enumerate(furniture)}
    for name, wrist in PROPS.items():
        new, bone = [made for made in build.props if made[PROP] == name], characters.joint_bones(character).get(name)
        move = _move(wrist, build.joints, build.rest)
        if new and (known := next((each for each in build.known_props if name == f"{each.side}_prop"), None)):
            move, head = move @ known.to_hand, known.centre
        elif new:
            points = np.vstack([attributes.positions(made.data) for made in new])
            head = (points.min(axis=0) + points.max(axis=0)) / 2
        elif bone and build.before:
            move, head = move @ _move(wrist, build.before[1], build.before[0]), np.array(bone.head_local)
        else:
            continue
        set_prop_bone(character, name, moved(move, head[None], precise=True)[0], PRESETS[build.settings.preset])
        for prop in new or [prop for prop in old if prop[PROP] == name and prop.data.is_editable]:
            prop.data.transform(prop.matrix_local.inverted_safe() @ Matrix(move) @ prop.matrix_local, shape_keys=True)
            prop.data.update()
        for prop in new:
            group = prop.vertex_groups.new(name=extra_groups(character, [name])[name])
            group.add(range(len(prop.data.vertices)), 1, "REPLACE")
            characters.attach(prop, characters.deformer(character))


def _move(joint: str, before: Joints, after: Joints) -> Floats:
    """(4, 4): what takes a joint's bone from one pose to another."""
    first, second, move = before.names.index(joint), after.names.index(joint), np.eye(4)
    move[:3, :3] = after.rotations[second] @ before.rotations[first].T
    move[:3, 3] = after.positions[second] - move[:3, :3] @ before.positions[first]
    return move


def _samples(surfaces: list[Surface], owns: list[Mask]) -> Cloud:
    """Of the chosen points of clouds, and of the faces between those of meshes."""
    parts = []
    for surface, own in zip(surfaces, owns, strict=True):
        if surface.faces is None:
            parts.append(Cloud(surface.points, surface.colours).where(own))
        elif (faces := own[surface.faces].all(axis=1)).any():
            parts.append(sample(surface.with_faces(faces), BALL_SAMPLES if surface.textures else BALL_SAMPLES // 10))
    parts = [part for part in parts if len(part.points)]
    colours = [part.colours for part in parts if part.colours is not None]
    points = np.concatenate([part.points for part in parts])
    return Cloud(points, np.concatenate(colours) if len(colours) == len(parts) else None)


def _copy(skin: bpy.types.Object, own: Mask) -> bpy.types.Object:
    """With the scan's own UVs and materials."""
    copy = skin.copy()
    copy.data, copy.hide_viewport = skin.data.copy(), False
    copy.pop(SOURCE, None)
    copy.shape_key_clear()
    bpy.context.collection.objects.link(copy)
    _remove_vertices(copy.data, ~own)
    return copy


def _remove_vertices(mesh: bpy.types.Mesh, chosen: Mask) -> None:
    """And, of a mesh, whatever that leaves without a face."""
    if not chosen.any():
        return
    edited = bmesh.new()
    edited.from_mesh(mesh)
    edited.verts.ensure_lookup_table()
    bmesh.ops.delete(edited, geom=[edited.verts[index] for index in np.flatnonzero(chosen).tolist()], context="VERTS")
    if mesh.polygons:
        bmesh.ops.delete(edited, geom=[edge for edge in edited.edges if edge.is_wire], context="EDGES")
        bmesh.ops.delete(edited, geom=[vertex for vertex in edited.verts if not vertex.link_edges], context="VERTS")
    edited.to_mesh(mesh)
    edited.free()


def _close_holes(mesh: bpy.types.Mesh) -> None:
    """Where the person hid it. Each hole takes one colour, from its rim."""
    edited = bmesh.new()
    edited.from_mesh(mesh)
    bmesh.ops.remove_doubles(edited, verts=[vertex for vertex in edited.verts if vertex.is_boundary], dist=WELD)
    # A rim that touches itself would not be filled.
    while pinched := [v for v in edited.verts if sum(edge.is_boundary for edge in v.link_edges) > 2]:
        bmesh.ops.delete(edited, geom=list({face for vertex in pinched for face in vertex.link_faces}), context="FACES")
    caps = bmesh.ops.holes_fill(edited, edges=[edge for edge in edited.edges if edge.is_boundary], sides=0)["faces"]
    for cap in caps:
        rim = cap.loops[0].link_loop_radial_next
        cap.material_index, cap.smooth = rim.face.material_index, False
        for layer in edited.loops.layers.uv.values():
            for loop in cap.loops:
                loop[layer].uv = rim.link_loop_prev[layer].uv
        for layer in (*edited.verts.layers.color.values(), *edited.verts.layers.float_color.values()):
            usual = np.median([vertex[layer] for vertex in cap.verts], axis=0)
            for vertex in cap.verts:
                vertex[layer] = usual
    bmesh.ops.triangulate(edited, faces=caps)
    edited.to_mesh(mesh)
    edited.free()
