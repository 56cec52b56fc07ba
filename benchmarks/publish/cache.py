"""Folders that are made once, whichever of several processes asks first."""

import json
import shutil
from collections.abc import Callable
from pathlib import Path


class UnavailableError(Exception):
    """A table needs something that this machine lacks."""


def once(folder: Path, make: Callable[[Path], object], recipe: object = None) -> Path:
    """It is made again if its recipe has changed, or if making it was cut short. `<folder>.made` holds the recipe."""
    import fcntl

    stamp, wanted = folder.with_name(f"{folder.name}.made"), json.dumps(recipe, sort_keys=True)
    if folder.exists() and not stamp.exists():
        raise UnavailableError(f"{folder} was not made by this command; name another folder.")
    folder.parent.mkdir(parents=True, exist_ok=True)
    with stamp.open("a+") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if stamp.read_text() != wanted or not folder.exists():
            lock.truncate(0)
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            make(folder)
            lock.write(wanted)
    return folder
