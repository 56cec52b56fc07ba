"""The worker's side: it answers one request after another, until Blender goes.

For recording, this and what it imports run in any Python from 3.10 on.
"""

import importlib
import multiprocessing.connection
import os
import pickle
import signal
import sys
import threading
import traceback
from contextlib import suppress
from queue import SimpleQueue
from typing import Any

from ..core.model.errors import VolPoseError, unexpected
from .protocol import Answer, Failed, Link, Request


def serve(handle: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl+C in Blender's terminal is meant for Blender
    pipe = getattr(multiprocessing.connection, "PipeConnection" if os.name == "nt" else "Connection")(handle)
    inbox: SimpleQueue[bytes] = SimpleQueue()
    is_idle = not pipe.poll()
    threading.Thread(target=_listen, args=(pipe, inbox), daemon=True).start()
    if is_idle:
        with suppress(Exception):  # a request that needs it will report the fault
            importlib.import_module("..core.pipeline", __package__)  # while the artist reaches for the button
    while True:
        request: Request | None = pickle.loads(inbox.get())
        if request is None:  # a call to stop that came too late
            continue
        try:
            pipe.send(Answer(request.answer(Link(pipe.send, inbox))))
        except KeyboardInterrupt:
            pipe.send(Answer(None))
        except VolPoseError as error:
            pipe.send(Failed(str(error)))
        except Exception as error:
            traceback.print_exc()
            pipe.send(Failed(unexpected(error)))


def _listen(pipe: Any, inbox: SimpleQueue[bytes]) -> None:
    """Reading without pause keeps Blender from ever waiting to write, and ends this process with Blender's."""
    try:
        while True:
            inbox.put(pipe.recv_bytes())
    finally:
        with suppress(KeyError, AttributeError, OSError):
            os.rmdir(sys.modules["bpy"].app.tempdir)  # noqa: PTH106
        os._exit(0)
