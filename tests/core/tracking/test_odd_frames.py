from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from volpose_addon.core.body_model.sample import sample_figure, sample_pose
from volpose_addon.core.body_model.template import JOINT, template
from volpose_addon.core.geometry.point_cloud import sample as spread
from volpose_addon.core.model.settings import Settings
from volpose_addon.core.model.skeleton import DOUBTFUL, PAPER_JOINTS
from volpose_addon.core.model.surface import Surface
from volpose_addon.core.tracking.tracker import Tracker

METHODS = pytest.mark.parametrize("method", ["fit", "geometric"])


class Take:
    def __init__(self, surfaces):
        self.numbers, self.read = range(len(surfaces)), surfaces.__getitem__


def tracked(surfaces, method):
    tracker = Tracker(Take(surfaces), Settings(method=method, fingers=False, views=6))
    list(tracker.run())
    return tracker.track()


@METHODS
def test_frames_with_no_area_are_bridged(sample, method):
    slivers, point = replace(sample, faces=sample.faces[:, [0, 0, 1]]), replace(sample, points=0 * sample.points)
    track = tracked([slivers, sample, point, Surface(point.points), sample], method)
    assert list(track.faults) == [0, 2, 3] and "no area" in track.faults[0]
    assert np.isfinite(track.motion.positions).all() and track.motion.doubtful.tolist() == [0, 2, 3]


def cloud_of(pose=None, scale=1.0):
    cloud = spread(sample_figure(pose), 30_000)
    return Surface(cloud.points * scale, cloud.colours)


def part(cloud, kept):
    return Surface(cloud.points[kept], cloud.colours[kept])


@METHODS
def test_rescaled_frames_are_doubted_and_do_not_set_the_takes_size(method):
    scales = [1, 1.25, 1, 0.9, 1] + [1.03, 1] * (method == "fit")
    track = tracked([cloud_of(scale=scale) for scale in scales], method)
    assert track.motion.doubtful.tolist() == [index for index, scale in enumerate(scales) if scale != 1]
    assert scales[track.bind] == 1


@pytest.mark.parametrize(("method", "stouter", "scale"), [("fit", 0.025, 1), ("fit", 0, 0.93), ("geometric", 0, 0.9)])
def test_a_cut_to_another_actor_is_doubted(method, stouter, scale):
    first, pose, skin = cloud_of(), sample_pose(), template().body
    normals = np.einsum("nij,nj->ni", pose.blend(skin)[..., :3], skin.normals)
    other = (first.points + stouter * normals[KDTree(pose.skinned(skin)).query(first.points)[1]]) * scale
    assert tracked([first] * 3 + [Surface(other, first.colours)] * 2, method).motion.doubtful.tolist() == [3, 4]


@METHODS
def test_joints_outside_the_capture_volume_are_doubted(method):
    whole, true = cloud_of(), sample_pose().joints[[JOINT[name] for name in PAPER_JOINTS]]
    walls = [(0, 0.1), (0, -0.1), (0, -0.3), (0, -2), (2, -1), (2, 0.25), (2, 0.7)]  # an axis, and where it begins
    track = tracked([part(whole, whole.points[:, axis] > start) for axis, start in walls], method)
    confidence = track.motion.confidence[:, [track.motion.names.index(name) for name in PAPER_JOINTS]]
    outside = np.array([true[:, axis] < start - 0.06 for axis, start in walls])
    assert outside.sum() > 15 and confidence[outside].max() < DOUBTFUL
    assert confidence[3:5].min() > DOUBTFUL and confidence[5, PAPER_JOINTS.index("left_wrist")] > DOUBTFUL


@pytest.mark.parametrize(("travel", "up"), [((0.1, 0, 0), "z"), ((0, 0, -0.1), "y")])
def test_a_ground_that_the_performer_walks_through_is_none(travel, up):
    cloud = cloud_of()
    points = cloud.points[:, [0, 2, 1]] * [1, 1, -1]
    points -= [0, 0.9, points[:, 2].min()]
    # The first frame shows most, so it is the one that is rigged.
    frames = [Surface(points[:: 1 + 2 * (step > 0)] + np.multiply(travel, step)) for step in range(4)]
    track = tracked(frames, "fit")
    assert track.bind == 0 and track.estimate.placement.up == up


def test_someone_who_turns_before_one_camera_is_no_stranger():
    def seen(turn):
        pose, skin = replace(sample_pose(), heading=Rotation.from_euler("z", turn).as_matrix()), template().body
        cloud, normals = cloud_of(pose), np.einsum("nij,nj->ni", pose.blend(skin)[..., :3], skin.normals)
        return part(cloud, normals[KDTree(pose.skinned(skin)).query(cloud.points)[1], 1] < -0.15)

    track = tracked([seen(turn) for turn in np.arange(0, 2, 0.25)], "fit")
    assert track.motion.confidence[:, JOINT["pelvis"]].min() > DOUBTFUL
