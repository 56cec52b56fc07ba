import numpy as np
import pytest

from volpose_addon.core.model.settings import Settings
from volpose_addon.core.model.skeleton import ALL_JOINTS
from volpose_addon.core.skinning.presets import PRESETS


@pytest.fixture
def characters(bpy):
    from volpose_addon.scene import characters

    return characters


def table(skin):
    from volpose_addon.scene.character.vertex_groups import read_groups

    return read_groups(skin, skin.vertex_groups.keys()).toarray()


@pytest.mark.parametrize(("preset", "rest"), [("mixamo", "t"), ("unreal", "a"), ("vrm", "scanned")])
def test_the_character_rests_upright_and_plays_the_motion(bpy, make, characters, seen, sample, motion, preset, rest):
    from volpose_addon.scene.attributes import positions
    from volpose_addon.scene.versions import curves_of

    character = make(preset=preset, rest=rest, influences=3)
    (skin,) = characters.skins_of(character)
    assert np.abs(seen([skin], 13) - sample.points).max() < 1e-4
    assert np.array_equal(positions(bpy.data.objects["scan"].data), sample.points.astype("f4"))
    bones = [character.pose.bones[PRESETS[preset].name(joint)] for joint in ALL_JOINTS]
    for index, frame in enumerate(motion.frames.tolist()):
        bpy.context.scene.frame_set(frame)
        assert np.abs([bone.head for bone in bones] - motion.positions[index]).max() < 1e-4
    weights = table(skin)
    assert np.allclose(weights.sum(axis=1), 1) and np.count_nonzero(weights, axis=1).max() == 3
    assert abs(positions(skin.data)[:, 2].min()) < 0.002
    at = {joint: bone.bone.head_local for joint, bone in zip(ALL_JOINTS, bones, strict=True)}
    arm = (at["left_wrist"] - at["left_shoulder"]).normalized()
    assert at["left_toe"].y < at["left_ankle"].y and at["left_hip"].x > 0
    assert rest == "scanned" or np.degrees(np.arcsin(-arm.z)) == pytest.approx({"t": 0, "a": 45}[rest], abs=0.5)
    assert [b.name for b in character.data.bones if not b.parent] == [PRESETS[preset].root or bones[0].name]
    assert all(bone.collections for bone in character.data.bones)
    curves = [c for c in curves_of(character.animation_data.action) if c.data_path.endswith("quaternion")]
    turns = np.array([[key.co.y for key in curve.keyframe_points] for curve in curves]).reshape(52, 4, -1)
    assert np.sum(turns[..., 1:] * turns[..., :-1], axis=1).min() > 0


def test_rebinding_follows_a_moved_bone_and_keeps_the_artists_work(bpy, make, characters, seen, sample):
    from volpose_addon.scene.builders.character import rebind
    from volpose_addon.scene.context import editing

    character = make()
    (skin,) = characters.skins_of(character)
    before, action = table(skin), character.animation_data.action
    forearm, head = (skin.vertex_groups.find(f"mixamorig:{name}") for name in ("LeftForeArm", "Head"))
    crown = int(sample.points[:, 2].argmax())
    skin.vertex_groups[head].add([crown], 0.3, "REPLACE")
    skin.vertex_groups[head].lock_weight = True
    skin.vertex_groups.new(name="mine").add([0], 0.5, "REPLACE")
    painted, sculpted = table(skin)[:, head], int(sample.points[:, 2].argmin())
    skin.data.vertices[sculpted].co.y -= 0.01
    character.pose.bones[0].keyframe_insert("location", frame=40)
    with editing(character) as bones:
        bones["mixamorig:LeftForeArm"].head.x += 0.05
        elbow = bones["mixamorig:LeftForeArm"].head.copy()
    assert characters.is_behind(character, character.volpose.settings)
    for _ in range(2):
        rebind(character, Settings())
    after = dict(zip(skin.vertex_groups.keys(), table(skin).T, strict=True))
    assert np.array_equal(after["mixamorig:Head"], painted) and after.pop("mine")[0] == 0.5
    assert np.allclose(sum(after.values()), 1, atol=1e-5)
    assert after["mixamorig:LeftForeArm"].sum() < before[:, forearm].sum() - 15
    assert (character.data.bones["mixamorig:LeftForeArm"].head_local - elbow).length < 0.003
    assert character.animation_data.action == action and action.frame_range[1] == 40
    character.animation_data.action = character[characters.RECORD]["action"]
    errors = np.linalg.norm(seen([skin], 13) - sample.points, axis=1)
    assert errors[sculpted] == pytest.approx(0.01, abs=1e-3) and np.delete(errors, sculpted).max() < 0.002


def test_another_preset_and_rest_pose_leave_the_animation_as_it_looked(bpy, make, characters, seen):
    from volpose_addon.scene.builders.character import rebind

    character = make()
    skins = characters.skins_of(character)
    before = seen(skins, 13)
    for preset in ("unreal", "blender"):
        rebind(character, Settings(preset=preset, rest="a"))
        assert set(skins[0].vertex_groups.keys()) == set(map(PRESETS[preset].name, ALL_JOINTS))
        assert np.abs(seen(skins, 13) - before).max() < 1e-4
    assert len(character.data.bones) == 52 and len(bpy.data.actions) == 1


def test_rigify_carries_the_skin_and_the_motion_and_its_controls_work(bpy, make, characters, seen, motion):
    from volpose_addon.scene.builders.character import rebind

    character = make()
    skins = characters.skins_of(character)
    before = [seen(skins, frame) for frame in motion.frames]
    assert bpy.ops.volpose.rigify() == {"FINISHED"}
    controls = bpy.context.object
    assert skins[0].find_armature() == controls != character
    assert np.abs(np.array([seen(skins, frame) for frame in motion.frames]) - before).max() < 0.002
    for end in ("hand", "foot"):
        assert (controls.pose.bones[f"{end}_ik.R"].head - controls.pose.bones[f"DEF-{end}.R"].head).length < 0.001
    rebind(character, Settings(rest="a"))
    assert characters.deformer(character) == controls and np.abs(seen(skins, 13) - before[2]).max() < 0.002
    controls.animation_data.action, bones = None, controls.pose.bones
    for bone in bones:
        bone.matrix_basis.identity()
    bones["thigh_parent.L"]["IK_FK"] = bones["upper_arm_parent.L"]["IK_FK"] = 0.0
    bones["torso"].location.z = -0.2
    bones["hand_ik.L"].location.y = -0.2
    controls.update_tag()
    bpy.context.view_layer.update()
    moved = {name: bones[name].head - bones[name].bone.head_local for name in ("DEF-foot.L", "DEF-shin.L")}
    assert moved["DEF-foot.L"].length < 0.002 and moved["DEF-shin.L"].y < -0.1
    assert (bones["DEF-hand.L"].head - bones["hand_ik.L"].head).length < 0.002
