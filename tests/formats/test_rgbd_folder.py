import json

import cv2
import numpy as np
import pytest

from volpose_addon.core.model.errors import VolPoseError
from volpose_addon.formats.rgbd.recordings import open_recordings

K = [[60, 0, 31.5], [0, 61, 23.5], [0, 0, 1]]


def write(folder, intrinsics, names=("1", "2", "10"), colour_size=(48, 64)):
    for kind in ("Depth", "rgb"):
        (folder / kind).mkdir(parents=True)
    for index, name in enumerate(names):
        cv2.imwrite(str(folder / "Depth" / f"{name}.png"), np.full((48, 64), 1000 + index, np.uint16))
        cv2.imwrite(str(folder / "rgb" / f"{name}.png"), np.full((*colour_size, 3), (index, 0, 200), np.uint8))
    (folder / "Intrinsics.json").write_text(json.dumps(intrinsics), encoding="utf-8-sig")
    return open_recordings([folder.parent])[0]


@pytest.mark.parametrize(
    "intrinsics",
    [
        {"K": K},
        {"fx": 60, "fy": "61", "ppx": 31.5, "ppy": 23.5, "depth_scale": 0.001, "coeffs": [0] * 5},
        {"width": 64, "height": 48, "intrinsic_matrix": np.ravel(K, "F").tolist(), "depth_scale": 1000},
        {"cameras": {"3": {"matrix": K}}},
    ],
)
def test_the_usual_forms_of_intrinsics_agree(tmp_path, intrinsics):
    recording = write(tmp_path / "cam_03", intrinsics)
    assert np.array_equal(recording.lens.matrix, K) and recording.serial == "cam_03"
    assert recording.depth(2)[0, 0] == pytest.approx(1.002) and recording.colour(2)[0, 0].tolist() == [200, 0, 2]
    assert recording.times * 30 == pytest.approx([1, 2, 10])


@pytest.mark.parametrize("unit", [1, 1e3, 1e6, 1e9])
def test_timestamps_in_names_give_the_rate(tmp_path, unit):
    names = [f"{(1_700_000_000 + n / 25) * unit:.{3 if unit == 1 else 0}f}" for n in (0, 1, 2, 4)]
    recording = write(tmp_path / "a", {"K": K}, names)
    assert recording.fps == pytest.approx(25) and np.diff(recording.times) == pytest.approx(
        [0.04, 0.04, 0.08], abs=1e-5
    )


def test_colour_may_have_a_lens_of_its_own(tmp_path):
    colour = {"K": (np.array(K) * [[2], [2], [1]]).tolist(), "R": np.eye(3).tolist(), "t": [0.03, 0, 0]}
    recording = write(tmp_path / "a", {"K": K, "color": colour}, colour_size=(96, 128))
    assert recording.colour_lens.focal == 120 and recording.to_colour[0, 3] == 0.03


@pytest.mark.parametrize(
    ("intrinsics", "message"),
    [
        ({"K": K, "size": [640, 480]}, "is for pictures of 640 by 480"),
        ({"fx": 600, "fy": 600, "cx": 320, "cy": 240}, "do not suit"),
        ({"fx": "60,5", "fy": 60, "cx": 32, "cy": 24}, "has 60,5 for fx"),
        ({"K": K, "depth_scale": 1}, "depth_scale of 1"),
        ({}, "has no K"),
    ],
)
def test_intrinsics_that_would_mislead_are_refused(tmp_path, intrinsics, message):
    with pytest.raises(VolPoseError, match=f"Intrinsics.json .*{message}"):
        write(tmp_path / "a", intrinsics)
