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


def test_a_corrected_joint_reaches_the_character_with_its_settings(bpy, scan, characters, shape, solver):
    bpy.ops.volpose.rig()
    character = bpy.context.object
    rig, found = characters.linked(character, "rig"), solver.explanation
    rig.volpose.settings.preset = "vrm"
    assert solver.explanation is found and characters.is_behind(character, rig.volpose.settings)
    bpy.ops.volpose.move_joints()
    assert rig.mode == "EDIT" and not scan.visible_get() and characters.skins_of(character)[0].visible_get()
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


def test_the_skin_stays_in_view_and_follows_a_moved_joint_by_itself(bpy, scan, characters):
    from volpose_addon.operators.scan import live_refit

    bpy.ops.volpose.rig()
    character = bpy.context.object
    rig, (skin,) = characters.linked(character, "rig"), characters.skins_of(character)
    bpy.ops.volpose.move_joints()
    rig.data.edit_bones["left_knee"].head.z += 0.03
    knee = rig.data.edit_bones["left_knee"].head.copy()
    live_refit.follow(rig)
    bpy.context.view_layer.update()
    assert rig.mode == "EDIT" and bpy.context.object == rig and skin.visible_get() and not scan.visible_get()
    assert (character.pose.bones["mixamorig:LeftLeg"].head - knee).length < 1e-4
    assert not characters.is_behind(character, rig.volpose.settings)


@pytest.mark.parametrize("rebinding", [False, True])
def test_skinning_in_the_worker_leaves_no_trace_until_it_ends(bpy, scan, characters, census, shape, rebinding):
    from volpose_addon.operators.continuation import Continuation, Pending
    from volpose_addon.operators.scan.solving import skinning

    def steps():
        return [(yield from skinning(rig)).name]

    def state():
        bones = [bone.name for armature in bpy.data.armatures for bone in armature.bones]
        groups = [group.name for each in bpy.data.objects if each.type == "MESH" for group in each.vertex_groups]
        return census(), sorted(bones), sorted(groups), shape(*bpy.context.visible_objects).tobytes()

    bpy.ops.volpose.rig(character=rebinding)
    rig = bpy.data.objects["Sample Rig"]
    rig.volpose.settings.preset, rig.volpose.settings.rest = "vrm", "a"
    before, continuation, attempts = state(), Continuation(steps), 0
    while isinstance(outcome := continuation.attempt(), Pending):
        assert state() == before and (attempts := attempts + 1) < 8
        continuation.learn(outcome.work.answer(None))
    character = bpy.data.objects[outcome[0]]
    assert attempts and "leftLowerLeg" in characters.skins_of(character)[0].vertex_groups


@pytest.mark.parametrize("rigify", [False, True])
def test_the_rest_pose_and_the_range_of_motion_come_and_go(bpy, scan, characters, shape, census, rigify):
    bpy.context.scene.volpose.settings.rigify = rigify
    bpy.context.scene.render.fps, bpy.context.scene.render.fps_base = 24, 1
    bpy.ops.volpose.rig()
    skins, scene = characters.skins_of(characters.character_of(bpy.context.object)), bpy.context.scene
    before, scanned = census(), shape(*skins)
    bpy.ops.volpose.rest_pose()
    assert np.ptp(shape(*skins)[:, 0]) > 1.5
    bpy.ops.volpose.range_of_motion()
    tops = []
    for number in range(1, 240, 4):
        scene.frame_set(number)
        tops.append(shape(*skins)[:, 2].max())
        assert abs(shape(*skins)[:, 2].min()) < 0.15
    assert max(tops) > 2 and min(tops) < 1.3 and np.ptp(tops[-25:]) > 0.5
    bpy.ops.volpose.range_of_motion()
    scene.frame_set(1)
    assert census() == before and np.abs(shape(*skins) - scanned).max() < 1e-4
