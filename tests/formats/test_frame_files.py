from datetime import datetime, timedelta

import pytest

from volpose_addon.core.model.errors import VolPoseError
from volpose_addon.formats.frame_files import find_frames, find_series, series_name


@pytest.fixture
def found(tmp_path):
    def find(names, picked=""):
        for name in names.split():
            (tmp_path / name).touch()
        return {number: file.name for number, file in find_frames(tmp_path / picked, (".ply", ".obj")).items()}

    return find


@pytest.mark.parametrize(
    ("names", "numbers"),
    [
        ("f_9.ply F_010.PLY f_12.ply", [9, 10, 12]),
        ("0.obj 1.obj", [0, 1]),
        ("take2_0005_v3.ply take2_0006_v3.ply", [5, 6]),
        ("f1_1700000000033.ply f2_1700000000066.ply", [1, 2]),
        ("1700000000.950.ply 1700000000.983.ply 1700000001.016.ply 1700000001.083.ply", [1, 2, 3, 5]),
    ],
)
def test_frames_sort_by_number_and_keep_their_gaps(found, names, numbers):
    assert list(found(names).items()) == list(zip(numbers, names.split(), strict=True))


def test_stray_files_are_passed_over(found):
    strays = "._a_3.ply a_3.mtl Thumbs.db room.ply a_1(copy).ply b_7.obj"
    assert found(f"a_1.ply a_2.ply {strays}") == {1: "a_1.ply", 2: "a_2.ply"}


def test_two_series_are_refused_until_a_frame_is_picked(found):
    names = "cam1_1.ply cam1_2.ply cam1_3.ply cam2_1.ply cam2_2.ply cam2_3.ply"
    with pytest.raises(VolPoseError, match=r"cam1_1\.ply and cam2_1\.ply"):
        found(names)
    assert found(names, "cam2_2.ply") == {number: f"cam2_{number}.ply" for number in (1, 2, 3)}


@pytest.mark.parametrize(
    ("names", "picked", "said"),
    [("a_1.ply a_01.ply", "", "both frame 1"), ("scan.ply", "", "no numbered"), ("scan.ply", "scan.ply", "not a")],
)
def test_what_is_no_series_is_named(found, names, picked, said):
    with pytest.raises(VolPoseError, match=said):
        found(names, picked)


def test_a_series_is_named_by_its_files_or_else_its_folder(tmp_path):
    assert series_name({1: tmp_path / "take2_01.ply", 2: tmp_path / "take2_02.ply"}) == "take2"
    assert series_name({1: tmp_path / "frame_1.ply"}) == tmp_path.name


def clock(seconds, form):
    return (datetime(2024, 5, 1, 23, 59, 58) + timedelta(seconds=seconds)).strftime(form)


TIMED = {
    "clock": lambda t, _: clock(t, "%Y-%m-%d_%H-%M-%S.%f")[:-3],
    "compact clock": lambda t, _: clock(t, "cam2_%Y%m%dT%H%M%S_%f"),
    "digits alone": lambda t, _: clock(t, "%Y%m%d%H%M%S%f")[:-3],
    "clock without a date": lambda t, _: clock(t, "scan %Hh%Mm%Ss%f")[:-3],
    "iso, which drops a fraction of nothing": lambda t, _: clock(t, "%H-%M-%S.%f").removesuffix(".000000"),
    "timecode": lambda t, fps: f"a_01_00_{int(t + 1e-6):02}_{round(t * fps) % fps:02}",
    "decimal seconds": lambda t, _: f"t{t:.3f}",
    "shortest decimals": lambda t, _: f"take2_{round(t + 9, 4):g}",
    "decimal comma": lambda t, _: f"{t:.3f}s".replace(".", ","),
    "milliseconds": lambda t, _: f"{round(1000 * t):06}",
    "named milliseconds": lambda t, _: f"f_{round(1000 * t)}ms",
    "since 1970": lambda t, _: f"{round(1000 * (1714558558 + t))}",
    "seconds since 1970": lambda t, _: f"{1714558558 + t:.6f}",
    "microseconds since the start": lambda t, _: f"{round(1e6 * (17 + t))}",
    "nanoseconds": lambda t, _: f"{round(1e9 * (1714558558 + t))}",
    "counter and time": lambda t, fps: f"f{round(t * fps) + 1}_{round(1000 * (1714558558 + t))}",
    "stated": lambda t, fps: f"walk_{fps}fps_{round(t * fps) + 1:04}",
}


@pytest.mark.parametrize("fps", [10, 15, 25, 30, 60])
@pytest.mark.parametrize("form", TIMED)
def test_times_in_names_give_the_frames_and_their_rate(tmp_path, form, fps):
    files = {n: tmp_path / f"{TIMED[form]((n - 1) / fps, fps)}.ply" for n in range(1, 3 * fps) if n not in (4, 9, 10)}
    for file in [*files.values(), tmp_path / "room.ply"]:
        file.touch()
    series = find_series(tmp_path, (".ply",))
    assert (list(series.files.items()), series.fps) == (list(files.items()), fps)
    assert series.left_out == [tmp_path / "room.ply"]


def test_a_long_take_tells_ntsc_from_thirty(tmp_path):
    for number in range(200):
        (tmp_path / f"{1714558558000 + round(number * 1001 / 30)}.ply").touch()
    assert find_series(tmp_path, (".ply",)).fps == 29.97


@pytest.mark.parametrize(
    ("form", "numbers"),
    [
        ("take1.{:04}", range(1, 40)),
        ("take2.{}", range(1, 15)),
        ("take2.{}", range(1, 8)),
        ("f{:04}", range(0, 200, 10)),
        ("f{:04}", range(3, 60, 3)),
        ("2024-05-01_10-15-58_{:04}", range(1, 40)),
        ("01_02_03_{}", range(1, 140)),
    ],
)
def test_counters_are_not_taken_for_times(tmp_path, form, numbers):
    for number in numbers:
        (tmp_path / f"{form.format(number)}.ply").touch()
    series = find_series(tmp_path, (".ply",))
    assert (list(series.files), series.fps) == (list(numbers), None)


def test_a_counter_runs_on_through_the_seconds_of_a_clock(tmp_path):
    for number in range(1, 70):
        (tmp_path / f"{clock(number / 30, '%Y-%m-%d_%H-%M-%S')}_{number:04}.ply").touch()
    assert list(find_series(tmp_path, (".ply",)).files) == list(range(1, 70))
