import numpy as np
import pytest
from scipy.spatial import KDTree

from volpose_addon.core.body_model.sample import sample_pose
from volpose_addon.core.body_model.template import template
from volpose_addon.core.geometry.graphs import connected_components
from volpose_addon.core.geometry.half_edges import area_normals, opposite_half_edges, smooth_normals
from volpose_addon.core.geometry.mesh_projection import MeshProjector
from volpose_addon.core.geometry.point_cloud import sample as spread
from volpose_addon.core.geometry.point_cloud import scatter
from volpose_addon.core.geometry.unwrapping import Unwrapper
from volpose_addon.core.model.rotations import unit
from volpose_addon.core.model.skeleton import HUMAN, Joints
from volpose_addon.core.model.surface import Surface, Textures
from volpose_addon.core.surface.atlas import character_uvs
from volpose_addon.core.surface.baking import CloudColours, bake
from volpose_addon.core.surface.detail import closeness
from volpose_addon.core.surface.rebuilding import reduced, surface_of_cloud


@pytest.fixture(scope="module")
def joints():
    pose = sample_pose()
    return Joints(HUMAN, pose.joints, pose.skinned(template().tails), pose.rotations, np.ones(52))


def uv_areas(uvs):
    return area_normals(np.pad(uvs.reshape(-1, 2), ((0, 0), (0, 1))), np.arange(uvs.size // 2).reshape(-1, 3))[:, 2] / 2


def test_a_cloud_becomes_a_closed_mesh_with_all_its_fingers(sample, joints):
    cloud = spread(sample, 300_000)
    mesh = surface_of_cloud(Surface(cloud.points, cloud.colours), joints, 50_000)
    assert (opposite_half_edges(mesh.faces) >= 0).all()
    volumes = [np.linalg.det(one.points[one.faces]).sum() for one in (mesh, sample)]
    assert volumes[0] == pytest.approx(volumes[1], rel=0.03)
    probes = cloud.points[::30]
    faces, weights = MeshProjector(mesh.points, mesh.faces, 0 * mesh.points, 0).project(probes, 0 * probes)
    gaps = np.linalg.norm(np.einsum("nk,nkc->nc", weights, mesh.points[mesh.faces[faces]]) - probes, axis=1)
    assert gaps.mean() < 0.0015
    areas, is_close = (
        np.linalg.norm(area_normals(mesh.points, mesh.faces), axis=1),
        closeness(mesh.points, joints) > 0.9,
    )
    assert areas[is_close[mesh.faces[:, 0]]].mean() < 0.5 * areas.mean()
    tips = joints.tails[[name.endswith("_3") for name in joints.names]]
    gaps, nearest = KDTree(mesh.points).query(tips)
    at_tips = KDTree(tips).query(mesh.points)[0] < 0.025
    links = mesh.faces[at_tips[mesh.faces].all(axis=1)][:, [0, 1, 1, 2]].reshape(-1, 2)
    assert gaps.max() < 0.008 and len(set(connected_components(len(at_tips), links)[nearest])) == 10


def test_a_small_budget_leaves_every_knuckle_a_ring_to_bend_at(sample, joints):
    kept = sample.points[np.unique(reduced(sample.points, sample.faces, joints, [3000], [])[0].faces)]
    knuckles = joints.positions[[name.endswith(("_2", "_3")) for name in joints.names]]
    assert KDTree(kept).query_ball_point(knuckles, 0.014, return_length=True).min() >= 3


def test_charts_neither_overlap_nor_fold_and_the_face_gets_more(sample, joints):
    uvs = character_uvs(sample.points, sample.faces, joints, 1024)
    areas, true = uv_areas(uvs), np.linalg.norm(area_normals(sample.points, sample.faces), axis=1)
    assert uvs.min() > 0 and uvs.max() < 1 and areas.sum() > 0.5 and -areas[areas < 0].sum() < 1e-3
    is_close = closeness(sample.points, joints)[sample.faces[:, 0]] > 0.9
    assert areas[is_close].sum() / true[is_close].sum() > 1.4 * areas.sum() / true.sum()
    faces, weights = scatter(np.abs(areas), 200_000)
    flat, places = (np.einsum("nk,nkc->nc", weights, each[faces]) for each in (uvs, sample.points[sample.faces]))
    first, second = places[KDTree(flat).query_pairs(2 / 1024, output_type="ndarray").T]
    assert np.mean(np.linalg.norm(first - second, axis=1) > 0.03) < 1e-4


def test_any_tangle_gets_uvs():
    rng = np.random.default_rng(0)
    points, faces = rng.integers(4, size=(60, 3)) / 4, np.argsort(rng.random((300, 60)), axis=1)[:, :3]
    uvs = Unwrapper(points, faces).unwrap(np.zeros(300, int), np.ones(300), 256)
    assert uvs.min() >= 0 and uvs.max() <= 1 and uv_areas(uvs).sum() > 0.1


@pytest.fixture
def ripples():
    """A square of ripples along X, and two triangles on its corners."""
    x, y = np.indices((65, 65)).reshape(2, -1) / 64
    starts = np.arange(65**2).reshape(65, 65)[:-1, :-1].reshape(-1, 1)
    faces = (starts + np.array([0, 65, 66, 0, 66, 1])).reshape(-1, 3)
    points = np.column_stack([x, y, 0.02 * np.sin(4 * np.pi * x)])
    return Surface(points, np.full((len(x), 3), 50, np.uint8), faces), 64 * np.array([[0, 65, 66], [0, 66, 1]])


def test_a_normal_map_holds_the_lost_shape_in_the_uvs_own_axes_and_the_scans_own_bumps(ripples):
    full, faces = ripples
    turned = np.dstack([full.points[faces, 1], 1 - full.points[faces, 0]])
    true = smooth_normals(full.points, full.faces).reshape(65, 65, 3)[::-1]
    found = unit(bake(full, faces, turned, 65, True)[1] - 127.5)
    assert np.abs(found - np.dstack([true[..., 1], -true[..., 0], true[..., 2]])).max() < 0.05
    lean = np.array([[[128, 166, 249]]], np.uint8)  # towards v, which is Y
    bumps = Textures((lean,), np.zeros(len(full.faces), int), full.points[full.faces][..., :2])
    assert unit(bake(full, faces, turned, 65, True, bumps)[1] - 127.5)[..., 0] == pytest.approx(0.3, abs=0.03)


def test_what_the_cloud_never_saw_keeps_the_meshes_colour(ripples):
    full = ripples[0]
    points = spread(full, 40_000).points
    cloud = Surface(points[points[:, 1] < 0.7], np.full((np.sum(points[:, 1] < 0.7), 3), 200, np.uint8))
    source = CloudColours(cloud, full.points, full.points[:, 0] < 0.7)
    image = bake(full, full.faces, full.points[full.faces][..., :2], 100, False, None, source)[0]
    assert (image[:65, :65] == 200).all() and (image[76:] == 50).all() and (image[:, 76:] == 50).all()
