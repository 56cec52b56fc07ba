from queue import SimpleQueue

import numpy as np
import pytest

from volpose_addon.core.model.settings import Settings
from volpose_addon.formats.takes.take_record import Run
from volpose_addon.worker.protocol import Link
from volpose_addon.worker.requests import TrackTake


def test_a_run_that_lost_its_blender_goes_on_from_its_checkpoint(frames, tmp_path, monkeypatch):
    monkeypatch.setattr("volpose_addon.workflows.track.CHECKPOINT_INTERVAL", 0)
    run = Run((7, 12), Settings(), np.eye(4), has_actor=False)
    request, said = TrackTake(frames, True, range(7, 13), run, 30.0, None, tmp_path / "checkpoints", {}), []

    def send(progress):
        if progress.share > 0.5:
            raise BrokenPipeError

    with pytest.raises(BrokenPipeError):
        request.answer(Link(send, SimpleQueue()))
    (result,) = request.answer(Link(said.append, SimpleQueue()))
    assert min(each.share for each in said if each.share) > 0.3
    assert result.run.done and len(result.track.motion.frames) == 6
    said.clear()
    (again,) = request.answer(Link(said.append, SimpleQueue()))  # as after Esc during the skinning
    assert {each.share for each in said} == {1} and np.allclose(again.track.motion.root, result.track.motion.root)
