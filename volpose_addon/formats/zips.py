"""A zip of a scan or of frames. It is unpacked into a temporary folder, which lasts as long as this process does."""

import atexit
import shutil
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import lru_cache
from pathlib import Path, PurePosixPath
from tempfile import gettempdir, mkdtemp

from ..core.model.errors import VolPoseError
from .output_paths import claimed

SUFFIX = ".zip"
MAX_FILES = 200_000
MAX_BYTES = 50_000_000_000  # unpacked
MAX_RATIO, SMALL = 200, 100_000_000  # times the zip's own size, once it unpacks to more than so many bytes
SPARE = 500_000_000  # bytes of the disk that are left free
_PREFIX, _INSIDE = "volpose-zip-", "files"
_folders: dict[tuple[Path, int, int], Path] = {}
_claims = ExitStack()


def is_zip(path: Path) -> bool:
    return path.suffix.lower() == SUFFIX and path.is_file()


def is_unpacked(path: Path) -> bool:
    """Whether a file came out of a zip, and so will not last."""
    return any(path.resolve().is_relative_to(folder.resolve()) for folder in _folders.values())


def scans_in(path: Path, suffixes: Sequence[str]) -> list[PurePosixPath]:
    """One scan, or the frames: the most files of one kind in one folder. Of equals, the earliest suffix wins."""
    files = [name for name in _names(*_identity(path)) if name.suffix.lower() in suffixes]
    counts = Counter((name.parent, name.suffix.lower()) for name in files)
    best = max(counts, key=lambda kind: (counts[kind], -suffixes.index(kind[1])), default=None)
    return [name for name in files if (name.parent, name.suffix.lower()) == best]


def unpacked(path: Path, member: PurePosixPath) -> Path:
    """Where one of its files lies, with all the others round it."""
    if (key := _identity(path)) not in _folders:
        _sweep()
        with _opened(path) as archive:
            entries = _entries(archive)
            size = sum(entry.file_size for entry in entries)
            if len(entries) > MAX_FILES or size > min(MAX_BYTES, max(MAX_RATIO * key[1], SMALL)):
                amount = f"{len(entries):,} files of {size:,} bytes"
                raise VolPoseError(f"{path.name} unpacks to {amount}, over the limit; unzip it yourself.")
            if size + SPARE > shutil.disk_usage(gettempdir()).free:
                raise VolPoseError(f"{gettempdir()} has no room for {path.name}; unzip it yourself, on another disk.")
            _claims.enter_context(claimed(folder := Path(mkdtemp(prefix=_PREFIX)), _INSIDE))
            (folder / _INSIDE).mkdir()
            for entry in entries:
                entry.filename = str(_name(entry))
                archive.extract(entry, folder / _INSIDE)
        _folders[key] = folder / _INSIDE
    return _folders[key] / member


@atexit.register
def clear_unpacked() -> None:
    """This process's folders, and those of any that has ended. Workers are killed, so none can clear its own."""
    _folders.clear()
    _claims.close()
    _sweep()


def _sweep() -> None:
    for folder in Path(gettempdir()).glob(f"{_PREFIX}*"):
        with suppress(VolPoseError, OSError):  # in use, or another user's
            if not folder.is_symlink() and (folder / _INSIDE).is_dir():
                with claimed(folder, _INSIDE):
                    shutil.rmtree(folder / _INSIDE)
                folder.rmdir()


def _identity(path: Path) -> tuple[Path, int, int]:
    return path.resolve(), (facts := path.stat()).st_size, facts.st_mtime_ns


@lru_cache(maxsize=64)
def _names(path: Path, *_facts: int) -> list[PurePosixPath]:
    with _opened(path) as archive:
        return sorted(map(_name, _entries(archive)))


def _name(entry: zipfile.ZipInfo) -> PurePosixPath:
    """Inside the folder, whatever the zip says. Some Windows tools part folders with backslashes."""
    parts = entry.filename.replace("\\", "/").split("/")
    return PurePosixPath(*(part.replace(":", "_") for part in parts if part not in ("", ".", "..")))


def _entries(archive: zipfile.ZipFile) -> list[zipfile.ZipInfo]:
    """Without folders, hidden files and the twins that macOS adds."""
    files = (entry for entry in archive.infolist() if not entry.filename.endswith(("/", "\\")) and _name(entry).parts)
    return [entry for entry in files if not any(part[0] == "." or part == "__MACOSX" for part in _name(entry).parts)]


@contextmanager
def _opened(path: Path) -> Iterator[zipfile.ZipFile]:
    try:
        with zipfile.ZipFile(path) as archive:
            yield archive
    except (RuntimeError, NotImplementedError) as error:
        raise VolPoseError(f"{path.name} has a password or an unusual compression; unzip it yourself.") from error
    except (zipfile.BadZipFile, zlib.error, EOFError, ValueError, OSError) as error:
        raise VolPoseError(f"{path.name} cannot be unzipped; it may be cut short, so copy it again.") from error
