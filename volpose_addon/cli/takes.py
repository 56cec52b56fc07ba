"""The takes of a command, their names, and what is wanted of them."""

import os
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from ..core.model.errors import VolPoseError
from ..core.model.settings import Settings
from ..export.document import PERFORMED
from ..formats.frame_files import find_frames, series_name
from ..formats.inputs import ALL_SUFFIXES, is_sequence
from ..formats.output_paths import folder_beside, refuse_existing, spare_inputs

RECORDS = ".volpose"  # the folder among the results for what is no result


@dataclass(frozen=True)
class Take:
    name: str
    path: Path | None  # None for the built-in sample
    is_sequence: bool = False


@dataclass(frozen=True)
class BatchOptions:
    """What is wanted of every take."""

    settings: Settings
    folder: Path
    formats: tuple[str, ...]
    overwrite: bool
    fps: float | None = None
    frames: tuple[int, int] | None = None  # the first and the last
    actor: Path | None = None
    rig: Path | None = None  # of the cameras that made recordings
    volume: Sequence[float] | None = None
    names: frozenset[str] = frozenset()  # of all the takes in the run, in lower case
    inputs: frozenset[Path] = frozenset()  # what must never be replaced
    verbose: bool = False
    replaceable: frozenset[Path] = frozenset()  # what an unfinished run of the same command wrote
    markers: Path | None = None

    def paths(self, take: Take) -> dict[str, Path]:
        return {kind: self.folder / f"{take.name}.{kind}" for kind in self.formats}

    def written(self, take: Take) -> str:
        """Numbered frames are named by their folder."""
        return ", ".join(str(path if path.exists() else folder_beside(path)) for path in self.paths(take).values())

    def targets(self, take: Take) -> set[Path]:
        """With whatever may be replaced beside the results."""
        paths = self.paths(take)
        folders = [folder_beside(paths[kind]) for kind in paths.keys() & {"usd", "ply"}]
        beside = [file for folder in folders for file in folder.glob("[!.]*")]
        return {*paths.values(), *beside, *[self.video(take)] * self.performs}

    @property
    def performs(self) -> bool:
        return self.settings.performance and any(kind in PERFORMED for kind in self.formats)

    def video(self, take: Take) -> Path:
        return self.folder / f"{take.name}.mp4"

    def refuse_existing(self, take: Take) -> None:
        spare_inputs(targets := self.targets(take), self.inputs)
        refuse_existing(sorted(targets - self.replaceable), self.overwrite)


def inputs_in(folder: Path, takes: Sequence[Take], others: Iterable[Path | None]) -> frozenset[Path]:
    """What a run reads, or what that refers to, as far as it may lie in a folder."""
    if not any(folder.iterdir()):
        return frozenset()
    from ..formats.takes.input_files import files_of

    files = chain(filter(None, others), *(files_of(take.path, take.is_sequence) for take in takes if take.path))
    names = {file.name.casefold() for file in folder.iterdir()}

    def is_near(file: Path) -> bool:
        return bool(names & {file.name.casefold(), file.parent.name.casefold()}) or os.path.islink(file)  # noqa: PTH114

    return frozenset(filter(is_near, files))


def name_takes(paths: Sequence[Path], as_frames: bool = False) -> list[Take]:
    """Each file once, named by its stem. Files that share one gain their suffix, their folder or a number."""
    stem_of = _stems(paths, as_frames)
    paths, names = list(stem_of), list(stem_of.values())
    folders = Counter((path.absolute().parent, stem.casefold()) for path, stem in stem_of.items())
    # Windows and macOS take names that differ only in case for the same file.
    stems = Counter(name.casefold() for name in names)
    taken = {stem for stem, count in stems.items() if count == 1}
    for index, (path, stem) in enumerate(stem_of.items()):
        if stems[stem.casefold()] > 1:
            folder = path.absolute().parent
            siblings = folders[folder, stem.casefold()] > 1
            name = base = f"{stem}_{path.suffix[1:]}" if siblings else f"{folder.resolve().name}_{stem}"
            number = 1
            while name.casefold() in taken:
                number += 1
                name = f"{base}_{number}"
            names[index] = name
            taken.add(name.casefold())
    return [Take(name, path, as_frames or is_sequence(path)) for name, path in zip(names, paths, strict=True)]


def _stems(paths: Sequence[Path], as_frames: bool) -> dict[Path, str]:
    """One path for each take, however many of a series' frames are given."""
    stems: dict[Path, str] = {}
    seen: set[Path] = set()
    for path in paths:
        if path.resolve() in seen:
            continue
        seen.add(path.resolve())
        stems[path] = path.resolve().name if path.is_dir() else path.stem
        if as_frames and not is_sequence(path):
            with suppress(VolPoseError):  # the take will say so when its turn comes
                frames = find_frames(path, ALL_SUFFIXES)
                stems[path] = series_name(frames)
                seen.update(file.resolve() for file in frames.values())
    return stems
