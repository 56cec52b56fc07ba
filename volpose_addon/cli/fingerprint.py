"""Whether a take's input and settings are those of an earlier run."""

from collections.abc import Collection, Iterable
from dataclasses import asdict
from pathlib import Path

from ..core.model.settings import EXPORTING, Settings
from ..formats.frame_files import find_frames
from ..formats.input_hash import Hasher, file_hash, key_of, version_1_scan_hash
from ..formats.inputs import ALL_SUFFIXES, TAKE_SUFFIX, is_sequence
from .takes import BatchOptions, Take

_NEWER_SETTINGS = (
    *EXPORTING,
    "track_fingers",
    "decimate",
    "twist_bones",
    "whole_skeleton",
    "performance",
    "surface_tolerance",
    "video_size",
)


def fingerprint(take: Take, options: BatchOptions, results: Collection[str], hasher: Hasher = file_hash) -> str:
    """`results` names the take's own files, which may lie among its frames."""
    from ..formats.scans.references import companions

    # A setting that version 1 lacked counts only once it is changed, so that adding one leaves finished takes finished.
    usual = {name: getattr(Settings(), name) for name in _NEWER_SETTINGS}
    chosen = {name: value for name, value in asdict(options.settings).items() if usual.get(name) != value}
    asked = chosen, options.fps, options.frames, options.volume
    read = [file for file in (options.actor, options.rig, options.markers) if file]
    frames: object = None
    if take.path is not None and take.path.is_dir():
        frames = _dates(take.path, _inputs_in(take.path, options.folder, results))
    elif take.path is not None and take.path.suffix.lower() == TAKE_SUFFIX:
        from ..formats.takes.virtual_take import open_source

        frames = open_source(take.path).signature(hasher)
    elif take.path is not None and take.is_sequence and not is_sequence(take.path):
        frames = _dates(take.path.parent, find_frames(take.path, ALL_SUFFIXES).values())
    elif take.path is not None:
        read += [take.path, *companions(take.path)]
    return key_of((asked, frames, [*map(file_hash if hasher is file_hash else version_1_scan_hash, read)]), hasher)


def _dates(folder: Path, files: Iterable[Path]) -> list[tuple[str, int, int]]:
    """Skipping a finished take must not read all its frames, and a changed date errs on the safe side."""
    facts = {file.relative_to(folder).as_posix(): file.stat() for file in files if file.is_file()}
    return sorted((name, fact.st_size, fact.st_mtime_ns) for name, fact in facts.items())


def _inputs_in(folder: Path, out: Path, results: Collection[str]) -> Iterable[Path]:
    inner = out.resolve().relative_to(folder.resolve()).parts if folder.resolve() in out.resolve().parents else None
    for file in folder.rglob("*"):
        parts = file.relative_to(folder).parts
        is_ours = file.name in results or "/".join(parts) in results or file.name.endswith((TAKE_SUFFIX, ".resume.npz"))
        if not (is_ours or any(part[0] == "." for part in parts) or (inner and parts[: len(inner)] == inner)):
            yield file
