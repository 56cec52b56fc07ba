"""A short take that no skeleton explains: the sample lowers an arm, while its belly swells and its face turns red."""

import shutil
import wave
from dataclasses import replace

import numpy as np
import pytest

from volpose_addon.core.body_model.sample import sample_figure, sample_pose
from volpose_addon.core.body_model.template import JOINT
from volpose_addon.core.model.surface import Surface
from volpose_addon.formats.scans.ply_frames import write_mesh_frames

NUMBERS = (3, 4, 5, 6, 8, 9, 10, 11)
DAMAGED = 9


@pytest.fixture(scope="session")
def capture():
    """By frame number."""
    start, frames = sample_pose(), {}
    for number in NUMBERS:
        share, angles = (number - 3) / 8, start.angles.copy()
        angles[JOINT["left_shoulder"], 2] -= np.radians(16 * (1 - share))
        figure = sample_figure(pose := replace(start, angles=angles))
        belly, head = pose.joints[JOINT["spine"]] + (0, -0.1, 0), pose.joints[JOINT["head"]]
        swell = 0.04 * share * np.exp(-np.square(figure.points - belly).sum(axis=1) / 0.1**2)
        colours = figure.colours.copy()
        colours[np.linalg.norm(figure.points - head, axis=1) < 0.2, 1] *= np.array(1 - 0.8 * share) > 0.5
        frames[number] = Surface(figure.points - np.outer(swell, (0, 1, 0)), colours, figure.faces)
    return frames


@pytest.fixture(scope="session")
def project(tmp_path_factory, capture):
    folder = tmp_path_factory.mktemp("performance")
    (folder / "swell").mkdir()
    for number, frame in capture.items():
        write_mesh_frames(folder / f"swell/f_{number}.ply", frame, [number], 30, [frame.points])
    (folder / f"swell/f_{DAMAGED}.ply").write_bytes(b"ply")
    with wave.open(str(folder / "swell/swell.wav"), "wb") as sound:
        sound.setparams((1, 2, 8000, 0, "NONE", ""))
        sound.writeframes((9000 * np.sin(np.arange(8000))).astype("<i2").tobytes())
    return folder


@pytest.fixture(scope="session")
def stops():
    """What the command was doing each time that it was stopped or started again."""
    return []


@pytest.fixture(scope="session")
def results(_addon, project, stops):
    """From a command that is stopped once in each pass."""
    from contextlib import nullcontext

    from volpose_addon.cli import main

    def run(stage):
        def report(_share, doing):
            said.append(doing.partition(",")[0])
            if said.count(stage) == 3:
                raise KeyboardInterrupt

        stops.append(said := [])
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr("volpose_addon.cli.commands.progress_bar", lambda _: nullcontext(report))
            flags = ["--performance", "--format", "blend,glb,ply,html", "--method", "geometric", "--renderer", "points"]
            return main(["rig", str(project / "swell"), "--out", str(project / "rigs"), *flags])

    assert [run(stage) for stage in ("Tracking the surface", "Baking the colour", None)] == [130, 130, 0]
    return project / "rigs"


@pytest.fixture
def take(bpy, results, tmp_path):
    """Opened from a copy of the project in another place."""
    from volpose_addon.scene.sequence import takes

    shutil.copytree(results.parent, tmp_path / "moved")
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "moved/rigs/swell.blend"))
    yield takes.take_in_hand(bpy.context)
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)


@pytest.fixture
def shape(bpy):
    """The one skin's vertices on a frame."""
    from volpose_addon.scene.mesh_extraction import world_points

    def read(number):
        bpy.context.scene.frame_set(number)
        (skin,) = (each for each in bpy.data.objects if each.find_armature())
        return world_points([skin])

    return read


@pytest.fixture(scope="session")
def belly(capture):
    """How far some points' belly is from a captured frame's, in metres."""
    middle = sample_pose().joints[JOINT["spine"]]

    def front(points):
        return points[np.linalg.norm((points - middle)[:, ::2], axis=1) < 0.05, 1].min()

    return lambda points, number: abs(front(points) - front(capture[number].points))
