"""Markers as a file that someone types, for --markers."""

from pathlib import Path

from ..core.model.corrections import MARKERS, Places
from ..core.model.skeleton import BODY_JOINTS
from .config import numbers, read_document, reading
from .errors import UnreadableError


def read_markers(path: Path) -> Places:
    """In the scan's own coordinates."""
    with reading(path):
        table = {key.replace("-", "_").replace(" ", "_"): value for key, value in read_document(path).items()}
        table.pop("format_version", None)
        if unknown := [name for name in table if name not in (*MARKERS, *BODY_JOINTS)]:
            raise UnreadableError(f"has {unknown[0][:40]!r}, which is no marker", "use names such as left_knee")
        places = {name: numbers(table, name, 3).tolist() for name in (*MARKERS, *table)}
    return {name: (x, y, z) for name, (x, y, z) in places.items()}
