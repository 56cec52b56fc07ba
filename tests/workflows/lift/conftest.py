"""The template stepping on the spot before a camera, as keypoints and as pictures."""

import json
from dataclasses import dataclass, replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from benchmarks.video.moving_camera import Room, View
from volpose_addon.core.body_model.sample import sample_figure, sample_pose
from volpose_addon.core.body_model.template import JOINT
from volpose_addon.core.geometry.intrinsics import Lens
from volpose_addon.core.geometry.transforms import moved, rigid
from volpose_addon.core.lifting.keypoints import Keypoints, Viewpoint
from volpose_addon.core.lifting.ray_method import bone_lengths
from volpose_addon.core.model.skeleton import PAPER_JOINTS

MAIN = [JOINT[name] for name in PAPER_JOINTS]


@dataclass(frozen=True)
class Stage:
    poses: list
    viewpoint: Viewpoint

    @property
    def truth(self):
        return moved(self.viewpoint.to_camera, np.array([pose.joints[MAIN] for pose in self.poses]))

    @property
    def bones(self):
        return dict(zip(PAPER_JOINTS[1:], bone_lengths(self.truth).mean(axis=0)[1:].tolist(), strict=True))

    def keypoints(self, noise=0.016):
        truth = self.truth
        relative = truth - truth[:, :1] + np.random.default_rng(0).normal(0, noise, truth.shape) * [1, 1, 2]
        pixels, frames = self.viewpoint.lens.project(truth), np.arange(1.0, len(truth) + 1)
        return Keypoints(PAPER_JOINTS, frames, 30.0, pixels, relative, np.ones(truth.shape[:2]))

    def joints_of(self, lifted):
        if lifted.paper_joints is not None:
            return moved(lifted.to_camera, lifted.paper_joints)
        return moved(lifted.to_camera, lifted.motion.positions[:, [lifted.motion.names.index(n) for n in PAPER_JOINTS]])

    def error(self, lifted):
        """Mean metres, in the camera's coordinates."""
        return np.linalg.norm(self.joints_of(lifted) - self.truth[lifted.motion.frames - 1], axis=2).mean()

    def picture(self, index, background=None):
        import cv2

        lens, figure = self.viewpoint.lens, sample_figure(self.poses[index])
        points = moved(self.viewpoint.to_camera, figure.points)
        corners, pixels = points[figure.faces], np.rint(16 * lens.project(points)).astype(np.int32)[figure.faces]
        normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
        light = 0.55 + 0.45 * np.abs(normals[:, 2]) / (np.linalg.norm(normals, axis=1) + 1e-12)
        colours = (figure.colours[figure.faces[:, 0]] * light[:, None]).tolist()
        picture = np.full((lens.height, lens.width, 3), 150, np.uint8) if background is None else background
        for face in np.argsort(-corners[:, 0, 2]):
            cv2.fillConvexPoly(picture, pixels[face], colours[face], shift=4)
        return picture

    def write(self, folder):
        """The keypoints, the camera and the bones, as files."""
        keypoints, lens, to_camera = self.keypoints(), self.viewpoint.lens, self.viewpoint.to_camera
        camera = {"K": lens.matrix, "dist": lens.distortion, "R": to_camera[:3, :3], "t": to_camera[:3, 3]}
        (folder / "camera.json").write_text(json.dumps({key: value.tolist() for key, value in camera.items()}))
        (folder / "bones.json").write_text(json.dumps(self.bones))
        arrays = {"joint_names": PAPER_JOINTS, "points2d": keypoints.points2d, "points3d": keypoints.points3d}
        np.savez(folder / "dance.npz", **arrays)
        return folder / "dance.npz", folder / "camera.json", folder / "bones.json"


@pytest.fixture(scope="session")
def stage():
    first, poses = sample_pose(), []
    for phase in np.arange(40) / 40 * 2 * np.pi:
        angles = first.angles.copy()
        angles[[JOINT["left_shoulder"], JOINT["right_elbow"], JOINT["chest"]], 1] += (
            np.sin(phase) * np.r_[0.6, 0.5, 0.1]
        )
        angles[[JOINT["left_hip"], JOINT["left_knee"]], 1] += (1 - np.cos(phase)) * np.r_[-0.3, 0.5]
        poses.append(replace(first, angles=angles))
    turn = Rotation.from_euler("zx", [25, 97], degrees=True).as_matrix()
    matrix = np.array([[620, 0, 182.0], [0, 620, 236], [0, 0, 1]])
    lens = Lens(360, 480, matrix, np.array([-0.1, 0.02, 0.002, -0.001, 0, 0, 0, 0]))
    return Stage(poses, Viewpoint(lens, rigid(turn, -turn @ [-1.4, -3.1, 1.3])))


@pytest.fixture(scope="session")
def pictures(stage):
    return [stage.picture(index) for index in range(8)]


@pytest.fixture(scope="session")
def write_video():
    """Writes pictures at times in milliseconds, stored on their side if a rotation tag is to turn them back."""
    from fractions import Fraction

    import av

    def write(path, pictures, times=None, quarter_turns=0):
        with av.open(str(path), "w") as container:
            stream = container.add_stream("libx264", 30, {"crf": "16", "preset": "ultrafast"})
            stream.height, stream.width = np.rot90(pictures[0], quarter_turns).shape[:2]
            stream.codec_context.time_base = Fraction(1, 1000 if times else 30)
            if quarter_turns:
                stream.set_display_rotation(90 * quarter_turns)
            for index, picture in enumerate(pictures):
                frame = av.VideoFrame.from_ndarray(np.rot90(picture, -quarter_turns).copy(), format="rgb24")
                frame.pts = times[index] if times else index
                container.mux(stream.encode(frame))
            container.mux(stream.encode())
        return path

    return write


@pytest.fixture(scope="session")
def panning(stage, write_video, tmp_path_factory):
    """A video whose camera pans and tilts in a room, and its rotations."""
    room, lens, first = Room(0, contrast=0.5), stage.viewpoint.lens, stage.viewpoint.to_camera
    turns, pictures = np.array([View((1.2 * n, 0.2 * n, 0)).turn for n in range(8)]), []
    for index, turn in enumerate(turns):
        background = room.picture(lens, turn @ first[:3, :3], np.linalg.inv(first)[:3, 3])
        turned = replace(stage, viewpoint=Viewpoint(lens, rigid(turn, np.zeros(3)) @ first))
        pictures.append(turned.picture(index, background))
    return write_video(tmp_path_factory.mktemp("panning") / "pan.mp4", pictures), turns
