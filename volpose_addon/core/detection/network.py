"""A bundled network, run on LiteRT."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any

from ..model.arrays import Floats
from ..model.errors import VolPoseError
from . import cpp_runtime
from .pruning import pruned

ASSETS = Path(__file__).parents[2] / "assets"


class Network:
    """Callable from several threads at once: each call borrows an interpreter of its own."""

    def __init__(self, file_name: str) -> None:
        if not (ASSETS / file_name).is_file():
            raise VolPoseError(f"This copy of VolPose lacks the network {file_name}; install VolPose again.")
        self._file_name, self._model = (
            file_name,
            cache(lambda outputs: pruned((ASSETS / file_name).read_bytes(), outputs)),
        )
        self._idle: dict[tuple[int, ...], SimpleQueue[Any]] = {}

    def __call__(self, picture: Floats, outputs: Sequence[int]) -> list[Floats]:
        if not cpp_runtime.has_usable_runtime():
            if cpp_runtime.run_elsewhere is None:
                raise VolPoseError(cpp_runtime.INSTALL)
            return cpp_runtime.run_elsewhere(self._file_name, picture, outputs)
        from ai_edge_litert.interpreter import Interpreter

        idle = self._idle.setdefault(tuple(outputs), SimpleQueue())
        try:
            interpreter = idle.get_nowait()
        except Empty:
            interpreter = Interpreter(model_content=self._model(tuple(outputs)), num_threads=1)
            interpreter.allocate_tensors()
        interpreter.set_tensor(interpreter.get_input_details()[0]["index"], picture)
        interpreter.invoke()
        found = [interpreter.get_tensor(output["index"])[0] for output in interpreter.get_output_details()]
        idle.put(interpreter)
        return found


shared_network = cache(Network)
