from dataclasses import replace

import cv2
import numpy as np
import pytest

from volpose_addon.core.capture.board import Board
from volpose_addon.core.capture.fusion import on_a_surface
from volpose_addon.core.capture.room import find_room
from volpose_addon.core.geometry.camera import axes_towards
from volpose_addon.core.geometry.intrinsics import Lens
from volpose_addon.core.geometry.transforms import align, moved, rigid, se3_increment

MATRIX = np.array([[500.0, 0, 322], [0, 505, 236], [0, 0, 1]])


@pytest.mark.parametrize("seed", range(5))
def test_a_lens_projects_as_opencv_does_and_back(seed):
    rng = np.random.default_rng(seed)
    lens = Lens(640, 480, MATRIX, rng.normal(0, [0.05, 0.02, 0.002, 0.002, 0.005, 0.05, 0.02, 0.005]))
    points = rng.uniform([-0.6, -0.45, 1], [0.6, 0.45, 3], (50, 3))
    pixels = lens.project(points)
    assert np.allclose(pixels, cv2.projectPoints(points, np.zeros(3), np.zeros(3), MATRIX, lens.distortion)[0][:, 0])
    assert np.allclose(lens.rays(pixels) * points[:, 2:], points, atol=1e-5)


def test_points_behind_or_far_aside_do_not_fold_into_the_picture():
    lens = Lens(640, 480, MATRIX, np.array([-0.3, 0, 0, 0, 0, 0, 0, 0]))
    assert lens.pixel_indices(np.array([[0, 0, 1], [0, 0, -1], [1.8, 0, 1.0]])).tolist() == [236 * 640 + 322, -1, -1]


@pytest.mark.parametrize("seed", range(5))
def test_alignment_recovers_the_motion_of_a_flat_board(seed):
    motion, corners = se3_increment(np.random.default_rng(seed).normal(0, 1.5, 6)), Board().corners
    assert np.allclose(align(corners, moved(motion, corners)), motion, atol=1e-6)


@pytest.mark.parametrize("printed", [{"inverted": True}, {"legacy": True}, {"inverted": True, "legacy": True}])
def test_inverted_and_legacy_boards_are_recognised_and_their_corners_are_exact(printed):
    stated = Board(columns=5, rows=6)
    board = replace(stated, **printed)
    grey = cv2.GaussianBlur(np.pad(board.picture(64), 30, constant_values=0 if board.inverted else 255), (5, 5), 1)
    picture = grey[..., None].repeat(3, axis=2)
    assert stated.as_seen_in([picture]) == board
    ids, pixels = board.find(picture)
    assert len(ids) == 20 and np.allclose(pixels, board.corners[ids, :2] / board.square * 64 + 29.5, atol=0.1)


def test_pixels_between_an_edge_and_its_background_fly():
    depth = np.full((20, 20), 3.0, np.float32)
    depth[:, :8], depth[:, 8], depth[:, 9] = np.linspace(1.9, 2, 8), 2.3, 2.6
    kept = on_a_surface(depth, np.arange(400), 500).reshape(20, 20)
    assert np.flatnonzero(~kept.all(axis=0)).tolist() == [8, 9] and not kept[:, 8:10].any()


@pytest.mark.parametrize("roll", [0, 90, 180])
def test_the_floor_is_found_under_cameras_mounted_any_way_round(roll):
    rng = np.random.default_rng(roll)
    room = rng.uniform([-3, -3, 0], [3, 3, 2.8], (4, 15_000, 3))
    room[0, :, 2], room[1, :, 2], room[2, :, 0], room[3, :, 1] = 0, 2.8, 3, -3
    eyes = np.array([[2, 0, 1.5], [0, 2, 1.5], [-2, 0, 1.5], [0, -2, 1.5]])
    turn, world = se3_increment(np.radians([0, 0, roll, 0, 0, 0])), se3_increment(rng.normal(size=6))
    poses = [rigid(axes_towards(eye - [0, 0, 1], np.eye(3)[2]) * [1, -1, -1], eye) @ turn for eye in eyes]
    points = moved(world, room.reshape(-1, 3) + rng.normal(0, 0.003, (60_000, 3)))
    to_world, found = find_room(points, [world @ pose for pose in poses], moved(world, np.array([0, 0, 1.0])))
    assert np.allclose((to_world @ world)[2], [0, 0, 1, 0], atol=0.002)
    assert found.has_floor and len(found.walls) == 3 and found.volume[1, 0] == pytest.approx(1.7)
