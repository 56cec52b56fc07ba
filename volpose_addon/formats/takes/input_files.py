"""All the files of an input. For scans and frames SciPy is not loaded, which would hold up a batch's start."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from ...core.model.errors import VolPoseError
from ..frame_files import find_frames
from ..inputs import ALL_SUFFIXES, CACHE_SUFFIXES, TAKE_SUFFIX
from ..rgbd.places import depth_recordings_in
from ..scans.references import referenced_files


def files_of(path: Path, as_frames: bool) -> Iterator[Path]:
    """An input's own files, and those that they refer to."""
    yield path
    with suppress(VolPoseError, OSError):  # the take will say so when it is read
        if path.is_file() and path.suffix.lower() == TAKE_SUFFIX:
            from .virtual_take import read_take

            origin = read_take(path)[0]
            yield from filter(None, (origin.rig, *files_of(origin.path, True)))
            return
        for recording in depth_recordings_in(path):
            from ..intrinsics import find_intrinsics

            yield from filter(None, (recording, find_intrinsics(recording), *recording.glob("*/*")))
        is_series = as_frames and path.suffix.lower() not in CACHE_SUFFIXES
        for file in find_frames(path, ALL_SUFFIXES).values() if is_series or path.is_dir() else [path]:
            yield from (file, *referenced_files(file))
