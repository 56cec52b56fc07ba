import numpy as np
import pytest

from volpose_addon.core.geometry.point_cloud import sample as spread
from volpose_addon.core.model.settings import Settings
from volpose_addon.core.model.surface import Surface
from volpose_addon.core.skinning.presets import PRESETS
from volpose_addon.core.skinning.twist import TWISTS

from .test_building import table
from .test_exporting import reimport


@pytest.fixture
def characters(bpy):
    from volpose_addon.scene import characters

    return characters


def girth_kept(bpy, seen, armature, skin, rolled, limb):
    """The least share of its distance from the limb's axis that any vertex keeps when a bone rolls 90 degrees."""
    armature.animation_data.action = None
    for bone in armature.pose.bones:
        bone.matrix_basis.identity()
    before, bone = seen([skin], 1), armature.pose.bones[limb]
    head, axis = np.array(bone.head), np.array(bone.vector)
    armature.pose.bones[rolled].rotation_quaternion = (0.5**0.5, 0, 0.5**0.5, 0)
    radii = [
        np.linalg.norm(np.cross(points - head, axis), axis=1) / bone.length for points in (before, seen([skin], 1))
    ]
    along = (before - head) @ axis / (axis @ axis)
    rings = [(np.abs(along - at) < 0.04) & (radii[0] < 0.07) for at in np.linspace(0, 1.1, 23)]
    return min(radii[1][ring].mean() / radii[0][ring].mean() for ring in rings if ring.any())


@pytest.mark.parametrize(("rolled", "limb"), [("hand.L", "forearm.L"), ("forearm.R", "forearm.R")])
def test_a_rolled_limb_keeps_its_girth(bpy, make, characters, seen, rolled, limb):
    kept = []
    for twist_bones in (False, True):
        character = make(preset="blender", twist_bones=twist_bones)
        kept.append(girth_kept(bpy, seen, character, characters.skins_of(character)[0], rolled, limb))
    assert kept[0] < 0.8 and kept[1] > 0.88


def test_rigify_deforms_alike_through_rebinding(bpy, make, characters, seen, sample, motion):
    from volpose_addon.scene.builders.character import rebind

    character = make(twist_bones=True)
    (skin,) = characters.skins_of(character)
    before = [seen([skin], frame) for frame in motion.frames]
    bpy.ops.volpose.rigify()
    assert np.abs(np.array([seen([skin], frame) for frame in motion.frames]) - before).max() < 0.002
    rebind(character, Settings(twist_bones=True, preset="unreal", rest="a"))
    controls = characters.deformer(character)
    assert "lowerarm_twist_01_l" in skin.vertex_groups and set(skin.vertex_groups.keys()) <= set(
        controls.data.bones.keys()
    )
    assert np.abs(seen([skin], 13) - sample.points).max() < 0.002
    assert girth_kept(bpy, seen, controls, skin, "hand_fk.L", "DEF-forearm.L") > 0.88


@pytest.mark.parametrize("rest", ["t", "scanned"])
def test_rebinding_turns_them_on_and_off_and_the_scanned_pose_stays(make, characters, seen, sample, rest):
    from volpose_addon.scene.builders.character import rebind

    character = make(rest=rest)
    (skin,) = characters.skins_of(character)
    for is_on in (True, True, False):
        rebind(character, Settings(twist_bones=is_on, influences=3, rest=rest))
        weights = table(skin)
        assert len(character.data.bones) == len(skin.vertex_groups) == 52 + is_on * len(TWISTS)
        assert np.allclose(weights.sum(axis=1), 1, atol=1e-5) and np.count_nonzero(weights, axis=1).max() == 3
        assert weights[:, 52:].any(axis=0).all() and np.abs(seen([skin], 13) - sample.points).max() < 1e-4


def test_rebinding_keeps_locks_paint_and_sculpting(make, characters, seen):
    from volpose_addon.scene.builders.character import rebind

    def weights():
        return dict(zip(skin.vertex_groups.keys(), table(skin).T, strict=True))

    character = make(twist_bones=True, preset="blender")
    (skin,) = characters.skins_of(character)
    skin.data.vertices[int(weights()["upper_arm_twist.R"].argmax())].co.z += 0.01
    skin.vertex_groups["forearm.L"].lock_weight = True
    before, shape = weights(), seen([skin], 13)
    skin.vertex_groups["thigh_twist.L"].add([int(before["thigh_twist.L"].argmax())], 0.3, "REPLACE")
    painted = weights()["thigh_twist.L"]
    rebind(character, Settings(twist_bones=True, preset="blender"))
    after = weights()
    assert np.array_equal(after.pop("thigh_twist.L (edited)"), painted) and after.keys() == before.keys()
    assert all(np.array_equal(after[name], before[name]) for name in ("forearm.L", "forearm_twist.02.L"))
    assert np.allclose(sum(after.values()), 1, atol=1e-5) and np.abs(seen([skin], 13) - shape).max() < 0.001
    rebind(character, Settings(preset="blender"))
    forearm = sum(before[name] for name in ("forearm.L", "forearm_twist.01.L", "forearm_twist.02.L"))
    assert np.allclose(weights()["forearm.L"], forearm, atol=1e-5) and np.abs(seen([skin], 13) - shape).max() < 0.001


@pytest.mark.parametrize(("preset", "rigify"), [("mixamo", False), ("unreal", True)])
def test_exports_have_them_baked(bpy, make, characters, seen, apart, tmp_path, preset, rigify):
    character = make(twist_bones=True, preset=preset, rigify=rigify)
    names, source = [PRESETS[preset].name(name) for name in TWISTS], characters.deformer(character)
    shape = seen(characters.skins_of(character), 19)
    turns = [(b.matrix @ b.bone.matrix_local.inverted()).to_3x3() for b in map(source.pose.bones.get, names)]
    for kind in ("glb", "fbx", "bvh"):
        bpy.ops.volpose.export(filepath=str(tmp_path / "a"), format=kind)
    for kind in ("glb", "fbx", "bvh"):
        armature, meshes, (_, last) = reimport(bpy, tmp_path / f"a.{kind}")
        points, world = seen(meshes, last), armature.matrix_world
        moves = (
            world @ b.matrix @ (world @ b.bone.matrix_local).inverted() for b in map(armature.pose.bones.get, names)
        )
        assert np.abs(np.array([move.to_3x3() for move in moves]) - turns).max() < 0.01
        assert kind == "bvh" or apart(points, shape) < 0.002


def test_a_cloud_is_exported_with_them(bpy, make, sample, tmp_path):
    make(Surface(spread(sample, 30_000).points), twist_bones=True, triangles=8000)
    bpy.ops.volpose.export(filepath=str(tmp_path / "a.glb"))
    _, (mesh,), _ = reimport(bpy, tmp_path / "a.glb")
    assert table(mesh)[:, mesh.vertex_groups.find("mixamorig:LeftForeArmRoll")].max() > 0.7
