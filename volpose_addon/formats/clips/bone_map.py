"""A bone map as a file: each joint with the name of its bone."""

import json
import re
from collections.abc import Mapping
from pathlib import Path

from ...core.model.errors import check_version
from ...core.model.skeleton import ALL_JOINTS
from ..atomic import atomic_path
from ..config import read_document, reading, whole_number
from ..errors import UnreadableError

FORMAT_VERSION = 1
_JOINTS = {joint.replace("_", ""): joint for joint in ALL_JOINTS}


def write_bone_map(path: Path, bones: Mapping[str, str]) -> None:
    text = json.dumps({"format_version": FORMAT_VERSION, **bones}, indent=2, ensure_ascii=False)
    with atomic_path(path) as temporary:
        temporary.write_text(text + "\n", encoding="utf-8")


def read_bone_map(path: Path) -> dict[str, str]:
    """It need not name every joint. One that is to have no bone has an empty name."""
    with reading(path):
        table, bones = {re.sub(r"[\s_-]", "", key): value for key, value in read_document(path).items()}, {}
        if "formatversion" in table:
            check_version(whole_number(table, "formatversion", 1, 10**6), FORMAT_VERSION, path.name)
            del table["formatversion"]
        for key, name in table.items():
            if key not in _JOINTS:
                raise UnreadableError(f"has {key[:40]!r}, which is not a joint", "save a map to see their names")
            if not isinstance(name, str | None):
                raise UnreadableError(f"has {str(name)[:40]} for {_JOINTS[key]}", "write a bone's name in quotes")
            bones[_JOINTS[key]] = name if name and name.strip() else ""
        if not bones:
            raise UnreadableError("names no bones", "save the map again")
    return bones
