from dataclasses import replace

import numpy as np
import pytest
from scipy.ndimage import binary_fill_holes
from scipy.spatial import ConvexHull, KDTree
from scipy.spatial.transform import Rotation

from volpose_addon.core.body_model.sample import sample_figure, sample_pose
from volpose_addon.core.body_model.template import JOINT, template, template_mesh
from volpose_addon.core.geometry.point_cloud import sample as spread
from volpose_addon.core.geometry.surface_nets import surface_nets
from volpose_addon.core.model.kinematics import transform
from volpose_addon.core.model.motion import Motion
from volpose_addon.core.model.rotations import unit
from volpose_addon.core.model.skeleton import BODY_JOINTS, HUMAN, NEXT, PAPER_JOINTS, PAPER_SKELETON, Joints
from volpose_addon.core.model.surface import Surface
from volpose_addon.core.skinning.binding import bind, parts_of_bones
from volpose_addon.core.skinning.proxy_body import capsule_proxy, template_proxy
from volpose_addon.core.skinning.rest_pose import blend_between, rest_pose, unposed, with_whole_body
from volpose_addon.core.skinning.split_fused_limbs import separate
from volpose_addon.core.skinning.weights import Weights


def joints_of(pose):
    return Joints(HUMAN, pose.joints, pose.skinned(template().tails), pose.rotations, np.ones(52))


def bound(surface, pose=None, **options):
    pose = pose or sample_pose()
    return bind(surface, joints_of(pose), template_proxy(pose), **options)


def at_rest(points, weights, joints):
    return unposed(points, weights, joints, rest_pose(joints, "t"))


def miss(sample, weights, joints):
    """How far each vertex unposes from where the template's own weights take it."""
    true = at_rest(sample.points, Weights.of(template_mesh()[0].weights, 8), joints_of(sample_pose()))
    rest = at_rest(sample.points, weights, joints)
    return np.linalg.norm(rest - true - np.median(rest - true, axis=0), axis=1)


def plus(surface, points, faces):
    return Surface(np.vstack([surface.points, points]), None, np.vstack([surface.faces, faces + len(surface.points)]))


def edge_lengths(points, faces):
    return np.linalg.norm(points[faces] - points[faces[:, [1, 2, 0]]], axis=2)


@pytest.mark.parametrize("form", ["mesh", "inside out", "loose triangles", "holes", "cloud"])
def test_any_form_of_a_surface_gets_the_bodys_weights(sample, form):
    faces, firsts = sample.faces, np.unique(sample.faces.ravel(), return_index=True)[1]
    surface = {
        "mesh": sample,
        "inside out": replace(sample, faces=faces[:, ::-1]),
        "loose triangles": Surface(sample.points[faces.ravel()], None, np.arange(faces.size).reshape(-1, 3)),
        "holes": sample.with_faces(np.random.default_rng(0).random(len(faces)) > 0.3),
        "cloud": Surface(np.vstack([sample.points, spread(sample, 40_000).points])),
    }[form]
    weights, joints = bound(surface).weights, joints_of(sample_pose())
    assert weights.values.shape == (len(surface.points), 4) and weights.values.min() >= 0
    assert np.array_equal(weights.values.sum(axis=1), np.ones(len(surface.points)))
    errors = miss(sample, weights[firsts if form == "loose triangles" else slice(len(sample.points))], joints)
    assert errors.mean() < 0.003 and errors.max() < 0.08


def test_each_point_is_given_to_its_part(sample):
    true = parts_of_bones(joints_of(sample_pose()))[template_mesh()[0].weights.argmax(axis=1)]
    assert (bound(sample).parts == true).mean() > 0.95


def test_moving_turning_and_scaling_the_scan_changes_little(sample):
    pose, turn = sample_pose(), Rotation.from_rotvec([1, 2, 0.5]).as_matrix()
    moved = replace(pose, place=np.full(3, 50.0), heading=turn, scale=0.6)
    far = replace(sample, points=0.6 * (sample.points - pose.place) @ turn.T + 50)
    tables = [bound(*scan).weights.matrix.toarray() for scan in ((sample, pose), (far, moved))]
    assert np.abs(tables[0] - tables[1]).sum(axis=1).mean() < 0.06


@pytest.mark.parametrize("rest", ["t", "a", "scanned"])
def test_skinning_undoes_unposing_even_at_a_folded_joint(rest):
    pose = sample_pose()
    pose.angles[[JOINT["left_elbow"], JOINT["right_knee"]], 1] = np.radians(155)
    pose = replace(pose)
    surface, joints = sample_figure(pose), joints_of(pose)
    weights, resting = bound(surface, pose).weights, rest_pose(joints, rest)
    points = unposed(surface.points, weights, joints, resting)
    assert np.abs(transform(blend_between(weights, resting, joints), points) - surface.points).max() < 1e-5
    assert np.linalg.norm(points[:, None] - resting.positions, axis=2).min(axis=1).max() < 0.3


def test_the_papers_skeleton_gets_a_whole_body_and_a_skin_from_its_bones(sample):
    full, chosen = joints_of(sample_pose()), [JOINT[name] for name in PAPER_JOINTS]
    tails = [
        full.positions[JOINT[NEXT[n]]] if NEXT.get(n) in PAPER_JOINTS else full.tails[JOINT[n]] for n in PAPER_JOINTS
    ]
    few = Joints(PAPER_SKELETON, full.positions[chosen], np.array(tails), full.rotations[chosen], np.ones(15))
    joints = with_whole_body(Motion.still(few)).at(0)
    assert joints.names == BODY_JOINTS and np.allclose(joints.positions[chosen], few.positions, atol=1e-6)
    assert np.median(miss(sample, bind(sample, joints, capsule_proxy(sample, joints)).weights, joints)) < 0.02


def test_fused_limbs_are_parted_and_closed():
    pose = sample_pose()
    pose.angles[[JOINT["left_shoulder"], JOINT["left_elbow"], JOINT["left_hip"]]] = np.radians(
        [[0, 0, 86], [0, 8, 0], [0, 0, -3]]
    )
    pose = replace(pose)
    proxy, joints, skin = template_proxy(pose), joints_of(pose), spread(sample_figure(pose), 60_000).points
    # The body a centimetre fatter and solid, as a scanner fuses it.
    corner, step = skin.min(axis=0) - 0.05, 0.012
    cells = np.moveaxis(np.indices(((skin.max(axis=0) + 0.05 - corner) / step).astype(int)), 0, -1)
    field = np.minimum(KDTree(skin).query(corner + step * cells, distance_upper_bound=0.04)[0], 0.04) - 0.012
    points, faces = surface_nets(np.where(binary_fill_holes(field < 0), -np.abs(field), field))
    points = corner + step * points
    weights = bind(Surface(points, None, faces), joints, proxy).weights
    table = weights.matrix.toarray()
    assert np.minimum(table[:, JOINT["left_wrist"]], table[:, JOINT["left_hip"]]).max() == 0
    separation, rest = separate(points, faces, weights, joints), at_rest(points, weights, joints)
    assert edge_lengths(rest, faces).max() > 0.4 and separation.webs.mean() < 0.03
    closed = np.vstack([faces[~separation.webs], separation.caps])
    assert edge_lengths(rest, closed).max() < 0.2
    edges = set(map(tuple, np.column_stack([closed.ravel(), closed[:, [1, 2, 0]].ravel()]).tolist()))
    assert sum((end, start) not in edges for start, end in edges) < 0.05 * separation.webs.sum()


def test_a_floor_and_strays_are_scenery_and_a_held_ball_follows_the_hand(sample):
    pose, count = sample_pose(), len(sample.points)
    sphere = unit(np.random.default_rng(0).normal(size=(500, 3)))
    palm = pose.joints[JOINT["right_middle_1"]] + pose.rotations[JOINT["right_wrist"]] @ [-0.03, 0, -0.1]
    scan = plus(sample, palm + 0.09 * sphere, ConvexHull(sphere).simplices)
    scan = plus(scan, np.array([[-1, -1, 0], [1, -1, 0], [1, 1, 0], [-1, 1, 0.0]]), np.array([[0, 1, 2], [0, 2, 3]]))
    scan = plus(scan, np.array([[1, 1, 1], [1, 1, 1.01], [np.nan, 1, 1]]), np.array([[0, 1, 2]]))
    binding = bound(scan)
    assert np.array_equal(np.flatnonzero(binding.scenery), np.arange(count + 500, count + 507))
    table = binding.weights.matrix.toarray()
    assert table[count : count + 500, JOINT["right_wrist"]].min() > 0.99 and table[-7:, 0].min() > 0.99


def test_a_floor_that_runs_into_the_feet_is_scenery(sample):
    floor = np.random.default_rng(0).uniform([-0.7, -0.7, 0], [0.7, 0.7, 0.002], (40_000, 3))
    scenery = bound(Surface(np.vstack([floor, spread(sample, 40_000).points]))).scenery
    assert scenery[:40_000].mean() > 0.96 and scenery[40_000:].mean() < 0.02


def test_a_skirt_stretches_between_the_legs_and_is_not_torn(sample):
    heights, angles = np.meshgrid(np.linspace(0.95, 0.45, 26), np.linspace(0, 2 * np.pi, 81), indexing="ij")
    radii = 0.19 + 0.3 * (0.95 - heights)
    points = np.dstack([radii * np.cos(angles), radii * np.sin(angles) - 0.04, heights]).reshape(-1, 3)
    starts = np.arange(26 * 81).reshape(26, 81)[:-1, :-1].ravel()
    faces = np.vstack([starts[:, None] + [0, 81, 82], starts[:, None] + [0, 82, 1]])
    weights = bound(plus(sample, points, faces)).weights[len(sample.points) :]
    table = weights.matrix.toarray()
    assert np.minimum(table[:, JOINT["left_hip"]], table[:, JOINT["right_hip"]]).max() > 0.25
    assert not separate(points, faces, weights, joints_of(sample_pose())).webs.any()
