"""No camera is attached: mock_pyk4a.py stands in for them."""

import importlib.util
import json
import os
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

from volpose_addon.cli import main
from volpose_addon.core.model.errors import VolPoseError
from volpose_addon.workflows import record as recording
from volpose_addon.workflows.record import record
from volpose_addon.workflows.record_options import RecordOptions

MOCK = Path(__file__).with_name("mock_pyk4a.py")
CHAIN = {"B": (True, True), "M": (False, True), "A": (True, False)}  # serial number: Sync In, Sync Out
FEMTOS = dict.fromkeys(CHAIN, (False, False))
SHORT = RecordOptions(seconds=0.2)


@pytest.fixture
def connect(monkeypatch):
    def connect(jacks, **traits):
        cameras = {serial: {"jacks": pair, **traits.get(serial, {})} for serial, pair in jacks.items()}
        monkeypatch.setenv("MOCK_CAMERAS", json.dumps(cameras))
        spec = importlib.util.spec_from_file_location("pyk4a", MOCK)
        monkeypatch.setitem(sys.modules, "pyk4a", module := importlib.util.module_from_spec(spec))
        spec.loader.exec_module(module)
        return module

    return connect


@pytest.fixture(scope="module")
def other_python(tmp_path_factory):
    """An environment that holds only the mock, of Python 3.10 where pyenv has that."""
    versions = Path(os.environ.get("PYENV_ROOT", Path.home() / ".pyenv"), "versions")
    base = sys.executable if os.name == "nt" else next(versions.glob("3.10.*/bin/python"), sys.executable)
    folder = tmp_path_factory.mktemp("other python")
    subprocess.run([base, "-m", "venv", "--without-pip", folder], check=True, capture_output=True)
    shutil.copy(MOCK, next(folder.rglob("site-packages")) / "pyk4a.py")
    return str(folder / ("Scripts/python.exe" if os.name == "nt" else "bin/python"))


def frames_in(folder):
    return {file.stem: json.loads(file.read_text()) for file in folder.iterdir()}


@pytest.mark.parametrize(("jacks", "flags"), [(CHAIN, []), (CHAIN, ["--master", "M"]), (FEMTOS, ["--master", "m"])])
def test_subordinates_start_first_with_their_exposures_apart(connect, tmp_path, jacks, flags):
    log, out = connect(jacks), tmp_path / "Zoë"
    assert main(["record", "--out", str(out), "--seconds", "0.2", *flags]) == 0
    assert [device.config.wired_sync_mode.name for device in log.started] == ["SUBORDINATE"] * 2 + ["MASTER"]
    assert log.started[-1].serial == "M"
    assert [device.config.subordinate_delay_off_master_usec for device in log.started] == [320, 160, 0]
    assert {name: len(frames) for name, frames in frames_in(out).items()} == dict.fromkeys(CHAIN, 6)
    assert not log.opened
    assert main(["record", "--out", str(out), *flags]) == 1


def test_all_files_begin_once_the_slowest_camera_has_a_frame(connect, tmp_path):
    connect(CHAIN, M={"first": 5}, A={"first": 9})
    record(tmp_path, SHORT)
    assert frames_in(tmp_path) == {name: [11, 12, 13, 14, 15, 16] for name in CHAIN}


def test_a_camera_that_never_sends_is_named_and_costs_no_old_take(connect, tmp_path, monkeypatch):
    log = connect(CHAIN, A={"last": 0})
    monkeypatch.setitem(recording.FIRST_FRAME, "SUBORDINATE", 0.05)
    (tmp_path / "A.mkv").write_text("[1]")
    with pytest.raises(VolPoseError, match="Camera A sends no frames; check its sync"):
        record(tmp_path, SHORT, overwrite=True)
    assert frames_in(tmp_path) == {"A": [1]} and not log.opened


def interrupt(share, doing):
    if share:
        raise KeyboardInterrupt


def test_a_take_that_is_stopped_or_loses_a_camera_or_its_disk_is_kept(connect, tmp_path):
    connect(CHAIN)
    record(tmp_path / "stopped", RecordOptions(seconds=3000), progress=interrupt)
    connect(CHAIN, A={"last": 5})
    with pytest.raises(VolPoseError, match=r"A\.mkv stopped after 4 frames.*cables"):
        record(tmp_path / "lost", RecordOptions(seconds=3000))
    log = connect(CHAIN, B={"fails": "write"})
    with pytest.raises(VolPoseError, match=r"B\.mkv stopped after 0 frames.*free space"):
        record(tmp_path / "full", RecordOptions(seconds=3000))
    assert [len(frames_in(folder)) for folder in tmp_path.iterdir()] == [3] * 3
    assert not log.opened


@pytest.mark.parametrize(
    ("jacks", "master", "fails", "message"),
    [
        ({}, "", None, "No Azure Kinect is connected"),
        (CHAIN | {"A": (False, False)}, "", None, "without it now: A, M"),
        (CHAIN, "A", None, "A must lead"),
        (FEMTOS, "", None, r"\(A, B, M\).*--master"),
        (FEMTOS, "X", None, "choose the master from A, B, M"),
        (CHAIN, "", "open", "Camera 3 of 3 cannot be started"),
        (CHAIN, "", "start", "Camera A cannot be started"),
    ],
)
def test_bad_cameras_and_cables_are_explained(connect, tmp_path, jacks, master, fails, message):
    log = connect(jacks, A={"fails": fails})
    with pytest.raises(VolPoseError, match=message):
        record(tmp_path / "take", RecordOptions(master=master))
    assert not list(tmp_path.iterdir()) and not log.opened


def test_a_bad_path_is_not_blamed_on_a_camera(connect, tmp_path):
    log = connect(CHAIN)
    (tmp_path / "file").touch()
    with pytest.raises(VolPoseError, match="take cannot be written"):
        record(tmp_path / "file" / "take", SHORT)
    assert not log.started
    (tmp_path / "B.mkv").mkdir()
    with pytest.raises(VolPoseError, match=r"B\.mkv cannot be written"):
        record(tmp_path, SHORT, overwrite=True)
    assert not log.opened


def test_without_pyk4a_it_says_how_to_get_it(monkeypatch, tmp_path, capsys):
    monkeypatch.setitem(sys.modules, "pyk4a", None)
    assert main(["record", "--out", str(tmp_path)]) == 1
    assert "--python" in capsys.readouterr().err


def test_another_python_records_until_it_is_stopped(connect, other_python, tmp_path, monkeypatch):
    connect(FEMTOS)
    monkeypatch.setitem(sys.modules, "pyk4a", None)
    monkeypatch.setattr("volpose_addon.cli.commands.progress_bar", contextmanager(lambda _: iter([interrupt])))
    assert main(["record", "--out", str(tmp_path), "--seconds", "3000", "--master", "B", "--python", other_python]) == 0
    assert frames_in(tmp_path).keys() == FEMTOS.keys() and all(frames_in(tmp_path).values())


@pytest.mark.parametrize("name", ["absent/python", "."])
def test_a_python_that_is_none_is_refused(tmp_path, capsys, name):
    assert main(["record", "--out", str(tmp_path), "--python", str(tmp_path / name)]) == 1
    assert "is not a Python program" in capsys.readouterr().err


def test_the_panel_records_with_the_python_in_the_preferences(bpy, connect, other_python, tmp_path):
    connect(FEMTOS)
    capture, addon = bpy.context.scene.volpose_capture, bpy.context.preferences.addons.new()
    addon.module = "volpose_addon"
    try:
        addon.preferences.python, capture.master = other_python, "A"
        capture.library, capture.seconds = str(tmp_path), 0.1
        assert bpy.ops.volpose.record() == {"FINISHED"}
        assert [len(frames) for frames in frames_in(Path(capture.take)).values()] == [3] * 3
    finally:
        bpy.context.preferences.addons.remove(addon)
        bpy.context.scene.property_unset("volpose_capture")


def test_the_sdk_writes_a_played_back_capture_as_it_came(real_scans, monkeypatch, tmp_path):
    k4a = pytest.importorskip("pyk4a")
    import av

    source = real_scans.parent / "rgbd" / "azure_kinect" / "record.mkv"

    class Played:
        serial, sync_jack_status, is_running, _device_handle = "1", (False, False), False, None
        open = close = start = lambda self: None

        def __init__(self, config=None, device_id=0):
            pass

        def get_capture(self, timeout):
            with k4a.PyK4APlayback(source) as playback:
                return playback.get_next_capture()

    monkeypatch.setattr(k4a, "PyK4A", Played)
    monkeypatch.setattr(k4a, "connected_device_count", lambda: 1)
    assert record(tmp_path, RecordOptions(seconds=0.2, fps=5))[0] == "1.mkv: 1 frames"
    with av.open(str(tmp_path / "1.mkv")) as written, av.open(str(source)) as original:
        assert bytes(next(written.demux(video=1))) == bytes(next(original.demux(video=1)))
