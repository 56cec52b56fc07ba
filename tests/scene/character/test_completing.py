"""A completed skin in Blender: what it keeps of the scan, and what Rebind keeps of it."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial import KDTree

from volpose_addon.core.geometry.graphs import weld_vertices
from volpose_addon.core.geometry.half_edges import area_normals, compacted, opposite_half_edges
from volpose_addon.core.geometry.point_cloud import sample
from volpose_addon.core.model.motion import Motion
from volpose_addon.core.model.settings import Settings
from volpose_addon.core.model.surface import Surface, Textures


@pytest.fixture
def build(bpy, fused):
    from volpose_addon.scene.builders.character import build_character

    return lambda *scans: build_character("Zoë", scans, Motion.still(fused.joints), 0, fused.proxy, Settings())


def flags(mesh):
    from volpose_addon.scene import attributes, characters

    return attributes.values_of(mesh.attributes[characters.REBUILT])


def test_a_textured_scan_keeps_its_own_and_rebinding_keeps_the_rest(bpy, fused, build, seen):
    from volpose_addon.scene import attributes, characters
    from volpose_addon.scene.builders.character import rebind
    from volpose_addon.scene.context import editing
    from volpose_addon.scene.mesh_extraction import read_surface
    from volpose_addon.scene.objects import add_scan

    surface = fused.surface
    stripes = np.tile(np.array([[[200, 40, 40]], [[160, 20, 20]]], np.uint8), (64, 2, 1))
    uvs = (surface.points[surface.faces][..., [0, 2]] + [1, 0.1]) / 2
    scan = add_scan("scan", replace(surface, colours=None, textures=Textures((stripes,), np.zeros(len(uvs), int), uvs)))
    scan.shape_key_add(name="Basis")
    scan.shape_key_add(name="up", from_mix=False).data.foreach_set("co", (surface.points + np.eye(3)[2] / 100).ravel())
    scan.data.shape_keys.key_blocks["up"].value = 0
    character = build(scan)
    (skin,) = characters.skins_of(character)
    new, made = flags(skin.data), read_surface([skin])
    assert not skin.data.validate() and 0.05 < new.mean() < 0.35 and skin.data.materials[:2] == scan.data.materials[:]
    gaps, old = KDTree(surface.points[surface.faces].mean(axis=1)).query(made.points[made.faces[~new]].mean(axis=1))
    assert gaps.max() < 1e-4 and np.allclose(made.textures.uvs[~new], uvs[old], atol=1e-6)
    (picture,) = (made.textures.images[index] for index in np.unique(made.textures.face_image[new]))
    rows, columns = (made.textures.uvs[new].mean(axis=1)[:, ::-1] * len(picture)).astype(int).T
    colours = picture[rows, columns]
    assert np.abs(colours.mean(axis=0) - (180, 30, 30)).max() < 8 and colours[:, 0].std() > 8  # striped too
    posed = seen([skin], 1)
    skin.data.shape_keys.key_blocks["up"].value = 1
    assert np.abs(seen([skin], 1) - posed - [0, 0, 0.01]).max() < 1e-3
    skin.data.shape_keys.key_blocks["up"].value = 0

    rest = attributes.positions(skin.data)
    rebind(character, Settings())
    assert np.abs(attributes.positions(skin.data) - rest).max() < 0.002
    with editing(character):
        characters.joint_bones(character)["left_elbow"].head.x += 0.02
    rebind(character, Settings())
    assert np.array_equal(flags(skin.data), new) and np.abs(seen([skin], 1) - posed).max() < 1e-4
    assert np.abs(attributes.positions(skin.data) - rest).max() < 0.03


def test_a_scan_in_two_objects_is_completed_as_one(bpy, fused, build):
    from volpose_addon.scene import attributes, characters
    from volpose_addon.scene.builders.character import rebind
    from volpose_addon.scene.mesh_extraction import read_surface
    from volpose_addon.scene.objects import add_scan

    surface, scans = fused.surface, []
    is_upper = surface.points[surface.faces[:, 0], 2] > 1.2
    for chosen in (is_upper, ~is_upper):
        used, faces = compacted(surface.faces[chosen], len(surface.points))
        scans.append(add_scan("half", Surface(surface.points[used], surface.colours[used], faces)))
    character = build(*scans)
    skins = characters.skins_of(character)
    rests = [attributes.positions(skin.data) for skin in skins]
    character.data.pose_position = "REST"
    made = read_surface(skins)
    assert all(flags(skin.data).any() for skin in skins) and made.colours.max(axis=1).min() > 20
    assert (opposite_half_edges(weld_vertices(made.points)[made.faces]) >= 0).mean() > 0.999
    rebind(character, Settings())
    assert all(np.abs(attributes.positions(s.data) - rest).max() < 0.002 for s, rest in zip(skins, rests, strict=True))


def test_an_edit_keeps_quads_edge_marks_and_custom_normals(bpy):
    from volpose_addon.scene import attributes
    from volpose_addon.scene.character.mesh_editing import Edit, apply_edit

    bpy.ops.mesh.primitive_cube_add()
    cube, tilted = bpy.context.object, np.ones(3) / np.sqrt(3)
    mesh, top = cube.data, next(face for face in cube.data.polygons if face.normal.z > 0.5)
    mesh.shade_smooth()
    mesh.normals_split_custom_set([tilted] * 24)
    for edge in mesh.edges:
        edge.use_seam = True
    ring = np.array(top.vertices)
    roof = np.column_stack([ring, np.roll(ring, -1), np.full(4, 8)])
    apply_edit(cube, Edit(np.ones(8, bool), np.arange(6) != top.index, np.array([[0, 0, 2.0]]), roof, np.zeros(4, int)))
    assert not mesh.validate() and [len(face.vertices) for face in mesh.polygons] == [4] * 5 + [3] * 4
    assert [edge.use_seam for edge in mesh.edges] == [True] * 12 + [False] * 4
    assert np.abs(attributes.read(mesh.corner_normals, "vector", 3)[:20] - tilted).max() < 0.01


def test_a_cloud_keeps_its_other_frames_until_it_is_meshed(bpy, fused):
    from volpose_addon.scene import characters
    from volpose_addon.scene.builders.character import build_character, rebind
    from volpose_addon.scene.mesh_extraction import read_surface
    from volpose_addon.scene.objects import add_scan

    surface = fused.surface
    front = sample(surface.with_faces(area_normals(surface.points, surface.faces)[:, 1] < 0), 40_000)
    green = Surface(surface.points, np.full(surface.points.shape, (20, 200, 20), np.uint8))
    scans, motion = [add_scan("scan", Surface(front.points, front.colours))], Motion.still(fused.joints)
    character = build_character("Zoë", scans, motion, 0, fused.proxy, Settings(), other_frames=[(green, fused.joints)])
    rebind(character, Settings(mesh_clouds=True, triangles=10_000))
    made = sample(read_surface(characters.skins_of(character)), 20_000)
    back = (np.abs(made.points - fused.joints.positions[2] - [0, 0.07, 0]) < 0.07).all(axis=1)
    assert back.sum() > 50 and np.abs(np.median(made.colours[back], axis=0) - (20, 200, 20)).max() < 20
