"""Registration, compression and baking, on a bumpy ball that hangs from one bone."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial import ConvexHull
from scipy.spatial.transform import Rotation

from volpose_addon.core.geometry.half_edges import area_normals
from volpose_addon.core.geometry.nearest import NearestPoint
from volpose_addon.core.model.surface import Surface, Textures
from volpose_addon.core.performance import morphs
from volpose_addon.core.performance.clutter import Clutter
from volpose_addon.core.performance.frame_baking import Baked, FrameBaker
from volpose_addon.core.performance.oriented_points import oriented_points
from volpose_addon.core.performance.registration import Registration
from volpose_addon.core.performance.skinned_mesh import SkinnedMesh
from volpose_addon.core.performance.still import still_texture


def ball(count):
    heights, turns = np.linspace(-1, 1, count + 2)[1:-1], np.arange(count) * np.pi * (3 - 5**0.5)
    ways = np.column_stack([np.cos(turns) * np.sqrt(1 - heights**2), np.sin(turns) * np.sqrt(1 - heights**2), heights])
    faces = ConvexHull(ways).simplices
    is_inward = np.sum(area_normals(ways, faces) * ways[faces[:, 0]], axis=1) < 0
    faces[is_inward] = faces[is_inward, ::-1]
    return (ways * (0.2 + 0.02 * np.sin(5 * ways + 1).prod(axis=1, keepdims=True))).astype(np.float32), faces


@pytest.fixture(scope="module")
def skin():
    points, faces = ball(2000)
    return SkinnedMesh(points, faces, sparse.csr_array(np.ones((2000, 1), "f4")), np.eye(3, 4, dtype="f4")[None, None])


@pytest.mark.parametrize("kind", ["mesh", "inside out", "cloud", "on a floor"])
def test_the_surface_turns_with_the_capture_without_sliding(skin, kind):
    registration, (points, faces) = Registration(skin, skin.points, *np.zeros((2, 2000)), 1.0, 0), ball(9000)
    state, clutter = registration.at_rest(), None
    for step in range(12):
        turn = Rotation.from_rotvec([0, 0, 0.03 * min(step, 7)]).as_matrix().astype("f4")
        frame = Surface(points @ turn.T, None, {"cloud": None, "inside out": faces[:, ::-1]}.get(kind, faces))
        if kind == "on a floor":
            floor = np.array([[-0.5, -0.3, -0.23], [0.5, -0.3, -0.23], [0, 0.6, -0.23]], "f4")
            frame = Surface(np.vstack([frame.points, floor]), None, np.vstack([faces, [9000, 9001, 9002]]))
        clutter = clutter or Clutter(oriented_points(frame), skin.points, 1.0)
        own = clutter.cleared(oriented_points(frame), None)
        offsets, state = registration.fit(0, own, NearestPoint(own.points), state)
    assert np.linalg.norm(offsets, axis=1).mean() > 0.025
    assert np.linalg.norm(skin.points + offsets - skin.points @ turn.T, axis=1).mean() < 0.005


@pytest.mark.parametrize(("shapes", "tolerance"), [(12, 0.001), (12, 0.008), (150, 0.0005)])
def test_morphs_hold_their_tolerance_with_few_at_once(skin, shapes, tolerance):
    rng, normals = np.random.default_rng(0), skin.normals(skin.points)
    heights = (rng.normal(size=(300, shapes)) * 0.01 / np.arange(1, shapes + 1)) @ rng.normal(size=(shapes, 2000))
    offsets = (heights[..., None] * normals).astype("f4")
    on_head = (skin.points[:, 2] > 0.15).astype("f4")
    stretches = list(morphs.compressed(offsets.__getitem__, np.arange(300), skin, on_head, tolerance, 0))
    assert np.array_equal(np.concatenate([each.rows for each in stretches]), np.arange(300))
    for each in stretches:
        misses = np.square(np.tensordot(each.weights, each.targets, 1) - offsets[each.rows]).sum(axis=2)
        assert np.sqrt(np.average(misses, axis=1, weights=skin.areas).mean()) <= tolerance
        assert np.sqrt(np.average(misses, axis=1, weights=skin.areas * on_head).mean()) <= tolerance / 3
        assert 0 <= each.weights.min() <= each.weights.max() <= 1
        assert len(each.targets) <= morphs.MOST_ACTIVE
        assert each.targets[:, on_head == 0].any(axis=(1, 2)).sum() <= (7 if tolerance > 0.002 else shapes + 1)


def test_colour_crosses_the_capture_s_seams_and_holds_where_it_is_hidden():
    def sheet(count):
        """Faces up, a metre across."""
        grid = np.indices((count, count)).reshape(2, -1).T / (count - 1)
        cells = np.arange(count**2).reshape(count, count)[:-1, :-1].reshape(-1, 1)
        faces = np.vstack([cells + np.array([0, count, 1]), cells + np.array([1, count, count + 1])])
        return np.pad(grid, ((0, 0), (0, 1))).astype("f4"), faces

    def paint(places):
        return (140 + 90 * np.sin(60 * places[..., [0, 1, 0]] + (0, 0, 2))).astype(np.uint8)

    (points, faces), (theirs, their_faces) = sheet(20), sheet(61)
    corners = theirs[their_faces][..., :2]
    tiles = np.floor(3 * corners.mean(axis=1, keepdims=True))  # nine charts, in the opposite order, in black gutters
    texels = (np.indices((900, 900))[::-1].transpose(1, 2, 0) + 0.5) / 300
    within = (texels % 1 - 0.1) / 0.8
    image = paint((2 - texels // 1 + within) / 3) * (np.abs(within - 0.5) < 0.51).all(axis=2, keepdims=True)
    textures = Textures((image,), np.zeros(len(corners), int), (2 - tiles + 0.1 + 0.8 * (3 * corners - tiles)) / 3)
    frame = Surface(theirs, None, their_faces, textures).with_faces(corners[:, 0, 0] < 0.8)
    skin = SkinnedMesh(points, faces, sparse.csr_array(np.ones((400, 1), "f4")), np.eye(3, 4, dtype="f4")[None, None])
    baked = FrameBaker(skin, points[faces][..., :2], 512, frame, 1.0).bake(points, frame)
    picture = baked.over(np.full((512, 512, 3), 7, np.uint8))
    misses = np.abs(picture - paint((np.indices((512, 512))[::-1].transpose(1, 2, 0) + 0.5) / 512).astype(int))
    assert misses[3:-3, 3:400].mean() < 2 and misses[3:-3, 3:400].max() < 25 and (picture[:, 440:] == 7).all()


def test_the_still_has_no_one_frame_s_shadow():
    lit, seen = (
        np.random.default_rng(0).integers(150, 200, (16, 16, 3), np.uint8).repeat(8, 0).repeat(8, 1),
        np.ones((8, 8), "f4"),
    )
    seen[:, 5:] = 0
    frames = [Baked(lit, seen)] * 3
    frames.insert(0, replace(frames[0], picture=lit // 3))
    still = still_texture(frames, np.zeros_like(lit))
    assert np.abs(still[:, :60] - lit[:, :60].astype(int)).mean() < 1 and not still[:, 100:].any()
