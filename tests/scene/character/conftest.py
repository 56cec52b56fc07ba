from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial import KDTree

from volpose_addon.core.body_model.joint_limits import SPREAD
from volpose_addon.core.body_model.sample import sample_pose
from volpose_addon.core.body_model.template import template
from volpose_addon.core.model.motion import Motion
from volpose_addon.core.model.settings import Settings
from volpose_addon.core.model.skeleton import HUMAN, Joints
from volpose_addon.core.skinning.proxy_body import template_proxy

BIND = 2


@pytest.fixture(scope="session")
def motion():
    """A full turn on the spot and a step aside, over frames with a gap. The sample stands as at BIND."""
    from scipy.spatial.transform import Rotation

    pose, rng = sample_pose(), np.random.default_rng(0)
    still = Motion.still(Joints(HUMAN, pose.joints, pose.skinned(template().tails), pose.rotations, np.ones(52)))
    frames, sway = np.array([11, 12, 13, 14, 17, 18, 19]), rng.normal(size=(52, 3)) * np.minimum(SPREAD, 0.3) / 4
    steps = np.arange(len(frames)) - BIND
    headings = Rotation.from_rotvec(np.outer(steps, [0, 0, 1.1])).as_matrix()
    poses = [replace(pose, heading=h, angles=pose.angles + s * sway) for h, s in zip(headings, steps, strict=True)]
    rotations, root = np.array([p.rotations for p in poses]), pose.place + np.outer(steps, [0.1, 0, 0])
    return replace(still, frames=frames, fps=30000 / 1001, root=root, rotations=rotations, confidence=np.ones((7, 52)))


@pytest.fixture
def make(bpy, sample, motion):
    from volpose_addon.scene.builders.character import build_character
    from volpose_addon.scene.objects import add_scan

    bpy.data.batch_remove(bpy.data.actions)

    def build(surface=sample, **settings):
        scans = [add_scan("scan", surface)]
        return build_character("Zoë", scans, motion, BIND, template_proxy(sample_pose()), Settings(**settings))

    return build


@pytest.fixture
def add_takes(motion):
    """Gives a character two takes of different rates, and returns their motions by name."""
    from volpose_addon.formats.takes.take_record import Run, TakeRecord
    from volpose_addon.scene.builders.take import add_take

    raw = Settings(smoothing=0, plant_feet=False)
    backwards = replace(motion, rotations=motion.rotations[::-1], root=motion.root[::-1], fps=2 * motion.fps)
    motions = {"walk": motion, "Zoë's run": backwards}

    def add(character):
        for name, each in motions.items():
            run = Run((11, 19), raw, np.eye(4), True, done=True)
            record = TakeRecord(each, np.full(7, np.nan), {}, {}, np.eye(4), (run,), np.zeros(7, int))
            add_take(name, character, [], record, raw)
        return motions

    return add


@pytest.fixture
def seen(bpy):
    """The vertices of some meshes in world space, at a frame."""
    from volpose_addon.scene.mesh_extraction import world_points

    def read(meshes, frame):
        bpy.context.scene.frame_set(int(frame), subframe=frame % 1)
        return world_points(meshes)

    return read


@pytest.fixture
def apart():
    """The furthest that any of some points lies from all of some others."""
    return lambda points, others: KDTree(others).query(points)[0].max()
