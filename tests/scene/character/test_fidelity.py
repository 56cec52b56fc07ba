"""What a scan brings besides its shape reaches the character, or is named."""

import sys
from dataclasses import replace

import cv2
import numpy as np
import pytest

from volpose_addon.core.body_model.sample import sample_pose
from volpose_addon.core.model.errors import VolPoseError
from volpose_addon.core.model.settings import Settings
from volpose_addon.core.model.surface import Surface, Textures
from volpose_addon.core.skinning.proxy_body import template_proxy

COLOUR = (200, 100, 50)


@pytest.fixture
def build(bpy, motion):
    from volpose_addon.scene.builders.character import build_character

    return lambda *scans: build_character("Zoë", scans, motion, 2, template_proxy(sample_pose()), Settings())


@pytest.fixture
def textured(bpy, sample):
    from volpose_addon.scene.objects import add_scan

    faces = len(sample.faces)
    textures = Textures((np.full((4, 4, 3), COLOUR, np.uint8),), np.zeros(faces, int), np.full((faces, 3, 2), 0.5))
    return add_scan("scan", replace(sample, colours=None, textures=textures))


def imported(bpy, path):
    from volpose_addon.scene.importing import import_with_blender

    bpy.data.batch_remove([*bpy.data.objects, *bpy.data.materials, *bpy.data.images])
    return import_with_blender(path)


@pytest.mark.parametrize("kind", ["unlit", "factor", "backslash"])
def test_an_fbx_keeps_its_texture(bpy, build, textured, tmp_path, kind):
    from volpose_addon.export.character import export_character
    from volpose_addon.scene.nodes import add_node

    tree, path, expected = textured.data.materials[1].node_tree, tmp_path / "scan.glb", COLOUR
    picture, shader, output = tree.nodes
    if kind == "unlit":
        tree.links.new(picture.outputs[0], output.inputs[0])
    elif kind == "factor":
        inputs = {0: 1.0, 6: picture.outputs[0], 7: (0.5, 1, 1, 1)}
        mix = add_node(tree, "ShaderNodeMix", inputs, data_type="RGBA", blend_type="MULTIPLY")
        tree.links.new(mix.outputs[2], shader.inputs["Base Color"])
        expected = (146, 100, 50)
    if kind == "backslash":
        path = tmp_path / "scan.obj"
        (tmp_path / "maps").mkdir()
        cv2.imwrite(str(tmp_path / "maps/skin.png"), np.full((4, 4, 3), COLOUR[::-1], np.uint8))
        (tmp_path / "scan.mtl").write_text(f"newmtl {textured.data.materials[1].name}\nmap_Kd maps\\skin.png\n")
        bpy.ops.wm.obj_export(filepath=str(tmp_path / "plain.obj"), forward_axis="Y", up_axis="Z")
        path.write_text((tmp_path / "plain.obj").read_text().replace("plain.mtl", "scan.mtl"))
    else:
        bpy.ops.export_scene.gltf(filepath=str(path), export_yup=True)
    (out := tmp_path / "out").mkdir()
    export_character(build(*imported(bpy, path).scans), {"fbx": out / "hero.fbx"})
    assert b".partial-" not in (out / "hero.fbx").read_bytes() and [*out.iterdir()] == [out / "hero.fbx"]
    (image,) = imported(bpy, out / "hero.fbx").surface().textures.images
    assert image.shape == (4, 4, 3) and np.abs(image.astype(int) - expected).max() <= 1


def test_shape_keys_look_the_same_on_the_character(bpy, build, textured, seen, apart):
    from volpose_addon.scene import characters
    from volpose_addon.scene.builders.character import rebind

    textured.shape_key_add(name="Basis")
    for name, shift in (("swell", (0, 0.02, 0.01)), ("half", (0.01, 0, 0))):
        key = textured.shape_key_add(name=name, from_mix=False)
        key.value = 0.5 * (name == "half")
        for point in key.data:
            point.co += type(point.co)(shift)
    textured.modifiers.new("Triangles", "TRIANGULATE")
    plain = seen([textured], 13)
    character = build(textured)
    (skin,) = characters.skins_of(character)
    assert apart(seen([skin], 13), plain) < 1e-4 and skin.data.shape_keys.key_blocks["half"].slider_min == -0.5
    skin.data.shape_keys.key_blocks["swell"].value = 1
    assert apart(seen([skin], 13), plain + np.array([0, 0.02, 0.01])) < 1e-3
    rebind(character, Settings(rest="a"))
    assert apart(seen([skin], 13), plain + np.array([0, 0.02, 0.01])) < 2e-3


def test_what_is_left_out_of_the_skin_is_named(bpy, build, textured):
    from volpose_addon.scene import characters
    from volpose_addon.scene.objects import add_scan

    stray = add_scan("Lamp", Surface(np.array([[2.0, 0, 0], [2, 0.1, 0], [2, 0, 0.1]]), None, np.array([[0, 1, 2]])))
    assert characters.notes_of(build(textured, stray)) == ["Left out of the skin, as no part of the person: 'Lamp'."]


def test_painted_weights_and_a_styled_action_outlive_rebinding(bpy, make):
    from volpose_addon.scene import characters
    from volpose_addon.scene.builders.character import rebind
    from volpose_addon.scene.versions import curves_of

    character = make()
    (skin,) = characters.skins_of(character)
    count = len(skin.vertex_groups)
    rebind(character, Settings())
    assert len(skin.vertex_groups) == count
    action = character.animation_data.action
    curves_of(action)[0].modifiers.new("NOISE")
    skin.vertex_groups["mixamorig:Head"].add([7], 0.375, "REPLACE")
    rebind(character, Settings())
    assert skin.vertex_groups["mixamorig:Head (edited)"].weight(7) == 0.375
    assert character.animation_data.action == action and curves_of(action)[0].modifiers


def test_a_constraint_on_the_controls_outlives_rebinding(bpy, make):
    from volpose_addon.scene import characters
    from volpose_addon.scene.builders.character import rebind

    character = make(rigify=True)
    rebind(character, Settings())
    assert not [each for each in bpy.data.objects if "(edited)" in each.name]
    characters.deformer(character).pose.bones["head"].constraints.new("TRACK_TO")
    rebind(character, Settings())
    assert bpy.data.objects["Zoë Controls (edited)"].pose.bones["head"].constraints[0].type == "TRACK_TO"


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no limit on a process's files")
@pytest.mark.parametrize("kind", ["glb", "fbx"])
def test_a_full_disk_is_one_sentence_and_leaves_nothing(bpy, make, census, tmp_path, kind):
    import resource

    from volpose_addon.export.character import export_character

    character = make()
    before, limits = census(), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, limits[1]))
    try:
        with pytest.raises(VolPoseError, match="disk has room") as raised:
            export_character(character, {kind: tmp_path / f"hero.{kind}"})
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert "\n" not in str(raised.value) and not [*tmp_path.iterdir()] and census() == before
