"""A take's sound: finding it, and putting it into a video."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction
from heapq import merge
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from ...core.model.arrays import Floats
from ..atomic import atomic_path
from .container import open_container

if TYPE_CHECKING:
    from av import AudioStream, Packet

AUDIO_SUFFIXES = (".wav", ".flac", ".aif", ".aiff", ".m4a", ".ogg", ".opus", ".mp3", ".aac")  # the best first
SAMPLE_RATE = 48_000  # Hz, which every player takes
BIT_RATE = 128_000  # bits a second


@dataclass(frozen=True)
class Audio:
    path: Path
    frame: int  # the take's first
    lead: float = 0.0  # seconds of the sound that come before that frame

    def seconds_at(self, frame: float, fps: float) -> float:
        return self.lead + (frame - self.frame) / fps


def find_audio(
    path: Path, name: str, first: int, other_files: Sequence[Path] = ()
) -> tuple[Audio | None, tuple[str, ...]]:
    """For a folder of frames, one of them, or a cache; and notes. `other_files` are the folder's other takes.

    The sound has the take's name or its folder's, or is the only one among the frames.
    """
    folder = (path if path.is_dir() else path.parent).absolute()
    inside = sorted(
        (file for file in folder.iterdir() if file.suffix.lower() in AUDIO_SUFFIXES and file.name[0] != "."),
        key=lambda file: (AUDIO_SUFFIXES.index(file.suffix.lower()), file.name),
    )
    free = [file for file in inside if not any(other.stem.startswith(file.stem) for other in other_files)]
    names = {name.casefold(), *[folder.name.casefold()] * (not other_files)}
    found = [file for file in inside if file.stem.casefold() in names]
    if not found and (path.is_dir() or not other_files):
        found = [file for suffix in AUDIO_SUFFIXES if (file := Path(f"{folder}{suffix}")).is_file()][:1] or free
        if len({file.stem for file in found}) > 1:
            return None, (f"Of several sound files none is named {name}, so none is used; rename the take's own.",)
    if not found:
        return None, ()
    if audio_start(found[0]) is None:
        return None, (f"{found[0].name} cannot be read as sound, so the take is silent; save it again as WAV.",)
    return Audio(found[0], first), ()


def audio_start(path: Path) -> float | None:
    """The time stamp in seconds at which a file's sound begins; None if it has none that can be read."""
    import av

    with suppress(av.FFmpegError, OSError), open_container(path) as container:
        if container.streams.audio and (first := next(container.decode(audio=0), None)) is not None:
            return float(first.time or 0)
    return None


def add_audio(video: Path, audio: Audio, span: tuple[int, int], fps: float) -> None:
    """Give a silent video of the frames in `span` their sound. Its pictures are copied as they are."""
    import av

    start, count = (round(SAMPLE_RATE * s) for s in (audio.seconds_at(span[0], fps), (span[1] - span[0] + 1) / fps))
    is_webm = video.suffix.lower() == ".webm"
    options = {} if is_webm else {"movflags": "+faststart"}
    with (
        atomic_path(video) as temporary,
        open_container(video) as silent,
        av.open(str(temporary.absolute()), "w", options=options) as output,
    ):
        output.metadata.update(silent.metadata)
        pictures = output.add_stream_from_template(silent.streams.video[0])
        sound = output.add_stream("libopus" if is_webm else "aac", SAMPLE_RATE, layout="stereo", bit_rate=BIT_RATE)

        def copied() -> Iterator["Packet"]:
            for packet in (packet for packet in silent.demux(video=0) if packet.size):
                packet.stream = pictures
                yield packet

        packets = merge(copied(), _encoded(sound, samples(audio.path, start, count)), key=_time)  # type: ignore[arg-type]
        for packet in packets:
            output.mux(packet)


def _time(packet: "Packet") -> float:
    return float((packet.dts or 0) * (packet.time_base or 0))


def samples(path: Path, start: int, count: int) -> Iterator[Floats]:
    """(2, n) blocks that hold `count` samples from `start` on, with silence where the file has none."""
    at = min(max(-start, 0), count)
    yield from _silence(at)
    position = 0
    for block in _decoded(path):
        part = block[:, max(start - position, 0) :][:, : count - at]
        position, at = position + block.shape[1], at + part.shape[1]
        if part.size:
            yield part
        if at == count:
            return
    yield from _silence(count - at)


def _silence(count: int) -> Iterator[Floats]:
    return (np.zeros((2, min(SAMPLE_RATE, count - at)), np.float32) for at in range(0, count, SAMPLE_RATE))


def _decoded(path: Path) -> Iterator[Floats]:
    """As far as the file is whole."""
    import av

    resampler = av.AudioResampler("fltp", "stereo", SAMPLE_RATE)
    with suppress(av.FFmpegError, ValueError), open_container(path) as container:
        for frame in container.decode(audio=0):
            yield from (np.asarray(each.to_ndarray(), np.float32) for each in resampler.resample(frame))
        yield from (np.asarray(each.to_ndarray(), np.float32) for each in resampler.resample(None))


def _encoded(stream: "AudioStream", blocks: Iterator[Floats]) -> Iterator["Packet"]:
    import av

    position = 0
    for block in blocks:
        frame = av.AudioFrame.from_ndarray(np.ascontiguousarray(block, np.float32), "fltp", "stereo")
        frame.sample_rate, frame.time_base, frame.pts = SAMPLE_RATE, Fraction(1, SAMPLE_RATE), position
        position += block.shape[1]
        yield from stream.encode(frame)
    yield from stream.encode(None)
