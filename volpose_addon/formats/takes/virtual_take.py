"""A .take file names frames that exist in no file of their own: fused recordings, or one person among several.

It opens wherever a folder of frames does, so the tracker and playback need know nothing of either.
"""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache, lru_cache
from pathlib import Path

from ...core.capture.fusion import FusedFrames
from ...core.capture.person_tracking import PersonFrames
from ...core.model.errors import VolPoseError
from ...core.model.frames import Frames
from ..archive import Arrays, pack, unpack
from ..atomic import atomic_path
from ..config import reading
from ..input_hash import Hasher, digest, key_of, version_1_hash
from ..inputs import SHAPE_SUFFIXES, TAKE_SUFFIX, UPRIGHT
from ..output_paths import refuse_existing, writing_in
from ..rgbd.places import depth_recordings_in
from ..rgbd.recordings import open_take
from .frame_source import FrameSource, Importer, open_frames


@dataclass(frozen=True)
class Origin:
    """Recordings with their rig, or frames."""

    path: Path
    rig: Path | None = None
    volume: tuple[float, ...] | None = None
    is_recorded: bool = False
    read_times: bool = field(default=True, compare=False)  # version 1 numbered some frames otherwise

    @classmethod
    def of(cls, path: Path, rig: Path | None = None, volume: Sequence[float] | None = None) -> "Origin":
        """A folder that holds both recordings and clouds means the clouds, unless a rig is given."""
        has_clouds = path.is_dir() and any(file.suffix.lower() in SHAPE_SUFFIXES for file in path.glob("*[0-9]*"))
        if not depth_recordings_in(path) or (has_clouds and rig is None):
            return cls(path.absolute())
        return cls(path.resolve(), rig and rig.resolve(), tuple(volume) if volume else None, is_recorded=True)

    def open(self) -> FrameSource:
        if not self.is_recorded:
            return open_source(self.path, read_times=self.read_times)
        frames, stamp = _fused(self, self._dates())[0], cache(self._stamp)
        name = self.path.name if self.path.is_dir() else self.path.stem
        stated = frames.fps, UPRIGHT, "the recordings"
        return FrameSource(name, frames.numbers, frames.read, lambda _, hasher: stamp(hasher), False, *stated)

    def notes(self) -> list[str]:
        if not self.is_recorded:
            return []
        frames, notes = _fused(self, self._dates())
        return [*notes, *frames.drops(), *frames.damage()]

    def _files(self, stride: int) -> list[Path]:
        places = depth_recordings_in(self.path)
        return [f for place in places for f in (sorted(place.glob("*/*"))[::stride] if place.is_dir() else [place])]

    def _dates(self) -> object:
        with reading(self.rig or self.path):
            return tuple(file.stat().st_mtime_ns for file in filter(None, (self.rig, *self._files(100))))

    def _stamp(self, hasher: Hasher) -> str:
        with reading(self.rig or self.path):
            rig = self.rig and digest(self.rig)
        return key_of(([*map(hasher, self._files(100 if hasher is version_1_hash else 1))], rig, self.volume), hasher)


@lru_cache(maxsize=1)
def _fused(origin: Origin, _dates: object) -> tuple[FusedFrames, list[str]]:
    """Working out every pixel's ray takes a second, and each person of a take opens the same recordings."""
    return open_take([origin.path], origin.rig, volume=origin.volume)


def write_takes(origin: Origin, stem: Path, people: Sequence[Frames], overwrite: bool) -> list[Path]:
    """What to track: STEM_1.take and so on for several people, STEM.take for one on recordings, or the frames."""
    parts: dict[str, Arrays] = {f"_{n}": p.arrays() for n, p in enumerate(people, 1) if isinstance(p, PersonFrames)}
    if not parts and not origin.is_recorded:
        return [origin.path]
    files = {stem.with_name(f"{stem.name}{end}{TAKE_SUFFIX}"): arrays for end, arrays in (parts or {"": {}}).items()}
    refuse_existing((file for file in files if file.exists() and read_take(file)[0] != origin), overwrite)
    facts = {
        "frames": _places(origin.path, stem.parent),
        "rig": origin.rig and _places(origin.rig, stem.parent),
        "volume": origin.volume,
        "is_recorded": origin.is_recorded,
        "read_times": True,
    }
    with writing_in(stem.parent):
        for file, arrays in files.items():
            with atomic_path(file) as temporary:
                temporary.write_bytes(pack(facts, arrays))
    return list(files)


def open_source(
    path: Path, importer: Importer | None = None, alone: bool = False, read_times: bool = True
) -> FrameSource:
    """A take file, or whatever `open_frames` takes."""
    if path.suffix.lower() != TAKE_SUFFIX or path.is_dir():
        return open_frames(path, importer, alone, read_times)
    origin, arrays = read_take(path)
    source = replace(origin.open(), name=path.stem)
    if not arrays:
        return source
    person, whose = PersonFrames.from_arrays(source, arrays), arrays["specks"][:9].tobytes()
    if not set(person.numbers) <= set(source.numbers):
        raise VolPoseError(f"{origin.path.name} has lost frames since {path.name} was made; bring them back.")
    return replace(source, numbers=person.numbers, read=person.read, stamp=lambda *frame: (source.stamp(*frame), whose))


def _places(path: Path, folder: Path) -> list[str]:
    """From the take file first, so that a project can move as a whole; then in full, so that the take file can."""
    places = [str(path)]
    with suppress(ValueError):  # on another drive
        places.insert(0, Path(os.path.relpath(path, folder.resolve())).as_posix())
    return places


def read_take(path: Path) -> tuple[Origin, Arrays]:
    with reading(path):
        facts, arrays = unpack(path.read_bytes(), path.name)
    if "frames" not in facts:
        raise VolPoseError(f"{path.name} is not a take file; choose the recordings or frames themselves.")

    def found(places: list[str]) -> Path:
        for place in (path.parent.resolve() / place for place in places):
            if place.exists():
                return Path(os.path.normpath(place))
        raise VolPoseError(f"{path.name} needs {places[-1]}, which is gone; put it back.")

    volume = tuple(facts["volume"]) if facts["volume"] else None
    rig = facts["rig"] and found(facts["rig"])
    return Origin(found(facts["frames"]), rig, volume, facts["is_recorded"], "read_times" in facts), arrays
