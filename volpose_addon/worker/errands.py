"""One function called in a worker of its own, so that rigging can go on meanwhile."""

import importlib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from .link import Link


@dataclass(frozen=True)
class Call:
    function: str  # such as "capture.fusing.fuse_recordings"; by name, so that Blender need not import it
    arguments: Mapping[str, Any]

    def answer(self, link: Link) -> "Returned":
        """Being stopped is to the function as Ctrl+C is in a terminal."""

        def progress(share: float, text: str) -> None:
            if link.is_stopped():
                raise KeyboardInterrupt
            link.progress(share, text)

        module, _, name = self.function.rpartition(".")
        function = getattr(importlib.import_module(f"..{module}", __package__), name)
        try:
            return Returned(function(**self.arguments, progress=progress))
        except KeyboardInterrupt:
            return Returned(None)


@dataclass(frozen=True)
class Returned:
    value: Any  # None if the call was stopped
