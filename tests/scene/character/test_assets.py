"""The triangle budget, baked maps, levels of detail, normals and materials, as they reach the files."""

import json
import os
import subprocess
from dataclasses import replace

import numpy as np
import pytest

from volpose_addon.core.geometry.point_cloud import sample as spread
from volpose_addon.core.model.settings import Settings
from volpose_addon.core.model.surface import Surface, Textures

from .test_exporting import MODULES, VALIDATE
from .test_props import with_ball


def paint(points):
    """A colour for each place, which the texture below holds too."""
    return np.column_stack([128 + 110 * np.sin(25 * points[:, ::2]), np.full(len(points), 90)])


@pytest.fixture
def textured(sample):
    z, x = (np.indices((256, 256)).reshape(2, -1) + 0.5) / 128 - np.array([[0.1], [1]])
    image = paint(np.column_stack([x, x, z])).reshape(256, 256, 3).astype(np.uint8)
    uvs = (sample.points[sample.faces][..., ::2] + np.array([1, 0.1])) / 2
    return replace(sample, colours=None, textures=Textures((image,), np.zeros(len(uvs), int), uvs))


@pytest.fixture(autouse=True)
def small_maps(monkeypatch):
    from volpose_addon.core.surface import rebuilding

    monkeypatch.setattr(rebuilding, "SIDES", (384, 384))


def exported(character, path):
    from volpose_addon.export.character import export_character

    export_character(character, {path.suffix[1:]: path})
    if path.suffix == ".fbx":
        from io_scene_fbx import parse_fbx

        return {element.id: element for element in parse_fbx.parse(str(path))[0].elems}
    if (MODULES / "gltf-validator").is_dir():
        run = subprocess.run(["node", "-e", VALIDATE, path], env=os.environ | {"NODE_PATH": str(MODULES)}, stdout=-1)
        assert json.loads(run.stdout)["numErrors"] == 0, run.stdout
    data = path.read_bytes()
    return json.loads(data[20 : 20 + int.from_bytes(data[12:16], "little")])


def fbx_material(fbx):
    (material,) = (each for each in fbx[b"Objects"].elems if each.id == b"Material")
    return {each.props[0]: each.props[4:] for each in material.elems[-1].elems}


def colour_error(meshes, frame, seen):
    from volpose_addon.scene.mesh_extraction import read_surface

    seen(meshes, frame)
    probes = spread(read_surface(meshes), 5000)
    return np.abs(probes.colours - paint(probes.points)).mean()


def test_a_budget_keeps_the_look_the_motion_and_the_artists_scan(bpy, make, textured, seen, apart):
    from volpose_addon.scene import characters
    from volpose_addon.scene.builders.character import rebind
    from volpose_addon.scene.materials import normal_map_of

    character = make(textured)
    (skin,), scan = characters.skins_of(character), bpy.data.objects["scan"]
    skin.shape_key_add(name="Basis")
    swell = skin.shape_key_add(name="swell")
    for point in swell.data:
        point.co.y += 0.01
    swell.value = 1
    skin.vertex_groups.new(name="mine").add(range(len(skin.data.vertices)), 0.3, "REPLACE")
    full, materials = seen([skin], 19), scan.data.materials[:]
    rebind(character, Settings(decimate=True, triangles=4000))
    assert 3900 < len(skin.data.polygons) <= 4000 and apart(seen([skin], 19), full) < 1e-3
    assert skin.vertex_groups["mine"].weight(7) == pytest.approx(0.3) and normal_map_of(skin.data.materials[0])
    skin.data.shape_keys.key_blocks["swell"].value = 0
    assert colour_error([skin], 13, seen) < 4
    assert len(scan.data.polygons) == len(textured.faces) and scan.data.materials[:] == materials
    baked = skin.data.materials[0]
    rebind(character, Settings(decimate=True, triangles=4000, rest="a"))
    assert skin.data.materials[0] == baked and colour_error([skin], 13, seen) < 4


def test_a_mesh_within_its_budget_is_left_alone(make, textured):
    from volpose_addon.scene import characters

    (skin,) = characters.skins_of(make(textured, decimate=True, triangles=100_000))
    assert len(skin.data.polygons) >= len(textured.faces) and skin.data.materials[1].name.startswith("scan")


def test_a_scan_in_pieces_becomes_one_closed_mesh(bpy, textured, motion, seen):
    from volpose_addon.core.body_model.sample import sample_pose
    from volpose_addon.core.skinning.proxy_body import template_proxy
    from volpose_addon.scene import characters
    from volpose_addon.scene.builders.character import build_character
    from volpose_addon.scene.objects import add_scan

    is_upper = textured.points[textured.faces[:, 0], 2] > 1.1
    scans = [add_scan("half", textured.with_faces(side)) for side in (is_upper, ~is_upper)]
    settings = Settings(decimate=True, triangles=3000)
    (skin,) = characters.skins_of(build_character("Zoë", scans, motion, 2, template_proxy(sample_pose()), settings))
    assert len(skin.data.polygons) <= 3000 and 2 * len(skin.data.edges) < 1.02 * len(skin.data.loops)
    assert colour_error([skin], 13, seen) < 5


def test_a_clouds_texture_is_finer_than_its_vertices(bpy, make, sample, seen):
    from volpose_addon.scene import characters

    points = spread(sample, 60_000).points
    skins = characters.skins_of(make(Surface(points, paint(points).astype(np.uint8)), mesh_clouds=True, triangles=2000))
    assert len(skins[0].data.polygons) <= 2000 and not skins[0].data.color_attributes
    assert colour_error(skins, 13, seen) < 5


@pytest.mark.parametrize("form", ["apart", "cloud"])
def test_what_is_held_shares_the_budget(make, sample, tmp_path, form):
    gltf = exported(make(with_ball(sample, form), decimate=True, triangles=2000), tmp_path / "a.glb")
    parts = [part for mesh in gltf["meshes"] for part in mesh["primitives"]]
    assert len(parts) == 2 and 1900 < sum(gltf["accessors"][part["indices"]]["count"] for part in parts) / 3 <= 2000


def test_a_mesh_without_weights_adds_no_bone(bpy, make, monkeypatch, tmp_path):
    from volpose_addon.export import heavy_meshes
    from volpose_addon.scene import characters

    character = make(lods=1)
    bpy.ops.mesh.primitive_uv_sphere_add(location=(0, 1, 0))
    character[characters.RECORD][characters.FURNITURE] = {"0": bpy.context.object}
    monkeypatch.setattr(heavy_meshes, "HEAVY", 900)
    gltf = exported(character, tmp_path / "a.glb")
    assert len(gltf["meshes"]) == 4 and len(gltf["skins"][0]["joints"]) == 52


def test_levels_of_detail_halve_and_only_the_first_is_shown(bpy, make, textured, seen, apart, census, tmp_path):
    from volpose_addon.scene import characters
    from volpose_addon.scene.importing import import_with_blender

    character = make(textured, lods=2)
    shape, before = seen(characters.skins_of(character), 11), census()
    gltf, fbx = (exported(character, tmp_path / f"a.{kind}") for kind in ("glb", "fbx"))
    assert census() == before
    names, nodes = [f"Zoë Skin_LOD{level}" for level in range(3)], gltf["nodes"]
    (first,) = (node for node in nodes if node["name"] == names[0])
    coarser = first["extensions"]["MSFT_lod"]["ids"]
    assert [nodes[index]["name"] for index in coarser] == names[1:]
    assert not any(set(node.get("children", ())) & set(coarser) for node in nodes)
    meshes = [gltf["meshes"][node["mesh"]] for node in (first, *(nodes[index] for index in coarser))]
    counts = [sum(gltf["accessors"][each["indices"]]["count"] for each in mesh["primitives"]) for mesh in meshes]
    assert np.array(counts) / counts[0] == pytest.approx([1, 0.5, 0.25], abs=0.01)
    named = {each.props[0]: each.props[1].split(b"\0")[0].decode() for each in fbx[b"Objects"].elems}
    children = [link.props[1] for link in fbx[b"Connections"].elems if named.get(link.props[2]) == "Zoë Skin"]
    assert [named[child] for child in children if "LOD" in named[child]] == names
    assert any(each.props[2] == b"LodGroup" for each in fbx[b"Objects"].elems)
    bpy.data.batch_remove(bpy.data.objects)
    levels = import_with_blender(tmp_path / "a.fbx").scans
    upright = seen(levels, 1)[:, [0, 2, 1]] * [1, -1, 1]
    assert len(levels) == 3 and apart(upright, shape) < 0.002


@pytest.mark.parametrize("form", ["flat", "split"])
def test_a_scan_is_exported_smooth_and_matte(bpy, make, sample, tmp_path, form):
    from volpose_addon.scene import characters

    soup = Surface(sample.points[sample.faces.ravel()], None, np.arange(sample.faces.size).reshape(-1, 3))
    character = make(sample if form == "flat" else soup)
    (skin,) = characters.skins_of(character)
    shader = next(node for node in skin.data.materials[0].node_tree.nodes if node.type == "BSDF_PRINCIPLED")
    shader.inputs["Metallic"].default_value = shader.inputs["Specular IOR Level"].default_value = 1
    if form == "flat":
        skin.data.shade_flat()
    gltf = exported(character, tmp_path / "a.glb")
    look = gltf["materials"][0]["pbrMetallicRoughness"]
    assert look["metallicFactor"] == 0 and look.get("roughnessFactor", 1) == 1
    assert fbx_material(exported(character, tmp_path / "a.fbx"))[b"SpecularColor"] == [0, 0, 0]
    assert shader.inputs["Metallic"].default_value == 1
    bpy.ops.import_scene.gltf(filepath=str(tmp_path / "a.glb"), disable_bone_shape=True)
    (mesh,) = (each.data for each in bpy.context.selected_objects if each.type == "MESH")
    assert form == "split" or len(mesh.vertices) < 1.1 * len(skin.data.vertices)
    normals = np.array([each.vector for each in mesh.corner_normals]).reshape(-1, 3, 3)
    assert np.mean(np.ptp(normals, axis=1).max(axis=1) > 0.01) > 0.9


def test_unlit_needs_no_rebind(make, textured, tmp_path):
    character = make(textured)
    character.volpose.settings.unlit = True
    (material,) = exported(character, tmp_path / "a.glb")["materials"]
    assert "KHR_materials_unlit" in material["extensions"] and "baseColorTexture" in material["pbrMetallicRoughness"]
    links = exported(character, tmp_path / "a.fbx")[b"Connections"].elems
    assert [link.props[3] for link in links if link.props[-1] in (b"DiffuseColor", b"EmissiveColor")] == [
        b"EmissiveColor"
    ]


def test_a_heavy_mesh_is_written_as_blender_would_write_it(bpy, make, textured, sample, seen, monkeypatch, tmp_path):
    from volpose_addon.export import heavy_meshes
    from volpose_addon.scene import characters
    from volpose_addon.scene.mesh_extraction import read_surface

    images = np.where(sample.points[sample.faces[:, 0], 2] > 1, -1, 0)
    character = make(replace(textured, colours=sample.colours, textures=replace(textured.textures, face_image=images)))
    (skin,) = characters.skins_of(character)
    skin.shape_key_add(name="Basis")
    for point in (swell := skin.shape_key_add(name="swell")).data:
        point.co.y += 0.02
    swell.value, found = 1, []
    for limit in (np.inf, 100):
        monkeypatch.setattr(heavy_meshes, "HEAVY", limit)
        exported(character, tmp_path / "a.glb")
        bpy.ops.import_scene.gltf(filepath=str(tmp_path / "a.glb"), disable_bone_shape=True)
        meshes = [each for each in bpy.context.selected_objects if each.type == "MESH"]
        seen(meshes, 4)
        surface = read_surface(meshes)
        is_plain = surface.textures.face_image < 0
        colours = surface.colours[surface.faces] * is_plain[:, None, None]
        found.append(np.dstack([surface.points[surface.faces], surface.textures.uvs, colours / 2000]))
    assert is_plain.any() and np.abs(found[0] - found[1]).max() < 1e-3


def test_vertex_colours_show_through_a_blank_material(bpy, make, tmp_path):
    from volpose_addon.scene.characters import skins_of

    character = make()
    for skin in skins_of(character):
        skin.data.materials.clear()
        skin.data.materials.append(bpy.data.materials.new("Blank"))
    exported(character, tmp_path / "a.glb")
    data = (tmp_path / "a.glb").read_bytes()
    assert b"COLOR_0" in data and b"COLOR_1" not in data
