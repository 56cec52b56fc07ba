import json

import numpy as np
import pytest

from volpose_addon import cli
from volpose_addon.formats.clips.bvh import read_bvh
from volpose_addon.formats.clips.gltf import read_gltf


@pytest.fixture
def clip(tmp_path, write_walk):
    return write_walk(tmp_path / "walk.bvh")


@pytest.fixture
def own(bpy, make, tmp_path, write_walk):
    """An artist's armature: in centimetres, lying along its own Y, in an A-pose, with Euler keys of its own."""
    bpy.ops.import_anim.bvh(
        filepath=str(write_walk(tmp_path / "theirs.bvh", "biped", rest="a")), axis_forward="Y", axis_up="Z"
    )
    armature = bpy.context.object
    armature.rotation_euler.x, armature.scale = np.pi / 2, (0.007,) * 3
    bpy.context.view_layer.update()
    return armature


def test_a_clip_becomes_a_take_with_the_usual_clean_up(bpy, make, clip, census, played, check_follows):
    character, before = make(twist_bones=True, rest="a"), census()
    assert bpy.ops.volpose.retarget(filepath=str(clip)) == {"FINISHED"}
    assert census() - before == {("actions", "walk")}
    check_follows(places := played(character))
    rest = character.data.bones["mixamorig:LeftFoot"].head_local.z
    assert places["left_ankle"][:, 2].min() == pytest.approx(rest, abs=0.002)
    bpy.data.actions["walk"].volpose_take.in_place = True
    assert np.ptp(played(character)["pelvis"][:, 1]) < 0.1
    bpy.data.actions["walk"].volpose_take.in_place = False
    bpy.ops.volpose.rigify()
    check_follows(played(controls := bpy.context.object))
    bpy.ops.volpose.retarget(filepath=str(clip))
    assert controls.animation_data.action.name == "walk.001"
    check_follows(played(controls))


def test_exports_come_back_as_clips_and_leave_nothing_behind(bpy, make, clip, tmp_path, census, played, check_follows):
    character = make(preset="unreal")
    bpy.ops.volpose.retarget(filepath=str(clip))
    for name in ("a.fbx", "b.glb"):
        bpy.ops.volpose.export(filepath=str(tmp_path / name))
        before = census()
        bpy.ops.volpose.retarget(filepath=str(tmp_path / name))
        assert census() - before == {("actions", name[0])}
        check_follows(played(character))
        bpy.data.actions.remove(bpy.data.actions["walk" if name == "a.fbx" else "a"])
    data = (tmp_path / "a.fbx").read_bytes()
    (tmp_path / "cut.fbx").write_bytes(data[: len(data) // 2])
    before = census()
    with pytest.raises(RuntimeError, match=r"cut\.fbx: Blender"):
        bpy.ops.volpose.retarget(filepath=str(tmp_path / "cut.fbx"))
    assert census() == before


def test_an_armature_in_the_scene_is_a_source(bpy, make, own, played, check_follows):
    character = make()
    own.hide_viewport, own.location.x = True, 3
    bpy.context.scene.frame_set(7)
    bpy.ops.volpose.retarget(source=own.name)
    assert (own.hide_viewport, bpy.context.scene.frame_current) == (True, 7)
    check_follows(played(character))


def test_a_take_goes_onto_the_artists_armature_and_changes_nothing_else(
    bpy, make, own, clip, census, played, check_follows
):
    make()
    bpy.ops.volpose.retarget(filepath=str(clip))

    def state():
        bones = [(bone.rotation_mode, bone.bone.matrix_local.copy(), len(bone.constraints)) for bone in own.pose.bones]
        return bones, own.matrix_world.copy(), bpy.context.scene.render.fps, bpy.context.scene.frame_end

    own.data.bones["Bip01_L_Forearm"].use_inherit_rotation = False
    own.pose.bones["Bip01_R_UpperArm"].rotation_mode = "AXIS_ANGLE"
    theirs, was, before = own.animation_data.action, state(), census()
    bpy.ops.volpose.retarget(take="walk", target=own.name)
    assert (state(), theirs.users > 0) == (was, True)
    assert census() - before == {("actions", own.animation_data.action.name)}
    check_follows(played(own))


def test_ik_targets_are_keyed_and_a_bone_that_is_held_is_named(bpy, own, clip, census, played, check_follows):
    from volpose_addon.scene.context import editing

    with editing(own) as bones:
        target = bones.new("Foot Target")
        target.head, target.tail = bones["Bip01_L_Foot"].head, bones["Bip01_L_Foot"].tail
    ik = own.pose.bones["Bip01_L_Calf"].constraints.new("IK")
    ik.target, ik.subtarget, ik.chain_count = own, "Foot Target", 2
    bpy.ops.volpose.retarget(filepath=str(clip))
    check_follows(played(own))
    held = own.pose.bones["Bip01_R_Forearm"].constraints.new("LIMIT_ROTATION")
    held.use_limit_x = held.use_limit_y = held.use_limit_z = True
    before, action = census(), own.animation_data.action
    with pytest.raises(RuntimeError, match="'Bip01_R_Forearm' of 'theirs' does not follow its keys"):
        bpy.ops.volpose.retarget(filepath=str(clip))
    assert (census(), own.animation_data.action) == (before, action)


def test_the_artists_own_rigify_rig_is_driven_by_its_controls(bpy, make, clip, played, check_follows):
    import addon_utils

    addon_utils.enable("rigify", default_set=True)
    bpy.ops.object.armature_basic_human_metarig_add()
    bpy.ops.pose.rigify_generate()
    bpy.ops.volpose.retarget(filepath=str(clip))
    check_follows(played(rig := bpy.context.object))
    character = make()
    bpy.ops.volpose.retarget(source=rig.name)
    check_follows(played(character))


@pytest.mark.parametrize("animal", ["cat", "horse", "wolf", "bird", "shark"])
def test_rigifys_animals_are_refused_whatever_their_bones_are_called(bpy, clip, animal):
    import addon_utils

    addon_utils.enable("rigify", default_set=True)
    getattr(bpy.ops.object, f"armature_{animal}_metarig_add")()
    with pytest.raises(RuntimeError, match="Its skeleton is not a humanoid's"):
        bpy.ops.volpose.retarget(filepath=str(clip))


def test_the_map_is_shown_edited_saved_and_loaded(bpy, make, clip, tmp_path):
    character, shown = make(), bpy.context.scene.volpose_retargeting.source_map

    def head_turn():
        bpy.context.scene.frame_set(10)
        return character.pose.bones["mixamorig:Head"].rotation_quaternion.angle

    bpy.ops.volpose.retarget(filepath=str(clip))
    assert (shown.joints["head"].bone, shown.names()["head"], head_turn() > 0.3) == ("Head", "mixamorig:Head", True)
    shown.joints["head"].bone = ""
    bpy.ops.volpose.retarget_again()
    assert head_turn() < 0.01
    assert [action.name for action in bpy.data.actions if "walk" in action.name] == ["walk"]
    bpy.ops.volpose.save_bone_map(filepath=str(tmp_path / "map.json"))
    bpy.ops.volpose.reset_bone_map()
    bpy.ops.volpose.retarget_again()
    assert head_turn() > 0.3
    bpy.ops.volpose.load_bone_map(filepath=str(tmp_path / "map.json"))
    bpy.ops.volpose.retarget(filepath=str(clip))
    assert head_turn() < 0.01


def test_the_command_writes_every_clip_and_spares_its_inputs(bpy, make, clip, tmp_path, capsys, check_follows):
    from volpose_addon.core.retargeting.bone_map import map_bones

    make()
    bpy.ops.wm.save_as_mainfile(filepath=str(actor := tmp_path / "hero.blend"), copy=True)
    (fast := tmp_path / "fast.bvh").write_text(clip.read_text().replace("Time: 0.0333333", "Time: 0.0166667"))
    kept, out = (actor.read_bytes(), clip.read_bytes()), tmp_path / "out"

    def run(*more):
        return cli.main(["retarget", *map(str, (clip, fast, "--actor", actor, *more))])

    assert run("--out", out, "--format", "blend,glb,bvh", "--save-map", out / "map.json") == 0
    assert {path.name for path in out.iterdir()} == {"hero.blend", "hero.glb", "walk.bvh", "fast.bvh", "map.json"}
    assert json.loads((out / "map.json").read_text())["left_knee"] == "mixamorig:LeftLeg"
    clips = read_gltf(out / "hero.glb")
    assert [(each.name, each.fps, len(each.frames)) for each in clips] == [("walk", 30, 60), ("fast", 60, 60)]
    for each in (clips[0], read_bvh(out / "walk.bvh")):
        upright = each.frames.positions[..., [0, 2, 1]] * [1, -1, 1]
        check_follows({joint: upright[:, bone] for joint, bone in map_bones(each).bones.items()})
    assert [tuple(bpy.data.actions[name].frame_range) for name in ("walk", "fast")] == [(1, 119), (1, 60)]
    assert run("--out", out) == 1
    assert "already exists" in capsys.readouterr().err
    for kind in ("blend", "bvh"):
        assert run("--out", tmp_path, "--format", kind, "--overwrite", "--map", out / "map.json") == 1
        assert "is an input" in capsys.readouterr().err
    assert (actor.read_bytes(), clip.read_bytes()) == kept
    again = [str(part) for part in (out / "hero.blend", "--actor", actor, "--out", tmp_path / "b", "--format", "bvh")]
    assert cli.main(["retarget", *again]) == 0
    assert {path.name for path in (tmp_path / "b").iterdir()} == {"walk.bvh", "fast.bvh"}
