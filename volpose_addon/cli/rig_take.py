"""One take from its file to its results, for each person in it. Blender is imported only by a take that needs it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

from ..core.model.corrections import Corrections
from ..core.model.errors import VolPoseError, naming
from ..core.model.motion import Motion
from ..core.model.progress import Progress, part_of
from ..core.model.settings import Settings
from ..core.model.surface import Surface
from ..core.tracking.tracker import Tracker
from ..export.dispatch import write_outputs
from ..export.document import Document, Performing
from ..formats.inputs import TAKE_SUFFIX, check_input, is_cache, is_sequence, needs_blender, with_convention
from ..formats.markers_file import read_markers
from ..formats.output_paths import claimed, spare_inputs, writing_in
from ..formats.scans.ply_writing import stated_in
from ..formats.scans.readers import read_scan
from ..formats.takes.checkpoint import Checkpoint, run_key
from ..formats.takes.performance_work import remove_work
from ..formats.takes.take_record import Run, onto
from ..formats.takes.virtual_take import Origin, open_source
from ..workflows.result import Result
from ..workflows.rig import Subject, subjects_in
from ..workflows.track import make_takes, track
from .takes import RECORDS, BatchOptions, Take
from .terminal import interrupting

if TYPE_CHECKING:
    from ..scene.importing import Imported

_Job = Callable[[Progress], list[str]]


def rig_take(take: Take, options: BatchOptions, progress: Progress) -> list[str]:
    """What was found, in a line; then any notes, and the files that were written."""
    if take.path is not None and not is_sequence(take.path):
        check_input(take.path)
    options.refuse_existing(take)
    progress(0.0, "Reading")
    if take.path is None or not (take.is_sequence or options.actor):
        return _rig_scan(take, options, progress)
    if options.markers:
        raise VolPoseError(f"{take.name}: --markers is for a single scan, so leave it out for a take or with --actor.")
    if not take.is_sequence or is_cache(take.path) or take.path.suffix.lower() == TAKE_SUFFIX:
        return _track(take, take.path, options, progress)
    origin = Origin.of(take.path, options.rig, options.volume)
    with TemporaryDirectory() as scratch:  # take files are kept only for a .blend to play
        stem = (options.folder if "blend" in options.formats else Path(scratch)) / take.name
        paths = make_takes(origin, stem, options.frames, options.settings.unit, options.overwrite, progress)
        people = {replace(take, name=path.stem) if len(paths) > 1 else take: path for path in paths}
        try:
            jobs = {own: partial(_track, own, path, options) for own, path in people.items()}
            first, *rest = _for_each(jobs, options, progress)
        except VolPoseError:
            for path in (path for path in paths if path != origin.path and not path.with_suffix(".blend").exists()):
                path.unlink()
            raise
    return [first, *origin.notes(), *rest]


def _for_each(jobs: Mapping[Take, _Job], options: BatchOptions, progress: Progress) -> list[str]:
    """The lines for all the people of a take. One who cannot be rigged does not stop the others."""
    if len(jobs) == 1:
        return next(iter(jobs.values()))(progress)
    for take in jobs:
        if take.name.casefold() in options.names:
            raise VolPoseError(f"{take.name} would name both a person in one input and another input; rename one.")
        options.refuse_existing(take)
    lines, failed = [], 0
    for index, (take, job) in enumerate(jobs.items()):
        try:
            with claimed(options.folder, take.name):
                options.refuse_existing(take)
                first, *rest = job(part_of(progress, index, len(jobs)))
            lines += [f"{take.name}: {first}", *(f"  {line}" for line in rest)]
        except VolPoseError as error:
            lines.append(f"{take.name} failed. {error}")
            failed += 1
    if failed:
        raise VolPoseError("\n  ".join([f"Of {len(jobs)} people, {failed} could not be rigged.", *lines]))
    return [f"{len(jobs)} people", *lines]


def _rig_scan(take: Take, options: BatchOptions, progress: Progress) -> list[str]:
    surface, settings, imported = _read(take, options)
    corrections = Corrections(markers=read_markers(options.markers) if options.markers else {})
    subjects = subjects_in(
        take.name, surface, None if options.markers else options.settings.unit, _render, progress=progress
    )

    def rig(subject: Subject, progress: Progress) -> list[str]:
        with naming(take.path.name if take.path else take.name):
            result = subject.rig(settings, corrections, progress)
        document = Document(subject.name, settings, take.path, imported=None if subject.is_cut_out else imported)
        return _write(result, document, options, progress)

    return _for_each({replace(take, name=each.name): partial(rig, each) for each in subjects}, options, progress)


def _read(take: Take, options: BatchOptions) -> "tuple[Surface, Settings, Imported | None]":
    if take.path is None:
        from ..core.body_model.sample import sample_figure

        return sample_figure(), options.settings, None
    if not needs_blender(take.path):
        surface = read_scan(take.path)
        return surface, with_convention(options.settings, surface.points, stated_in(take.path)[1]), None
    from ..export.blend_file import linked_files, start_document
    from ..scene.importing import import_with_blender

    start_document()
    with naming(take.path.name):
        imported = import_with_blender(take.path)
        surface = imported.surface()
    spare_inputs(options.paths(take).values(), linked_files())
    return surface, with_convention(options.settings, surface.points, imported.convention), imported


def _track(take: Take, path: Path, options: BatchOptions, progress: Progress) -> list[str]:
    """`path` stands for the take's own, or for one person in it."""
    assert take.path is not None
    actor, imported = read_actor(options.actor) if options.actor else None, None
    if is_cache(path):
        from ..export.blend_file import start_document
        from ..scene.animated_objects import import_cache

        if actor is None:  # whose file is open, and takes the frames in
            start_document()
        with naming(path.name):
            imported, source = import_cache(path, options.fps)
    else:
        source = open_source(path, _import, alone=not take.is_sequence)
    if actor or imported:
        from ..export.blend_file import linked_files

        spare_inputs(options.targets(take), linked_files())
    with naming(take.path.name), writing_in(options.folder):
        source, rate = source.within(options.frames), source.rate(options.fps)
        source = replace(source, notes=(*[str(rate)] * take.is_sequence, *source.notes))
        settings = onto(actor, options.settings) if actor else options.settings
        if source.convention.up:
            settings = with_convention(settings, source.first_readable().points, source.convention)
        key = cache(lambda hasher: run_key(source.signature(hasher), settings, rate.fps, actor))
        checkpoint = Checkpoint(options.folder / f"{take.name}.resume.npz", key)
        state = checkpoint.load_or_discard() if options.overwrite else checkpoint.load()
        tracker = Tracker(source, settings, rate.fps, actor, _render, state)
        with interrupting(progress) as report:
            result = track(tracker, source, Run.of(source, settings, bool(actor)), checkpoint, progress=report)
    if result is None or not (result.run and result.run.done):
        raise KeyboardInterrupt
    document = Document(take.name, settings, path, not take.is_sequence, imported, options.actor)
    work = options.folder / RECORDS / f"{take.name}.performance"
    if options.performs:
        with writing_in(options.folder):
            checkpoint.save(tracker.state())
        performing = Performing(work, options.video(take), partial(interrupting, progress))
        document = replace(document, performing=performing)
    lines = _write(result, document, options, progress)
    checkpoint.path.unlink(missing_ok=True)
    remove_work(work)
    return lines


def _write(result: Result, document: Document, options: BatchOptions, progress: Progress) -> list[str]:
    take, lines = Take(document.name, None), result.lines
    progress(*((0.0, "Making the skin") if document.performing else (1.0, "Writing")))
    with writing_in(options.folder):
        return [*lines, *write_outputs(options.paths(take), result, document), options.written(take)]


def read_actor(path: Path) -> Motion:
    from ..export.blend_file import open_actor
    from ..scene.sequence.take_motion import skeleton_of

    return skeleton_of(open_actor(path))


def _import(path: Path) -> Surface:
    from ..scene.trial_import import read_with_blender

    return read_with_blender(path)


def _render(surface: Surface, cameras: Sequence[Any]) -> list[Any]:
    from ..scene.render import render_surface

    return render_surface(surface, cameras)
