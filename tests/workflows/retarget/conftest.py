from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from benchmarks.retargeting import measures
from benchmarks.retargeting.copies import Convention, write_copy
from volpose_addon.core.body_model.joint_limits import USUAL
from volpose_addon.core.body_model.pose import Pose
from volpose_addon.core.body_model.sample import sample_pose
from volpose_addon.core.body_model.template import JOINT, template
from volpose_addon.core.model.motion import Motion
from volpose_addon.core.model.rotations import swing, unit
from volpose_addon.core.model.settings import Settings
from volpose_addon.core.model.skeleton import FRONT, HUMAN, SIDES, Joints, kind_of
from volpose_addon.core.retargeting.body import Body
from volpose_addon.core.retargeting.clip import Clip

FPS, FRAMES, STRIDE, CYCLE, STANCE = 30, 60, 0.7, 1.2, 0.62


def _joints(pose):
    return Joints(HUMAN, pose.joints, pose.skinned(template().tails), pose.rotations, np.ones(52))


@pytest.fixture(scope="session")
def walk():
    """Two seconds along -Y, on feet that are exactly planted, with arms that swing and fists that close."""
    times = np.arange(FRAMES) / FPS
    wave, angles = np.sin(2 * np.pi * times / CYCLE), np.tile(USUAL, (FRAMES, 1, 1))
    for side, sign in zip(SIDES, (1, -1), strict=True):
        angles[:, JOINT[f"{side}_shoulder"], 1:] = np.column_stack([0.5 * sign * wave, 1.1 + 0 * wave])
        angles[:, JOINT[f"{side}_elbow"], 1] = 0.9 + 0.4 * sign * wave
        angles[:, [JOINT[f"{side}_index_{n}"] for n in (1, 2, 3)], 2] = 0.6 + 0.5 * wave[:, None]
    angles[:, JOINT["head"], 0], angles[:, JOINT["chest"], 0] = 0.4 * wave, -0.15 * wave
    heading = Rotation.from_rotvec(np.outer(0.12 * wave, [0, 0, 1])).as_matrix()
    rotations, still = (
        replace(Pose.usual(), angles=angles, heading=heading).rotations,
        Motion.still(_joints(Pose.usual())),
    )
    height = -still.rest[JOINT["left_ankle"], 2]
    root = np.outer(STRIDE * times / CYCLE, FRONT) + np.array([0, 0, 0.93 * height + 0.08])
    for side, phase in zip(SIDES, (0, 0.5), strict=True):
        hip, knee, ankle, toe = (JOINT[f"{side}_{kind}"] for kind in ("hip", "knee", "ankle", "toe"))
        steps, part = np.divmod(times / CYCLE + phase, 1)
        swung = np.clip((part - STANCE) / (1 - STANCE), 0, 1)
        ahead = STRIDE * (steps + np.sin(swung * np.pi / 2) ** 2 + STANCE / 2 - phase)
        ankles = np.column_stack([still.rest[hip, 0] + 0 * ahead, -ahead, 0.08 + 0.1 * np.sin(swung * np.pi)])
        reach = ankles - root - heading @ still.rest[hip]
        thigh, shin = still.rest[knee] - still.rest[hip], still.rest[ankle] - still.rest[knee]
        length = np.linalg.norm(reach, axis=1, keepdims=True)
        along = (thigh @ thigh - shin @ shin + length**2) / (2 * length)
        knees = along * unit(reach) + np.sqrt(thigh @ thigh - along**2) * unit(np.cross(reach, [1, 0, 0]))
        rotations[:, hip], rotations[:, knee] = swing(thigh, knees), swing(shin, reach - knees)
        rotations[:, [ankle, toe]] = np.eye(3)
    rows = {"frames": np.arange(FRAMES), "root": root, "rotations": rotations, "confidence": np.ones((FRAMES, 52))}
    return replace(still.with_rows(rows), fps=FPS)


@pytest.fixture(scope="session")
def write_walk(walk):
    """As a BVH, by default as Mixamo's are: in centimetres with Y up."""

    def write(path, names="mixamo", scale=100, axes=(-90, 0, 0), rest="own"):
        return write_copy(path, Clip.of_motion("walk", walk), JOINT, Convention(names, scale, axes, rest))

    return write


@pytest.fixture(scope="session")
def dwarf(walk):
    """With wide hips, short shins and long arms."""
    stretch = {"hip": 1.8, "knee": 0.6, "ankle": 0.4, "elbow": 1.2, "toe": 1.3}
    rest = walk.rest.copy()
    for joint, parent in list(enumerate(walk.parents))[1:]:
        rest[joint] = rest[parent] + stretch.get(kind_of(walk.names[joint]), 1) * (walk.rest[joint] - walk.rest[parent])
    return Body.of(replace(walk, rest=rest, rest_tails=walk.rest_tails - walk.rest + rest).at(0), 0.06)


@pytest.fixture(scope="session")
def check_follows(walk):
    """Asserts that joints' places, by name, do what the walk's do."""
    (source,) = measures.with_floor([dict(zip(walk.names, walk.positions.swapaxes(0, 1), strict=True))])

    def check(places):
        assert measures.degrees_apart(source, places, measures.ARMS).max() < 0.5
        assert np.median(measures.degrees_apart(source, places, measures.LEGS["left"])) < 8
        slides = measures.slides(source, places, FPS)
        assert len(slides) > FRAMES
        assert slides.max() < 0.2
        travel = [(each["pelvis"][-1] - each["pelvis"][0]) / measures.leg_length(each) for each in (source, places)]
        assert travel[1][:2] == pytest.approx(travel[0][:2], abs=0.08)

    return check


@pytest.fixture
def make(bpy, sample):
    from volpose_addon.core.skinning.proxy_body import template_proxy
    from volpose_addon.scene.builders.character import build_character
    from volpose_addon.scene.objects import add_scan
    from volpose_addon.scene.units import set_rate

    bpy.data.batch_remove(bpy.data.actions)
    bpy.context.scene.property_unset("volpose_retargeting")
    set_rate(bpy.context.scene, FPS)

    def build(name="Zoë", **settings):
        still, proxy = Motion.still(_joints(sample_pose())), template_proxy(sample_pose())
        return build_character(name, [add_scan("scan", sample)], still, 0, proxy, Settings(**settings))

    return build


@pytest.fixture
def played(bpy):
    """The places of an armature's joints in the world, as Blender plays them."""
    from volpose_addon.core.retargeting.bone_map import map_bones
    from volpose_addon.scene.retargeting.armature_clips import rest_clip

    def read(armature, first=1):
        names, rows = map_bones(skeleton := rest_clip(armature)).names(skeleton), []
        for frame in range(first, first + FRAMES):
            bpy.context.scene.frame_set(frame)
            rows.append([armature.matrix_world @ armature.pose.bones[name].head for name in names.values() if name])
        return dict(zip((joint for joint in names if names[joint]), np.array(rows).swapaxes(0, 1), strict=True))

    return read
