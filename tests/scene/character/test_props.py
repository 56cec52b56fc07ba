from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial import ConvexHull

from volpose_addon.core.body_model.sample import sample_figure, sample_pose
from volpose_addon.core.body_model.template import JOINT, template
from volpose_addon.core.geometry.half_edges import opposite_half_edges
from volpose_addon.core.geometry.point_cloud import sample as spread
from volpose_addon.core.geometry.spheres import fibonacci_directions, fit_sphere
from volpose_addon.core.model.motion import Motion
from volpose_addon.core.model.settings import Settings
from volpose_addon.core.model.skeleton import HUMAN, Joints
from volpose_addon.core.model.surface import Surface
from volpose_addon.core.skinning.props import find_objects
from volpose_addon.core.skinning.proxy_body import template_proxy

from .test_exporting import reimport

RED, RADIUS = (250, 20, 20), 0.1


@pytest.fixture
def characters(bpy):
    from volpose_addon.scene import characters

    return characters


def joints_of(pose):
    return Joints(HUMAN, pose.joints, pose.skinned(template().tails), pose.rotations, np.ones(52))


def plus(surface, *shells):
    """With the convex hull of each set of points, in red."""
    for points in shells:
        hull = ConvexHull(points)
        first, second, third = points[hull.simplices.T]
        is_out = np.sum(np.cross(second - first, third - first) * hull.equations[:, :3], axis=1) > 0
        faces = np.where(is_out[:, None], hull.simplices, hull.simplices[:, ::-1]) + len(surface.points)
        colours = np.vstack([surface.colours, np.full((len(points), 3), RED, np.uint8)])
        surface = Surface(np.vstack([surface.points, points]), colours, np.vstack([surface.faces, faces]))
    return surface


def box(low, high):
    return np.where(np.array(list(np.ndindex(2, 2, 2))), high, low)


def ball_centre():
    pose = sample_pose()
    return pose.joints[JOINT["right_middle_1"]] + pose.rotations[JOINT["right_wrist"]] @ [0, 0, -RADIUS - 0.015]


def with_ball(sample, form):
    scan = plus(sample, ball_centre() + RADIUS * fibonacci_directions(1500))
    if form == "fused":  # open under the palm, where it runs into the hand
        hidden = np.linalg.norm(scan.points - sample_pose().joints[JOINT["right_middle_1"]], axis=1) < 0.05
        own = np.arange(len(hidden)) >= len(sample.points)
        bridge = [[np.flatnonzero(hidden & ~own)[0], *scan.faces[-1, :2]]]
        scan = replace(scan, faces=np.vstack([scan.faces[~(hidden & own)[scan.faces].any(axis=1)], bridge]))
    return as_cloud(scan) if form == "cloud" else scan


def as_cloud(scan):
    cloud = spread(scan, 60_000)
    return Surface(cloud.points, cloud.colours)


def seated():
    """A pose, and a chair's boxes."""
    pose = sample_pose()
    for side in ("left", "right"):
        pose.angles[[JOINT[f"{side}_hip"], JOINT[f"{side}_knee"]]] = np.radians([[0, -88, 5], [0, 85, 0]])
    pose = replace(pose)
    points = sample_figure(pose).points - pose.place
    seat, back, floor = points[points[:, 1] > -0.2, 2].min(), points[:, 1].max(), points[:, 2].min()
    boxes = [box([-0.22, -0.25, seat - 0.04], [0.22, back + 0.04, seat])]
    boxes += [box([-0.22, back, seat], [0.22, back + 0.04, seat + 0.45])]
    boxes += [box([x, y, floor], [x + 0.04, y + 0.04, seat - 0.04]) for x in (-0.22, 0.18) for y in (-0.25, back)]
    return pose, [corners + pose.place for corners in boxes]


@pytest.mark.parametrize("form", ["apart", "fused", "cloud"])
def test_a_held_ball_is_a_closed_round_object_on_its_own_bone(make, characters, seen, sample, apart, form):
    from volpose_addon.scene.mesh_extraction import read_surface

    character = make(with_ball(sample, form))
    (skin,), (ball,) = characters.skins_of(character), characters.props_of(character)
    bone = character.pose.bones["mixamorig:RightHandProp"]
    assert ball.vertex_groups.keys() == [bone.name] and bone.parent.name == "mixamorig:RightHand"
    assert np.linalg.norm(fit_sphere(seen([ball], 13)).centre - ball_centre()) < 0.002
    assert np.abs(np.linalg.norm(seen([ball], 19) - bone.head, axis=1) - RADIUS).max() < 0.003
    surface = read_surface([ball])
    assert (opposite_half_edges(surface.faces) >= 0).all() and np.linalg.det(surface.points[surface.faces]).sum() > 0
    assert np.abs(np.median(spread(surface, 500).colours, axis=0) - RED).max() < 3
    assert apart(seen([skin], 13), spread(sample, 200_000).points) < 0.015


def test_a_prop_survives_rebinding_and_rigify_and_is_exported(bpy, make, characters, seen, sample, apart, tmp_path):
    from volpose_addon.scene.builders.character import rebind

    character = make(with_ball(sample, "fused"))
    (ball,) = characters.props_of(character)
    before = seen([ball], 19)
    rebind(character, Settings(rest="a", preset="vrm"))
    assert np.abs(seen([ball], 19) - before).max() < 1e-4
    bpy.ops.volpose.rigify()
    rebind(character, Settings(preset="unreal"))
    assert characters.props_of(character) == [ball] and np.abs(seen([ball], 19) - before).max() < 0.002
    for kind in ("glb", "fbx"):
        bpy.ops.volpose.export(filepath=str(tmp_path / "a"), format=kind)
    for kind in ("glb", "fbx"):
        armature, meshes, (_, last) = reimport(bpy, tmp_path / f"a.{kind}")
        (copy,) = (mesh for mesh in meshes if "Ball" in mesh.name)
        assert armature.data.bones["prop_r"].parent.name == "hand_r" and apart(before, seen([copy], last)) < 0.002
        assert any(node.type == "TEX_IMAGE" for slot in copy.data.materials for node in slot.node_tree.nodes)


def sit(form):
    from volpose_addon.scene.builders.character import build_character
    from volpose_addon.scene.objects import add_scan

    pose, boxes = seated()
    scan = plus(sample_figure(pose), *boxes)
    scans = [add_scan("scan", as_cloud(scan) if form == "cloud" else scan)]
    return build_character("Zoë", scans, Motion.still(joints_of(pose)), 0, template_proxy(pose), Settings())


@pytest.mark.parametrize("form", ["mesh", "cloud"])
def test_a_chair_stays_behind(bpy, characters, seen, apart, form):
    from volpose_addon.scene.builders.character import rebind

    character, (pose, boxes) = sit(form), seated()
    rebind(character, Settings(rest="a"))
    (chair,), person = characters.furniture_of(character), spread(sample_figure(pose), 200_000).points
    points = seen(characters.skins_of(character), 1)
    assert apart(points, person) < 0.02 and apart(sample_figure(pose).points, points) < 0.03
    character.data.pose_position = "REST"
    assert chair.data.polygons and not chair.modifiers and not chair.vertex_groups and chair.parent is None
    assert apart(np.vstack(boxes), seen([chair], 1)) < 0.025


@pytest.mark.parametrize("form", ["mesh", "cloud"])
def test_what_is_worn_is_no_prop(sample, form):
    pose = sample_pose()
    crown, ring = sample.points[sample.points[:, 2].argmax()], fibonacci_directions(200) * [1, 1, 0]
    gown = np.vstack([pose.place + 0.17 * ring, pose.place * [1, 1, 0] + 0.55 * ring])
    hat = np.vstack([crown + 0.25 * ring - [0, 0, 0.05], crown + 0.1 * ring + [0, 0, 0.1]])
    scan = plus(sample, gown, hat, pose.place + box([-0.17, 0.08, 0.1], [0.17, 0.35, 0.5]))
    assert not find_objects(as_cloud(scan) if form == "cloud" else scan, joints_of(pose), template_proxy(pose))


def test_a_staff_is_a_prop_and_a_table_is_furniture(sample):
    pose = sample_pose()
    right, left = (pose.joints[JOINT[f"{side}_middle_1"]] for side in ("right", "left"))
    staff = box([*right[:2] - 0.015, 0.3], [*right[:2] + 0.015, 1.7])
    table = box([left[0] - 0.03, left[1] - 0.2, 0], np.add(left, [0.5, 0.2, -0.08]))
    found = find_objects(cloud := as_cloud(plus(sample, staff, table)), joints_of(pose), template_proxy(pose))
    assert [prop.side for prop in found] == [None, "right"]
    is_red, is_floor = (np.abs(cloud.colours - np.array(RED)) < 2).all(axis=1), cloud.points[:, 2] < 0.02
    assert ((found[0].points | found[1].points) == is_red)[~is_floor].mean() > 0.98


@pytest.mark.parametrize("kind", ["glb", "fbx"])
def test_a_chair_is_exported_where_it_stood_and_unskinned(bpy, characters, seen, apart, tmp_path, kind):
    corners = seen(characters.furniture_of(sit("mesh")), 1)
    bpy.ops.volpose.export(filepath=str(tmp_path / "a"), format=kind)
    _, meshes, (first, _) = reimport(bpy, tmp_path / f"a.{kind}")
    (chair,) = (mesh for mesh in meshes if "Furniture" in mesh.name)
    assert not chair.vertex_groups and apart(corners, seen([chair], first)) < 0.001
