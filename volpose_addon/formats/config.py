"""Small JSON and TOML files that people type or edit, and the numbers in them."""

import json
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from ..core.model.arrays import Floats
from ..core.model.errors import VolPoseError
from .errors import UnreadableError

MAX_BYTES = 2_000_000
Table = Mapping[str, Any]


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turn what goes wrong with a file into a sentence that names it."""
    try:
        yield
    except UnreadableError as fault:
        raise VolPoseError(f"{path.name} {fault.problem}; {fault.remedy}.") from fault
    except OSError as error:
        raise VolPoseError(f"{path} cannot be opened ({error.strerror}); check its name and permissions.") from error


def read_document(path: Path) -> Table:
    """TOML or JSON, by the file's suffix. Keys come in lower case."""
    if path.stat().st_size > MAX_BYTES:
        raise UnreadableError(f"is over {MAX_BYTES:,} bytes, too large for a file of settings", "choose another file")
    kind = "JSON" if path.suffix.lower() == ".json" else "TOML"
    try:
        data = path.read_bytes()
        document = _lowered(json.loads(data) if kind == "JSON" else tomllib.loads(data.decode("utf-8-sig")))
    except UnicodeDecodeError as error:
        raise UnreadableError("is not UTF-8 text", "save it as UTF-8") from error
    except (ValueError, RecursionError) as error:
        raise UnreadableError(f"is not valid {kind} ({error})", "correct it in a text editor") from error
    if not isinstance(document, dict):
        raise UnreadableError("holds no named values", "see the manual for its form")
    return document


def _lowered(value: Any) -> Any:
    if isinstance(value, dict):
        return {key.strip().lower(): _lowered(item) for key, item in value.items()}
    return [_lowered(item) for item in value] if isinstance(value, list) else value


def first_key(table: Table, *names: str) -> str | None:
    return next((name for name in names if table.get(name.lower()) is not None), None)


def numbers(table: Table, name: str, *shape: int) -> Floats:
    """A value of a given shape, in which -1 is any length; it may be written flat."""
    value = table.get(name.lower())
    if value is None:
        raise UnreadableError(f"has no {name}", "add it, as the manual shows")
    try:
        array = np.array(value, float).reshape(shape)
    except (ValueError, TypeError, OverflowError):
        array = np.array(np.nan)
    if not np.isfinite(array).all() or isinstance(value, bool):
        wanted = f"{' by '.join(map(str, shape))} numbers".replace("-1 by", "rows of").replace("-1", "a list of")
        raise UnreadableError(f"has {str(value)[:40]} for {name}", f"write {wanted if shape else 'a plain number'}")
    return array


def number(table: Table, name: str, low: float, high: float) -> float:
    value = float(numbers(table, name))
    if not low <= value <= high:
        raise UnreadableError(f"has {value:g} for {name}", f"write a number from {low:g} to {high:g}")
    return value


def whole_number(table: Table, name: str, low: int, high: int) -> int:
    value = number(table, name, low, high)
    if not value.is_integer():
        raise UnreadableError(f"has {value:g} for {name}", "write a whole number")
    return int(value)


def switch(table: Table, name: str | None) -> bool:
    value = str(table.get(name or "", False)).strip().lower()
    if value not in ("true", "yes", "1", "false", "no", "0"):
        raise UnreadableError(f"has {value[:40] or 'nothing'} for {name}", "write true or false")
    return value in ("true", "yes", "1")
