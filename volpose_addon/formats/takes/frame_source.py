"""Where a take's frames come from."""

import os
import sys
from bisect import bisect_left
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial
from itertools import islice
from pathlib import Path

import numpy as np

from ...core.geometry.transforms import moved_frame
from ...core.model.arrays import Floats
from ...core.model.errors import VolPoseError, naming
from ...core.model.messages import Rate
from ...core.model.surface import Surface
from ..frame_files import Series, find_series, series_name
from ..input_hash import Hasher, file_hash, hasher_of, key_of
from ..inputs import ALL_SUFFIXES, GLTF_SUFFIXES, Convention, scan_in
from ..scans.ply_writing import stated_in
from ..scans.readers import SUFFIXES, read_scan
from ..video.audio import Audio, find_audio
from ..zips import is_zip
from .read_ahead import ReadAhead

Importer = Callable[[Path], Surface]  # reads the formats that only Blender does
Span = tuple[int, int]  # the first and last frame
SLOW_SUFFIXES = (".obj", ".drc")  # to decode, which is done without the interpreter's lock
READ_AHEAD = 2**20  # bytes: the kernel fetches only about this much for one hint


@dataclass(frozen=True)
class FrameSource:
    """The tracker's Frames, and what else is known of them."""

    name: str
    numbers: Sequence[int]
    read: Callable[[int], Surface]
    stamp: Callable[[int, Hasher], object]  # of a frame: changes when it does, but not when its folder moves
    needs_blender: bool = False  # to read, so that a worker cannot do it
    fps: float | None = None  # where the source states its own
    convention: Convention = field(default_factory=Convention)
    fps_from: str = ""  # what states the rate, such as "the recordings"
    notes: tuple[str, ...] = ()
    audio: Audio | None = None
    files: Mapping[int, Path] = field(default_factory=dict)  # by frame number, where each frame is one

    @property
    def is_slow(self) -> bool:
        """Whether its frames are worth decoding on another thread."""
        return any(file.suffix.lower() in SLOW_SUFFIXES for file in islice(self.files.values(), 1))

    def rate(self, given: float | None = None) -> Rate:
        return Rate.of(given, self.fps, self.fps_from)

    def within(self, span: Span | None) -> "FrameSource":
        numbers = [number for number in self.numbers if span is None or span[0] <= number <= span[1]]
        if not numbers:
            choice = f"some from {self.numbers[0]} to {self.numbers[-1]}" if self.numbers else "a later last frame"
            raise VolPoseError(f"There are no frames in that range; choose {choice}.")
        return replace(self, numbers=numbers)

    def moved(self, matrix: Floats) -> "FrameSource":
        """In other coordinates, through a (4, 4) matrix."""

        def read(number: int) -> Surface:
            surface = self.read(number)
            return replace(surface, points=moved_frame(matrix, surface.points))

        return self if np.array_equal(matrix, np.eye(4)) else replace(self, read=read, convention=Convention())

    def signature(self, hasher: Hasher = file_hash) -> str:
        return key_of([(number, self.stamp(number, hasher)) for number in self.numbers], hasher)

    def has_signature(self, signature: str) -> bool:
        return self.signature(hasher_of(signature)) == signature

    def first_readable(self) -> Surface:
        """The earliest frame that is not damaged."""
        faults = []
        for number in self.numbers:
            try:
                return self.read(number)
            except VolPoseError as fault:
                faults.append(fault)
        raise VolPoseError(f"No frame can be read. {faults[0]}")


def open_frames(path: Path, importer: Importer | None, alone: bool, read_times: bool) -> FrameSource:
    """The frames in a folder, or the series that a file is one frame of. With `alone`, that file only."""
    if is_zip(path):
        inner = scan_in(path)
        with naming(path.name):
            return replace(open_frames(inner if alone else inner.parent, importer, alone, read_times), name=path.stem)
    series = Series({1: path}, None, []) if alone else find_series(path, ALL_SUFFIXES, read_times)
    files = series.files
    suffix = next(iter(files.values())).suffix.lower()
    name = path.resolve().name if path.is_dir() else path.stem if alone else series_name(files)

    def stamp(number: int, hasher: Hasher) -> object:
        return hasher(files[number])

    audio, notes = (None, ()) if alone else find_audio(path, series_name(files), min(files), series.left_out)
    known = partial(FrameSource, name, list(files), stamp=stamp, notes=(*series.notes, *notes), audio=audio)
    known = partial(known, files=files, fps=series.fps, fps_from="the frames' names")

    if suffix in SUFFIXES:
        numbers, fetch = list(files), lru_cache(4)(_read_ahead)  # so that a file is asked for once

        def read(number: int) -> Surface:
            surface = read_scan(files[number])
            at = bisect_left(numbers, number)
            for neighbour in numbers[max(at - 1, 0) : at + 2]:  # takes are read both ways
                fetch(files[neighbour])
            return surface

        fps, stated = stated_in(files[numbers[0]])
        reader = ReadAhead(read, numbers) if suffix in SLOW_SUFFIXES else read
        return known(reader, fps=fps, fps_from="the recordings", convention=stated) if fps else known(reader)

    def imported(number: int) -> Surface:
        assert importer is not None
        return importer(files[number])

    convention = Convention("m", "y") if suffix in GLTF_SUFFIXES else Convention()
    return known(imported, needs_blender=True, convention=convention)


def _read_ahead(path: Path) -> None:
    """Have the disk fetch a file while the processor is busy with the last. Only Linux takes the hint."""
    if sys.platform == "linux":
        with suppress(OSError), path.open("rb") as stream:
            for start in range(0, stream.seek(0, 2), READ_AHEAD):
                os.posix_fadvise(stream.fileno(), start, READ_AHEAD, os.POSIX_FADV_WILLNEED)
