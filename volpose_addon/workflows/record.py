"""`volpose record`: live Azure Kinects on one sync cable, through the optional pyk4a.

This may run in any Python from 3.10 on that has pyk4a, so it and what it imports need no other package.
"""

import os
import sys
import threading
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any

from ..core.model.errors import VolPoseError
from ..core.model.progress import Progress, no_progress
from ..formats.output_paths import refuse_existing, writing_in
from .record_options import LONGEST, RecordOptions

STAGGER = 160  # microseconds between depth exposures, so that no camera sees another's light
SLOTS = 10  # such exposures fit between a camera's own pulses
EXPOSURE = 8330  # microseconds; synchronised colour cameras need the same, fixed exposure
FIRST_FRAME = {"STANDALONE": 60.0, "MASTER": 60.0, "SUBORDINATE": 360.0}  # seconds to wait, as in k4arecorder
POLL = 0.01  # seconds between looks for it
PATIENCE = 5000  # milliseconds to wait for each later frame


@dataclass
class _Camera:
    index: int
    serial: str
    config: Any
    device: Any = None
    file: Any = None


def record(
    out: Path | str,
    options: RecordOptions,
    overwrite: bool = False,
    progress: Progress = no_progress,
) -> list[str]:
    """One .mkv for each connected camera. A KeyboardInterrupt ends the take early, and keeps it."""
    if not 0 < options.seconds <= LONGEST:
        raise VolPoseError(f"A recording lasts up to {LONGEST:g} seconds, not {options.seconds:g}.")
    if options.fps > 15 and (options.depth == "wfov_unbinned" or options.colour == "3072p"):
        raise VolPoseError("The largest depth and colour modes run at 15 frames a second or fewer; lower the rate.")
    k4a, out = _pyk4a(), Path(out).absolute()
    cameras = _plan(k4a, options)
    refuse_existing([out / f"{camera.serial}.mkv" for camera in cameras], overwrite)
    with _working_in(out), ExitStack() as stack:
        for camera in cameras:  # the master comes last, so that every subordinate is waiting for its first pulse
            _start(k4a, camera, stack)
        _await_first_frames(k4a, cameras, progress)
        for camera in cameras:
            _create_file(k4a, camera, out, stack)
        _run(k4a, cameras, out, max(round(options.seconds * options.fps), 1), progress)
    return [*(f"{camera.serial}.mkv: {camera.file.captures_count} frames" for camera in cameras), f"Saved in {out}"]


def _pyk4a() -> ModuleType:
    try:
        import pyk4a
    except ImportError as error:
        if error.name == "pyk4a":
            raise VolPoseError(
                f"Recording needs pyk4a, which {sys.executable} lacks; run `pip install pyk4a` with a Python other "
                "than Blender's, and name that under Python in the Record panel, or with --python."
            ) from error
        raise VolPoseError(
            "pyk4a cannot load the camera's library; install the Azure Kinect Sensor SDK, or Orbbec's K4A wrapper "
            "for Femto cameras."
        ) from error
    module: ModuleType = pyk4a
    return module


@contextmanager
def _working_in(folder: Path) -> Iterator[None]:
    """Files get bare names, since on Windows the SDK cannot open a path with letters outside ASCII."""
    before, is_new, probe = Path.cwd(), not os.path.lexists(folder), folder / f".partial-{os.getpid()}"
    with writing_in(folder):
        probe.touch()
        probe.unlink()
        os.chdir(folder)
    try:
        yield
    finally:
        os.chdir(before)
        if is_new:
            with suppress(OSError):  # it stays if it holds a take
                folder.rmdir()


@contextmanager
def _reporting(k4a: ModuleType, sentence: str) -> Iterator[None]:
    """pyk4a has one kind of error for cameras and files alike."""
    try:
        yield
    except k4a.K4AException as error:
        raise VolPoseError(sentence) from error


def _unstarted(name: str) -> str:
    return f"Camera {name} cannot be started; close other programs that use it, and check its power."


def _plan(k4a: ModuleType, options: RecordOptions) -> list[_Camera]:
    """The connected cameras, with the master last."""
    indices, jacks = {}, {}
    for index in range(count := k4a.connected_device_count()):
        with _reporting(k4a, _unstarted(f"{index + 1} of {count}")):
            device = k4a.PyK4A(device_id=index)
            device.open()
            try:
                indices[device.serial], jacks[device.serial] = index, device.sync_jack_status
            finally:
                device.close()
    if not jacks:
        raise VolPoseError("No Azure Kinect is connected; plug each one into its power supply and a USB 3 port.")
    master = _master(jacks, options.master)
    if len(jacks) > 1 and options.colour == "off":
        raise VolPoseError("The leading camera sends its sync pulse only with colour on; choose a resolution.")
    colour = "OFF" if options.colour == "off" else f"RES_{options.colour.upper()}"
    planned = []
    for place, serial in enumerate([master, *sorted(jacks.keys() - {master})]):
        config = k4a.Config(
            color_resolution=k4a.ColorResolution[colour],
            color_format=k4a.ImageFormat.COLOR_MJPG,
            depth_mode=k4a.DepthMode[options.depth.upper()],
            camera_fps=k4a.FPS[f"FPS_{options.fps}"],
            synchronized_images_only=colour != "OFF",
            wired_sync_mode=k4a.WiredSyncMode["SUBORDINATE" if place else "MASTER" if len(jacks) > 1 else "STANDALONE"],
            subordinate_delay_off_master_usec=STAGGER * (place % SLOTS),
        )
        planned.append(_Camera(indices[serial], serial, config))
    return planned[::-1]


def _master(jacks: dict[str, tuple[bool, bool]], named: str) -> str:
    """The leading camera's serial number. `jacks` says whether each has a cable in Sync In, and in Sync Out."""
    listed, unfed = ", ".join(sorted(jacks)), sorted(serial for serial in jacks if not jacks[serial][0])
    master = next((serial for serial in jacks if serial.casefold() == named.strip().casefold()), None)
    if named.strip() and master is None:
        raise VolPoseError(f"No connected camera has the serial number {named}; choose the master from {listed}.")
    if len(jacks) == 1:
        return listed
    if not any(map(any, jacks.values())):  # Femto cameras never report a cable
        if master is None:
            raise VolPoseError(
                f"No camera reports a sync cable; chain each Sync Out to the next Sync In, or for Femto cameras name "
                f"the one that leads ({listed}), under Master in the Record panel or with --master."
            )
        return master
    if len(unfed) != 1 or not jacks[unfed[0]][1] or master not in (None, unfed[0]):
        raise VolPoseError(
            f"{master or 'One camera'} must lead, with a cable in Sync Out alone, and all others need one in Sync In "
            f"(without it now: {', '.join(unfed) or 'none'}); chain each Sync Out to the next Sync In."
        )
    return unfed[0]


def _start(k4a: ModuleType, camera: _Camera, stack: ExitStack) -> None:
    device = camera.device = k4a.PyK4A(config=camera.config, device_id=camera.index)

    def release() -> None:
        with suppress(k4a.K4AException):  # it may have been unplugged
            device.stop() if device.is_running else device.close()

    with _reporting(k4a, _unstarted(camera.serial)):
        device.open()
        stack.callback(release)
        if camera.config.wired_sync_mode != k4a.WiredSyncMode.STANDALONE:
            device.exposure = EXPOSURE
        device.start()


def _await_first_frames(k4a: ModuleType, cameras: Sequence[_Camera], progress: Progress) -> None:
    """Frames are dropped until every camera sends them, so that all files begin together."""
    silent, started = {camera.serial for camera in cameras}, time.monotonic()
    while silent:
        progress(0.0, "Waiting for the cameras")
        for camera in cameras:
            role = camera.config.wired_sync_mode.name
            cables = "sync and USB cables" if role == "SUBORDINATE" else "USB cable and its power"
            sentence = f"Camera {camera.serial} sends no frames; check its {cables}."
            with _reporting(k4a, sentence), suppress(k4a.K4ATimeoutException):
                camera.device.get_capture(0)
                silent.discard(camera.serial)
            if camera.serial in silent and time.monotonic() - started > FIRST_FRAME[role]:
                raise VolPoseError(sentence)
        time.sleep(POLL)


def _create_file(k4a: ModuleType, camera: _Camera, folder: Path, stack: ExitStack) -> None:
    # Not through a temporary name: whatever stops a take, what was performed must stay.
    name = f"{camera.serial}.mkv"
    camera.file = k4a.PyK4ARecord(path=name, config=camera.config, device=camera.device)
    with _reporting(
        k4a, f"{folder / name} cannot be written; close any program that has it open, or record elsewhere."
    ):
        camera.file.create()
    stack.callback(camera.file.close)


def _run(k4a: ModuleType, cameras: Sequence[_Camera], folder: Path, frames: int, progress: Progress) -> None:
    """Each camera has a thread, so that a slow one makes no other drop frames."""
    stop = threading.Event()

    def copy(camera: _Camera) -> None:
        while not stop.is_set() and (count := camera.file.captures_count) < frames:
            stopped = f"{camera.serial}.mkv stopped after {count} frames, and the take so far is in {folder}"
            with _reporting(k4a, f"{stopped}; check that camera's USB and sync cables."):
                capture = camera.device.get_capture(PATIENCE)
            with _reporting(k4a, f"{stopped}; free space on that disk, or record to a faster one."):
                camera.file.write_capture(capture)

    done: set[Any] = set()
    with ThreadPoolExecutor(len(cameras)) as pool:
        try:
            copies = [pool.submit(copy, camera) for camera in cameras]
            while True:
                done, running = wait(copies, 0.1, FIRST_EXCEPTION)
                if not running or any(each.exception() for each in done):
                    break
                progress(min(camera.file.captures_count for camera in cameras) / frames, "Recording")
        except KeyboardInterrupt:
            pass
        finally:
            stop.set()
    for each in done:
        each.result()
