"""The worker's end of the pipe, as a request sees it."""

import pickle
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from queue import SimpleQueue
from typing import TYPE_CHECKING, Any

from ..core.errors import VolPoseError
from .messages import Failed, Progress, Render

if TYPE_CHECKING:
    from ..core.arrays import Bytes
    from ..core.surface import Surface
    from ..core.views.camera import Camera


@dataclass
class Link:
    """For one request. Unasked, Blender sends only None, which is a call to stop."""

    send: Callable[[object], None]
    inbox: SimpleQueue[bytes]
    _stopped: bool = False

    def is_stopped(self) -> bool:
        return self._stopped or not self.inbox.empty()

    def progress(self, share: float, text: str) -> None:
        self.send(Progress(share, text))

    def ask(self, question: object) -> Any:
        self.send(question)
        while (reply := pickle.loads(self.inbox.get())) is None:
            self._stopped = True
        if isinstance(reply, Failed):
            raise VolPoseError(reply.reason)
        return reply

    def render(self, surface: "Surface", cameras: "Sequence[Camera]") -> "list[Bytes]":
        return list(self.ask(Render(surface, cameras)))
