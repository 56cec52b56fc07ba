"""The track stays with one person, or ends."""

import cv2
import numpy as np
import pytest

from benchmarks.video.moving_camera import pinhole
from volpose_addon.core.lifting.video_keypoints import watch
from volpose_addon.formats.video.video import open_footage

WIDTH, HEIGHT, FPS = 800, 480, 10


@pytest.fixture(scope="module")
def followed(pictures):
    """For frames of (column, size, is_recoloured) people, the last in front: the column that is followed, or NaN."""

    def picture(people):
        canvas = np.full((HEIGHT, WIDTH, 3), 150, np.uint8)
        for column, size, is_recoloured in people:
            matrix = np.array([[size, 0, column - 180 * size], [0, size, 240 - 240 * size]])
            figure = cv2.warpAffine(pictures[0], matrix, (WIDTH, HEIGHT), borderValue=(150, 150, 150))
            canvas = np.where(
                (figure != 150).any(axis=2, keepdims=True), figure[..., :: -1 if is_recoloured else 1], canvas
            )
        return canvas

    def follow(frames):
        keypoints = watch(enumerate(map(picture, frames), 1), FPS, pinhole(WIDTH, HEIGHT, 620))
        return keypoints.points2d[:, keypoints.names.index("nose"), 0]

    return follow


@pytest.mark.parametrize("is_recoloured", [False, True])
def test_a_bystander_who_takes_the_place_is_not_followed(followed, is_recoloured):
    """Not even a twin."""
    both = [[(200, 1.0, False), (600, 0.85, is_recoloured)]] * 2
    columns = followed(both + [[(column, 0.85, is_recoloured)] for column in range(600, 199, -40)])
    assert np.abs(columns[:2] - 200).max() < 50 and np.isnan(columns[2:]).all()


def test_the_person_is_known_again_and_a_stranger_is_not(followed):
    own, stranger, away = [[(200, 1.0, False)]] * 2, [[(250, 1.0, True)]] * 2, [[]] * 6
    columns = followed(own + away + stranger + away + [[(600, 1.0, False)]] * 2)
    assert np.isfinite(columns[:2]).all() and np.isnan(columns[2:-2]).all() and abs(columns[-1] - 600) < 50


def test_someone_who_passes_in_front_does_not_take_the_track_along(followed):
    columns = followed([[(400, 1.0, False)]] * 2 + [[(400, 1.0, False), (x, 1.1, True)] for x in range(220, 681, 20)])
    assert np.nanmax(np.abs(columns - columns[0])) < 50 and np.isfinite(columns[-3:]).all()


def test_the_acrobat_is_not_traded_for_the_walker(real_scans):
    footage = open_footage(real_scans.parent / "video" / "several_people.mp4")
    pictures = (each for each in footage.pictures((1, 205)) if each[0] > 130 or each[0] % 4 == 1)
    keypoints = watch(pictures, footage.fps, pinhole(footage.width, footage.height, 1400))
    hips = keypoints.points2d[keypoints.frames > 160, keypoints.names.index("left_hip"), 0]
    assert np.nanmin(hips) > 0.35 * footage.width  # she is left of this by then, and he is right of it
