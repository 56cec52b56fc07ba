"""What a result's .blend is to hold besides the result."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from ..core.model.progress import Progress
from ..core.model.settings import Settings

if TYPE_CHECKING:
    from ..scene.importing import Imported

MESHED = ("glb", "fbx", "vrm", "abc", "usd", "ply")  # the formats in which a cloud becomes a mesh
PERFORMED = ("blend", *MESHED, "html")  # those that hold a performance


@dataclass(frozen=True)
class Performing:
    folder: Path  # to work in
    video: Path
    progress: Callable[[], AbstractContextManager[Progress]]  # within which it is safe to stop


@dataclass(frozen=True)
class Document:
    name: str
    settings: Settings
    path: Path | None = None  # of frames that it is to stream, or of a single scan
    is_alone: bool = False  # that path is one scan, solved onto an actor
    imported: "Imported | None" = None  # what the open file holds of the input already
    actor: Path | None = None  # the open file, whose character takes the motion
    performing: Performing | None = None
