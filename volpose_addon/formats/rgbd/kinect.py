"""Azure Kinect recordings, read without Microsoft's SDK."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import cv2
import numpy as np

from ...core.capture.recording import Recording
from ...core.model.arrays import Bytes, Floats
from ...core.model.errors import VolPoseError
from ...core.model.settings import USUAL_FPS
from ..errors import UnreadableError
from .kinect_lenses import factory_lenses
from .matroska import Block, find_blocks

if TYPE_CHECKING:
    from av.container import InputContainer
    from av.video.stream import VideoStream

# For each raw colour format: its rows for each row of the picture, its channels, and its conversion.
_RAW_COLOUR = {
    "nv12": (1.5, 1, cv2.COLOR_YUV2RGB_NV12),
    "yuyv422": (1, 2, cv2.COLOR_YUV2RGB_YUY2),
    "bgra": (1, 4, cv2.COLOR_BGRA2RGB),
}
# Trimming a recording with FFmpeg drops the depth track's code, and it then passes for 15-bit colour.
_RAW_DEPTH = {"gray16be": ">u2", "rgb555le": ">u2", "gray16le": "<u2"}


@dataclass(frozen=True)
class _Track:
    """Every picture stands alone, so it is read straight from its place: in any order, and with no file held open."""

    path: Path
    kind: str
    size: tuple[int, int]
    times: Floats
    blocks: list[Block]

    def depth(self, index: int) -> Floats:
        data = self._data(index, 2 * self.size[0] * self.size[1]).view(_RAW_DEPTH[self.kind])
        return data.reshape(self.size[::-1]).astype(np.float32) * np.float32(0.001)

    def colour(self, time: float, within: float) -> Bytes | None:
        index = int(np.searchsorted(self.times, time - within))
        if index == len(self.times) or self.times[index] > time + within:
            return None
        width, height = self.size
        if self.kind == "mjpeg":
            picture = cv2.imdecode(self._data(index), cv2.IMREAD_COLOR_RGB)
            # A busy USB link garbles the odd JPEG, and the depth is still good.
            return None if picture is None or picture.shape[:2] != (height, width) else np.asarray(picture, np.uint8)
        rows, channels, conversion = _RAW_COLOUR[self.kind]
        data = self._data(index, int(rows * height) * width * channels)
        return np.asarray(cv2.cvtColor(data.reshape(-1, width, channels), conversion), np.uint8)

    def _data(self, index: int, expected: int | None = None) -> Bytes:
        block = self.blocks[index]
        try:
            data = np.fromfile(self.path, np.uint8, block.length, offset=block.offset)
        except OSError as error:
            raise VolPoseError(f"{self.path} can no longer be read ({error.strerror}); check its disk.") from error
        if len(data) != (expected or block.length):
            raise VolPoseError(f"{self.path.name} has a damaged frame; copy it again.")
        return data


def is_kinect(container: "InputContainer") -> bool:
    return any(name.startswith("K4A_") for name in container.metadata) or _stream(container, "DEPTH") is not None


def read_kinect(path: Path, container: "InputContainer") -> Recording:
    depth_stream, colour_stream = _stream(container, "DEPTH"), _stream(container, "COLOR")
    if depth_stream is None:
        raise UnreadableError("has no depth track", "record in a depth mode other than off or passive infrared")
    attached = [stream.data for stream in container.streams.attachments if stream.name == "calibration.json"]
    if not attached:
        raise UnreadableError("lacks the camera's calibration.json", "use the original recording")
    blocks, is_whole = find_blocks(path)
    if (depth := _track(path, depth_stream, blocks, _RAW_DEPTH)) is None:
        raise UnreadableError("ends before its first whole depth frame", "copy or record it again")
    colour = colour_stream and _track(path, colour_stream, blocks, ("mjpeg", *_RAW_COLOUR))
    lens, colour_lens, to_colour = factory_lenses(attached[0], depth.size, colour.size if colour else None)
    tags, fps = container.metadata, float(depth_stream.average_rate or depth_stream.guessed_rate or USUAL_FPS)
    start, behind_master, behind_colour = (
        float(tags.get(f"K4A_{name}_NS", 0)) * 1e-9 for name in ("START_OFFSET", "SUBORDINATE_DELAY", "DEPTH_DELAY")
    )
    times = depth.times - behind_colour
    note = f"{path.name} is cut short; the whole frames that it has are used: {len(times)}."
    return Recording(
        path.name,
        tags.get("K4A_DEVICE_SERIAL_NUMBER", path.stem),
        fps,
        times + start - behind_master,
        lens,
        depth.depth,
        colour_lens,
        lambda index: colour.colour(times[index], 0.5 / fps) if colour else None,
        to_colour,
        tags.get("K4A_WIRED_SYNC_MODE") != "STANDALONE",
        () if is_whole else (note,),
    )


def _stream(container: "InputContainer", name: str) -> "VideoStream | None":
    named = (s for s in container.streams.video if s.metadata.get("title") == name or f"K4A_{name}_TRACK" in s.metadata)
    return next(named, None)


def _track(path: Path, stream: "VideoStream", blocks: list[list[Block]], known: Collection[str]) -> _Track | None:
    if stream.index >= len(blocks) or not blocks[stream.index]:
        return None
    codec, own = stream.codec_context, sorted({b.time: b for b in blocks[stream.index]}.items())
    kind = codec.format.name if codec.name == "rawvideo" and codec.format else codec.name
    if kind not in known:
        raise UnreadableError(f"has been re-encoded as {kind}", "use the original recording")
    times = np.array([time for time, _ in own]) * float(stream.time_base or 0)
    return _Track(path, kind, (codec.width, codec.height), times, [block for _, block in own])
