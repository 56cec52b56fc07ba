"""Figures that no network recognises, and markers."""

import json
from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from volpose_addon import api
from volpose_addon.cli import main
from volpose_addon.core.body_fit.caricature_views import recognise
from volpose_addon.core.body_fit.landmarks import Landmarks3D
from volpose_addon.core.body_model.caricature import PREFIX, SPREADS, STRETCHES, caricature_modes
from volpose_addon.core.body_model.doll import doll_skin
from volpose_addon.core.body_model.sample import sample_figure, sample_pose
from volpose_addon.core.body_model.template import JOINT, template, template_mesh
from volpose_addon.core.detection.multiview_detection import Subject
from volpose_addon.core.detection.pose_network import detect_pose
from volpose_addon.core.geometry.point_cloud import sample
from volpose_addon.core.geometry.spheres import fibonacci_directions
from volpose_addon.core.model.corrections import MARKERS, Corrections
from volpose_addon.core.model.errors import VolPoseError
from volpose_addon.core.model.settings import Settings
from volpose_addon.core.model.skeleton import PAPER_JOINTS, opposite
from volpose_addon.core.model.surface import Surface
from volpose_addon.core.pipeline import Session

LIMBS = [JOINT[name] for name in PAPER_JOINTS[3:]]


def blind(_picture):
    return None


def stretched(pose, **factors):
    shape = pose.shape.copy()
    shape[template().modes(PREFIX)] = (np.array([factors.get(name, 1) for name in STRETCHES]) - 1) / SPREADS
    return replace(pose, shape=shape)


@pytest.fixture(scope="module")
def chibi():
    """In the sample's stride, turned aside, with a head that is nearly half of its height."""
    head = dict.fromkeys(("head_width", "head_depth", "head_height"), 3.6)
    pose = stretched(sample_pose(), leg=0.55, arm=0.75, thigh_girth=1.2, shin_girth=1.5, forearm_girth=1.5, **head)
    pose = replace(pose, heading=Rotation.from_euler("z", 2).as_matrix())
    points = pose.skinned(doll_skin(pose, 12_000))
    return replace(pose, place=pose.place - [0, 0, points[:, 2].min()]), Surface(points - [0, 0, points[:, 2].min()])


def markers_of(pose):
    at = {name: pose.joints[JOINT[name]] for name in MARKERS if name in JOINT}
    head, pelvis = (pose.joints[JOINT[name]] for name in ("head", "pelvis"))
    places = at | {"chin": head + pose.heading @ [0, -0.07, -0.02], "groin": pelvis + pose.heading @ [0, -0.04, -0.13]}
    return {name: tuple(place.tolist()) for name, place in places.items()}


def test_a_stretch_changes_only_what_it_names():
    def lengths(pose):
        return np.linalg.norm(pose.skinned(template().tails) - pose.joints, axis=1)

    ratios = lengths(stretched(sample_pose(), leg=0.5, upper_arm_girth=2)) / lengths(sample_pose())
    is_leg = np.array([name.endswith(("hip", "knee")) for name in JOINT])
    assert np.allclose(ratios[is_leg], 0.5, atol=1e-3) and np.allclose(ratios[~is_leg], 1, atol=1e-3)


def test_a_figure_that_no_network_sees_is_rigged_doubtfully_and_can_be_corrected(chibi):
    from volpose_addon.core.detection.custom_detector import CustomDetector

    pose, surface = chibi
    session = Session(surface, detector=CustomDetector(blind))
    estimate = session.solve()
    assert (estimate.placement.unit, estimate.placement.up) == ("m", "z") and estimate.proxy.is_doll
    assert np.linalg.norm(estimate.joints.positions - pose.joints, axis=1)[LIMBS].mean() < 0.03
    assert len(estimate.joints.doubtful) == 52
    flipped = session.solve(corrections=Corrections(flip_front=True)).joints
    assert flipped.rotations[0, :, 1] @ pose.heading[:, 1] < -0.8
    assert session.solve(Settings(method="geometric")).joints.names == PAPER_JOINTS


def test_the_views_tell_the_front_of_a_figure_once_it_has_human_proportions():
    head = dict.fromkeys(("head_width", "head_depth", "head_height"), 3)
    pose = stretched(sample_pose(), leg=0.5, arm=0.7, **head)
    skin, body = template_mesh()[0], template()
    modes = caricature_modes(skin.points, skin.weights, body.joints.points, body.tails.points)
    drawn = replace(skin, points=skin.points + modes @ pose.shape[body.modes(PREFIX)], modes=0 * skin.modes)
    subject = Subject.of(sample(replace(sample_figure(), points=pose.skinned(drawn)), 200_000), detect_pose)
    seen = recognise(pose, subject, None)
    assert np.linalg.norm(seen.landmarks.places - Landmarks3D.of(pose).places, axis=1).mean() < 0.04
    order = [JOINT[opposite(name)] for name in JOINT]
    backwards = replace(
        pose, heading=Rotation.from_euler("z", np.pi).as_matrix(), angles=pose.angles[order] * [1, -1, 1]
    )
    assert seen.support > 0.4 and recognise(backwards, subject, None).support < seen.support / 2


def test_a_snowman_is_refused():
    balls = ((0.4, 0.4), (1.0, 0.3), (1.45, 0.2))
    points = np.vstack([[0, 0, height] + radius * fibonacci_directions(9000) for height, radius in balls])
    with pytest.raises(VolPoseError, match="place markers"):
        api.rig(api.scan(points), detector=blind)


def test_a_hoop_is_refused():
    around, across = np.random.default_rng(0).uniform(0, 2 * np.pi, (2, 40_000))
    radii = 1 + 0.25 * np.cos(across)
    points = np.column_stack([radii * np.cos(around), 0.25 * np.sin(across), 1.25 + radii * np.sin(around)])
    with pytest.raises(VolPoseError, match="place markers"):
        api.rig(api.scan(points), detector=blind)


def test_markers_find_a_figure_however_it_lies(chibi):
    (pose, surface), turn = chibi, Rotation.random(random_state=1)
    markers = {name: tuple(100 * turn.apply(place)) for name, place in markers_of(pose).items()}
    result = api.rig(api.scan(100 * turn.apply(surface.points)), markers=markers, detector=blind)
    assert np.linalg.norm(result.positions[0] / 100 - turn.apply(pose.joints), axis=1)[LIMBS].mean() < 0.03


def test_a_file_of_markers_gives_a_person_a_sure_rig(write_cloud, tmp_path, capsys):
    scan, markers, file = write_cloud(tmp_path / "scan.ply"), markers_of(sample_pose()), tmp_path / "marks.json"
    command = ["rig", str(scan), "--out", str(tmp_path), "--format", "json", "--markers", str(file)]
    for wrong, message in [
        ({name: markers[name] for name in MARKERS[1:]}, "marks.json has no chin"),
        (markers | {"nose": (0, 0, 0)}, "'nose', which is no marker"),
        ({name: [1000 * value for value in place] for name, place in markers.items()}, "own units and axes"),
    ]:
        file.write_text(json.dumps(wrong))
        assert main(command) == 1 and message in capsys.readouterr().err
    file.write_text(json.dumps({name.replace("_", " ").title(): place for name, place in markers.items()}))
    assert main(command) == 0
    result = json.loads((tmp_path / "scan.json").read_text())
    assert np.linalg.norm(result["positions"][0] - sample_pose().joints, axis=1)[LIMBS].max() < 0.02
    assert np.array(result["confidence"][0])[LIMBS].min() > 0.5


def test_markers_in_the_scene_follow_the_scan_and_keep_every_part_of_a_figure(bpy, chibi):
    from volpose_addon.scene import characters
    from volpose_addon.scene.markers import set_markers
    from volpose_addon.scene.objects import add_scan

    pose, surface = chibi
    scan = bpy.context.view_layer.objects.active = add_scan("scan", surface)
    set_markers([scan], markers_of(pose))
    scan.select_set(True)
    scan.location.x = 2
    bpy.context.view_layer.update()
    assert bpy.ops.volpose.rig() == {"FINISHED"}
    character = bpy.context.object
    knee = character.matrix_world @ character.pose.bones["mixamorig:LeftLeg"].head
    assert np.linalg.norm(np.array(knee) - [2, 0, 0] - pose.joints[JOINT["left_knee"]]) < 0.02
    assert [len(skin.data.vertices) for skin in characters.skins_of(character)] == [len(surface.points)]
    bpy.data.objects.remove(bpy.data.objects["Chin"])
    with pytest.raises(RuntimeError, match="Chin marker is gone"):
        bpy.ops.volpose.rig()
