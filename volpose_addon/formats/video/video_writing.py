"""Pictures as an H.264 MP4, which browsers, engines and Blender all play, and back again."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from fractions import Fraction
from pathlib import Path
from typing import TYPE_CHECKING

import cv2
import numpy as np

from ...core.model.arrays import Bytes
from ...core.model.errors import VolPoseError
from ..atomic import atomic_path
from .container import open_container

if TYPE_CHECKING:
    from av.container import OutputContainer

MARK = "A VolPose performance"  # the comment by which our videos are told from an artist's
# Without B-frames and with a key frame every second, scrubbing is quick and parts can be joined.
_ENCODING = {"crf": "19", "preset": "veryfast", "bf": "0", "g": "30"}
ONE_THREAD = 2**20  # pixels, up to which more threads only wait for each other
_BT709, _SRGB, _LIMITED = 1, 13, 1  # FFmpeg's numbers


def _rate(fps: float) -> Fraction:
    return Fraction(fps).limit_denominator(1001)


@contextmanager
def _output(path: Path) -> Iterator["OutputContainer"]:
    import av

    with (
        atomic_path(path) as temporary,
        av.open(str(temporary.absolute()), "w", options={"movflags": "+faststart"}) as output,
    ):
        output.metadata["comment"] = MARK
        yield output


@contextmanager
def video_writer(path: Path, fps: float, shape: tuple[int, ...]) -> Iterator[Callable[[Bytes], None]]:
    """Takes sRGB pictures of that shape, bottom row first."""
    import av

    with _output(path) as output:
        stream = output.add_stream("libx264", _rate(fps), _ENCODING)
        assert isinstance(stream, av.VideoStream)
        stream.height, stream.width, stream.pix_fmt = shape[0], shape[1], "yuv420p"
        codec, converter, count = stream.codec_context, av.video.reformatter.VideoReformatter(), 0
        codec.thread_count = 1 if shape[0] * shape[1] <= ONE_THREAD else 0
        codec.colorspace, codec.color_primaries, codec.color_trc, codec.color_range = _BT709, _BT709, _SRGB, _LIMITED

        def write(picture: Bytes) -> None:
            nonlocal count
            frame = av.VideoFrame.from_ndarray(np.asarray(cv2.flip(picture, 0), np.uint8), "rgb24")
            frame = converter.reformat(frame, format="yuv420p", dst_colorspace=_BT709, dst_color_range=_LIMITED)
            frame.pts, frame.time_base, count = count, 1 / _rate(fps), count + 1
            output.mux(stream.encode(frame))

        yield write
        output.mux(stream.encode(None))


def join_videos(parts: Sequence[Path], path: Path) -> None:
    """Parts that `video_writer` wrote alike, without encoding them again."""
    with _output(path) as output, open_container(parts[0]) as first:
        stream, start = output.add_stream_from_template(first.streams.video[0]), 0
        for part in parts:
            with open_container(part) as source:
                for packet in (packet for packet in source.demux(video=0) if packet.size):
                    packet.pts = packet.dts = start
                    packet.stream, start = stream, start + (packet.duration or 0)
                    output.mux(packet)


def video_facts(path: Path) -> tuple[int, float] | None:
    """The length in pictures and the rate of a video that was written here; None for any other file."""
    import av

    with suppress(av.FFmpegError, OSError, IndexError), open_container(path) as container:
        if container.metadata.get("comment") == MARK:
            return container.streams.video[0].frames, float(container.streams.video[0].average_rate or 0)
    return None


def read_pictures(path: Path, indices: Iterable[int]) -> Iterator[Bytes]:
    """In any order, bottom row first."""
    import av

    try:
        with open_container(path) as container:
            stream, at = container.streams.video[0], -1
            tick = (stream.average_rate or 1) * (stream.time_base or 1)  # pictures in a unit of its time stamps
            frames = container.decode(stream)
            for index in indices:
                if not at <= index <= at + int(_ENCODING["g"]):
                    container.seek(int(index / tick), stream=stream)
                    frames, at = container.decode(stream), -1
                while at < index and (frame := next(frames, None)) is not None:
                    shown, at = frame, round((frame.pts or 0) * tick)
                yield np.asarray(shown.to_ndarray(format="rgb24")[::-1], np.uint8)
    except av.FFmpegError as error:
        raise VolPoseError(f"{path} cannot be read; put the video back, or capture the performance again.") from error
