"""A video, a folder of numbered pictures or a single one, read upright and on an even timeline."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from ...core.model.arrays import Bytes
from ...core.model.errors import VolPoseError
from ...core.model.messages import Rate
from ...core.model.settings import FPS_LIMITS, USUAL_FPS
from ..config import reading
from ..errors import UnreadableError
from ..frame_files import Series, find_series, series_name
from .audio import Audio, audio_start, find_audio
from .container import open_container

if TYPE_CHECKING:
    from av.container import InputContainer

PICTURE_SUFFIXES = (".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp", ".webp")
LONGEST_SIDE = 1920  # pixels: larger pictures are shrunk, since the network sees only 256
MAX_PIXELS = 120_000_000
SAME_RATE = 0.002  # as a share, which takes 29.97 for 30


@dataclass(frozen=True)
class Footage:
    path: Path  # the video, or the first picture
    width: int  # pixels, upright
    height: int
    rate: Rate
    span: tuple[int, int]  # the first frame's number and the last's
    files: Mapping[int, Path] | None = None  # of pictures, by frame number
    quarter_turns: int = 0  # anticlockwise, from how a video is stored to upright
    stamp_rate: float = USUAL_FPS  # the frames of the timeline for each second of a video's own time stamps
    notes: tuple[str, ...] = ()
    audio: Audio | None = None

    @property
    def fps(self) -> float:
        return self.rate.fps

    def pictures(self, span: tuple[int, int]) -> Iterator[tuple[float, Bytes]]:
        """Each picture in a span, after its place on the timeline. One that cannot be read is left out."""
        shrink = min(LONGEST_SIDE / max(self.width, self.height), 1)
        size = round(self.width * shrink), round(self.height * shrink)
        return self._from_video(span, size) if self.files is None else self._from_files(self.files, span, size)

    def _from_files(
        self, files: Mapping[int, Path], span: tuple[int, int], size: tuple[int, int]
    ) -> Iterator[tuple[float, Bytes]]:
        import cv2

        for number, file in files.items():
            if span[0] <= number <= span[1] and (picture := _read_picture(file)) is not None:
                if picture.shape[:2] != (self.height, self.width):
                    raise VolPoseError(f"{file.name} is not the size of {self.path.name}; give all frames one size.")
                yield number, np.asarray(cv2.resize(picture, size, interpolation=cv2.INTER_AREA), np.uint8)

    def _from_video(self, span: tuple[int, int], size: tuple[int, int]) -> Iterator[tuple[float, Bytes]]:
        import av

        width, height = size[::-1] if self.quarter_turns % 2 else size
        start, last = None, 0.0
        with _video(self.path) as container:
            stream = container.streams.video[0]
            stream.thread_type = "AUTO"
            # Time stamps are rounded, often to milliseconds, which would put every frame slightly off its number.
            rounding = min(1.01 * float(stream.time_base or 0) * self.stamp_rate, 0.25)
            for packet in container.demux(stream):
                try:
                    frames = packet.decode()
                except av.InvalidDataError:
                    continue
                for frame in frames:
                    start = frame.time if start is None else start
                    place = last + 1 if frame.time is None else 1 + (frame.time - start) * self.stamp_rate
                    place = round(place) if abs(place - round(place)) <= rounding else place
                    if place > span[1] + 0.5:
                        return
                    if place > last + 0.1 and (last := place) >= span[0] - 0.5:
                        picture = frame.to_ndarray(width=width, height=height, format="rgb24", interpolation="AREA")
                        yield place, np.ascontiguousarray(np.rot90(picture, self.quarter_turns), np.uint8)


def open_footage(path: Path, fps: float | None = None, as_series: bool = False) -> Footage:
    """With `as_series`, one numbered picture stands for all of its series. `fps` overrules a video's own rate."""
    with reading(path):
        path.stat()
        if not path.is_dir() and path.suffix.lower() not in PICTURE_SUFFIXES:
            return _open_video(path, fps)
        if path.is_dir() and not any(file.suffix.lower() in PICTURE_SUFFIXES for file in path.iterdir()):
            raise UnreadableError("holds no pictures", "choose a video, or a folder of files such as take_0001.png")
        series = find_series(path, PICTURE_SUFFIXES) if as_series or path.is_dir() else Series({1: path}, None, [])
        files, rate = series.files, Rate.of(fps, series.fps, "the pictures' names")
        # Blender is handed the first file, and would pass one that is no picture to its own FFmpeg.
        for number, file in sorted(files.items()):
            if (picture := _read_picture(file)) is not None:
                span = number, max(files)
                found = Footage(file, picture.shape[1], picture.shape[0], rate, span, files, notes=series.notes)
                if len(files) == 1:
                    return found
                audio, notes = find_audio(path, series_name(files), min(files), series.left_out)
                return replace(found, audio=audio, notes=(*found.notes, *notes))
        raise UnreadableError("cannot be read as pictures", "save them again as PNG or JPEG")


def _open_video(path: Path, fps: float | None) -> Footage:
    with _video(path) as container:
        if not container.streams.video:
            raise UnreadableError("holds no video", "choose a video, pictures or an .npz of keypoints")
        stream = container.streams.video[0]
        if stream.codec_context.width * stream.codec_context.height > MAX_PIXELS:
            raise UnreadableError(f"has over {MAX_PIXELS:,} pixels a frame", "export it at a smaller size")
        if (first := next(container.decode(stream), None)) is None:
            raise UnreadableError("holds no frames", "copy or export it again")
        size, turns = (first.width, first.height), round(first.rotation / 90) % 4
        has_sound, start = bool(container.streams.audio), first.time or 0.0
        stated, tick = float(stream.guessed_rate or USUAL_FPS), float(stream.time_base or 0)
    with _video(path) as container:
        packets = [packet.pts for packet in container.demux(video=0) if packet.size]
    times = np.unique([stamp for stamp in packets if stamp is not None]) * tick
    steps = np.diff(times)
    # Where the rate varies, the stated one can be a multiple of the real one.
    usual = 1 / np.median(steps) if len(steps) else stated
    rate = stated if 0.45 < usual / stated < 1.25 else round(usual)
    rate = float(np.clip(rate, *FPS_LIMITS))
    count = 1 + round(steps.sum() * rate) if len(steps) else len(packets)
    width, height = size[::-1] if turns % 2 else size
    # Played at another rate, the pictures would part from their sound.
    heard = audio_start(path) if has_sound and abs((fps or rate) / rate - 1) < SAME_RATE else None
    audio = None if heard is None else Audio(path.absolute(), 1, start - heard)
    return Footage(path, width, height, Rate.of(fps, rate, "the video"), (1, count), None, turns, rate, audio=audio)


@contextmanager
def _video(path: Path) -> "Iterator[InputContainer]":
    import av

    with reading(path):
        try:
            with open_container(path) as container:
                yield container
        except av.FFmpegError as error:
            remedy = "choose a whole video, pictures or an .npz of keypoints"
            raise UnreadableError(f"cannot be read as a video ({error.strerror})", remedy) from error


def _read_picture(path: Path) -> Bytes | None:
    """Upright by its orientation tag."""
    import cv2

    with reading(path):
        data = np.fromfile(path, np.uint8)
    picture = cv2.imdecode(data, cv2.IMREAD_COLOR_RGB) if len(data) else None
    return None if picture is None else np.asarray(picture, np.uint8)
