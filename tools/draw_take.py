"""Draw the README's animation: a take of point clouds, the skeleton tracked through it, and the exported character.

python -m tools.draw_take [docs/images/take.webp]
"""

import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import bpy
import cv2
import numpy as np
from PIL import Image

from benchmarks.closeups import BACKGROUND, import_character, render, skin_of
from benchmarks.rigging import volpose_command
from volpose_addon.cli.terminal import keep_exit_status
from volpose_addon.core.body_model.sample import sample_figure, sample_pose
from volpose_addon.core.body_model.template import JOINT
from volpose_addon.core.geometry.point_cloud import sample
from volpose_addon.core.model.rotations import unit
from volpose_addon.core.model.surface import Surface
from volpose_addon.formats.scans.ply_writing import write_cloud

FRAMES, RATE, POINTS, DRAWN_POINTS = 36, 30, 120_000, 9_000
SIZE, WIDTH = 900, 2.0  # of a square view, in pixels before it is halved and in metres
KEPT = slice(160, -160)  # its columns
TARGET, BACK = np.array([0, -0.05, 0.87]), unit(np.array([0.65, -1, 0.12]))
PAPER = (244, 245, 248)
SIDE_COLOURS = {"Left": (30, 120, 255), "Right": (30, 190, 70)}
TRUNK_COLOUR = (60, 60, 70)


def marching(frame: int) -> Surface:
    pose = sample_pose()
    for side, sign in (("left", 1), ("right", -1)):
        swing = sign * np.sin(2 * np.pi * frame / FRAMES)
        lift = max(0, swing) ** 2
        turns = {
            "shoulder": (0, -40 * swing, 62),
            "elbow": (0, 60 - 25 * swing, 0),
            "hip": (0, -70 * lift, 5),
            "knee": (0, 5 + 85 * lift, 0),
            "ankle": (0, 0, -5),
        }
        for joint, degrees in turns.items():
            pose.angles[JOINT[f"{side}_{joint}"]] = np.radians(degrees)
    figure = sample_figure(pose)
    return replace(figure, points=figure.points - [0, 0, figure.points[:, 2].min()])


def pixels(points: np.ndarray) -> np.ndarray:
    right = unit(np.cross([0, 0, 1], BACK))
    return np.rint(((points - TARGET) @ np.array([right, -np.cross(BACK, right)]).T / WIDTH + 0.5) * SIZE).astype(int)


def draw_cloud(cloud: Surface) -> np.ndarray:
    picture = np.full((SIZE, SIZE, 3), PAPER, np.uint8)
    assert cloud.colours is not None
    chosen = np.random.default_rng(0).choice(len(cloud.points), DRAWN_POINTS, replace=False)
    chosen = chosen[np.argsort(cloud.points[chosen] @ BACK)]
    for place, colour in zip(pixels(cloud.points[chosen]).tolist(), cloud.colours[chosen].tolist(), strict=True):
        cv2.circle(picture, place, 2, colour, cv2.FILLED)
    return picture


def draw_skeleton(armature: bpy.types.Object, behind: np.ndarray) -> np.ndarray:
    picture = (0.3 * behind + 0.7 * np.array(PAPER)).astype(np.uint8)
    for bone in armature.pose.bones:
        if bone.parent and bone.parent.name.startswith("mixamorig:"):
            ends = pixels(np.array([armature.matrix_world @ each.head for each in (bone.parent, bone)])).tolist()
            colour = next((colour for side, colour in SIDE_COLOURS.items() if side in bone.name), TRUNK_COLOUR)
            width = 2 if "Hand" in bone.parent.name else 5
            cv2.line(picture, *ends, colour, width, cv2.LINE_AA)
            cv2.circle(picture, ends[1], round(1.6 * width), colour, cv2.FILLED, cv2.LINE_AA)
    return picture


def main(path: Path) -> None:
    clouds = [sample(marching(frame), POINTS) for frame in range(FRAMES)]
    with TemporaryDirectory() as scratch:
        (take := Path(scratch, "take")).mkdir()
        for frame, cloud in enumerate(clouds):
            write_cloud(take / f"{frame}.ply", Surface(cloud.points, cloud.colours))
        subprocess.run(volpose_command([take], Path(scratch), ["--format", "glb"]), check=True)
        armature = import_character(Path(scratch, "take.glb"))
    first, last = armature.animation_data.action.frame_range
    pictures = []
    for time, cloud in zip(np.linspace(first, last, FRAMES)[::2], clouds[::2], strict=True):
        bpy.context.scene.frame_set(int(time), subframe=time % 1)
        (character,) = render(skin_of(armature), [(TARGET, BACK, WIDTH)], SIZE)
        character[(character == BACKGROUND).all(axis=2)] = PAPER
        points = draw_cloud(cloud)
        panels = [panel[:, KEPT] for panel in (points, draw_skeleton(armature, points), character)]
        pictures.append(Image.fromarray(np.hstack(panels)).reduce(2))
    pictures[0].save(path, save_all=True, append_images=pictures[1:], duration=2000 // RATE, loop=0, quality=55)


if __name__ == "__main__":
    main(Path(sys.argv[1] if sys.argv[1:] else "docs/images/take.webp"))
    keep_exit_status(0)
