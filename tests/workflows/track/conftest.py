"""A short take: the sample figure steps sideways and raises an arm."""

import shutil
from dataclasses import replace

import numpy as np
import pytest

from volpose_addon.cli import main
from volpose_addon.core.body_model.sample import sample_figure, sample_pose
from volpose_addon.core.body_model.template import JOINT
from volpose_addon.core.geometry.point_cloud import sample
from volpose_addon.core.model.surface import Surface
from volpose_addon.formats.scans.ply_writing import write_cloud

NUMBERS = (7, 8, 9, 10, 11, 12, 14, 15, 16, 17, 18, 19)
DAMAGED = 16
TO_FILE = 1000 * np.array([[1, 0, 0], [0, 0, 1], [0, -1, 0]])  # millimetres with Y up


@pytest.fixture(scope="session")
def pose_at():
    def pose(number):
        start = sample_pose()
        angles = start.angles.copy()
        angles[JOINT["left_shoulder"], 2] -= np.radians(3 * (number - 7))
        return replace(start, angles=angles, place=start.place + np.array([0.015 * (number - 7), 0, 0]))

    return pose


@pytest.fixture(scope="session")
def _project(tmp_path_factory, pose_at):
    project = tmp_path_factory.mktemp("project")
    (project / "wave").mkdir()
    for number in NUMBERS:
        cloud = sample(sample_figure(pose_at(number)), 20_000 + number)
        write_cloud(project / f"wave/f_{number}.ply", Surface(cloud.points @ TO_FILE.T, cloud.colours))
    damaged = project / f"wave/f_{DAMAGED}.ply"
    damaged.write_bytes(damaged.read_bytes()[:999])
    return project


@pytest.fixture
def frames(_project, tmp_path):
    """A folder of one's own, with a gap at 13 and frame 16 cut short."""
    return shutil.copytree(_project / "wave", tmp_path / "wave")


@pytest.fixture(scope="session")
def results(_addon, _project):
    arguments = ["--out", str(_project / "rigs"), "--format", "blend,json,html,bvh", "--fps", "29.97"]
    assert main(["rig", str(_project / "wave"), *arguments]) == 0
    return _project / "rigs"


@pytest.fixture
def scene(bpy):
    """And afterwards an empty file, since takes change the timeline."""
    yield bpy.context.scene
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)


@pytest.fixture
def take(bpy, scene, results, tmp_path):
    """The tracked take, opened from a copy of the project in another place."""
    from volpose_addon.scene.sequence import takes

    shutil.copytree(results.parent, tmp_path / "moved")
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "moved/rigs/wave.blend"))
    return takes.take_in_hand(bpy.context)


@pytest.fixture
def joint_at(bpy):
    """Where the playing take puts a joint, in the world."""
    from volpose_addon.scene import characters
    from volpose_addon.scene.character.vertex_groups import group_names

    def place(joint, number):
        character = characters.character_of(bpy.context.view_layer.objects.active)
        armature = characters.deformer(character)
        bpy.context.scene.frame_set(number)
        return np.array(armature.matrix_world @ armature.pose.bones[group_names(character, [joint])[0]].head)

    return place


@pytest.fixture
def miss(joint_at, pose_at):
    """The raised wrist's worst error over some frames, in metres."""
    wrist = JOINT["left_wrist"]
    return lambda *numbers: max(np.linalg.norm(joint_at("left_wrist", n) - pose_at(n).joints[wrist]) for n in numbers)


@pytest.fixture
def stop_at(monkeypatch):
    """Makes the command line's progress call a function, once that share of the work is done."""
    from contextlib import contextmanager

    def arrange(share, action):
        @contextmanager
        def bar(_label):
            yield lambda done, _text: action() if done >= share else None

        monkeypatch.setattr("volpose_addon.cli.commands.progress_bar", bar)

    return arrange
