"""A ball that is carried, and then thrown."""

import json
from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from volpose_addon.cli import main
from volpose_addon.core.body_model.sample import sample_figure, sample_pose
from volpose_addon.core.body_model.template import JOINT
from volpose_addon.core.geometry.point_cloud import sample
from volpose_addon.core.geometry.spheres import fibonacci_directions
from volpose_addon.core.model.surface import Surface
from volpose_addon.formats.scans.ply_writing import write_cloud

NUMBERS, LET_GO, RADIUS = range(1, 11), 4, 0.09
WRIST = JOINT["right_wrist"]


def pose_at(number):
    return replace(sample_pose(), place=sample_pose().place + np.array([0, -0.02 * number, 0]))


def ball_at(number):
    pose, flight = pose_at(min(number, LET_GO)), max(number - LET_GO, 0)
    held = pose.joints[JOINT["right_middle_1"]] + pose.rotations[WRIST] @ [0, 0, -RADIUS - 0.02]
    return held + flight * np.array([0, -0.09, 0.06 - 0.005 * flight]), Rotation.from_rotvec([0.15 * flight, 0, 0])


@pytest.fixture(scope="module")
def thrown(_addon, tmp_path_factory):
    (folder := tmp_path_factory.mktemp("thrown") / "throw").mkdir()
    directions = fibonacci_directions(2000)
    patches = np.random.default_rng(0).integers(0, 256, (12, 3), np.uint8)
    colours = patches[(directions @ fibonacci_directions(12).T).argmax(axis=1)]
    for number in NUMBERS:
        body, (centre, turn) = sample(sample_figure(pose_at(number)), 30_000 + number), ball_at(number)
        points = np.vstack([body.points, centre + RADIUS * turn.apply(directions)])
        write_cloud(folder / f"f_{number}.ply", Surface(1000 * points, np.vstack([body.colours, colours])))
    assert main(["rig", str(folder), "--out", str(folder.parent), "--format", "blend,json"]) == 0
    return folder


def test_its_path_and_spin_are_in_the_json_and_the_body_is_not_drawn_to_it(thrown):
    result = json.loads(thrown.with_suffix(".json").read_text())
    ((name, ball),) = result["props"].items()
    turns = Rotation.from_matrix(ball["rotations"])
    assert name == "right_prop" and min(ball["confidence"]) > 0.5 and not result["doubtful_frames"]
    for at, number in enumerate(NUMBERS):
        assert np.linalg.norm(ball["positions"][at] - 1000 * ball_at(number)[0]) < 8
        assert np.degrees((turns[at] * turns[0].inv() * ball_at(number)[1].inv()).magnitude()) < 6
        assert np.linalg.norm(result["positions"][at][WRIST] - 1000 * pose_at(number).joints[WRIST]) < 15


def test_its_bone_carries_it_through_clean_up_a_new_solve_and_rigify(bpy, scene, thrown):
    from volpose_addon.scene import characters
    from volpose_addon.scene.mesh_extraction import read_surface
    from volpose_addon.scene.sequence import takes

    def worst():
        errors = []
        for number in NUMBERS:
            bpy.context.scene.frame_set(number)
            points = read_surface(characters.props_of(character)).points
            errors.append(np.abs(np.linalg.norm(points - ball_at(number)[0], axis=1) - RADIUS).max())
        return max(errors)

    bpy.ops.wm.open_mainfile(filepath=str(thrown.with_suffix(".blend")))
    take = takes.take_in_hand(bpy.context)
    character, take.volpose_take.smoothing = take.volpose_take.character, 0
    assert worst() < 0.004
    skin = read_surface(characters.skins_of(character)).points
    assert np.linalg.norm(skin - ball_at(NUMBERS[-1])[0], axis=1).min() > 2 * RADIUS
    bones = characters.joint_bones(character)
    assert (bones["right_prop"].head_local - bones["right_middle_1"].head_local).length < RADIUS + 0.05
    bpy.context.scene.volpose_tracking.first, bpy.context.scene.volpose_tracking.last = 6, 9
    assert bpy.ops.volpose.solve_range() == {"FINISHED"} and worst() < 0.004
    assert bpy.ops.volpose.rigify() == {"FINISHED"} and worst() < 0.004
