"""Several takes in one file, animated shape keys, VRM, Unreal 5's hierarchy and BVH's unit."""

import re
from dataclasses import replace

import numpy as np
import pytest

from volpose_addon.core.model.settings import Settings
from volpose_addon.core.model.skeleton import ALL_JOINTS
from volpose_addon.core.skinning.presets import PRESETS

from .test_assets import exported
from .test_exporting import reimport


def imported_takes(bpy, path):
    """The armature and its meshes, and the file's actions by the name of their clip."""
    from volpose_addon.scene.versions import curves_of

    before = set(bpy.data.actions)
    armature, meshes, _ = reimport(bpy, path)
    new = [a for a in set(bpy.data.actions) - before if any("bones" in c.data_path for c in curves_of(a))]
    return armature, meshes, {re.search("walk|Zoë's run", action.name)[0]: action for action in new}


@pytest.mark.parametrize(("kind", "rigify"), [("glb", True), ("fbx", False)])
def test_every_take_goes_into_one_file(bpy, make, add_takes, census, tmp_path, kind, rigify):
    from volpose_addon.scene import characters
    from volpose_addon.scene.versions import assign_action

    character = make(rigify=rigify, all_takes=True)
    motions, before = add_takes(character), census()
    bpy.context.scene.frame_set(14)
    bones = characters.deformer(character).pose.bones
    pose = np.array([bone.matrix for bone in bones])
    bpy.ops.volpose.export(filepath=str(tmp_path / f"a.{kind}"))
    bpy.context.view_layer.update()
    assert census() == before and np.allclose([bone.matrix for bone in bones], pose, atol=1e-5)
    armature, _, actions = imported_takes(bpy, tmp_path / f"a.{kind}")
    assert actions.keys() == motions.keys()
    armature.animation_data.use_nla, rate = False, bpy.context.scene.render
    for name, motion in motions.items():
        assign_action(armature, actions[name])
        first, last = actions[name].frame_range
        assert (last - first) * rate.fps_base / rate.fps == pytest.approx(8 / motion.fps, rel=0.002)
        for index, number in enumerate(motion.frames):
            frame = first + (number - 11) * (last - first) / 8
            bpy.context.scene.frame_set(int(frame), subframe=frame % 1)
            heads = [armature.matrix_world @ armature.pose.bones[PRESETS["mixamo"].name(j)].head for j in ALL_JOINTS]
            assert np.linalg.norm(heads - motion.positions[index], axis=1).max() < 0.001


def test_only_the_playing_take_is_exported_unless_all_are_asked_for(make, add_takes, tmp_path):
    add_takes(character := make())
    assert [each["name"] for each in exported(character, tmp_path / "a.glb")["animations"]] == ["Zoë's run"]


@pytest.mark.parametrize("kind", ["glb", "fbx"])
@pytest.mark.parametrize("is_driven", [False, True])
def test_animated_shape_keys_keep_time_with_the_bones(bpy, make, seen, apart, tmp_path, kind, is_driven):
    from volpose_addon.scene.characters import skins_of

    character = make()
    (skin,) = skins_of(character)
    skin.shape_key_add(name="Basis")
    swell = skin.shape_key_add(name="Swell")
    swell.data.foreach_set("co", 1.2 * np.array([point.co for point in swell.data]).ravel())
    if is_driven:
        swell.driver_add("value").driver.expression = "(frame - 11) / 8"
    for frame, swell.value in () if is_driven else ((11, 0), (19, 1)):
        swell.keyframe_insert("value", frame=frame)
    shapes = {frame: seen([skin], frame) for frame in (11, 19, 14)}
    exported(character, tmp_path / f"a.{kind}")
    assert apart(shapes[14], seen([skin], 14)) < 1e-6
    _, meshes, (first, last) = reimport(bpy, tmp_path / f"a.{kind}")
    for frame, shape in shapes.items():
        assert apart(shape, seen(meshes, first + (frame - 11) * (last - first) / 8)) < 0.002


def test_a_vrm_holds_the_artists_licence_and_the_strictest_by_default(make, tmp_path):
    character = make(vrm_authors="Zoë Ä; Studio <b>", vrm_commercial_use="companies", vrm_redistribution=True)
    gltf = exported(character, tmp_path / "a.vrm")
    avatar = gltf["extensions"]["VRMC_vrm"]
    assert avatar["meta"] == {
        "name": "Zoë",
        "authors": ["Zoë Ä", "Studio <b>"],
        "licenseUrl": "https://vrm.dev/licenses/1.0/",
        "avatarPermission": "onlyAuthor",
        "commercialUsage": "corporation",
        "modification": "prohibited",
        "creditNotation": "required",
        "allowRedistribution": True,
        "allowExcessivelyViolentUsage": False,
        "allowExcessivelySexualUsage": False,
        "allowPoliticalOrReligiousUsage": False,
        "allowAntisocialOrHateUsage": False,
    }
    names = {bone: gltf["nodes"][each["node"]]["name"] for bone, each in avatar["humanoid"]["humanBones"].items()}
    assert names == {PRESETS["vrm"].name(joint): PRESETS["mixamo"].name(joint) for joint in ALL_JOINTS}


def test_a_bvh_in_centimetres_is_a_hundred_times_as_large(bpy, make, motion, tmp_path):
    make(bvh_unit="cm")
    bpy.ops.volpose.export(filepath=str(tmp_path / "a.bvh"))
    armature, _, (first, _) = reimport(bpy, tmp_path / "a.bvh")
    bpy.context.scene.frame_set(int(first))
    heads = [armature.pose.bones[PRESETS["mixamo"].name(joint)].head for joint in ALL_JOINTS]
    assert np.allclose(heads, 100 * motion.positions[0], atol=0.1)


def test_unreal_5_has_the_mannequins_hierarchy_whatever_it_was_before(make):
    from volpose_addon.scene.builders.character import rebinding
    from volpose_addon.scene.character.skin_build import run_here

    def hierarchy():
        return {bone.name: bone.parent and bone.parent.name for bone in character.data.bones}

    character, settings = make(preset="unreal5"), Settings(preset="unreal5")
    plain = hierarchy()
    line = "index_01_l index_metacarpal_l hand_l lowerarm_l upperarm_l clavicle_l"
    spine = "spine_05 spine_04 spine_03 spine_02 spine_01 pelvis root"
    assert [b.name for b in character.data.bones["index_02_l"].parent_recursive] == f"{line} {spine}".split()
    assert (plain["head"], plain["ik_hand_l"], plain["calf_twist_02_r"]) == ("neck_02", "ik_hand_gun", "calf_r")
    assert len(plain) == 89
    run_here(rebinding(character, replace(settings, twist_bones=True)))
    assert {name: parent for name, parent in hierarchy().items() if "half" not in name} == plain
    run_here(rebinding(character, settings))
    assert hierarchy() == plain
    run_here(rebinding(character, Settings(preset="unreal")))
    assert len(hierarchy()) == 53 and hierarchy()["neck_01"] == "spine_03"
    run_here(rebinding(character, settings))
    assert hierarchy() == plain


@pytest.mark.parametrize("rigify", [False, True])
def test_unreal_5s_ik_bones_go_with_the_hands_and_feet(bpy, make, motion, tmp_path, rigify):
    make(preset="unreal5", rigify=rigify)
    bpy.ops.volpose.export(filepath=str(tmp_path / "a.fbx"))
    armature, _, (_, last) = reimport(bpy, tmp_path / "a.fbx")
    bpy.context.scene.frame_set(int(last), subframe=last % 1)
    bones = {"ik_foot_l": "left_ankle", "ik_hand_l": "left_wrist", "ik_hand_gun": "right_wrist", "head": "head"}
    heads = [armature.matrix_world @ armature.pose.bones[bone].head for bone in bones]
    assert np.allclose(heads, motion.positions[-1, list(map(ALL_JOINTS.index, bones.values()))], atol=0.001)
