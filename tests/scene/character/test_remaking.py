"""After a limb that was found in the wrong place is corrected, an untouched skin is made afresh from the scan."""

from dataclasses import replace

import numpy as np
import pytest

from volpose_addon.core.body_model.template import JOINT
from volpose_addon.core.geometry.spheres import fibonacci_directions
from volpose_addon.core.model.motion import Motion
from volpose_addon.core.model.settings import Settings
from volpose_addon.core.skinning.proxy_body import template_proxy

from .test_props import joints_of, plus

SETTINGS = Settings(twist_bones=True)


@pytest.fixture
def misfitted(bpy, fused):
    """A character whose left arm was found in the air, and the steps that correct it."""
    from volpose_addon.scene.builders.character import build_character, rebinding
    from volpose_addon.scene.objects import add_scan

    ball = fused.pose.joints[JOINT["right_middle_1"]] + [-0.1, -0.06, 0] + 0.1 * fibonacci_directions(500)
    right, scan = fused.pose, add_scan("scan", plus(fused.surface, ball))
    angles = right.angles.copy()
    angles[JOINT["left_shoulder"]] = 0
    wrong, rig = replace(right, angles=angles), bpy.data.objects.new("rig", bpy.data.armatures.new("rig"))
    bpy.context.collection.objects.link(rig)
    rig.volpose.scans.add().object = scan
    character = build_character(
        "Zoë", [scan], Motion.still(joints_of(wrong)), 0, template_proxy(wrong), SETTINGS, rig=rig
    )
    posed = Motion.still(joints_of(right)), 0, template_proxy(right)
    afresh = lambda: build_character("Other", [scan], *posed, SETTINGS)  # noqa: E731
    return character, lambda: rebinding(character, SETTINGS, *posed, ([scan], np.eye(4))), afresh


def shapes(character):
    from volpose_addon.scene.attributes import positions
    from volpose_addon.scene.character.untouched import parts_of

    return [positions(part.data) for part in parts_of(character)]


def test_an_untouched_skin_becomes_what_the_right_joints_would_have_made(bpy, misfitted, census, apart):
    from volpose_addon.scene import characters
    from volpose_addon.scene.character.skin_build import run_here

    character, correcting, afresh = misfitted
    (skin,), before, wrong = characters.skins_of(character), census(), shapes(character)
    skin.modifiers.new("The artist's", "WEIGHTED_NORMAL")
    steps = correcting()
    next(steps), steps.close()
    assert census() == before and all(map(np.array_equal, wrong, shapes(character)))
    run_here(correcting())
    assert characters.skins_of(character) == [skin] and "The artist's" in skin.modifiers
    assert not [name for _, name in census() - before if name.endswith(".001")]
    assert not [mesh for mesh in bpy.data.meshes if not mesh.users]
    made, wanted = shapes(character), shapes(afresh())
    assert len(made) == len(wanted) == 2 and max(map(apart, made, wanted)) < 0.01 < apart(wrong[0], wanted[0])


@pytest.mark.parametrize("edit", ["sculpt", "weights", "twist"])
def test_a_skin_with_any_edit_is_only_bound_again(misfitted, edit):
    from volpose_addon.scene import characters
    from volpose_addon.scene.character.skin_build import run_here

    character, correcting, _ = misfitted
    (skin,), groups = characters.skins_of(character), {"weights": "mixamorig:Head", "twist": "mixamorig:LeftArmRoll"}
    if edit == "sculpt":
        skin.data.vertices[0].co.x += 0.01
    else:
        skin.vertex_groups[groups[edit]].add([0], 0.37, "REPLACE")
    mesh = skin.data
    run_here(correcting())
    assert skin.data == mesh
