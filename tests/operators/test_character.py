import numpy as np
import pytest


@pytest.fixture
def characters(bpy):
    from volpose_addon.scene import characters

    return characters


@pytest.fixture
def shape(bpy):
    from volpose_addon.scene.mesh_extraction import world_points

    return lambda *objects: world_points(objects)


@pytest.mark.parametrize(("method", "bones"), [("fit", 52), ("geometric", 22)])
def test_one_click_makes_a_character_where_the_scan_lies(bpy, scan, characters, shape, method, bones):
    scan.scale, scan.rotation_euler = (-1000, 1000, 1000), (-np.pi / 2, 0, 0)
    scan.vertex_groups.new(name="the artist's").add([0], 1, "REPLACE")
    before = shape(scan)
    bpy.context.scene.volpose.settings.method = method
    assert bpy.ops.volpose.rig() == {"FINISHED"}
    character = bpy.context.object
    (skin,) = characters.skins_of(character)
    assert len(character.data.bones) == len(skin.vertex_groups) == bones and "mixamorig:Hips" in skin.vertex_groups
    assert np.abs(shape(skin) - before).max() < 0.1 and np.array_equal(shape(scan), before)
    assert skin.data.color_attributes and skin.data.materials[:] == scan.data.materials[:]
    assert not scan.modifiers and len(scan.vertex_groups) == 1
    assert bpy.ops.volpose.rigify() == bpy.ops.volpose.stand_upright() == {"FINISHED"}
    assert np.abs(shape(skin) - shape(scan)).max() < 0.002


def test_a_corrected_joint_reaches_the_character_on_rebinding(bpy, scan, characters, shape, solver):
    bpy.ops.volpose.rig()
    character = bpy.context.object
    rig, found = characters.linked(character, "rig"), solver.explanation
    rig.volpose.settings.preset = "vrm"
    assert solver.explanation is found and characters.is_behind(character, rig.volpose.settings)
    bpy.ops.volpose.move_joints()
    assert rig.mode == "EDIT" and scan.visible_get() and not character.visible_get()
    rig.data.edit_bones["left_knee"].head.z += 0.03
    knee = rig.data.edit_bones["left_knee"].head.copy()
    assert bpy.ops.volpose.rebind() == {"FINISHED"}
    assert bpy.context.object == character and not characters.is_behind(character, rig.volpose.settings)
    assert (character.pose.bones["leftLowerLeg"].head - knee).length < 1e-4
    assert np.abs(shape(*characters.skins_of(character)) - shape(scan)).max() < 1e-4
    rig.volpose.settings.method = "geometric"
    bpy.ops.volpose.rig()
    assert len(bpy.data.armatures) == 2 and len(character.data.bones) == len(
        characters.skins_of(character)[0].vertex_groups
    )
    assert np.abs(shape(*characters.skins_of(character)) - shape(scan)).max() < 1e-4


def test_rebinding_and_rigify_start_from_painting_the_skin(bpy, scan):
    bpy.ops.volpose.rig()
    skin = bpy.data.objects["Sample Skin"]
    for operator in (bpy.ops.volpose.rebind, bpy.ops.volpose.rigify):
        bpy.context.view_layer.objects.active = skin
        bpy.ops.object.mode_set(mode="WEIGHT_PAINT")
        assert operator() == {"FINISHED"} and skin.visible_get() and skin.mode == "OBJECT"


def test_only_what_is_shown_renders(bpy, scan):
    bpy.ops.volpose.rig()
    skin = bpy.data.objects["Sample Skin"]
    assert scan.hide_render and not skin.hide_render
    bpy.ops.volpose.show_joints()
    assert skin.hide_render and not scan.hide_render
