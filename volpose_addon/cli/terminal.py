"""What a take shows on the terminal: a progress bar, and none of Blender's chatter."""

import atexit
import ctypes
import os
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout, suppress
from functools import cache
from pathlib import Path
from typing import Any, TextIO, cast

from ..core.model.progress import Progress, no_progress


@contextmanager
def progress_bar(label: str) -> Iterator[Progress]:
    if not sys.stderr.isatty():
        yield no_progress
        return
    from tqdm import tqdm

    layout = "{desc} {percentage:3.0f}%|{bar}| {elapsed}"
    # A copy of the stream, which `silenced` does not reach.
    with (
        os.fdopen(os.dup(2), "w", encoding=sys.stderr.encoding, errors="replace") as stream,
        tqdm(total=1.0, file=stream, leave=False, bar_format=layout, dynamic_ncols=True) as bar,
    ):

        def show(share: float, text: str) -> None:
            bar.n = share
            bar.set_description_str(f"{label}: {text:<28}")

        yield show


@contextmanager
def silenced() -> Iterator[None]:
    """Blender and the network's runtime print from C, so the file descriptors themselves are diverted.

    Python's streams are replaced too: one that was opened on a Windows console can write to nothing else.
    """
    _flush()
    kept = {number: os.dup(number) for number in (1, 2)}
    try:
        for number in kept:
            os.dup2(_void().fileno(), number)
        with redirect_stdout(_void()), redirect_stderr(_void()):
            yield
    finally:
        _flush()
        for number, original in kept.items():
            os.dup2(original, number)
            os.close(original)


@contextmanager
def outliving_the_reader() -> Iterator[None]:
    """The work goes on when whatever reads the output has gone, as `head` does."""
    streams = [cast(TextIO, _Droppable(stream)) for stream in (sys.stdout, sys.stderr)]
    try:
        with redirect_stdout(streams[0]), redirect_stderr(streams[1]):
            yield
    finally:
        for stream in streams:
            stream.flush()


class _Droppable:
    """A stream that turns into the null device once it cannot be written."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> int:
        self._attempt(self._stream.write, text)
        return len(text)

    def flush(self) -> None:
        self._attempt(self._stream.flush)

    def _attempt(self, action: Callable[..., object], *arguments: str) -> None:
        try:
            action(*arguments)
        except OSError:  # on Windows, a closed pipe is EINVAL
            os.dup2(_void().fileno(), self._stream.fileno())


def keep_exit_status(status: int) -> None:
    """End this process without the bpy module's teardown, which can crash or hang after the work is done."""
    bpy = sys.modules.get("bpy")
    if bpy is None or bpy.app.binary_path:
        return

    @atexit.register
    def leave() -> None:
        with suppress(OSError):
            Path(bpy.app.tempdir).rmdir()
        _flush()
        if sys.platform == "win32":  # there `os._exit` still runs each DLL's teardown, and bpy's reports leaks
            ctypes.windll.kernel32.TerminateProcess(ctypes.c_void_p(-1), status)
        os._exit(status)


@cache
def _void() -> TextIO:
    """Never closed, since a logger that is set up during a silence keeps its stream."""
    return Path(os.devnull).open("w", encoding="utf-8", errors="replace")


def _flush() -> None:
    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError):
            stream.flush()
    ctypes.CDLL("ucrtbase" if sys.platform == "win32" else None).fflush(None)


@contextmanager
def interrupting(progress: Progress) -> Iterator[Progress]:
    """Ctrl+C waits for the end of the frame, where the tracker can be saved. A second one does not wait."""
    caught: list[int] = []

    def catch(number: int, _frame: object) -> None:
        if caught:
            raise KeyboardInterrupt
        caught.append(number)

    def report(share: float, doing: str) -> None:
        progress(share, doing)
        if caught:
            raise KeyboardInterrupt

    before = {number: signal.signal(number, catch) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield report
    finally:
        for number, handler in before.items():
            signal.signal(number, handler or signal.SIG_DFL)
