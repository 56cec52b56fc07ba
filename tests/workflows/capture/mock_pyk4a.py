"""Stands in for pyk4a. A recording holds the number of each frame written to it."""

import json
import os
import time
from enum import IntEnum
from pathlib import Path
from types import SimpleNamespace

# For each serial number: its jacks, and optionally the polls before its first frame, its last frame, and what fails.
cameras = json.loads(os.environ["MOCK_CAMERAS"])
started, opened = [], set()

Config = SimpleNamespace
ColorResolution = IntEnum("ColorResolution", "OFF RES_720P")
ImageFormat = IntEnum("ImageFormat", "COLOR_MJPG")
DepthMode = IntEnum("DepthMode", "NFOV_UNBINNED")
FPS = IntEnum("FPS", "FPS_30")
WiredSyncMode = IntEnum("WiredSyncMode", "STANDALONE MASTER SUBORDINATE")


class K4AException(Exception):
    pass


class K4ATimeoutException(K4AException):
    pass


def connected_device_count():
    return len(cameras)


class PyK4A:
    def __init__(self, config=None, device_id=0):
        self.config, self.is_running, self.serial = config, False, list(cameras)[device_id]
        self.traits, self.polls = cameras[self.serial], 0
        self.sync_jack_status = tuple(self.traits["jacks"])

    def attempt(self, step):
        if self.traits.get("fails") == step:
            raise K4AException

    def open(self):
        self.attempt("open")
        opened.add(self.serial)

    def start(self):
        self.attempt("start")
        self.is_running = True
        started.append(self)

    def close(self):
        opened.remove(self.serial)

    stop = close

    def get_capture(self, timeout):
        self.polls += 1
        time.sleep(0.001)
        if not self.traits.get("first", 0) < self.polls <= self.traits.get("last", self.polls):
            raise K4ATimeoutException
        return self.polls


class PyK4ARecord:
    def __init__(self, path, config, device):
        self.path, self.device, self.captures = str(path), device, []

    @property
    def captures_count(self):
        return len(self.captures)

    def create(self):
        if not self.path.isascii():  # as on Windows
            raise K4AException
        try:
            self.file = Path(self.path).open("w")  # noqa: SIM115
        except OSError:
            raise K4AException from None

    def write_capture(self, capture):
        self.device.attempt("write")
        self.captures.append(capture)

    def close(self):
        with self.file:
            json.dump(self.captures, self.file)
