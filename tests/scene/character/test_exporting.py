import json
import os
import subprocess
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from volpose_addon.core.geometry.point_cloud import sample as spread
from volpose_addon.core.model.skeleton import ALL_JOINTS
from volpose_addon.core.model.surface import Surface, Textures
from volpose_addon.core.skinning.presets import PRESETS

MODULES = Path(os.environ.get("NODE_PATH", Path(__file__).parents[3] / "node_modules"))
VALIDATE = """require("gltf-validator").validateBytes(new Uint8Array(require("fs").readFileSync(process.argv[1])))
    .then(report => console.log(JSON.stringify(report.issues)))"""


@pytest.fixture
def textured(sample):
    image = np.random.default_rng(0).integers(255, size=(8, 8, 3), dtype=np.uint8)
    uvs = sample.points[sample.faces][..., ::2] / 2 % 1
    return replace(sample, colours=None, textures=Textures((image,), np.zeros(len(uvs), int), uvs))


@pytest.fixture
def cloud(sample):
    points = spread(sample, 60_000)
    return Surface(points.points, points.colours)


def gltf_of(path):
    data = path.read_bytes()
    return json.loads(data[20 : 20 + int.from_bytes(data[12:16], "little")])


def reimport(bpy, path):
    """The armature, its meshes, and the frame at which the take begins."""
    before, render = set(bpy.data.objects), bpy.context.scene.render
    render.fps, render.fps_base = 30, 1
    if path.suffix == ".glb":
        bpy.ops.import_scene.gltf(filepath=str(path), disable_bone_shape=True)
    elif path.suffix == ".fbx":
        bpy.ops.import_scene.fbx(filepath=str(path))
    else:
        bpy.ops.import_anim.bvh(filepath=str(path))
    new = set(bpy.data.objects) - before
    (armature,) = (o for o in new if o.type == "ARMATURE")
    return armature, [o for o in new if o.type == "MESH"], armature.animation_data.action.frame_range


@pytest.mark.parametrize(("preset", "rigify"), [("mixamo", False), ("unreal", False), ("vrm", True)])
def test_each_export_comes_back_the_same(bpy, make, textured, motion, seen, apart, census, tmp_path, preset, rigify):
    from volpose_addon.scene.characters import skins_of

    skins = skins_of(make(textured, preset=preset, rigify=rigify))
    shapes, before = [seen(skins, frame) for frame in motion.frames], census()
    for kind in ("glb", "fbx", "bvh", "json"):
        assert bpy.ops.volpose.export(filepath=str(tmp_path / "Zoë 1"), format=kind) == {"FINISHED"}
    assert census() == before and np.allclose(seen(skins, 19), shapes[-1])
    result = json.loads((tmp_path / "Zoë 1.json").read_text())
    assert result["joint_names"] == list(ALL_JOINTS) and np.allclose(result["positions"], motion.positions, atol=1e-5)
    gltf = gltf_of(tmp_path / "Zoë 1.glb")
    ((animation,), (scene,)) = gltf["animations"], gltf["scenes"]
    assert gltf["accessors"][animation["samplers"][0]["input"]]["max"] == pytest.approx([8 / motion.fps])
    assert len(scene["nodes"]) == 1
    assert f"Frame Time: {1 / motion.fps:.9f}" in (tmp_path / "Zoë 1.bvh").read_text()
    for kind in ("glb", "fbx", "bvh"):
        armature, meshes, (first, last) = reimport(bpy, tmp_path / f"Zoë 1.{kind}")
        names = [PRESETS[preset].name(joint) for joint in ALL_JOINTS]
        assert set(armature.data.bones.keys()) - {"root"} == set(names)
        assert sum(bone.parent is None for bone in armature.data.bones) == 1
        assert last - first == pytest.approx(8, abs=0.02)
        for index, frame in enumerate(first + (motion.frames - 11) * (last - first) / 8):
            points = seen(meshes, frame)
            heads = [armature.matrix_world @ armature.pose.bones[name].head for name in names]
            assert np.linalg.norm(heads - motion.positions[index], axis=1).max() < 0.001
            assert kind == "bvh" or apart(points, shapes[index]) < 0.002
        if kind != "bvh":
            trees = [material.node_tree for material in meshes[0].data.materials]
            assert [n.image.size[:] for tree in trees for n in tree.nodes if n.type == "TEX_IMAGE"] == [(8, 8)]


def test_a_cloud_stays_a_cloud_and_is_exported_as_a_textured_mesh(bpy, make, cloud, sample, seen, apart, tmp_path):
    from volpose_addon.scene.characters import skins_of

    (skin,) = skins_of(make(cloud, triangles=12_000))
    assert not skin.data.polygons and apart(seen([skin], 13), cloud.points) < 1e-4
    bpy.ops.volpose.export(filepath=str(tmp_path / "cloud.glb"))
    (primitive,) = gltf_of(tmp_path / "cloud.glb")["meshes"][0]["primitives"]
    assert "TEXCOORD_0" in primitive["attributes"] and "COLOR_0" not in primitive["attributes"]
    _, meshes, (first, _) = reimport(bpy, tmp_path / "cloud.glb")
    assert 11_000 < len(meshes[0].data.polygons) <= 12_000
    assert apart(seen(meshes, first + 2), cloud.points) < 0.02


def test_a_folder_that_cannot_be_written_is_named_and_nothing_changes(bpy, make, census, tmp_path):
    make()
    before = census()
    with pytest.raises(RuntimeError, match=r"absent.*cannot be written"):
        bpy.ops.volpose.export(filepath=str(tmp_path / "absent" / "a.fbx"))
    assert census() == before


@pytest.mark.skipif(not (MODULES / "gltf-validator").is_dir(), reason="run: npm install --no-save gltf-validator")
@pytest.mark.parametrize(("form", "influences"), [("textured", 4), ("cloud", 8)])
def test_khronos_finds_no_error(bpy, make, request, tmp_path, form, influences):
    make(request.getfixturevalue(form), influences=influences, preset="unreal")
    bpy.ops.volpose.export(filepath=str(tmp_path / "a.glb"))
    command, environment = ["node", "-e", VALIDATE, tmp_path / "a.glb"], os.environ | {"NODE_PATH": str(MODULES)}
    issues = json.loads(subprocess.run(command, env=environment, capture_output=True, check=True).stdout)
    assert issues["numErrors"] == 0, issues["messages"]


@pytest.mark.parametrize("rigify", [False, True])
def test_a_mesh_that_hangs_from_a_bone_goes_with_it(bpy, make, seen, apart, tmp_path, rigify):
    armature = make(rigify=rigify) and bpy.context.object
    bpy.ops.mesh.primitive_cube_add(size=0.1, location=(0, 0.1, 0))
    hat = bpy.context.object
    hat.parent, hat.parent_type, hat.parent_bone = armature, "BONE", "DEF-spine.006" if rigify else "mixamorig:Head"
    corners = seen([hat], 19)
    bpy.context.view_layer.objects.active = armature
    bpy.ops.volpose.export(filepath=str(tmp_path / "a.glb"))
    _, meshes, (_, last) = reimport(bpy, tmp_path / "a.glb")
    assert len(meshes) == 2 and apart(corners, seen(meshes, last)) < 0.002


def test_the_context_keeps_no_pointer_to_a_scene_that_may_be_freed(bpy, make, tmp_path):
    """Blender 4.2 would write through it after the next file is opened."""
    make(rigify=True)
    assert bpy.context.id_data is None
    assert bpy.context.layer_collection
    bpy.ops.volpose.export(filepath=str(tmp_path / "a.bvh"))
    assert bpy.context.id_data is None
