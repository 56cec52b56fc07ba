"""The one way to start a process, and to talk to it. It uses no threads, which Blender does not support."""

import multiprocessing
import os
import shutil
import signal
import subprocess
import sys
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from time import monotonic
from typing import Any, cast

from ..core.detection.cpp_runtime import INSTALL
from ..core.model.errors import VolPoseError
from ..core.model.progress import Progress, no_progress
from .protocol import Answer, Failed, Question, Request, Status

Services = Mapping[str, Callable[..., object]]
SLICE = 0.05  # seconds for which Blender serves the worker before it goes back to the artist
_LOST = "The solver stopped, perhaps for lack of memory; try again, or decimate the scan."
_BLENDER_OPTIONS = ("-b", "--factory-startup", "--python-use-system-env", "--python-exit-code", "1", "--python")
_ONE_CORE = {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}
_FLAG = "VOLPOSE_WORKER"
_DLL_NOT_FOUND = 0xC0000135  # Windows' exit status for a program that could not start


class WorkerLostError(VolPoseError):
    """Its process ended without an answer."""


def is_worker() -> bool:
    return _FLAG in os.environ


class Worker:
    """One process, for one request at a time. It ends when its pipe closes, even if this one crashes.

    `python` is another Python's program, which then has only its own packages, and `blender` is Blender's.
    """

    def __init__(
        self,
        python: str | None = None,
        *,
        blender: str = "",
        quiet: bool = False,
        one_core: bool = False,
        folder: Path | None = None,
    ) -> None:
        survive_closed_pipes()
        self._python = python = python and _find_python(python)
        self._services: Services = {}
        self.pipe, theirs = multiprocessing.Pipe()
        self.status = Status(0.0, "Starting")
        script, package = str(Path(__file__).with_name("start.py")), __name__.rsplit(".", 2)[0]
        program = [blender, *_BLENDER_OPTIONS, script, "--"] if blender else [python or sys.executable, script]
        options: dict[str, Any] = dict.fromkeys(["stdin", *["stdout", "stderr"] * quiet], subprocess.DEVNULL)
        options["env"] = _environment(not python) | (_ONE_CORE if one_core else {})
        with theirs:
            try:
                command = [*program, package, str(theirs.fileno())]
                self.process = subprocess.Popen(command, cwd=folder, **options, **_inheriting(theirs.fileno()))
            except OSError as error:
                raise VolPoseError(f"{command[0]} cannot be run ({error.strerror}); install it again.") from error

    @property
    def is_alive(self) -> bool:
        return self.process.poll() is None

    def request(self, request: Request, services: Services | None = None) -> None:
        self.status, self._services = Status(0.0, "Starting"), services or {}
        self._send(request)

    def poll(self, patience: float = 0.0) -> Answer | None:
        """None until the answer has come. Whatever the worker asks for meanwhile is served."""
        until = monotonic() + max(SLICE, patience)
        while monotonic() < until and (message := self._receive(patience)) is not None:
            if isinstance(message, Status):
                self.status = message
            elif isinstance(message, Question):
                self._send(self._reply(message))
            elif isinstance(message, Failed):
                raise VolPoseError(message.reason)
            else:
                return cast(Answer, message)
        return None

    def wait(self, progress: Progress = no_progress) -> Any:
        """The answer's value, however long it takes."""
        while (answer := self.poll(SLICE)) is None:
            progress(self.status.share, self.status.text)
        return answer.value

    def interrupt(self) -> None:
        """Unlike `stop`, this lets the request close its files and hand over what is done."""
        if self.is_alive:
            self._send(None)

    def stop(self) -> None:
        self.pipe.close()
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(SLICE)
        self.process.kill()
        self.process.wait()

    def _reply(self, question: Question) -> object:
        try:
            return self._services[question.service](*question.arguments)
        except VolPoseError as fault:
            return Failed(str(fault))
        except BaseException:
            self.stop()  # it would wait for its reply for ever
            raise

    def _send(self, message: object) -> None:
        try:
            self.pipe.send(message)
        except OSError as error:
            raise self._lost() from error

    def _receive(self, patience: float) -> Any:
        try:
            return self.pipe.recv() if self.pipe.poll(patience) else None
        except (EOFError, OSError) as error:
            raise self._lost() from error

    def _lost(self) -> VolPoseError:
        self.stop()
        if self.process.returncode == _DLL_NOT_FOUND:
            return VolPoseError(INSTALL)
        other = f"{self._python} stopped; check that it is Python 3.10 or later, and that it runs in a terminal."
        return WorkerLostError(other if self._python else _LOST)


def survive_closed_pipes() -> None:
    """Unlike a plain Python, Blender is killed by writing to a pipe that nothing reads any more."""
    if sys.platform != "win32" and signal.getsignal(signal.SIGPIPE) == signal.SIG_DFL:
        with suppress(ValueError):  # only the main thread may
            signal.signal(signal.SIGPIPE, signal.SIG_IGN)


def _find_python(name: str) -> str:
    """Links are not followed, since a virtual environment's Python is one."""
    found = shutil.which(os.path.expanduser(name))  # noqa: PTH111 (a Path would lose "./")
    if found is None or not Path(found).name.lower().startswith("py"):
        raise VolPoseError(f"{name} is not a Python program; choose the file python.exe, or python3.")
    return found


def _environment(is_ours: bool) -> dict[str, str]:
    environment = os.environ | {"PYTHONSAFEPATH": "1", _FLAG: "1"}
    if is_ours:
        # The bpy module adds a folder of its own scripts, which would hide that module from another process.
        paths = [path for path in map(Path, filter(None, sys.path)) if not (path / "bpy" / "ops.py").exists()]
        return environment | {"PYTHONPATH": os.pathsep.join(str(path.absolute()) for path in paths)}
    return {name: value for name, value in environment.items() if name not in ("PYTHONPATH", "PYTHONHOME")}


def _inheriting(handle: int) -> dict[str, Any]:
    """Popen's arguments for handing down one end of a pipe."""
    if sys.platform == "win32":
        os.set_handle_inheritable(handle, True)
        startup = subprocess.STARTUPINFO(lpAttributeList={"handle_list": [handle]})
        return {"startupinfo": startup, "creationflags": subprocess.CREATE_NO_WINDOW}
    return {"pass_fds": [handle]}
