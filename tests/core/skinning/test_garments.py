from dataclasses import replace

import numpy as np
import pytest

from volpose_addon.core.body_model.sample import sample_figure, sample_pose
from volpose_addon.core.body_model.template import JOINT
from volpose_addon.core.geometry.point_cloud import sample as spread
from volpose_addon.core.model.kinematics import ancestor_matrix
from volpose_addon.core.model.skeleton import HUMAN
from volpose_addon.core.model.surface import Surface
from volpose_addon.core.skinning import props_and_scenery
from volpose_addon.core.skinning.split_fused_limbs import separate

from .test_binding import bound, joints_of, plus

ON_ARMS = ancestor_matrix(HUMAN.parents)[:, [JOINT["left_clavicle"], JOINT["right_clavicle"]]].sum(axis=1)


def standing():
    pose = sample_pose()
    pose.angles[1:22] = 0
    pose.angles[[JOINT["left_shoulder"], JOINT["right_shoulder"]], 2] = np.radians(65)
    return replace(pose, heading=np.eye(3))


def grid(points):
    rows, columns = points.shape[:2]
    starts = np.arange(rows * columns).reshape(rows, columns)[:-1, :-1].reshape(-1, 1)
    corners = np.array([[0, columns, columns + 1], [0, columns + 1, 1]])
    return points.reshape(-1, 3), np.vstack([starts + each for each in corners])


def mane(pose, body, gap):
    """A sheet from the back of the head to the waist, as wide as the elbows."""
    drops, across = np.meshgrid(np.linspace(0, 0.55, 45), np.linspace(-1, 1, 45), indexing="ij")
    head, widths = pose.joints[JOINT["head"]], np.minimum(0.06 + drops, 0.28)
    back = body.points[body.points[:, 2] > head[2] - 0.4, 1].max() + gap
    return grid(np.dstack([head[0] + across * widths, back - 0.03 * across**2, head[2] + 0.05 - drops]))


@pytest.mark.parametrize("form", ["mesh", "cloud"])
def test_long_hair_does_not_follow_the_arms_and_they_keep_their_own_weights(form):
    body = sample_figure(pose := standing())
    points, faces = mane(pose, body, 0.02)
    hair = Surface(points, None, faces)
    scan = plus(body, hair.points, hair.faces)
    if form == "cloud":
        body, hair = (Surface(spread(each, count).points) for each, count in ((body, 50_000), (hair, 8000)))
        scan = Surface(np.vstack([body.points, hair.points]))
    on_arms, bare = (bound(surface, pose).weights.matrix @ ON_ARMS for surface in (scan, body))
    assert on_arms[len(bare) :].max() < 0.04 and np.abs(on_arms[: len(bare)] - bare).mean() < 0.01


def test_a_cape_that_lies_on_the_arms_is_told_by_its_colour():
    body = spread(sample_figure(pose := standing()), 80_000)
    # The scanner sees a cape in place of the back, and of the back of the arms.
    shoulder, elbow = pose.joints[JOINT["left_shoulder"]], pose.joints[JOINT["left_elbow"]]
    x, y, z = (body.points - pose.place * [1, 0, 0]).T
    is_level = (z < shoulder[2]) & (z > elbow[2]) & (np.abs(x) < elbow[0] - pose.place[0])
    plane = shoulder[1] + 0.035
    covered = is_level & (y > plane)
    drops, across = np.meshgrid(np.linspace(elbow[2], shoulder[2], 70), np.linspace(-1, 1, 120))
    widths = np.interp(drops, [elbow[2], shoulder[2]], [elbow[0], shoulder[0]]) - pose.place[0]
    cape = np.dstack([pose.place[0] + across * widths, plane + 0.08 * (1 - across**2), drops]).reshape(-1, 3)
    points = np.vstack([body.points[~covered], cape])
    colours = np.repeat(np.uint8([[200, 200, 200], [90, 20, 20]]), [(~covered).sum(), len(cape)], axis=0)
    plain, told = (bound(Surface(points, c), pose).weights.matrix[-len(cape) :] @ ON_ARMS for c in (None, colours))
    assert (plain > 0.1).mean() > 0.3 and (told > 0.1).mean() < 0.05


@pytest.mark.parametrize("hem", [0.5, 0.12])
def test_a_skirt_that_is_tight_in_front_does_not_split(hem):
    body = sample_figure(pose := standing())
    heights, angles = np.meshgrid(np.linspace(0.95, hem, 50), np.linspace(0, 2 * np.pi, 100), indexing="ij")
    legs = body.points[(body.points[:, 2] < 0.9) & (body.points[:, 2] > 0.3) & (np.abs(body.points[:, 0]) < 0.2)]
    radii = 0.19 + 0.12 * (0.95 - heights)
    depths = np.maximum(pose.place[1] + radii * np.sin(angles), legs[:, 1].min() + 0.005)
    points, faces = grid(np.dstack([pose.place[0] + radii * np.cos(angles), depths, heights]))
    weights = bound(plus(body, points, faces), pose).weights[len(body.points) :]
    assert not separate(points, faces, weights, joints_of(pose)).webs.any()
    assert weights.matrix[:, [JOINT["left_ankle"], JOINT["right_ankle"]]].max() < 0.02


def test_a_hem_that_is_taken_for_a_floor_does_not_cost_the_person(monkeypatch):
    body = sample_figure(pose := standing())
    monkeypatch.setattr(props_and_scenery, "_on_floor", lambda _, places: places[:, 2] > -0.6)
    scan = plus(body, *mane(pose, body, 0.2))
    joined = np.vstack([scan.faces, [np.abs(body.points[:, 2] - 1.2).argmin(), *scan.faces[-1, :2]]])
    assert not bound(replace(scan, faces=joined), pose).scenery[: len(body.points)].any()


def test_hair_that_lies_on_the_back_does_not_follow_the_arms():
    pose = standing()
    points, (neck, head) = spread(sample_figure(pose), 80_000).points, pose.joints[[JOINT["neck"], JOINT["head"]]]
    hair = (points[:, 2] > neck[2] - 0.25) & (points[:, 1] > neck[1] + 0.01) & (np.abs(points[:, 0] - neck[0]) < 0.15)
    points[hair, 1] += np.interp(points[hair, 2], [neck[2] - 0.08, neck[2] + 0.03, head[2] + 0.06], [0, 0.05, 0])
    colours = np.where(hair[:, None], 30, np.full((1, 3), 200)).astype(np.uint8)
    plain, told = (bound(Surface(points, c), pose).weights[hair].matrix @ ON_ARMS for c in (None, colours))
    assert (plain > 0.1).mean() < 0.03 and (told > 0.1).mean() < 0.03
