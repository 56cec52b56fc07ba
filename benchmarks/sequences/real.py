"""Real captures, which have no truth: how closely the character in the written .blend follows their frames.

    python -m benchmarks.sequences.real FOLDER ... [--pictures DIR]

mean, worst frame   millimetres from a frame's points to the skin as Blender deforms it: to its faces, or for a
                    cloud to its nearest point
still steps         steps of either foot in which the captured shoe, aligned rigidly from one frame to the next,
                    moves under 1 mm
ankle mean, most    millimetres that the rig's ankle moves in those steps
over 1 mm           how many of those steps it moves further in
"""

import argparse
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

import bpy
import cv2
import numpy as np
from mathutils.bvhtree import BVHTree
from scipy.spatial import KDTree

import volpose_addon
from volpose_addon.cli.terminal import keep_exit_status
from volpose_addon.core.geometry.camera import framing
from volpose_addon.core.geometry.point_cloud import sample
from volpose_addon.core.model.skeleton import SIDES
from volpose_addon.core.model.surface import Surface
from volpose_addon.core.scan.outer_surface import unsigned_normals
from volpose_addon.core.views.projection import project_surface
from volpose_addon.scene import characters
from volpose_addon.scene.mesh_extraction import read_surface
from volpose_addon.scene.sequence import playback, takes

from ..rigging import ROOT, VOLPOSE
from ..tables import markdown

PROBES = 5000
STILL = 0.001  # metres
SHOE_LENGTH, SHOE_WIDTH = 0.2, 0.07  # metres from the ankle, and from the line to the toe
CAPTURE, SKIN = (200, 200, 200), (255, 120, 30)


def distance(frame: Surface, skin: Surface) -> float:
    points = sample(frame, PROBES).points
    if skin.faces is None:
        return float(KDTree(skin.points).query(points)[0].mean())
    tree = BVHTree.FromPolygons(skin.points.tolist(), skin.faces.tolist())
    return float(np.mean([tree.find_nearest(point)[3] for point in points.tolist()]))


def shoe_step(before: np.ndarray, after: np.ndarray, ankle: np.ndarray, toe: np.ndarray) -> float:
    """How far a shoe's points move, by point-to-plane alignment."""
    along, offsets = (toe - ankle)[:2] / np.linalg.norm((toe - ankle)[:2]), before - ankle
    aside = np.abs(offsets[:, :2] @ [along[1], -along[0]])
    shoe = before[(offsets[:, 2] < 0) & (np.linalg.norm(offsets, axis=1) < SHOE_LENGTH) & (aside < SHOE_WIDTH)]
    near = after[np.linalg.norm(after - ankle, axis=1) < 2 * SHOE_LENGTH]
    tree, normals, moved = KDTree(near), unsigned_normals(near, near, neighbours=16), shoe.astype(float)
    for _ in range(8):
        nearest, arms = tree.query(moved)[1], moved - moved.mean(axis=0)
        design = np.hstack([np.cross(arms, normals[nearest]), normals[nearest]])
        step = np.linalg.lstsq(design, np.sum((near[nearest] - moved) * normals[nearest], axis=1), rcond=None)[0]
        moved += np.cross(step[:3], arms) + step[3:]
    return float(np.linalg.norm(moved - shoe, axis=1).mean())


def overlay(frame: Surface, skin: Surface) -> np.ndarray:
    """Where the skin follows well, its orange and the capture's grey show in patches."""
    clouds = [sample(surface, 60_000).points for surface in (frame, skin)]
    points, colours = (
        np.vstack(clouds),
        np.repeat(np.array([CAPTURE, SKIN], np.uint8), [len(c) for c in clouds], axis=0),
    )
    box = np.mgrid[-0.6:0.6:2j, -0.6:0.6:2j, -1:1:2j].reshape(3, -1).T + (points.min(axis=0) + points.max(axis=0)) / 2
    cameras = [framing(box, np.array(back), np.eye(3)[2], 0.004, 0) for back in ([0.0, -1, 0], [1.0, 0, 0])]
    return np.vstack(project_surface(Surface(points, colours), cameras))


def measure(blend: Path, picture: Path | None) -> dict[str, float]:
    bpy.ops.wm.open_mainfile(filepath=str(blend))
    scene, take = bpy.context.scene, takes.take_in_hand(bpy.context)
    character, numbers = take.volpose_take.character, range(scene.frame_start, scene.frame_end + 1)
    playback.display(take, capture=True)
    bones = {joint: character.pose.bones[bone.name] for joint, bone in characters.joint_bones(character).items()}
    distances, steps, pictures = [], [], []
    before, stood = np.empty((0, 3)), np.empty((0, 2, 3))
    for number in numbers:
        scene.frame_set(number)
        frame, skin = read_surface(takes.scans_of(take)), read_surface(characters.skins_of(character))
        distances.append(1000 * distance(frame, skin))
        feet = np.array([[bones[f"{side}_{joint}"].head for joint in ("ankle", "toe")] for side in SIDES])
        points = sample(frame, 100_000).points
        for (ankle, toe), (now, _) in zip(stood, feet, strict=False):
            if shoe_step(before, points, ankle, toe) < STILL:
                steps.append(1000 * float(np.linalg.norm(now - ankle)))
        before, stood = points, feet
        if picture and number in np.linspace(numbers[0], numbers[-1], 6).round():
            pictures.append(overlay(frame, skin))
    if picture:
        cv2.imwrite(str(picture), np.hstack(pictures)[..., ::-1])
    row = {"mean": float(np.mean(distances)), "worst frame": max(distances), "still steps": len(steps)}
    if steps:
        row |= {"ankle mean": float(np.mean(steps)), "ankle most": max(steps), "over 1 mm": sum(s > 1 for s in steps)}
    return row


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--pictures", type=Path, metavar="DIR", help="write the skin over six frames of each take")
    options = parser.parse_args()
    folders = [folder.resolve() for folder in options.folders]
    volpose_addon.register()
    with TemporaryDirectory() as scratch:
        subprocess.run(
            [*VOLPOSE, "rig", *map(str, folders), "--out", scratch, "--format", "blend"], cwd=ROOT, check=True
        )
        rows = {
            folder.name: measure(
                Path(scratch, f"{folder.name}.blend"), options.pictures and options.pictures / f"{folder.name}.png"
            )
            for folder in folders
        }
    print(markdown("take", rows, digits=2))
    keep_exit_status(0)


if __name__ == "__main__":
    main()
