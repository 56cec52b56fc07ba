"""A take's sound is found, and stays in step with its frames in the scene and in a video."""

import shutil
import wave

import av
import numpy as np
import pytest

from volpose_addon.formats.takes.virtual_take import open_source
from volpose_addon.formats.video.audio import SAMPLE_RATE, Audio, add_audio, samples
from volpose_addon.formats.video.video import open_footage

CLAP = 0.3  # seconds


def write_clap(path):
    signal = np.zeros(22_050, "<i2")
    signal[round(CLAP * 22_050) :][:200] = 20_000
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, 22_050, 0, "NONE", ""))
        file.writeframes(signal.tobytes())
    return path


def write_silent(path, count):
    with av.open(str(path), "w") as output:
        stream = output.add_stream("libx264", 30, width=32, height=32)
        for _ in range(count):
            output.mux(stream.encode(av.VideoFrame.from_ndarray(np.zeros((32, 32, 3), np.uint8))))
        output.mux(stream.encode(None))
    return path


@pytest.mark.parametrize(
    ("names", "chosen"),
    [
        ("wave/talk.wav", "wave/talk.wav"),
        ("wave/music.wav wave/Wave.WAV", "wave/Wave.WAV"),
        ("wave.wav", "wave.wav"),
        ("wave/a.wav wave/b.wav", None),
        ("other.wav", None),
    ],
)
def test_which_file_is_the_takes_sound(frames, names, chosen):
    for name in names.split():
        write_clap(frames.parent / name)
    assert open_source(frames).within((10, 12)).audio == (chosen and Audio(frames.parent / chosen, 7))


def test_a_damaged_sound_is_named(frames):
    (frames / "wave.wav").write_bytes(b"RIFF")
    assert open_source(frames).audio is None and "wave.wav cannot be read" in open_source(frames).notes[-1]


@pytest.mark.parametrize("first", [4, 7, 13])
def test_a_video_of_some_frames_gets_their_part_and_gives_it_back_as_footage(tmp_path, first):
    video = write_silent(tmp_path / "a.mp4", 45)
    add_audio(video, Audio(write_clap(tmp_path / "a.wav"), 7), (first, first + 44), 30)
    footage = open_footage(video)
    heard = np.hstack(list(samples(video, round(SAMPLE_RATE * footage.audio.lead), SAMPLE_RATE)))[0]
    assert footage.span == (1, 45) and open_footage(video, fps=15).audio is None
    assert np.argmax(heard > 0.2) / SAMPLE_RATE == pytest.approx(CLAP - (first - 7) / 30, abs=0.002)


def test_the_strip_starts_with_the_frames_leaves_the_artists_alone_and_moves_with_the_project(
    bpy, scene, frames, tmp_path
):
    from volpose_addon.scene.versions import add_sound_strip, all_strips

    if not bpy.app.build_options.audaspace:
        pytest.skip("this bpy has no sound")

    def strips():
        found = all_strips(bpy.context.scene)
        return sorted((each.channel, each.frame_start, each.frame_final_duration, each.mute) for each in found)

    scene.render.fps = 30
    add_sound_strip(scene, write_clap(tmp_path / "music.wav"), 2, 1)
    write_clap(frames / "talk.wav")
    for _ in range(2):
        assert bpy.ops.volpose.import_sequence(filepath=str(frames)) == {"FINISHED"}
    assert strips() == [(2, 1, 30, False), (3, 7, 30, False)] and scene.sync_mode == "AUDIO_SYNC"
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "a.blend"))
    (moved := tmp_path / "moved").mkdir()
    for part in (frames, tmp_path / "a.blend"):
        shutil.move(part, moved)
    bpy.ops.wm.open_mainfile(filepath=str(moved / "a.blend"))
    assert (moved / "wave/talk.wav").samefile(bpy.path.abspath(bpy.data.sounds["talk.wav"].filepath))
    bpy.ops.volpose.import_sequence(filepath=str(shutil.copytree(moved / "wave", tmp_path / "second")))
    assert [muted for *_, muted in strips()] == [False, True, False]
