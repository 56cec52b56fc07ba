from types import SimpleNamespace

import numpy as np
import pytest

from volpose_addon.core.capture import person_tracking
from volpose_addon.core.capture.person_tracking import split_people
from volpose_addon.core.geometry.point_cloud import sample as spread
from volpose_addon.core.model.errors import VolPoseError
from volpose_addon.core.model.surface import Surface
from volpose_addon.formats.scans.readers import read_scan


@pytest.fixture(scope="module")
def body(sample):
    """Each figure carries its number in the last bit of its blue."""
    cloud = spread(sample, 30_000)

    def place(mark, x, y=0.0, size=1.0):
        colours = cloud.colours.copy()
        colours[:, 2] = colours[:, 2] & 0xFE | mark
        return Surface(cloud.points * size + [x, y, 0], colours)

    return place


def together(*parts, scale=1.0):
    return Surface(scale * np.vstack([part.points for part in parts]), np.vstack([part.colours for part in parts]))


def take(frames):
    def read(number):
        if frames[number] is None:
            raise VolPoseError("damaged")
        return frames[number]

    return SimpleNamespace(numbers=sorted(frames), read=read)


def prop(points):
    return Surface(points, np.full(points.shape, 90, np.uint8))


def floor():
    return prop(np.random.default_rng(0).uniform([-2, -2, -0.003], [2, 2, 0.003], (60_000, 3)))


def share_of(mark, surface):
    return np.sum(surface.colours[:, 2] % 2 == mark) / 30_000


def test_one_person_comes_back_untouched_without_the_network(body, monkeypatch):
    monkeypatch.setattr(person_tracking, "is_person", None)
    whole = body(0, 0)
    hand = np.abs(whole.points[:, 0]) > 0.3
    loose = Surface(whole.points + np.outer(hand, [0, -0.3, 0]), whole.colours)
    for frame in (whole, loose, together(whole, floor()), together(body(0, 0, size=0.55), scale=1000)):
        frames = take({1: frame})
        assert split_people(frames) == [frames]


def test_a_large_prop_or_a_gap_at_the_waist_is_no_second_person(body):
    whole, ball = body(0, 0), np.random.default_rng(0).normal(size=(20_000, 3))
    kept = np.abs(whole.points[:, 2] - 0.95) > 0.07
    pillar = prop(ball / np.linalg.norm(ball, axis=1, keepdims=True) * [0.2, 0.2, 0.8] + [1.2, 0, 0.8])
    for frame in (Surface(whole.points[kept], whole.colours[kept]), together(whole, pillar)):
        frames = take({1: frame})
        assert split_people(frames) == [frames]


def test_people_keep_their_identity_as_they_brush_past_each_other(body):
    xs = dict(enumerate(np.linspace(-1.2, 1.2, 31), 1))
    frames = {n: together(body(0, x, -0.22), body(1, -x, 0.22, 0.85), floor(), scale=100) for n, x in xs.items()}
    frames[7] = None
    del frames[24], frames[25]
    split = split_people(take(frames))
    assert len(split) == 2
    for mark, own in enumerate(split):
        assert list(own.numbers) == [number for number in frames if number != 7]
        for surface in map(own.read, own.numbers):
            assert share_of(mark, surface) > 0.85 and len(surface.points) < 1.15 * 30_000


def test_someone_who_leaves_and_returns_is_the_same_person(body):
    present = {n: [body(0, -0.8)] + [body(1, 0.9, n / 5)] * (n not in (4, 5, 6)) for n in range(1, 10)}
    stayer, leaver = split_people(take({number: together(*parts) for number, parts in present.items()}))
    assert list(stayer.numbers) == list(range(1, 10)) and list(leaver.numbers) == [1, 2, 3, 7, 8, 9]
    assert share_of(1, leaver.read(9)) > 0.99


def recoloured(surface):
    """With red and green exchanged, which keeps the mark."""
    return Surface(surface.points, surface.colours[:, [1, 0, 2]])


def in_the_volume(surface):
    inside = np.abs(surface.points[:, 0]) < 1.5
    return Surface(surface.points[inside], surface.colours[inside])


@pytest.fixture
def anyone_is_a_person(monkeypatch):
    monkeypatch.setattr(person_tracking, "is_person", lambda surface: True)


@pytest.mark.usefixtures("anyone_is_a_person")
@pytest.mark.parametrize("away", ["empty frames", "missing frames", "in turn"])
@pytest.mark.parametrize("differing", ["colours", "size"])
def test_two_who_leave_and_return_by_each_others_side_are_not_swapped(body, differing, away):
    def second(x):
        return recoloured(body(1, x)) if differing == "colours" else body(1, x, size=0.93)

    way, frames = [0.7, 1.0, 1.3, 1.5, 1.7], {}
    for number, x in enumerate(way, 1):
        frames[number] = [body(0, -x), second(x)]
        frames[21 - number] = [body(0, x), second(-x)][: 1 if away == "in turn" and x > 1 else 2]
    if away != "missing frames":
        frames |= {number: [] for number in range(6, 16)}
    split = split_people(take({n: in_the_volume(together(floor(), *parts)) for n, parts in frames.items()}))
    assert len(split) == 2
    for mark, own in enumerate(split):
        assert {1, 2, 19, 20} <= set(own.numbers)
        assert all(np.mean(own.read(number).colours[:, 2] % 2 == mark) > 0.95 for number in own.numbers)


@pytest.mark.usefixtures("anyone_is_a_person")
def test_a_stranger_is_not_taken_for_someone_who_has_left(body):
    stranger = body(1, 0.9)
    stranger = Surface(stranger.points, np.full_like(stranger.colours, (250, 30, 200)))
    second = [[body(1, 0.9)]] * 2 + [[], [stranger], [stranger], [stranger, body(1, 0.9, 1.2)], []]
    _, leaver = split_people(take({n: together(body(0, -0.8), *parts) for n, parts in enumerate(second, 1)}))
    assert list(leaver.numbers) == [1, 2, 6] and share_of(1, leaver.read(6)) > 0.99


@pytest.mark.usefixtures("anyone_is_a_person")
def test_two_who_return_shoulder_to_shoulder_are_told_apart(body):
    ys = {1: -0.7, 2: -0.7, 4: 0.17, 5: 0.17, 6: 0.3, 7: 0.45, 8: 0.6}
    frames = {n: together(floor(), body(0, -0.1, y), recoloured(body(1, 0.1, -y))) for n, y in ys.items()}
    for mark, own in enumerate(split_people(take(frames | {3: floor()}))):
        assert {7, 8} <= set(own.numbers)
        assert all(np.mean(own.read(number).colours[:, 2] % 2 == mark) > 0.8 for number in own.numbers)


def test_two_meshes_keep_their_own_faces(sample):
    points = np.vstack([sample.points, sample.points + np.array([1.5, 0, 0])])
    pair = Surface(
        points, np.tile(sample.colours, (2, 1)), np.vstack([sample.faces, sample.faces + len(sample.points)])
    )
    first, second = (own.read(1) for own in split_people(take({1: pair})))
    assert np.array_equal(first.faces, sample.faces) and np.allclose(second.points - [1.5, 0, 0], sample.points)


def test_a_real_room_holds_five_people(real_scans):
    split = split_people(take({1: read_scan(real_scans.parent / "rgbd" / "five_people.pcd")}))
    assert [np.median(own.read(1).points[:, 0]) for own in split] == pytest.approx([-0.9, -0.6, 0, 0.5, 0.7], abs=0.1)
