"""Where depth recordings lie. Nothing heavy is imported, since the command line asks before its workers start."""

from pathlib import Path

from ..config import reading


def subfolder(folder: Path, *names: str) -> Path | None:
    return next((child for child in sorted(folder.iterdir()) if child.name.lower() in names and child.is_dir()), None)


def children(path: Path) -> list[Path]:
    return sorted(child for child in path.glob("*") if not child.name.startswith("."))


def depth_recordings_in(path: Path) -> list[Path]:
    """The path itself if it is one depth camera's recording; else those in the folder."""

    def is_one(place: Path) -> bool:
        return bool(subfolder(place, "depth")) if place.is_dir() else place.suffix.lower() == ".mkv"

    with reading(path):
        return [path] if is_one(path) else [child for child in children(path) if is_one(child)]
