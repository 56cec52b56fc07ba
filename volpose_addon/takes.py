"""One take from its file to its results. Blender is imported only by a take that needs it."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from .capture.parting import Progress, rig_each, rig_frames
from .core.errors import VolPoseError
from .core.settings import Settings
from .formats.atomic import atomic_path
from .formats.frame_files import find_frames, series_name
from .formats.output_paths import refuse_existing, spare_inputs, writing_in
from .inputs import ALL_SUFFIXES, BLENDER_SUFFIXES, check_input, is_sequence, with_convention
from .reporting import missing_textures, naming, placement_label, summary

if TYPE_CHECKING:
    from .core.arrays import Bytes
    from .core.estimate import Estimate
    from .core.surface import Surface
    from .core.views.camera import Camera
    from .scene.importing import Imported

FROM_BLENDER = ("blend", "glb", "fbx", "bvh")
FORMATS = (*FROM_BLENDER, "json", "png", "html")


@dataclass(frozen=True)
class Take:
    name: str
    path: Path | None  # None for the built-in sample
    is_sequence: bool = False


@dataclass(frozen=True)
class Order:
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
    takes: tuple[Take, ...] = ()  # all of the run
    also_read: tuple[Path | None, ...] = ()
    replaceable: frozenset[Path] = frozenset()  # what an unfinished run of the same order wrote

    def paths(self, take: Take) -> dict[str, Path]:
        return {kind: self.folder / f"{take.name}.{kind}" for kind in self.formats}

    def written(self, take: Take) -> str:
        return ", ".join(map(str, self.paths(take).values()))

    def refuse_existing(self, take: Take) -> None:
        spare_inputs(self.paths(take).values(), self.inputs(take))
        refuse_existing(set(self.paths(take).values()) - self.replaceable, self.overwrite)

    def inputs(self, take: Take) -> Iterator[Path]:
        """Every file that the run reads, or that one of those refers to."""
        from .capture.take_files import files_of

        yield from filter(None, (self.actor, self.rig, *self.also_read))
        for each in dict.fromkeys((take, *self.takes)):
            yield from files_of(each.path, each.is_sequence) if each.path else ()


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


def rig_take(take: Take, order: Order, progress: Progress) -> list[str]:
    """What was found, in a line; then any notes, and the files that were written."""
    if take.path is not None and not is_sequence(take.path):
        check_input(take.path)
    order.refuse_existing(take)
    progress(0.0, "Reading")
    if take.path is not None and (take.is_sequence or order.actor):
        from .sequences.headless import rig_sequence

        def rig(own: Take, progress: Progress) -> list[str]:
            return [*rig_sequence(own, order, _render, progress), order.written(own)]

        return rig_frames(take, order, rig, progress)
    from .core.capture.people import people_in

    surface, imported = _read(take)
    if len(people := people_in(surface, order.settings.unit, progress)) == 1:
        return _rig_scan(take, order, surface, imported, progress)
    takes = {replace(take, name=f"{take.name}_{number}"): own for number, own in enumerate(people, 1)}
    return rig_each({own: partial(_rig_scan, own, order, part, None) for own, part in takes.items()}, order, progress)


def _rig_scan(
    take: Take, order: Order, surface: "Surface", imported: "Imported | None", progress: Progress
) -> list[str]:
    paths = order.paths(take)
    if imported:
        from .scene.document import linked_files

        spare_inputs(paths.values(), linked_files())
    from .formats.ply_writing import stated_in

    settings = order.settings
    if take.path:
        settings = with_convention(
            settings, surface.points, imported.convention if imported else stated_in(take.path)[1]
        )
    from .core.pipeline import Session

    with naming(take.path.name if take.path else take.name):
        estimate = Session(surface, _render).solve(settings, progress=progress)
    progress(1.0, "Writing")
    with writing_in(order.folder):
        notes = _write(paths, surface, imported, estimate)
    joints, placement = estimate.joints, estimate.placement
    return [
        f"{placement_label(placement.unit, placement.up)}; {summary(len(joints.names), joints.doubtful)}",
        *missing_textures(surface),
        *notes,
        order.written(take),
    ]


def _read(take: Take) -> "tuple[Surface, Imported | None]":
    if take.path is None:
        from .core.sample import sample_figure

        return sample_figure(), None
    if take.path.suffix.lower() not in BLENDER_SUFFIXES:
        from .formats.scans import read_scan

        return read_scan(take.path), None
    from .scene.document import start_document
    from .scene.importing import import_with_blender

    start_document()
    with naming(take.path.name):
        imported = import_with_blender(take.path)
        return imported.surface(), imported


def _render(surface: "Surface", cameras: "Sequence[Camera]") -> "list[Bytes]":
    from .scene.render import render_surface

    return render_surface(surface, cameras)


def _write(paths: dict[str, Path], surface: "Surface", imported: "Imported | None", estimate: "Estimate") -> list[str]:
    notes = []
    if from_blender := {kind: path for kind, path in paths.items() if kind in FROM_BLENDER}:
        from .scene.document import save_document

        notes = save_document(from_blender, surface, imported, estimate)
    if "png" in paths:
        write_preview(paths["png"], surface, estimate)
    if "html" in paths:
        from .sequences.report import write_still_report

        write_still_report(paths["html"], surface, estimate)
    if "json" in paths:
        from .formats.result import write_result

        write_result(paths["json"], estimate)
    return notes


def write_preview(path: Path, surface: "Surface", estimate: "Estimate") -> None:
    import cv2

    from .preview import preview_picture

    with atomic_path(path) as temporary:
        temporary.write_bytes(cv2.imencode(".png", preview_picture(surface, estimate)[..., ::-1])[1].tobytes())
