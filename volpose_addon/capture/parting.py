"""On the command line, one input as the takes that it holds: one for each person."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from ..core.errors import VolPoseError
from ..core.progress import Progress
from ..formats.output_paths import claimed
from ..inputs import CACHE_SUFFIXES, TAKE_SUFFIX

if TYPE_CHECKING:
    from ..takes import Order, Take


def rig_each(rigs: "Mapping[Take, Callable[[Progress], list[str]]]", order: "Order", progress: Progress) -> list[str]:
    """The lines for all the people of a take. One who cannot be rigged does not stop the others."""
    for take in rigs:
        if take.name.casefold() in order.names:
            raise VolPoseError(f"{take.name} would name both a person in one input and another input; rename one.")
        order.refuse_existing(take)
    lines, failed = [], 0
    for index, (take, rig) in enumerate(rigs.items()):
        try:
            with claimed(order.folder, take.name):
                order.refuse_existing(take)
                first, *rest = rig(partial(_share, progress, index, len(rigs)))
            lines += [f"{take.name}: {first}", *(f"  {line}" for line in rest)]
        except VolPoseError as error:
            lines.append(f"{take.name} failed. {error}")
            failed += 1
    if failed:
        raise VolPoseError("\n  ".join([f"Of {len(rigs)} people, {failed} could not be rigged.", *lines]))
    return [f"{len(rigs)} people", *lines]


def _share(progress: Progress, index: int, count: int, share: float, doing: str) -> None:
    progress((index + share) / count, f"Person {index + 1}: {doing}")


def rig_frames(
    take: "Take", order: "Order", rig: "Callable[[Take, Progress], list[str]]", progress: Progress
) -> list[str]:
    """A sequence of frames or recordings. Its take files are kept only for a .blend to play."""
    from .take_files import Origin, make_takes

    assert take.path is not None
    if not take.is_sequence or (take.path.is_file() and take.path.suffix.lower() in (*CACHE_SUFFIXES, TAKE_SUFFIX)):
        return rig(take, progress)
    origin = Origin.of(take.path, order.rig, order.volume)

    def rig_part(part: "Take", progress: Progress) -> list[str]:
        try:
            return rig(part, progress)
        except VolPoseError as error:
            if part.path is None or part.path == origin.path:
                raise
            if not part.path.with_suffix(".blend").exists():
                part.path.unlink()
            raise VolPoseError(str(error).replace(part.path.name, origin.path.name)) from error

    with TemporaryDirectory() as scratch:
        stem = (order.folder if "blend" in order.formats else Path(scratch)) / take.name
        unit, overwrite = order.settings.unit, order.overwrite
        paths = make_takes(origin, stem, span=order.frames, unit=unit, overwrite=overwrite, progress=progress)
        if len(paths) == 1:
            first, *rest = rig_part(replace(take, path=paths[0]), progress)
        else:
            people = [replace(take, name=path.stem, path=path) for path in paths]
            first, *rest = rig_each({person: partial(rig_part, person) for person in people}, order, progress)
    return [first, *origin.notes(), *rest]
