import threading

import numpy as np
import pytest

from volpose_addon.core.model.frames import expecting, shape_only
from volpose_addon.core.model.surface import Surface
from volpose_addon.formats.takes import read_ahead


@pytest.mark.parametrize(("points", "waiting"), [(10, read_ahead.MOST_FRAMES), (read_ahead.MOST_BYTES // 64, 2)])
def test_announced_frames_are_decoded_once_each_and_only_as_far_ahead_as_memory_allows(monkeypatch, points, waiting):
    monkeypatch.setattr(read_ahead, "THREADS", 2)
    decoded, before = [], set(threading.enumerate())

    def read(number):
        decoded.append(number)
        return Surface(np.broadcast_to(float(number), (points, 3)))

    reader, order = read_ahead.ReadAhead(read, range(80)), [*range(31, 80), *range(29, -1, -1)]
    with shape_only(), expecting([]):
        reader(0)
    with expecting(order):
        reader(30)
    for thread in set(threading.enumerate()) - before:
        thread.join()
    assert sorted(decoded) == sorted([0, 30, *order[:waiting]])
    with shape_only():
        assert [reader(number).points[0, 0] for number in order] == order
    assert sorted(decoded) == [0] * (waiting < 4) + [*range(80)]
