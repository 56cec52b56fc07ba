"""A record of what each take has written, and from what, so that a rerun does only what is left."""

import json
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

from ..core.model.errors import VolPoseError
from ..core.model.progress import Progress
from ..export.document import PERFORMED
from ..formats.atomic import atomic_path, clear_partials, watching
from ..formats.input_hash import digest, hasher_of
from ..formats.output_paths import claimed, spare_inputs, writing_in
from .fingerprint import fingerprint
from .results import RIGGED, SKIPPED
from .takes import RECORDS, BatchOptions, Take

FORMAT_VERSION = 1


@dataclass
class Manifest:
    key: str = ""
    found: str = ""
    formats: list[str] = field(default_factory=list)  # those that are finished
    files: dict[str, str] = field(default_factory=dict)  # name to SHA-256, finished or not
    format_version: int = FORMAT_VERSION

    def names(self, kind: str) -> list[str]:
        endings = (f".{kind}", *[".mp4"] * (kind in PERFORMED))
        return [name for name in self.files if name.endswith(endings) or f"_{kind}/" in name]


def rig_what_is_left(take: Take, options: BatchOptions, progress: Progress) -> tuple[str, list[str]]:
    """Whether the take was rigged or skipped, and its lines."""
    spare_inputs(options.paths(take).values(), options.inputs)
    with claimed(options.folder, take.name):
        return _rig_what_is_left(take, options, progress)


def _rig_what_is_left(take: Take, options: BatchOptions, progress: Progress) -> tuple[str, list[str]]:
    place, folder = options.folder / RECORDS / f"{take.name}.receipt", options.folder
    manifest = _read(place)
    key = fingerprint(take, options, manifest.files)
    if manifest.key not in ("", key) and manifest.key == fingerprint(
        take, options, manifest.files, hasher_of(manifest.key)
    ):
        manifest.key = key
    if manifest.key != key and not options.overwrite:
        for name in (name for kind in options.formats for name in manifest.names(kind) if (folder / name).exists()):
            raise VolPoseError(
                f"{folder / name} was made from another input or other settings; add --overwrite to replace it, "
                "or choose another --out."
            )
    if manifest.key != key:
        manifest = Manifest(key)
    whole = [kind for kind in manifest.formats if all((folder / name).is_file() for name in manifest.names(kind))]
    left = tuple(kind for kind in options.formats if options.overwrite or kind not in whole)
    present = [folder / name for kind in options.formats for name in manifest.names(kind) if (folder / name).is_file()]
    untouched = frozenset(path for path in present if digest(path) == manifest.files[_name(path, folder)])
    if not left:
        edited = [f"{path} has been edited since, and is kept." for path in present if path not in untouched]
        return SKIPPED, [manifest.found, *edited]

    def note(path: Path, content: Path) -> None:
        clear_partials(path, content)
        # Before the file gets its name, so that a kill between the two leaves nothing unaccounted for.
        is_beside = path.parent.parent == folder and path.parent.name.rpartition("_")[2] in left
        if is_beside or (path.parent == folder and path.suffix[1:] in (*left, "mp4")):
            manifest.files[_name(path, folder)] = digest(content)
            manifest.formats = [kind for kind in whole if kind not in left]
            _write(place, manifest)

    from .rig_take import rig_take

    with watching(note):
        lines = rig_take(take, replace(options, formats=left, replaceable=untouched), progress)
    with writing_in(folder):
        _write(place, replace(manifest, found=lines[0], formats=sorted({*whole, *left})))
    return RIGGED, lines


def _name(path: Path, folder: Path) -> str:
    return path.relative_to(folder).as_posix()


def _read(path: Path) -> Manifest:
    """A manifest that cannot be read vouches for nothing, so nothing is skipped or replaced on its word."""
    with suppress(OSError, ValueError, TypeError):
        manifest = Manifest(**json.loads(path.read_bytes()))
        if manifest.format_version == FORMAT_VERSION and all(map(manifest.names, manifest.formats)):
            return manifest
    return Manifest()


def _write(path: Path, manifest: Manifest) -> None:
    path.parent.mkdir(exist_ok=True)
    with atomic_path(path) as temporary:
        temporary.write_text(json.dumps(asdict(manifest)), encoding="utf-8")
