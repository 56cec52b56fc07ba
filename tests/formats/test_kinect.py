import numpy as np
import pytest

from benchmarks.capture.mkv import DEPTH_MODES, Recorder, factory_calibration
from benchmarks.capture.real import against_sdk
from volpose_addon.core.model.errors import VolPoseError
from volpose_addon.formats.rgbd.kinect_lenses import factory_lenses
from volpose_addon.formats.rgbd.recordings import open_recordings

CALIBRATION = factory_calibration(np.random.default_rng(0))
PICTURE = np.kron([[[200, 40, 40], [40, 200, 40]], [[40, 40, 200], [220, 220, 220]]], np.ones((90, 160, 1))).astype(
    "u1"
)


def write(path, mode="NFOV_2X2BINNED", kind="MJPG", times=(0, 1 / 30, 3 / 30), **tags):
    recorder = Recorder(path, CALIBRATION, mode, kind and (kind, (320, 180)), {"DEVICE_SERIAL_NUMBER": "007", **tags})
    depths = np.random.default_rng(0).integers(0, 9000, (len(times), *DEPTH_MODES[mode][::-1]))
    for index, (time, depth) in enumerate(zip(times, depths, strict=True)):
        recorder.write(time, depth, PICTURE if kind and index != 1 else None)
    recorder.close()
    return depths


@pytest.mark.parametrize(
    ("mode", "kind"), [*zip(DEPTH_MODES, ("MJPG", "NV12", "YUY2", "BGRA"), strict=True), ("NFOV_2X2BINNED", None)]
)
def test_every_depth_mode_and_colour_format_reads_in_any_order(tmp_path, mode, kind):
    depths = write(tmp_path / "é.MKV", mode, kind, START_OFFSET_NS=500_160_000, SUBORDINATE_DELAY_NS=160_000)
    (recording,) = open_recordings([tmp_path])
    assert (recording.serial, recording.fps, recording.notes) == ("007", pytest.approx(30, abs=0.1), ())
    assert recording.times == pytest.approx([0.5, 0.533, 0.6], abs=1e-5)
    for index in (2, 0, 1):
        assert np.array_equal(np.rint(1000 * recording.depth(index)), depths[index])
    assert recording.colour(1) is None
    if kind:
        assert np.abs(recording.colour(2).astype(int) - PICTURE)[45::90, 80::160].max() < 6


def test_a_file_cut_anywhere_gives_its_whole_frames_or_a_reason(tmp_path):
    depths, path = write(tmp_path / "whole.mkv"), tmp_path / "cut.mkv"
    data, counts = (tmp_path / "whole.mkv").read_bytes(), []
    for length in (0, 30, 900, *np.linspace(3000, len(data) - 1000, 12).astype(int)):
        path.write_bytes(data[:length])
        try:
            (recording,) = open_recordings([path])
        except VolPoseError as error:
            assert "cut.mkv" in str(error) and not counts
            continue
        counts.append(len(recording.times))
        assert "cut short" in recording.notes[0]
        assert np.array_equal(np.rint(1000 * recording.depth(counts[-1] - 1)), depths[counts[-1] - 1])
    assert set(counts) == {1, 2}


def test_two_takes_of_one_camera_are_refused(tmp_path):
    write(tmp_path / "a.mkv"), write(tmp_path / "b.mkv")
    with pytest.raises(VolPoseError, match="both from camera 007"):
        open_recordings([tmp_path])


def test_the_real_recording_unprojects_as_the_sdk_does(real_scans):
    (recording,) = open_recordings([real_scans.parent / "rgbd" / "azure_kinect" / "recording.mkv"])
    points = 1000 * recording.lens.grid * recording.depth(0)[..., None]
    expected = [(-49.4, -234.9, 1939), (-359.4, -673.5, 1215), (440.4, 302.6, 1444), (-434.0, -72.4, 656)]
    assert np.allclose(points[[288, 100, 450, 300], [320, 200, 480, 40]], expected, atol=0.06)
    assert np.count_nonzero(recording.depth(0)) == 281_945 and recording.colour(0).shape == (720, 1280, 3)


def test_every_modes_lens_and_every_pixel_match_the_sdk(real_scans):
    k4a, folder = pytest.importorskip("pyk4a"), real_scans.parent / "rgbd" / "azure_kinect"
    found = against_sdk(folder / "recording.mkv", stride=50)
    assert found["point mm"] < 0.05 and found["colour px"] < 0.05
    raw, sizes = (folder / "calibration.json").read_bytes(), [(1280, 720), (1920, 1080), (2048, 1536), (4096, 3072)]
    for (mode, size), colour in zip(DEPTH_MODES.items(), sizes, strict=True):
        sdk = k4a.Calibration.from_raw(raw.decode(), k4a.DepthMode[mode], k4a.ColorResolution[f"RES_{colour[1]}P"])
        for lens, kind in zip(factory_lenses(raw, size, colour), ("DEPTH", "COLOR"), strict=False):
            assert np.allclose(lens.matrix, sdk.get_camera_matrix(k4a.CalibrationType[kind]), atol=1e-3)
