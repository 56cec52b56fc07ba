import numpy as np
import pytest

from volpose_addon.core.geometry.point_cloud import sample as spread
from volpose_addon.core.model.errors import VolPoseError
from volpose_addon.core.model.surface import Surface


@pytest.fixture
def mesh_extraction(bpy):
    from volpose_addon.scene import mesh_extraction

    return mesh_extraction


@pytest.fixture
def cube(bpy):
    def add(**options):
        bpy.ops.mesh.primitive_cube_add(**options)
        return bpy.context.object

    return add


@pytest.fixture
def material(bpy):
    from volpose_addon.scene.nodes import add_node
    from volpose_addon.scene.versions import empty_shader_tree

    def make(colour):
        made = bpy.data.materials.new("test")
        tree = empty_shader_tree(made)
        if isinstance(colour, bpy.types.Image):
            colour = add_node(tree, "ShaderNodeTexImage", image=colour).outputs["Color"]
        shader = add_node(tree, "ShaderNodeBsdfPrincipled", {"Base Color": colour})
        add_node(tree, "ShaderNodeOutputMaterial", {"Surface": shader.outputs[0]})
        return made

    return make


def volume(surface):
    return np.linalg.det(surface.points[surface.faces].astype(float)).sum() / 6


def colours_on(surface):
    return {tuple(colour) for colour in spread(surface, 2000).colours.tolist()}


def test_modifiers_and_a_negative_scale_are_read_as_seen(mesh_extraction, cube):
    box = cube(location=(1, 2, 3))
    box.modifiers.new("twice", "ARRAY").count = 2
    box.scale = -1, 1, 0.5
    surface = mesh_extraction.read_surface([box])
    assert np.allclose([surface.points.min(axis=0), surface.points.max(axis=0)], [[-2, 1, 2.5], [2, 3, 3.5]])
    assert volume(surface) == pytest.approx(8)
    assert surface.colours is None and surface.textures is None


def test_instances_are_read_and_other_objects_are_not(bpy, mesh_extraction, cube):
    box, group = cube(), bpy.data.collections.new("group")
    group.objects.link(box)
    holder = bpy.data.objects.new("holder", None)
    holder.instance_type, holder.instance_collection, holder.location = "COLLECTION", group, (10, 0, 0)
    bpy.context.collection.objects.link(holder)
    assert np.allclose(mesh_extraction.read_surface([holder]).points.mean(axis=0), [10, 0, 0])
    assert volume(mesh_extraction.read_surface([holder, box])) == pytest.approx(16)


def test_a_hidden_scan_is_still_read_and_stays_hidden(mesh_extraction, cube):
    box = cube()
    box.hide_set(True)
    assert len(mesh_extraction.read_surface([box]).faces) == 12
    assert box.hide_get()


def test_a_mesh_in_edit_mode_is_read_with_its_edits(bpy, mesh_extraction, cube):
    box = cube()
    bpy.ops.object.mode_set(mode="EDIT")
    bpy.ops.mesh.subdivide()
    assert len(mesh_extraction.read_surface([box]).faces) == 48


def test_textures_and_flat_colours_mix_and_large_images_shrink(bpy, mesh_extraction, cube, material, census):
    image = bpy.data.images.new("large", 4096, 64)
    image.generated_color = 0, 0, 1, 1
    box = cube()
    box.data.materials.append(material(image))
    box.data.materials.append(material((1, 0, 0, 1)))
    box.data.polygons[0].material_index = 1
    before = census()
    surface = mesh_extraction.read_surface([box])
    assert colours_on(surface) == {(0, 0, 255), (255, 0, 0)}
    assert max(max(pixels.shape) for pixels in surface.textures.images) == 1024
    assert tuple(image.size) == (4096, 64) and census() == before


def test_a_missing_texture_gives_a_scan_with_no_colour(bpy, mesh_extraction, cube, material, tmp_path):
    image = bpy.data.images.new("lost", 4, 4)
    image.source, image.filepath = "FILE", str(tmp_path / "lost.png")
    box = cube()
    box.data.materials.append(material(image))
    assert mesh_extraction.read_surface([box]).textures is None


@pytest.mark.parametrize("kind", ["BYTE_COLOR", "FLOAT_COLOR"])
@pytest.mark.parametrize("domain", ["POINT", "CORNER"])
def test_vertex_colours_are_read_as_srgb(mesh_extraction, cube, kind, domain):
    box = cube()
    for entry in box.data.color_attributes.new("paint", kind, domain).data:
        entry.color_srgb = 0.2, 0.4, 0.8, 1
    assert np.allclose(mesh_extraction.read_surface([box]).colours, [51, 102, 204], atol=1)


def test_a_cloud_comes_back_as_it_was_added(mesh_extraction):
    from volpose_addon.scene.objects import add_scan

    random = np.random.default_rng(0)
    cloud = Surface(random.random((500, 3), np.float32), random.integers(256, size=(500, 3), dtype=np.uint8))
    surface = mesh_extraction.read_surface([add_scan("cloud", cloud)])
    assert surface.faces is None
    assert np.array_equal(surface.points, cloud.points)
    assert np.allclose(surface.colours, cloud.colours, atol=1)


def test_the_fingerprint_follows_place_and_shape(mesh_extraction, cube):
    box = cube()
    prints = [mesh_extraction.fingerprint([box]), mesh_extraction.fingerprint([box])]
    box.location.x = 0.01
    prints.append(mesh_extraction.fingerprint([box]))
    box.data.vertices[0].co.x += 0.01
    prints.append(mesh_extraction.fingerprint([box]))
    assert prints[0] == prints[1] and len(set(prints)) == 3


def test_an_empty_mesh_is_refused(mesh_extraction, cube):
    box = cube()
    box.data.clear_geometry()
    with pytest.raises(VolPoseError, match="no points"):
        mesh_extraction.read_surface([box])
