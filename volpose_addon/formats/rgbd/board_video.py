"""A colour camera's video, which can take part in a calibration."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from ...core.capture.recording import Recording
from ...core.model.arrays import Bytes
from ...core.model.settings import USUAL_FPS
from ..config import reading
from ..errors import UnreadableError
from ..intrinsics import camera_table, lens_from
from ..video.container import open_container

if TYPE_CHECKING:
    from av import VideoFrame
    from av.container import InputContainer


def read_board_video(path: Path, container: "InputContainer", intrinsics: Path) -> Recording:
    """Videos carry no common clock, so they are taken to start together."""
    stream = container.streams.video[0]
    stamps = sorted(packet.pts for packet in container.demux(stream) if packet.pts is not None)
    if not stamps or stream.time_base is None:
        raise UnreadableError("holds no frames", "copy or export it again")
    with reading(intrinsics):
        table = camera_table(intrinsics, path.stem)
        lens = lens_from(table, stream.codec_context.width, stream.codec_context.height)
    times = (np.array(stamps) - stamps[0]) * float(stream.time_base)
    fps, serial = float(stream.average_rate or USUAL_FPS), str(table.get("serial", path.stem))
    return Recording(path.name, serial, fps, times, lens, None, lens, _Player(path).picture)


class _Player:
    """Decodes onwards, and from the start again for an earlier frame."""

    def __init__(self, path: Path) -> None:
        self._path, self._next = path, 0
        self._frames = self._decode()

    def _decode(self) -> "Iterator[VideoFrame]":
        import av

        try:
            with open_container(self._path) as container:
                yield from container.decode(video=0)
        except av.FFmpegError:
            return  # a video that is cut short gives the frames that it has

    def picture(self, index: int) -> Bytes | None:
        if index < self._next:
            self._frames, self._next = self._decode(), 0
        frame = next(islice(self._frames, index - self._next, None), None)
        self._next = index + 1
        return None if frame is None else np.asarray(frame.to_ndarray(format="rgb24"), np.uint8)
