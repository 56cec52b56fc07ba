import numpy as np
import pytest

from volpose_addon.core.body_model.pose import Pose
from volpose_addon.core.body_model.template import Skin
from volpose_addon.core.geometry.point_cloud import Cloud
from volpose_addon.core.model.skeleton import ALL_JOINTS
from volpose_addon.core.tracking.colour_edges import GAIN, brightness, find_edges
from volpose_addon.core.tracking.icp_term import IcpTerm
from volpose_addon.core.tracking.subject_model import bind_pose_of

BONES = len(ALL_JOINTS)


def sheet(count, paint, slid=0.0):
    """Half a metre of flat cloth, whose shape cannot show it sliding along X."""
    points = (np.random.default_rng(count).uniform(-0.25, 0.25, (count, 3)) * [1, 1, 0]).astype(np.float32)
    return Cloud(points, np.tile(paint(points[:, 0] - slid).astype(np.uint8)[:, None], 3))


def stripes(along):
    return 120 + 60 * np.sign(np.sin(along * 40))


def skin_and_edges(paint):
    points, weights = sheet(900, paint).points, np.eye(BONES, dtype=np.float32)[[0] * 900]
    normals = np.tile(np.float32([0, 0, 1]), (900, 1))
    return Skin(points, normals, weights, np.zeros((900, 3, 0))), find_edges(points, normals, sheet(4000, paint), 1.0)


@pytest.mark.parametrize(
    ("paint", "slid"),
    [
        (lambda x: stripes(x) + 12, 0.012),
        (lambda x: 0.5 * stripes(x), 0.012),
        (lambda x: stripes(2.3 * x), 0),
        (lambda x: 0 * x, 0),
    ],
    ids=["paler", "darker", "another pattern", "black"],
)
def test_stripes_show_a_slide_that_the_shape_hides_in_any_light_and_other_colours_show_nothing(paint, slid):
    (skin, edges), frame = skin_and_edges(stripes), sheet(1000, paint, slid=0.012)
    term = IcpTerm(skin, np.ones(len(skin)), frame.points, 0.02, 0.001, 1.0, edges, brightness(frame.colours))
    place, rest = np.zeros(3), np.zeros((BONES, 3))
    for _ in range(3):
        pose = Pose(place, np.eye(3), rest, bind_pose=bind_pose_of(rest, rest))
        rows = term.match(pose)[1](pose)
        place = place - np.linalg.lstsq(rows.gradients, rows.residuals, rcond=None)[0] * [1, 0, 1]
    assert np.abs(place - [slid, 0, 0]).max() < 0.003


def test_shading_is_no_edge():
    assert not skin_and_edges(lambda x: 128 + 250 * x)[1][:, GAIN].any()
