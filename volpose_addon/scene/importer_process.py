"""A second Blender that meets each file first, since an importer can abort its process on a damaged one."""

import threading
from pathlib import Path
from typing import TYPE_CHECKING, Any

import bpy

from ..core.model.errors import VolPoseError
from ..worker.protocol import Call

if TYPE_CHECKING:
    from ..core.retargeting.clip import Clip
    from ..worker.client import Worker

_turn = threading.Lock()  # a render changes frames on a thread of its own
_idle: list["Worker"] = []


def call_in_other_blender(function: str, path: Path, module: str = "trial_import") -> Any:
    """One of the functions of a module in `scene`. The process is kept for the next file."""
    from ..worker.client import Worker, WorkerLostError

    with _turn:
        worker = _idle.pop() if _idle and _idle[-1].is_alive else Worker(blender=bpy.app.binary_path, quiet=True)
        try:
            worker.request(Call(f"scene.{module}.{function}", {"path": path.absolute()}))
            return worker.wait()
        except WorkerLostError as error:
            raise VolPoseError("Blender's importer crashes on this file; it is damaged, so export it again.") from error
        except KeyboardInterrupt:
            worker.stop()
            raise
        finally:
            _idle[:] = [worker]


def rehearse(path: Path) -> None:
    """Raises what importing the file here would, or in place of a crash. A worker has nothing to lose."""
    from ..worker.client import is_worker

    if not is_worker():
        call_in_other_blender("try_file", path)


def clips_with_blender(path: Path) -> "list[Clip]":
    return list(call_in_other_blender("clips_in", path, "retargeting.blender_files"))


def unregister() -> None:
    while _idle:
        _idle.pop().stop()
