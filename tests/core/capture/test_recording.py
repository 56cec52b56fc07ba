import numpy as np
import pytest

from volpose_addon.core.capture.recording import MISSING, Recording, pair_frames
from volpose_addon.core.model.errors import VolPoseError


def recording(times, fps=30.0, **more):
    return Recording("camera", "1", fps, np.asarray(times), None, None, **more)


@pytest.mark.parametrize("seed", range(8))
def test_frames_pair_by_time_despite_drops_lags_and_a_slow_clock(seed):
    rng = np.random.default_rng(seed)
    kept = [np.flatnonzero(rng.random(3000) > 0.1)[rng.integers(5) :] for _ in range(5)]
    lags = rng.uniform(0, 0.012, 5)
    cameras = [
        recording(7 + own / 29.97 + lag + rng.normal(0, 5e-4, len(own))) for own, lag in zip(kept, lags, strict=True)
    ]
    first = min(own[0] for own in kept)
    table = pair_frames(cameras)
    assert sum((row != MISSING).sum() for row in table.values()) == sum(map(len, kept))
    for number, row in table.items():
        assert {own[index] for own, index in zip(kept, row, strict=True) if index != MISSING} == {first + number - 1}


def test_cameras_without_a_cable_start_together():
    table = pair_frames([recording(start + np.arange(3) / 30, synchronised=False) for start in (0.3, 90)])
    assert np.array_equal(list(table.values()), [[0, 0], [1, 1], [2, 2]])


def test_other_takes_and_other_rates_are_refused():
    with pytest.raises(VolPoseError, match="share no moment"):
        pair_frames([recording(start + np.arange(3) / 30) for start in (0.3, 90)])
    with pytest.raises(VolPoseError, match="at one rate"):
        pair_frames([recording([0, 1]), recording([0, 1], fps=15)])
