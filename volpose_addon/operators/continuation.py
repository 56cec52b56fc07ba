"""A change to the scene whose numerical steps run in a worker.

Undo, or the artist, can free any object between two looks at the worker. So the change is attempted from the start each
time, with the results that are known, and is rolled back at the first step whose result is not. Between attempts the
scene is as it was, and a step whose input has changed meanwhile is simply computed again.
"""

import pickle
import zlib
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from io import BytesIO
from typing import TYPE_CHECKING, Any

from ..worker.protocol import Work

if TYPE_CHECKING:
    from ..scene.character.skin_build import Steps

MOST_ATTEMPTS = 12  # after which the input never settles, and the rest is computed in place


@dataclass(frozen=True)
class Pending:
    text: str
    share: float
    work: Work


class Continuation:
    def __init__(self, steps: "Callable[[], Steps[list[str]]]", said: list[str] | None = None) -> None:
        """`said` reports what was done before the steps, and stays done if they are stopped."""
        self._steps, self.said = steps, said or []
        self._results: dict[int, bytes] = {}
        self._awaited = 0

    def attempt(self, in_place: bool = False) -> list[str] | Pending:
        result: Any = None
        with closing(self._steps()) as steps:
            try:
                while True:
                    text, function = steps.send(result)
                    if in_place or len(self._results) >= MOST_ATTEMPTS:
                        result = function()
                        continue
                    self._awaited = zlib.crc32(pickled := _pickled(function))
                    if self._awaited not in self._results:
                        return Pending(text, 1 - 1 / (len(self._results) + 2), Work(pickled))
                    result = pickle.loads(self._results[self._awaited])  # a fresh copy, which the step may change
            except StopIteration as end:
                return [*self.said, *end.value]

    def learn(self, result: bytes) -> None:
        self._results[self._awaited] = result


def _pickled(function: Callable[[], object]) -> bytes:
    """Without the memo, equal inputs give equal bytes whichever of their parts are shared."""
    pickler = pickle.Pickler(stream := BytesIO(), protocol=5)
    pickler.fast = True
    pickler.dump(function)
    return stream.getvalue()
