"""What a process and its worker say to each other, over a pipe that nothing else can reach."""

import importlib
import pickle
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from queue import SimpleQueue
from typing import Any, Protocol

from ..core.model.errors import VolPoseError


@dataclass(frozen=True)
class Status:
    share: float
    text: str


@dataclass(frozen=True)
class Question:
    """For what only Blender can do: one of the services that came with the request, and its arguments."""

    service: str
    arguments: tuple[Any, ...]


@dataclass(frozen=True)
class Answer:
    value: Any  # None if the request was stopped


@dataclass(frozen=True)
class Failed:
    reason: str


@dataclass
class Link:
    """The worker's end of the pipe, for one request. Unasked, it gets only None, which is a call to stop."""

    send: Callable[[object], None]
    inbox: SimpleQueue[bytes]
    _stopped: bool = False

    def report(self, share: float, text: str) -> None:
        self.send(Status(share, text))

    def progress(self, share: float, text: str) -> None:
        """Being stopped is to the caller as Ctrl+C is in a terminal."""
        self.report(share, text)
        if self._stopped or not self.inbox.empty():
            raise KeyboardInterrupt

    def ask(self, service: str, *arguments: object) -> Any:
        self.send(Question(service, arguments))
        while (reply := pickle.loads(self.inbox.get())) is None:
            self._stopped = True
        if isinstance(reply, Failed):
            raise VolPoseError(reply.reason)
        return reply


class Request(Protocol):
    def answer(self, link: Link) -> object:
        """Runs in the worker."""


@dataclass(frozen=True)
class Call:
    function: str  # such as "workflows.fuse.fuse_recordings"; by name, so that the caller need not import it
    arguments: Mapping[str, Any]

    def answer(self, link: Link) -> object:
        module, _, name = self.function.rpartition(".")
        function = getattr(importlib.import_module(f"..{module}", __package__), name)
        return function(**self.arguments, progress=link.progress)


@dataclass(frozen=True)
class Work:
    function: bytes  # pickled, as is its result

    def answer(self, _link: Link) -> bytes:
        return pickle.dumps(pickle.loads(self.function)(), protocol=5)
