"""Characters of busts and amputees."""

import json
from dataclasses import replace

import numpy as np
import pytest

from volpose_addon.core.model.settings import Settings
from volpose_addon.core.skinning.presets import PRESETS
from volpose_addon.formats.glb import Glb

BUST = {"pelvis": 0, "spine": 0, "chest": 0, "left_shoulder": 0.6, "right_shoulder": 0.6}
AMPUTEE = {"right_elbow": 0.5, "left_hip": 0.6}


@pytest.fixture
def build(bpy, lacking, motion):
    from volpose_addon.scene.builders.character import build_character
    from volpose_addon.scene.objects import add_scan

    def make(shares, **settings):
        body = lacking(**shares)
        moving = replace(motion, skeleton=body.joints.skeleton)
        return body, build_character(
            "Zoë", [add_scan("scan", body.surface)], moving, 2, body.proxy, Settings(**settings)
        )

    return make


@pytest.mark.parametrize("shares", [BUST, AMPUTEE], ids=["bust", "amputee"])
def test_only_the_bones_that_it_has_move_it_and_nothing_grows_back(build, shares, motion, seen, apart):
    from volpose_addon.scene import characters
    from volpose_addon.scene.builders.character import rebind
    from volpose_addon.scene.builders.rigify import add_rigify

    body, character = build(shares, preset="unreal5", twist_bones=True)
    skins, bones, skeleton = characters.skins_of(character), characters.joint_bones(character), body.joints.skeleton
    assert set(bones) & set(skeleton.names) == set(skeleton.present) and "right_wrist_twist" not in bones
    assert {group.name for group in skins[0].vertex_groups} <= {bone.name for bone in bones.values()}
    assert all(abs(sum(entry.weight for entry in vertex.groups) - 1) < 0.01 for vertex in skins[0].data.vertices)
    points = body.surface.points
    assert apart(seen(skins, 13), points) < 0.12
    assert apart(points[points[:, 2] > points[:, 2].min() + 0.03], seen(skins, 13)) < 0.02  # but for a ragged rim
    last = seen(skins, 19)
    for joint in skeleton.present:
        head = character.pose.bones[bones[joint].name].head
        assert np.allclose(head, motion.positions[-1, motion.names.index(joint)], atol=1e-3)
    for is_whole in (True, False):
        rebind(character, Settings(whole_skeleton=is_whole, twist_bones=True))
        bones = characters.joint_bones(character)
        assert set(bones) & set(skeleton.names) == set(skeleton.names if is_whole else skeleton.present)
        assert sum(bone.parent is None for bone in bones.values()) == 1
        assert np.abs(seen(skins, 19) - last).max() < 0.01
    last = seen(skins, 19)
    add_rigify(character)
    assert np.abs(seen(skins, 19) - last).max() < 0.005


@pytest.mark.parametrize("shares", [BUST, AMPUTEE], ids=["bust", "amputee"])
def test_every_export_leaves_absent_bones_out_but_the_avatar(build, shares, tmp_path):
    from volpose_addon.export.character import export_character

    body, character = build(shares)
    paths = {kind: tmp_path / f"out.{kind}" for kind in ("glb", "vrm", "fbx", "bvh", "json", "usd", "abc", "ply")}
    export_character(character, paths)
    skeleton, result = body.joints.skeleton, json.loads(paths["json"].read_text())
    assert result["absent"] == list(skeleton.absent) and result["joint_names"] == list(skeleton.names)
    due, glb, avatar = (
        {PRESETS["mixamo"].name(j) for j in skeleton.present},
        Glb(paths["glb"]).json,
        Glb(paths["vrm"]).json,
    )
    assert {glb["nodes"][joint]["name"] for joint in glb["skins"][0]["joints"]} == due
    assert {line.split()[1] for line in paths["bvh"].read_text().splitlines() if "mixamorig" in line} == due
    assert b"LeftFoot" not in paths["fbx"].read_bytes()
    human = {name: entry["node"] for name, entry in avatar["extensions"]["VRMC_vrm"]["humanoid"]["humanBones"].items()}
    for name, parent in zip(skeleton.names[1:], skeleton.parents[1:], strict=True):
        above = avatar["nodes"][human[PRESETS["vrm"].name(skeleton.names[parent])]]
        assert human[PRESETS["vrm"].name(name)] in above["children"]


def test_a_bust_rests_and_plays_clips_at_its_own_height(bpy, build, motion, seen):
    from volpose_addon.core.retargeting.clip import Clip
    from volpose_addon.scene import characters
    from volpose_addon.scene.builders.retargeted import add_takes, character_body
    from volpose_addon.workflows.retarget import retarget_clip

    body, character = build(BUST)
    skins, top = characters.skins_of(character), body.surface.points[:, 2].max()
    assert abs(max(vertex.co.z for vertex in skins[0].data.vertices) - top) < 0.05
    walked = retarget_clip(Clip.of_motion("turn", motion), character_body(character)).motion
    add_takes(character, {"turn": walked}, Settings(smoothing=0))
    assert abs(seen(skins, walked.frames[2])[:, 2].max() - top) < 0.05
    assert bpy.ops.volpose.range_of_motion() == {"FINISHED"}


def test_the_button_rigs_an_amputee_and_says_what_is_absent(bpy, amputee):
    from volpose_addon.operators.scan.solver import rig_summary
    from volpose_addon.scene import characters, rigs
    from volpose_addon.scene.objects import add_scan

    scan = bpy.context.view_layer.objects.active = add_scan("scan", amputee.surface)
    scan.select_set(True)
    assert bpy.ops.volpose.rig() == {"FINISHED"}
    character = bpy.context.object
    rig, present = characters.linked(character, "rig"), set(amputee.joints.skeleton.present)
    assert set(rigs.joint_bones(rig)) == set(characters.joint_bones(character)) == present
    assert "absent: left lower leg, right hand" in rig_summary(rig)
    assert rigs.joint_bones(rig)["left_hip"].length < 0.3
