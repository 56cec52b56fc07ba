"""Which files of a folder are the frames of one take, and what their numbers are."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from ..core.model.errors import VolPoseError
from .errors import LAST_FRAME
from .format_names import refuse_other_format
from .frame_times import (
    FASTEST,
    TOKEN,
    frame_numbers,
    frame_rate,
    has_clock,
    stated_rate,
    times_of,
    tokens,
)
from .inputs import TEXT_SUFFIXES

NAMED = 4  # of the files that are left out
RIVAL = 0.25  # of the longest series: any shorter one is taken for stray files
_NUMBER = re.compile(r"\d{9,}\.\d+|\d+")  # seconds since 1970 come with a fraction

_Names = dict[Path, tuple[str, ...]]  # each file of a series, with the parts of its name that differ in every file


@dataclass(frozen=True)
class Series:
    files: dict[int, Path]  # by rising frame number
    fps: float | None  # where the names give one
    left_out: list[Path]  # the folder's other files of these kinds

    @property
    def notes(self) -> tuple[str, ...]:
        names = ", ".join(file.name for file in self.left_out[:NAMED])
        more = f" and {len(self.left_out) - NAMED} more" * (len(self.left_out) > NAMED)
        return (f"Left out, as not of this series: {names}{more}.",) if names else ()


def find_frames(path: Path, suffixes: Collection[str]) -> dict[int, Path]:
    return find_series(path, suffixes).files


def find_series(path: Path, suffixes: Collection[str], read_times: bool = True) -> Series:
    """From the frames' folder, or from any one of them. Without `read_times` they are numbered as version 1 did."""
    folder = path if path.is_dir() else path.parent
    try:
        files = sorted(file for file in folder.iterdir() if file.suffix.lower() in suffixes and file.name[0] != ".")
    except OSError as error:
        raise VolPoseError(f"{folder} cannot be opened ({error.strerror}); check its name and permissions.") from error
    if path.suffix.lower() not in TEXT_SUFFIXES or path == folder:
        shapes = [file for file in files if file.suffix.lower() not in TEXT_SUFFIXES]
        files = shapes if sum(bool(_NUMBER.search(file.stem)) for file in shapes) > 1 else files

    def candidates(pattern: re.Pattern[str], split: Callable[[str], list[str]]) -> list[_Names]:
        found = sorted(_series(files, pattern, split), key=len, reverse=True)
        return [
            names for names in found if path == folder or path.name.casefold() in (f.name.casefold() for f in names)
        ]

    found = candidates(TOKEN, tokens) if read_times else []
    columns = list(zip(*found[0].values(), strict=True)) if found else []
    if (times := next(filter(None, map(times_of, columns)), None)) is None:
        found = candidates(_NUMBER, _NUMBER.findall)
    if not found and path != folder:
        raise VolPoseError(f"{path.name} is not a numbered frame; choose a file such as take_0001.ply.")
    if not found:
        refuse_other_format(folder, suffixes)
        raise VolPoseError(f"{folder} holds no numbered frames; choose a folder of files such as take_0001.ply.")
    if len(found) > 1 and len(found[1]) >= max(RIVAL * len(found[0]), min(2, len(found[0]))):
        names = " and ".join(next(iter(names)).name for names in found[:2])
        raise VolPoseError(
            f"{folder} holds more than one series of frames, starting at {names}; choose one frame of the series "
            "that you want (on the command line, with --sequence)."
        )
    numbered, fps = _timed(list(found[0]), columns, times) if times else (_counted(found[0]), None)
    if max(numbered) > LAST_FRAME:
        raise VolPoseError(
            f"{numbered[max(numbered)].name} lies past the end of Blender's timeline; renumber the frames."
        )
    stated = stated_rate(numbered[min(numbered)].stem) or stated_rate(folder.resolve().name)
    fps = next((rate for rate in (fps, stated) if rate and 1 <= rate <= FASTEST), None)
    return Series(numbered, fps, [file for file in files if file not in found[0]])


def series_name(frames: dict[int, Path]) -> str:
    """What the frames' names have in common, or else their folder's name."""
    first, *_, last = 2 * list(frames.values())
    numbers = list(zip(_NUMBER.finditer(first.stem), _NUMBER.findall(last.stem), strict=False))
    counter = next((found for found, other in numbers if found[0] != other), numbers[-1][0])
    whole = next(found for found in TOKEN.finditer(first.stem) if found.end() > counter.start())
    counter = whole if times_of([tokens(file.stem[whole.start() :])[0] for file in frames.values()]) else counter
    name = first.stem[: counter.start()].rstrip(" ._-")
    return first.absolute().parent.name if name.lower() in ("", "f", "frame", "mesh", "mesh-f", "cloud") else name


def _series(files: list[Path], pattern: re.Pattern[str], split: Callable[[str], list[str]]) -> Iterator[_Names]:
    """Names that differ only in their numbers, parted by those numbers that are labels, as in cam1 and cam2."""
    alike = defaultdict(list)
    for file in files:
        if parts := split(file.stem):
            alike[pattern.sub("/", file.stem).casefold(), file.suffix.lower()].append((file, parts))
    for group in alike.values():
        keys = [[_unpadded(part) for part in parts] for _, parts in group]
        counts = [len(set(column)) for column in zip(*keys, strict=True)]
        runs_on = max(counts) == len(group) and has_clock(group[0][0].stem)  # a counter beside whole seconds
        takes: dict[tuple[str, ...], _Names] = defaultdict(dict)
        for (file, parts), key in zip(group, keys, strict=True):
            labels = tuple(part for part, count in zip(key, counts, strict=True) if count < max(counts))
            takes[() if runs_on else labels][file] = tuple(
                part for part, count in zip(parts, counts, strict=True) if count == max(counts)
            )
        yield from takes.values()


def _unpadded(part: str) -> str:
    return part.lstrip("0")


def _in_order(values: Sequence[float], files: Sequence[Path]) -> tuple[list[float], list[Path]]:
    series = sorted(zip(values, files, strict=True))
    for (number, file), (following, other) in pairwise(series):
        if number == following:
            raise VolPoseError(f"{file.name} and {other.name} are both frame {number:.0f}; move one of them away.")
    return [value for value, _ in series], [file for _, file in series]


def _counted(names: _Names) -> dict[int, Path]:
    # Of a counter and a time stamp, which both differ in every file, the counter spans less.
    columns = [[*map(float, column)] for column in zip(*names.values(), strict=True)]
    values, files = _in_order(min(reversed(columns), key=lambda column: max(column) - min(column)), list(names))
    if values[-1] <= LAST_FRAME:
        return {int(value): file for value, file in zip(values, files, strict=True)}
    return dict(zip(frame_numbers(values) if len(values) > 1 else [1], files, strict=True))


def _timed(files: list[Path], columns: list[tuple[str, ...]], times: list[float]) -> tuple[dict[int, Path], float]:
    """A counter beside the times gives the frames their numbers."""
    counters = ([*map(int, c)] for c in columns if all(map(str.isdecimal, c)) and times_of(c) is None)
    counted = dict(zip(files, next((each for each in counters if max(each) <= LAST_FRAME), ()), strict=False))
    times, files = _in_order(times, files)
    numbers = [counted[file] for file in files if counted]
    numbers = numbers if numbers and numbers == sorted(numbers) else frame_numbers(times)
    return dict(zip(numbers, files, strict=True)), frame_rate(numbers, times)
