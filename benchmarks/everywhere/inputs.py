"""Inputs of any size, all made from the built-in sample."""

import json
import subprocess
from dataclasses import replace
from itertools import cycle, islice
from pathlib import Path

import cv2
import numpy as np

from volpose_addon.core.body_model.pose import Pose
from volpose_addon.core.body_model.sample import sample_figure, sample_pose
from volpose_addon.core.body_model.template import JOINT
from volpose_addon.core.capture.board import Board
from volpose_addon.core.geometry.point_cloud import sample
from volpose_addon.core.model.corrections import MARKERS
from volpose_addon.core.model.skeleton import PAPER_JOINTS
from volpose_addon.core.model.surface import Surface
from volpose_addon.formats.rgbd.board import write_board
from volpose_addon.formats.scans.ply_writing import write_cloud

from .. import speed
from ..capture.stage import Stage, Thing, board_poses, board_thing
from ..delivery import write_heavy
from ..rigging import ROOT, VOLPOSE

# Of the small inputs.
POINTS, FRAMES, RECORDED, BOARD_FRAMES, KEYPOINT_FRAMES = 100_000, 30, 4, 12, 300
MESH_TRIANGLES, PERFORMED_FRAMES = 25_000, 6
# Of both.
FRAME_POINTS, TEXELS, BUDGET = 20_000, 1024, 8000
CHIN, GROIN = np.array([0, -0.06, -0.05]), np.array([0, 0, -0.09])  # metres from the head, and from between the hips
PERIOD = 30  # frames of one wave
BOARD = Board(columns=4, rows=5, square=0.15, marker=0.11)
LENS = np.array([[1000.0, 0, 640], [0, 1000, 360], [0, 0, 1]])


def waving(number: int) -> Pose:
    pose, phase = sample_pose(), 1 - np.cos(2 * np.pi * number / PERIOD)
    pose.angles[JOINT["left_shoulder"], 2] -= 0.4 * phase
    return replace(pose, place=pose.place + np.array([0.05 * phase, 0, 0]))


def write_inputs(folder: Path, scale: int) -> None:
    speed.write_cloud(folder / "cloud.ply", POINTS * scale)
    write_heavy(folder / "mesh.ply", MESH_TRIANGLES * scale)
    _write_markers(folder / "markers.json")
    _write_take(folder / "take", FRAMES * scale)
    _write_textured_take(folder / "obj", ".obj", FRAMES * scale)
    _write_textured_take(folder / "draco", ".drc", FRAMES * scale)
    _write_textured_take(folder / "performance", ".drc", PERFORMED_FRAMES * scale)
    _write_keypoints(folder, KEYPOINT_FRAMES * scale)
    lift = ["lift", folder / "keypoints.npz", "--camera", folder / "camera.json", "--out", folder, "--format", "bvh"]
    subprocess.run([*VOLPOSE, *map(str, lift)], cwd=ROOT, check=True, capture_output=True)
    (folder / "keypoints.bvh").rename(folder / "clip.bvh")
    _write_recordings(folder, scale)


def _write_markers(path: Path) -> None:
    at = {name: sample_pose().joints[joint] for name, joint in JOINT.items()}
    at |= {"chin": at["head"] + CHIN, "groin": (at["left_hip"] + at["right_hip"]) / 2 + GROIN}
    path.write_text(json.dumps({name: at[name].tolist() for name in MARKERS}))


def _write_textured_take(folder: Path, suffix: str, count: int) -> None:
    """Each frame has a picture of its own, with a grainy column for each of the sample's colours."""
    import DracoPy

    folder.mkdir()
    figures, rng = [sample_figure(waving(number)) for number in range(PERIOD)], np.random.default_rng(0)
    faces, colours, heights = figures[0].faces, figures[0].colours, figures[0].points[:, 2]
    assert faces is not None and colours is not None
    palette, columns = np.unique(colours, axis=0, return_inverse=True)
    uvs = np.column_stack([(columns.ravel() + 0.5) / len(palette), heights / heights.max()])
    picture = palette[np.arange(TEXELS) * len(palette) // TEXELS, ::-1] + rng.normal(0, 4, (TEXELS, TEXELS, 1))
    for number, figure in enumerate(islice(cycle(figures), count), 1):
        path = folder / f"frame_{number}{suffix}"
        cv2.imwrite(str(path.with_suffix(".jpg")), np.roll(picture, number, axis=0).clip(0, 255).astype(np.uint8))
        if suffix == ".drc":
            path.write_bytes(DracoPy.encode(figure.points, faces, tex_coord=uvs, quantization_bits=14))
            continue
        path.with_suffix(".mtl").write_text(f"newmtl m\nKd 1 1 1\nmap_Kd {path.stem}.jpg\n")
        tables = {"v %.4f %.4f %.4f": figure.points, "vt %.5f %.5f": uvs}
        tables["f %d/%d %d/%d %d/%d"] = np.repeat(faces + 1, 2, axis=1)
        body = "".join(f"{line}\n" * len(rows) % tuple(rows.ravel().tolist()) for line, rows in tables.items())
        path.write_text(f"mtllib {path.stem}.mtl\nusemtl m\n{body}")


def _write_take(folder: Path, count: int) -> None:
    folder.mkdir()
    clouds = [sample(sample_figure(waving(number)), FRAME_POINTS) for number in range(PERIOD)]
    for number, cloud in enumerate(islice(cycle(clouds), count), 1):
        write_cloud(folder / f"{number}.ply", Surface(cloud.points, cloud.colours))


def _write_keypoints(folder: Path, count: int) -> None:
    world = np.array([waving(number).joints[[JOINT[name] for name in PAPER_JOINTS]] for number in range(count)])
    seen = world[..., [0, 2, 1]] * [1, -1, 1] + [0, 1, 3.5]
    pixels = (seen @ LENS.T)[..., :2] / seen[..., 2:]
    relative = seen - seen[:, [PAPER_JOINTS.index("pelvis")]] + np.random.default_rng(0).normal(0, 0.02, seen.shape)
    np.savez(folder / "keypoints.npz", joint_names=PAPER_JOINTS, points2d=pixels, points3d=relative)
    (folder / "camera.json").write_text(json.dumps({"K": LENS.tolist()}))


def _write_recordings(folder: Path, scale: int) -> None:
    stage, figure = Stage(np.random.default_rng(0), "NFOV_2X2BINNED", (960, 540), heights=(1.2,)), sample_figure()
    colours = figure.colours
    assert colours is not None and figure.faces is not None
    faces = figure.faces
    person = Thing(figure.points, faces, lambda face, _: colours[faces[face, 0]])
    write_board(folder / "board.toml", BOARD)
    poses = [pose for index, pose in enumerate(board_poses(BOARD, 64, stage.rng)) if index % 16 in (7, 8, 9)]
    boards = islice(cycle(poses), BOARD_FRAMES * scale)
    stage.record(folder / "board", [[board_thing(BOARD, pose)] for pose in boards], drop_share=0)
    stage.record(folder / "recordings", [[person]] * RECORDED * scale, drop_share=0)
