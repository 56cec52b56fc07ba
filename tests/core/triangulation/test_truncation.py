import numpy as np
import pytest

from volpose_addon.core.body_model.sample import sample_pose
from volpose_addon.core.body_model.template import JOINT
from volpose_addon.core.geometry.point_cloud import sample as spread
from volpose_addon.core.model.settings import Settings
from volpose_addon.core.model.skeleton import DOUBTFUL, PAPER_JOINTS
from volpose_addon.core.model.surface import Surface
from volpose_addon.core.pipeline import Session
from volpose_addon.core.scan.outer_surface import find_outer_surface
from volpose_addon.core.triangulation.truncation import unseen_joints

TRUE = sample_pose().joints[[JOINT[name] for name in PAPER_JOINTS]]


@pytest.mark.parametrize(
    ("inwards", "start"),
    [((0, 0, 1), 0.2), ((0, 0, 1), 0.35), ((0, 0, 1), 0.6), ((0, 0, -1), -1.4), ((1, 0, 0), -0.14)],
)
def test_both_methods_doubt_the_joints_beyond_a_cut(sample, inwards, start):
    cloud = spread(sample, 60_000)
    cloud = cloud.where(cloud.points @ inwards > start)
    session, beyond = Session(Surface(cloud.points, cloud.colours)), TRUE @ inwards < start
    for method in ("fit", "geometric"):
        joints = session.solve(Settings(method=method, fingers=False)).joints
        confidence = joints.confidence[[joints.names.index(name) for name in PAPER_JOINTS]]
        assert beyond.any() and confidence[beyond].max() < DOUBTFUL
        assert method == "geometric" or confidence[~beyond].max() > DOUBTFUL


def test_a_whole_body_has_no_unseen_joint_without_its_soles_or_its_back(sample):
    points = spread(sample, 60_000).points
    assert not unseen_joints(TRUE, find_outer_surface(points[points[:, 2] > 0.02], 0.006, 0.02)).any()
    lying = np.array([[1.0, 0, 0], [0, 0, -1], [0, 1, 0]])
    assert not unseen_joints(TRUE @ lying, find_outer_surface(points[points[:, 1] < 0.06] @ lying, 0.006, 0.02))[
        :6
    ].any()
