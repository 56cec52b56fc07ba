"""Settings as a file: the panel saves it, and --settings reads it."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from ..core.model.errors import check_version, naming
from ..core.model.settings import DECLARATIONS, Settings
from .atomic import atomic_path
from .config import Table, number, read_document, reading, switch, whole_number
from .errors import UnreadableError

FORMAT_VERSION = 1


def write_settings_file(path: Path, settings: Settings, names: Iterable[str] = DECLARATIONS) -> None:
    document = {"format_version": FORMAT_VERSION} | {name: getattr(settings, name) for name in names}
    with atomic_path(path) as temporary:
        temporary.write_text(json.dumps(document, indent=2) + "\n", encoding="utf-8")


def read_settings_file(path: Path) -> dict[str, Any]:
    """The settings that a file names, checked. It need not name them all."""
    with reading(path):
        table = {key.replace("-", "_").replace(" ", "_"): value for key, value in read_document(path).items()}
        if not table:
            raise UnreadableError("is empty", "save the settings again")
        if "format_version" in table:
            check_version(whole_number(table, "format_version", 1, 10**6), FORMAT_VERSION, path.name)
        values = {name: _value(table, name) for name in table if name != "format_version"}
    with naming(path.name):
        Settings(**values)
    return values


def _value(table: Table, name: str) -> Any:
    if name not in DECLARATIONS:
        raise UnreadableError(f"has {name[:40]!r}, which is not a setting", "see the manual for their names")
    if table[name] is None:
        raise UnreadableError(f"has nothing for {name}", "give it a value, or remove it")
    default, limits = getattr(Settings(), name), DECLARATIONS[name].limits
    if isinstance(default, str) and not DECLARATIONS[name].choices:
        return "; ".join(map(str, text)) if isinstance(text := table[name], list) else str(text)
    if limits is None:
        return switch(table, name) if isinstance(default, bool) else str(table[name]).strip().lower()
    return whole_number(table, name, *map(int, limits)) if isinstance(default, int) else number(table, name, *limits)
