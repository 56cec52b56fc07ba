"""What Blender and its worker say to each other, over a pipe that nothing else can reach."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

if TYPE_CHECKING:
    from ..core.surface import Surface
    from ..core.views.camera import Camera
    from .link import Link


class Request(Protocol):
    def answer(self, link: "Link") -> object:
        """Runs in the worker. What it returns, which is never None, goes back to Blender."""


@dataclass(frozen=True)
class Progress:
    share: float
    text: str


@dataclass(frozen=True)
class Render:
    surface: "Surface"
    cameras: "Sequence[Camera]"


@dataclass(frozen=True)
class Read:
    number: int  # of a frame


@dataclass(frozen=True)
class Failed:
    reason: str
