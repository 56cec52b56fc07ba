from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.spatial import ConvexHull, KDTree
from scipy.spatial.transform import Rotation

from volpose_addon.core.body_model.sample import sample_figure, sample_pose
from volpose_addon.core.body_model.template import JOINT, template
from volpose_addon.core.geometry.graphs import connected_components
from volpose_addon.core.geometry.half_edges import area_normals, compacted, opposite_half_edges
from volpose_addon.core.geometry.laplacian import edge_lengths, mesh_edges
from volpose_addon.core.geometry.point_cloud import sample as spread
from volpose_addon.core.model.kinematics import ancestor_matrix
from volpose_addon.core.model.motion import Motion
from volpose_addon.core.model.rotations import swing, unit
from volpose_addon.core.model.skeleton import FINGERS, HUMAN, Joints
from volpose_addon.core.model.surface import Surface
from volpose_addon.core.skinning.binding import PARTS
from volpose_addon.core.skinning.proxy_body import template_proxy
from volpose_addon.core.skinning.rest_pose import rest_pose, unposed
from volpose_addon.core.surface.completion.other_frames import telling_frames
from volpose_addon.core.surface.completion.pipeline import complete
from volpose_addon.core.surface.completion.scan import Scan

SKIN, SHIRT, TROUSERS, GREEN = (205, 155, 125), (200, 85, 55), (55, 75, 115), (20, 200, 20)


def joints_of(pose):
    return Joints(HUMAN, pose.joints, pose.skinned(template().tails), pose.rotations, np.ones(52))


def completed(surface, pose, **options):
    """The whole mesh, in the scanned pose and at rest."""
    joints = joints_of(pose)
    done = complete(surface, joints, template_proxy(pose), **options)
    patch, count = done.patch, len(surface.points)
    kept = np.append(patch.points_kept, np.ones(len(patch.points), bool))
    colours = np.zeros((len(kept), 3))
    colours[patch.faces], colours[:count] = patch.colours, surface.colours
    points = np.vstack([surface.points, patch.points])[kept]
    return SimpleNamespace(
        points=points,
        faces=(np.cumsum(kept) - 1)[np.vstack([surface.faces[patch.faces_kept], patch.faces])],
        colours=colours[kept],
        is_new=np.flatnonzero(kept) >= count,
        rest=unposed(points, done.binding.weights, joints, rest_pose(joints, "t")),
        parts=np.array(PARTS)[done.binding.parts],
        weights=done.binding.weights.matrix.toarray(),
    )


def true_rest(pose):
    """Points on the figure itself in the T-pose."""
    rotations = rest_pose(joints_of(pose), "t").rotations
    return spread(sample_figure(replace(pose.turned_to(dict(enumerate(rotations))), place=np.zeros(3))), 150_000).points


def only(surface, faces):
    used, faces = compacted(surface.faces[faces], len(surface.points))
    return Surface(surface.points[used], surface.colours[used], faces)


@pytest.fixture(scope="module")
def whole(fused):
    return completed(fused.surface, fused.pose)


def test_fused_limbs_open_into_one_closed_body(fused, whole):
    assert (opposite_half_edges(whole.faces) >= 0).all()
    assert connected_components(len(whole.points), mesh_edges(whole.faces)).max() == 0
    truth = true_rest(fused.pose)
    below_mouth = truth[truth[:, 2] < 0.55][::20]  # whose inside no scanner sees
    gaps = np.concatenate([KDTree(truth).query(whole.rest[whole.is_new])[0], KDTree(whole.rest).query(below_mouth)[0]])
    assert gaps.mean() < 0.006 and np.quantile(gaps, 0.99) < 0.02


def test_new_triangles_are_as_fine_as_their_neighbours(fused, whole):
    edges = mesh_edges(whole.faces)
    lengths = edge_lengths(whole.rest, edges[whole.is_new[edges].any(axis=1)])
    usual = np.median(edge_lengths(fused.surface.points, mesh_edges(fused.surface.faces)))
    assert np.quantile(lengths, 0.95) < 2 * usual and lengths.max() < 0.04


def test_the_scanned_pose_still_shows_the_scan(fused, whole):
    found = KDTree(whole.points).query(fused.surface.points)[0]
    assert (found == 0).mean() > 0.8 and found.mean() < 0.001


def test_hands_come_away_whole_and_leave_the_trousers_clean(whole):
    def unlike(part, colour):
        return np.linalg.norm(whole.colours[np.char.endswith(whole.parts, part)] - colour, axis=1).max()

    assert unlike("thigh", TROUSERS) < 40 and unlike("hand", SKIN) < 40
    assert np.abs(np.median(whole.colours[whole.is_new & (whole.parts == "left_arm")], axis=0) - SHIRT).max() < 5
    for side in ("left", "right"):
        tips = whole.weights[:, [JOINT[f"{side}_{finger}_3"] for finger in FINGERS]] > 0.9
        edges = mesh_edges(whole.faces)
        pieces = connected_components(len(tips), edges[tips.any(axis=1)[edges].all(axis=1)])
        assert tips.any(axis=0).all() and len(np.unique(pieces[tips.any(axis=1)])) == 5


def test_a_mesh_that_needs_nothing_is_untouched(sample):
    pose = sample_pose()
    pieces = connected_components(len(sample.points), mesh_edges(sample.faces))[sample.faces[:, 0]]
    for surface in (sample, only(sample, pieces == np.bincount(pieces).argmax())):  # with its eyes, and without
        assert complete(surface, joints_of(pose), template_proxy(pose)).patch is None


def test_an_inside_out_scan_without_soles_is_closed_the_same_way_round(sample):
    pose = sample_pose()
    heights = sample.points[sample.faces, 2].min(axis=1)
    soleless = only(sample, heights > 0.012)
    made = completed(replace(soleless, faces=soleless.faces[:, ::-1]), pose)
    assert (opposite_half_edges(made.faces) >= 0).all() and made.points[made.is_new, 2].max() < 0.05


def test_a_back_is_rebuilt_and_takes_its_colour_from_other_frames(fused):
    surface, pose = fused.surface, fused.pose
    front = only(surface, area_normals(surface.points, surface.faces)[:, 1] < 0)
    turned = replace(sample_pose(), heading=np.diag([-1.0, -1, 1]))
    cloud = spread(sample_figure(turned), 40_000)
    is_print = np.abs(cloud.colours - np.array(SHIRT)).max(axis=1) <= 1  # sampling rounds some down
    frame = Surface(cloud.points, np.where(is_print[:, None], GREEN, cloud.colours).astype(np.uint8))
    made = completed(front, pose, other_frames=[(frame, joints_of(turned))])
    assert (opposite_half_edges(made.faces) >= 0).mean() > 0.999
    assert np.quantile(KDTree(made.rest).query(true_rest(pose)[::20])[0], 0.95) < 0.015
    back = (
        made.is_new & (np.abs(made.rest[:, 0]) < 0.06) & (np.abs(made.rest[:, 2] - 0.3) < 0.05) & (made.rest[:, 1] > 0)
    )
    assert back.sum() > 50 and np.abs(np.median(made.colours[back], axis=0) - GREEN).max() < 20


def test_a_hand_that_is_wholly_hidden_is_rebuilt(fused):
    surface, wrist = fused.surface, fused.joints.positions[JOINT["left_wrist"]]
    near = KDTree(fused.proxy.points).query(surface.points)[1]
    on_hand = (fused.proxy.weights[near][:, [JOINT["left_hip"], 0]].sum(axis=1) < 0.5) & (surface.points[:, 0] > 0.1)
    on_hand &= (surface.points[:, 2] < wrist[2] + 0.01) & (surface.points[:, 2] > wrist[2] - 0.25)
    made = completed(only(surface, ~on_hand[surface.faces].any(axis=1)), fused.pose)
    assert (made.weights[:, JOINT["left_index_3"]] > 0.9).any() and (opposite_half_edges(made.faces) >= 0).all()


def test_the_frames_that_are_drawn_on_differ_and_are_trusted():
    pose = sample_pose()
    angles = np.repeat(pose.angles[None], 5, axis=0)
    angles[:, JOINT["left_shoulder"], 2] -= [0, 0.05, 0.6, 0.62, 1.5]
    confidence = np.ones((5, 52)) * [[1], [1], [1], [1], [0.1]]
    rows = {"frames": np.arange(5), "root": np.zeros((5, 3)), "confidence": confidence}
    rotations = np.array([replace(pose, angles=own).rotations for own in angles])
    assert telling_frames(replace(Motion.still(joints_of(pose)), rotations=rotations, **rows), 0) == [3]


def test_doubled_faces_are_reported_as_still_fused(fused):
    doubled = replace(fused.surface, faces=np.vstack([fused.surface.faces, fused.surface.faces[:, ::-1]]))
    done = complete(doubled, fused.joints, fused.proxy)
    assert done.patch is None and done.is_fused


def test_unposing_folds_no_face_over(whole):
    normals, twins = unit(1e6 * area_normals(whole.rest, whole.faces)), opposite_half_edges(whole.faces)
    cosines = np.sum(np.repeat(normals, 3, axis=0) * normals[twins // 3], axis=1)
    on_shoulder = np.isin(whole.parts, ("trunk", "left_arm", "right_arm")) & (whole.rest[:, 2] > 0.3)
    assert cosines[on_shoulder[whole.faces.ravel()]].min() > -0.2


def test_a_shoulder_keeps_its_volume_overhead(fused, whole):
    rest, shoulder = rest_pose(fused.joints, "t"), JOINT["left_shoulder"]
    offsets, shares = whole.rest - rest.positions[shoulder], whole.weights @ ancestor_matrix(HUMAN.parents)[:, shoulder]
    raised = offsets + shares[:, None] * (Rotation.from_euler("y", -80, degrees=True).apply(offsets) - offsets)
    near = whole.faces[np.linalg.norm(offsets[whole.faces].mean(axis=1), axis=1) < 0.12]
    assert np.linalg.det(raised[near]).sum() > 0.9 * np.linalg.det(offsets[near]).sum()


@pytest.mark.parametrize("is_dense", [False, True])
def test_a_fin_beside_a_cut_is_pressed_flat(fused, whole, is_dense, monkeypatch):
    monkeypatch.setattr(Scan, "is_dense", property(lambda scan: is_dense and scan.polygons is not None))
    surface, (shoulder, elbow) = fused.surface, fused.joints.positions[[JOINT["left_shoulder"], JOINT["left_elbow"]]]
    is_kept = KDTree(whole.points).query(surface.points)[0] == 0
    rim = np.unique(surface.faces[is_kept[surface.faces].any(axis=1) & ~is_kept[surface.faces].all(axis=1)])
    tip = surface.points[
        rim[np.linalg.norm(surface.points[rim] - (shoulder + elbow) / 2 - [0.03, 0.05, 0], axis=1).argmin()]
    ]
    rises = np.interp(np.linalg.norm(surface.points - tip - [0.012, 0, 0], axis=1), (0, 0.018), (0.04, 0))
    made = completed(
        replace(surface, points=surface.points + rises[:, None] * [0.5, 0.85, 0]),
        fused.pose,
        polygons=np.arange(len(surface.faces)),
    )
    assert KDTree(whole.rest).query(made.rest)[0].max() < 0.02 and (opposite_half_edges(made.faces) >= 0).all()


def test_a_print_runs_on_to_a_crisp_armhole(fused):
    surface, bones = fused.surface, fused.proxy.weights.argmax(axis=1)
    on_arm = ancestor_matrix(HUMAN.parents)[:, [JOINT["left_shoulder"], JOINT["right_shoulder"]]].any(axis=1)
    is_bare = on_arm[bones[KDTree(fused.proxy.points).query(surface.points)[1]]]
    stripes = np.array([GREEN, TROUSERS])[(surface.points[:, 2] // 0.02 % 2).astype(int)]
    made = completed(replace(surface, colours=np.where(is_bare[:, None], SKIN, stripes).astype(np.uint8)), fused.pose)
    under_arms = made.is_new & (made.rest[:, 2] > 0.2) & (np.abs(made.rest[:, 0]) < 0.35)
    unlike = np.linalg.norm(made.colours[:, None] - [SKIN, GREEN, TROUSERS], axis=2)
    side = unlike[under_arms & (made.parts == "trunk") & (made.rest[:, 2] < 0.33)]
    assert (side[:, 1:] < 45).mean(axis=0).min() > 0.2 and side[:, 0].min() > 100
    is_smeared = (made.colours[:, 0] > 90) & (made.colours[:, 0] < 165)  # only the skin has much red
    assert is_smeared[under_arms].mean() < 0.06


def skirted(fuse, hem, width):
    """A pose, and the sample in a closed green skirt whose underside has the skin's colour."""
    pose = sample_pose()
    pose.angles[[JOINT[f"{side}_{joint}"] for side in ("left", "right") for joint in ("hip", "knee", "ankle")]] = 0
    body, angles = spread(sample_figure(pose := replace(pose)), 80_000), np.linspace(0, 2 * np.pi, 40, endpoint=False)
    ring, hem = np.column_stack([np.cos(angles), 0.8 * np.sin(angles), 0 * angles]), hem + body.points[:, 2].min()
    corners = np.vstack([0.17 * ring + [0, -0.02, 1], width * ring + [0, -0.02, hem]])
    cloth = spread(Surface(corners, None, ConvexHull(corners).simplices), 60_000).points
    colours = np.vstack([body.colours, np.where(cloth[:, 2:] < hem + 1e-4, SKIN, GREEN)]).astype(np.uint8)
    return pose, fuse(np.vstack([body.points, cloth]), colours, 0.012), hem


def test_a_skirts_underside_is_its_own_cloth_in_shadow(fuse):
    pose, surface, hem = skirted(fuse, 0.55, 0.3)
    made = completed(surface, pose)
    middle = (np.abs(made.points[:, 2] - hem) < 0.015) & (np.abs(made.points[:, 0]) < 0.03)
    middle &= np.abs(made.points[:, 1] + 0.02) < 0.17
    assert middle.sum() > 50 and made.colours[middle, 0].max() < 40 and 30 < np.median(made.colours[middle, 1]) < 100
    shins = np.char.endswith(made.parts, "shin") & (made.points[:, 2] < hem - 0.05) & (made.points[:, 2] > 0.2)
    assert np.abs(made.colours[shins] - TROUSERS).max() < 30


def test_a_gown_keeps_its_closed_bottom(fuse):
    pose, surface, hem = skirted(fuse, 0, 0.42)
    assert (
        KDTree(completed(surface, pose).points).query(surface.points[surface.points[:, 2] < hem + 0.1])[0].max() < 0.01
    )


def hidden_on_the_chest(fused, colours):
    """The fused sample in other colours, with a band across its belly missing."""
    surface = replace(fused.surface, colours=colours.astype(np.uint8))
    x, y, z = (surface.points - fused.joints.positions[0]).T
    is_hidden = (np.abs(x) < 0.11) & (y < 0) & (np.abs(z - 0.2) < 0.06)
    made = completed(only(surface, ~is_hidden[surface.faces].any(axis=1)), fused.pose)
    x, y, z = (made.points - fused.joints.positions[0]).T
    return made.colours, x, z, made.is_new & (np.abs(x) < 0.1) & (y < 0) & (np.abs(z - 0.2) < 0.05)


def test_an_open_coat_and_a_hem_run_straight_on_where_they_were_hidden(fused):
    x, y, z = (fused.surface.points - fused.joints.positions[0]).T[..., None]
    colours, across, _, is_new = hidden_on_the_chest(fused, np.where((np.abs(x) < 0.04) & (y < 0), GREEN, SHIRT))
    assert np.abs(colours[is_new & (np.abs(across) < 0.025)] - GREEN).max() < 30
    assert np.abs(colours[is_new & (np.abs(across) > 0.06)] - SHIRT).max() < 30
    colours, _, up, is_new = hidden_on_the_chest(fused, np.where(z < 0.23, GREEN, SHIRT))
    assert np.abs(colours[is_new & (up < 0.21)] - GREEN).max() < 30


def test_a_forearm_that_is_sunk_into_the_belly_leaves_no_skin_on_it(fuse):
    pose = sample_pose()
    bones = {"left_shoulder": [-0.1, -0.3, -1], "left_elbow": [-1, -0.2, 0]}
    pose = pose.turned_to({JOINT[name]: swing(np.eye(3)[0], np.array(along)) for name, along in bones.items()})
    cloud = spread(sample_figure(pose), 120_000)
    on_arm = template_proxy(pose).weights @ ancestor_matrix(HUMAN.parents)[:, JOINT["left_shoulder"]] > 0.5
    is_bare = on_arm[KDTree(template_proxy(pose).points).query(cloud.points)[1]]
    made = completed(fuse(cloud.points, np.where(is_bare[:, None], SKIN, GREEN).astype(np.uint8)), pose)
    assert made.colours[(made.parts == "trunk") & (made.rest[:, 2] < 0.3), 0].max() < 60
