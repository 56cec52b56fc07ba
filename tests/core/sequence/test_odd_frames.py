from dataclasses import replace

import numpy as np
import pytest

from volpose_addon.core.sequence.tracker import Tracker
from volpose_addon.core.settings import Settings
from volpose_addon.core.surface import Surface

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
    assert np.isfinite(track.motion.positions).all() and track.doubtful.tolist() == [0, 2, 3]
