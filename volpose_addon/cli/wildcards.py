"""Patterns among a command's inputs, which Windows' shells pass on as they were typed."""

import glob
import os
from collections.abc import Iterable, Sequence
from pathlib import Path


def is_pattern(path: Path) -> bool:
    return bool({"*", "?"} & set(path.as_posix().removeprefix("//?/"))) and not os.path.lexists(path)


def expand_wildcards(arguments: Sequence[str], inputs: Iterable[Path]) -> list[str]:
    """The arguments, with each of `inputs` that is a pattern replaced by its matches. One with none stays."""
    patterns = {path for path in inputs if is_pattern(path)}
    return [match for text in arguments for match in (Path(text) in patterns and _matches(text)) or [text]]


def _matches(pattern: str) -> list[str]:
    # Square brackets are common in folders' names, and are no wildcard on Windows.
    found = sorted(glob.glob(pattern.replace("[", "[[]")))  # noqa: PTH207 (Path.glob takes hidden files too)
    return [f".{os.sep}{name}" if name.startswith("-") else name for name in found]
