"""A Surface as a Blender object. A cloud is a mesh of vertices alone, since only meshes can be skinned."""

from collections.abc import Callable

import bpy
import numpy as np

from ..core.model.arrays import Bytes, Floats
from ..core.model.surface import Surface
from . import attributes
from .nodes import add_node
from .rigs import DOTS_MODIFIER
from .versions import empty_shader_tree

COLOUR = "Color"
UV = "UVMap"
MISSING = "volpose_missing"  # on a mesh: the files that its scan named, and that no image stands for
MATTE = {"Roughness": 1.0, "Metallic": 0.0, "Specular IOR Level": 0.0}  # a scan's colours hold its highlights already
DOT_RADIUS = 0.8  # of the spacing between points, which just closes the gaps
SPACING_PROBES = 100_000

# Turns a node tree and the socket that holds the surface's colour, if it has one, into a shader socket.
Shading = Callable[[bpy.types.NodeTree, bpy.types.NodeSocket | None], bpy.types.NodeSocket]


def surface_object(name: str, surface: Surface, shading: Shading) -> bpy.types.Object:
    """An object in no scene yet."""
    mesh = bpy.data.meshes.new(name)
    fill_mesh(mesh, surface)
    for image in (None, *(surface.textures.images if surface.textures else ())):
        mesh.materials.append(_material(name, shading, image, "" if surface.colours is None else COLOUR))
    return bpy.data.objects.new(name, mesh)


def fill_mesh(mesh: bpy.types.Mesh, surface: Surface) -> None:
    """The mesh must be empty."""
    mesh.vertices.add(len(surface.points))
    attributes.write(mesh, "position", "FLOAT_VECTOR", "POINT", surface.points)
    if surface.faces is not None:
        mesh.loops.add(surface.faces.size)
        mesh.polygons.add(len(surface.faces))
        attributes.write(mesh, ".corner_vert", "INT", "CORNER", surface.faces)
        mesh.polygons.foreach_set("loop_start", np.arange(0, surface.faces.size, 3, dtype=np.int32))
    mesh.update(calc_edges=surface.faces is not None)
    if surface.colours is not None:
        attributes.write(mesh, COLOUR, "BYTE_COLOR", "POINT", attributes.opaque_floats(surface.colours))
        mesh.color_attributes.active_color_name = mesh.color_attributes.default_color_name = COLOUR
    if surface.textures is not None:
        mesh.uv_layers.new(name=UV, do_init=False)
        attributes.write(mesh, UV, "FLOAT2", "CORNER", surface.textures.uvs)
        attributes.write(mesh, "material_index", "INT", "FACE", surface.textures.face_image + 1)


def _material(name: str, shading: Shading, pixels: Bytes | None, attribute: str) -> bpy.types.Material:
    material = bpy.data.materials.new(name)
    tree = empty_shader_tree(material)
    colour = None
    if pixels is not None:
        image = bpy.data.images.new(name, pixels.shape[1], pixels.shape[0])
        image.pixels.foreach_set(attributes.opaque_floats(pixels).ravel())
        colour = add_node(tree, "ShaderNodeTexImage", image=image).outputs["Color"]
    elif attribute:
        colour = add_node(tree, "ShaderNodeAttribute", attribute_name=attribute).outputs["Color"]
    add_node(tree, "ShaderNodeOutputMaterial", {"Surface": shading(tree, colour)})
    return material


def baked_material(name: str, colour: bytes | Floats, normal: bytes | None) -> bpy.types.Material:
    """From a JPEG file or one linear colour, and a PNG file."""
    material = bpy.data.materials.new(name)
    tree, inputs = empty_shader_tree(material), dict[str, object](MATTE)

    def picture(role: str, data: bytes, suffix: str) -> bpy.types.Node:
        image = bpy.data.images.new(f"{name} {role}", 1, 1)
        image.pack(data=data, data_len=len(data))
        image.source, image.filepath_raw = "FILE", f"//{bpy.path.clean_name(image.name)}{suffix}"
        image.colorspace_settings.is_data = role == "Normal"
        return add_node(tree, "ShaderNodeTexImage", image=image).outputs["Color"]

    inputs["Base Color"] = picture("Colour", colour, ".jpg") if isinstance(colour, bytes) else (*colour[:3], 1)
    if normal is not None:
        inputs["Normal"] = add_node(tree, "ShaderNodeNormalMap", {"Color": picture("Normal", normal, ".png")}).outputs[
            0
        ]
    shader = add_node(tree, "ShaderNodeBsdfPrincipled", inputs)
    add_node(tree, "ShaderNodeOutputMaterial", {"Surface": shader.outputs[0]})
    return material


def add_dots(cloud: bpy.types.Object, material: bpy.types.Material, spacing: float) -> None:
    """Vertices alone are never rendered, so a modifier shows points that lie about `spacing` apart."""
    tree = bpy.data.node_groups.new("VolPose Points", "GeometryNodeTree")
    for side in ("INPUT", "OUTPUT"):
        tree.interface.new_socket("Geometry", in_out=side, socket_type="NodeSocketGeometry")
    tree.interface.new_socket("Radius", socket_type="NodeSocketFloat").default_value = DOT_RADIUS * spacing
    given = add_node(tree, "NodeGroupInput").outputs
    dots = add_node(tree, "GeometryNodeMeshToPoints", {"Mesh": given["Geometry"], "Radius": given["Radius"]})
    coloured = add_node(tree, "GeometryNodeSetMaterial", {"Geometry": dots.outputs[0], "Material": material})
    add_node(tree, "NodeGroupOutput", {0: coloured.outputs[0]})
    cloud.modifiers.new(DOTS_MODIFIER, "NODES").node_group = tree


def lighten_dots(cloud: bpy.types.Object) -> None:
    """Give the dots only places and colours. Otherwise each vertex group is copied to them, on every frame."""
    tree = cloud.modifiers[DOTS_MODIFIER].node_group
    given, dots = (next(n for n in tree.nodes if n.type == kind) for kind in ("GROUP_INPUT", "MESH_TO_POINTS"))
    mesh, radius, shown = given.outputs["Geometry"], given.outputs["Radius"], dots.outputs[0].links[0].to_socket
    tree.nodes.remove(dots)
    index = add_node(tree, "GeometryNodeInputIndex").outputs[0]

    def sampled(kind: str, field: bpy.types.NodeSocket) -> bpy.types.NodeSocket:
        inputs = {"Geometry": mesh, "Value": field, "Index": index}
        return add_node(tree, "GeometryNodeSampleIndex", inputs, data_type=kind).outputs["Value"]

    count = add_node(tree, "GeometryNodeAttributeDomainSize", {"Geometry": mesh}).outputs["Point Count"]
    places = sampled("FLOAT_VECTOR", add_node(tree, "GeometryNodeInputPosition").outputs[0])
    dots = add_node(tree, "GeometryNodePoints", {"Count": count, "Position": places, "Radius": radius})
    if COLOUR in cloud.data.attributes:
        named = add_node(tree, "GeometryNodeInputNamedAttribute", {"Name": COLOUR}, data_type="FLOAT_COLOR")
        inputs = {"Geometry": dots.outputs[0], "Name": COLOUR, "Value": sampled("FLOAT_COLOR", named.outputs[0])}
        dots = add_node(tree, "GeometryNodeStoreNamedAttribute", inputs, data_type="FLOAT_COLOR")
    tree.links.new(dots.outputs[0], shown)


def show_cloud(cloud: bpy.types.Object) -> None:
    """Make a mesh of vertices alone visible, in its own colours."""
    from ..core.geometry.point_cloud import point_spacing, sample

    mesh = cloud.data
    points = attributes.positions(mesh)
    points = points if np.isfinite(points.sum()) else points[np.isfinite(points).all(axis=1)]
    if len(points) < 2:
        return
    probes = sample(Surface(points), SPACING_PROBES).points
    if not mesh.materials:
        colours = mesh.color_attributes[0].name if mesh.color_attributes else ""
        mesh.materials.append(_material(cloud.name, _unlit, None, colours))
    add_dots(cloud, mesh.materials[0], point_spacing(probes) * np.sqrt(len(probes) / len(points)))


def _lit(tree: bpy.types.NodeTree, colour: bpy.types.NodeSocket | None) -> bpy.types.NodeSocket:
    return add_node(tree, "ShaderNodeBsdfPrincipled", MATTE | ({"Base Color": colour} if colour else {})).outputs[0]


def _unlit(tree: bpy.types.NodeTree, colour: bpy.types.NodeSocket | None) -> bpy.types.NodeSocket:
    """Each point is a ball, whose colour any light would speckle."""
    return add_node(tree, "ShaderNodeEmission", {"Color": colour}).outputs[0] if colour else _lit(tree, None)


def add_scan(name: str, surface: Surface) -> bpy.types.Object:
    """The surface in the active collection, in its own colours."""
    scan = surface_object(name, surface, _unlit if surface.faces is None else _lit)
    if surface.faces is None:
        show_cloud(scan)
    else:
        scan.data.validate()
        scan.data.shade_smooth()
    for material in scan.data.materials:
        for node in material.node_tree.nodes:
            if node.type == "TEX_IMAGE":
                node.image.pack()
    if surface.missing:
        scan.data[MISSING] = surface.missing
    bpy.context.collection.objects.link(scan)
    return scan
