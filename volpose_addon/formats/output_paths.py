"""Where a job may write: never over what it reads, not over a result unasked, and not beside another run."""

import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ..core.model.errors import VolPoseError

if sys.platform != "win32":
    import fcntl


def spare_inputs(targets: Iterable[Path], inputs: Iterable[Path]) -> None:
    """Files are compared on the disk, so links and letter case make no difference. Usually no input is even listed."""
    if existing := {identity: target for target in targets if (identity := _identity(target))}:
        for source in inputs:
            if target := existing.get(_identity(source) or (0, 0)):
                raise VolPoseError(f"{target} is an input, or a file that one uses; choose another place to write to.")


def _identity(path: Path) -> tuple[int, int | str] | None:
    with suppress(OSError, ValueError):
        facts = path.stat()
        return facts.st_dev, facts.st_ino or os.path.normcase(path.resolve())  # some network drives number no files
    return None


def folder_beside(path: Path) -> Path:
    """For a result's numbered frames or its pictures."""
    return path.with_name(f"{path.stem}_{path.suffix[1:].lower()}")


def refuse_existing(targets: Iterable[Path], overwrite: bool) -> None:
    for path in targets:
        if path.exists() and not overwrite:
            raise VolPoseError(f"{path} already exists; choose another place, or add --overwrite (Overwrite Files).")


@contextmanager
def writing_in(folder: Path) -> Iterator[None]:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        yield
    except OSError as error:
        raise unwritable(folder, error) from error


def unwritable(place: Path, error: OSError) -> VolPoseError:
    return VolPoseError(f"{place} cannot be written to ({error.strerror}); make room, or choose another place.")


@contextmanager
def claimed(folder: Path, name: str) -> Iterator[None]:
    """Keep other runs off the results of one name. The system lets go of the claim if this run is killed."""
    path = folder / f".{name.casefold()}.lock"
    with writing_in(folder):
        try:
            lock = _lock(path)
        except (BlockingIOError, FileExistsError) as error:
            raise VolPoseError(
                f"Another run is writing {name} in {folder}; wait for it, or choose another place."
            ) from error
    try:
        yield
    finally:
        if sys.platform != "win32":
            path.unlink(missing_ok=True)
        os.close(lock)


def _lock(path: Path) -> int:
    if sys.platform == "win32":
        return os.open(path, os.O_CREAT | os.O_EXCL | os.O_TEMPORARY)
    while True:
        lock = os.open(path, os.O_CREAT | os.O_WRONLY, 0o666)
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            os.close(lock)
            raise
        except OSError:  # a file system without locks
            return lock
        with suppress(FileNotFoundError):
            if os.path.samestat(os.fstat(lock), path.stat()):
                return lock
        os.close(lock)  # the run before removed it as we took it
