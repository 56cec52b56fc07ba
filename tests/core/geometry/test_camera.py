import numpy as np

from volpose_addon.core.geometry.camera import framing
from volpose_addon.core.geometry.point_cloud import Cloud
from volpose_addon.core.views.camera_placement import ViewRig, box_cameras
from volpose_addon.core.views.projection import project_cloud
from volpose_addon.core.views.roi import Roi

RNG = np.random.default_rng(0)


def test_every_point_is_in_the_picture_and_on_its_own_ray():
    for _ in range(20):
        points = RNG.normal(size=(50, 3)) + RNG.normal(size=3)
        camera = framing(points, *RNG.normal(size=(2, 3)), pixel=0.01, margin=0.05)
        seen = camera.project(points)
        assert (seen > 0).all() and (seen[:, :2] < [camera.width, camera.height]).all()
        assert np.allclose(camera.unproject(seen[:, :2]) + seen[:, 2:] * camera.pixel * camera.direction, points)


def test_the_four_views_face_the_thin_side_first_and_follow_the_size_of_the_box():
    points = RNG.uniform(-1, 1, (3000, 3)) * [0.4, 0.15, 0.9]
    for sign in (1, -1):
        view_rig = ViewRig(np.zeros(3), np.array([0, 0, 1.0]), sign * np.array([0.6, 0.8, 0]), 1.0)
        front, left, back, _ = box_cameras(view_rig, points)
        assert np.allclose([front.direction, back.direction], [[0, -sign, 0], [0, sign, 0]], atol=0.03)
        assert front.height == left.height > front.width > left.width


def test_the_far_side_does_not_show_through_the_gaps_between_points():
    grid = np.stack(np.meshgrid(*[np.arange(0, 0.5, 0.012)] * 2, [0]), axis=-1).reshape(-1, 3)
    points = np.vstack([grid, grid + np.array([0.005, 0.005, -0.3])]).astype(np.float32)
    colours = np.repeat([[255, 0, 0], [0, 0, 255]], len(grid), axis=0).astype(np.uint8)
    camera = framing(points, np.array([0, 0, 1.0]), np.array([0, 1.0, 0]), 0.005, 0.02)
    middle = project_cloud(Cloud(points, colours), camera, 0.012)[15:-15, 15:-15]
    assert (middle[..., 0] > 150).all() and not middle[..., 2].any()


def test_a_spot_in_a_turned_crop_maps_back_to_where_it_is():
    picture = np.zeros((200, 300, 3), np.uint8)
    picture[88:93, 160:165] = 255
    for angle in RNG.uniform(-3, 3, 10):
        region = Roi(np.array([150.0, 100.0]), 90, angle)
        spot = region.crop(picture, 128)[0, ..., 0]
        centre = np.sum(spot * (np.indices(spot.shape)[::-1] + 0.5), axis=(1, 2)) / spot.sum()
        assert np.allclose(region.to_picture(centre[None], 128), [162.5, 90.5], atol=0.1)
