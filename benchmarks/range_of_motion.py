"""Rig scans through the command line, pose them in Blender, and measure what the skin loses.

python -m benchmarks.range_of_motion SCAN... [any flags of `volpose rig`]

    wrist, elbow, arm   the girth that is left at the thinnest place, in percent, with that joint rolled 90 degrees
    shoulder            its volume, in percent of the T-pose's, with the upper arm alone raised 80 degrees
    hair                the most that any moves as the arms rise, in millimetres: whatever is of the crown's colour,
                        between the neck and the hips. It means something only where nothing else has that colour.
    cloth               the most that the surface between the legs stretches in a stride, a squat and a straddle
"""

import argparse
import subprocess
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory

import bpy
import numpy as np
from mathutils import Matrix
from scipy.spatial.transform import Rotation

from volpose_addon.cli.terminal import keep_exit_status, silenced
from volpose_addon.core.geometry.vertex_colours import vertex_colours
from volpose_addon.scene import characters, stored_data
from volpose_addon.scene.mesh_extraction import read_surface, world_points

from .rigging import ROOT, volpose_command
from .tables import markdown

Turns = Mapping[str, tuple[float, float, float]]  # by joint: a rotation vector in degrees, on the T-pose's axes
ARM, SHOULDER = 0.09, 0.12  # metres from the bone and from the joint, within which a vertex counts
ALIKE = 20  # levels of colour
LEGS: list[Turns] = [
    {"left_hip": (-40, 0, 0), "right_hip": (25, 0, 0), "right_knee": (35, 0, 0)},
    {"left_hip": (-85, -20, 20), "right_hip": (-85, 20, -20), "left_knee": (110, 0, 0), "right_knee": (110, 0, 0)},
    {"left_hip": (0, -25, 0), "right_hip": (0, 25, 0)},
]


def posed(character: bpy.types.Object, turns: Turns) -> np.ndarray:
    character.animation_data.action = None
    for joint, bone in characters.joint_bones(character).items():
        turn, axes = Rotation.from_rotvec(turns.get(joint, (0, 0, 0)), degrees=True), bone.matrix_local.to_3x3()
        character.pose.bones[bone.name].matrix_basis = (axes.transposed() @ Matrix(turn.as_matrix()) @ axes).to_4x4()
    bpy.context.view_layer.update()
    return world_points(characters.skins_of(character))


def girth(character: bpy.types.Object, rolled: str, limb: str) -> float:
    """The least share of their mean distance from the limb's axis that the vertices of any slice keep."""
    bone = characters.joint_bones(character)[limb]
    head, span = np.array(bone.head_local), np.array(bone.tail_local - bone.head_local)
    before, after = posed(character, {}), posed(character, {rolled: tuple(90 * span / bone.length)})
    radii = [np.linalg.norm(np.cross(points - head, span), axis=1) / bone.length for points in (before, after)]
    along = (before - head) @ span / (span @ span)
    slices = [(np.abs(along - at) < 0.04) & (radii[0] < ARM) for at in np.linspace(0, 1.1, 23)]
    return min(radii[1][own].mean() / radii[0][own].mean() for own in slices if own.any())


def measures(character: bpy.types.Object) -> dict[str, float]:
    at = {joint: np.array(bone.head_local) for joint, bone in characters.joint_bones(character).items()}
    row = {
        label: 100 * girth(character, f"left_{rolled}", f"left_{limb}")
        for label, rolled, limb in (
            ("wrist", "wrist", "elbow"),
            ("elbow", "elbow", "elbow"),
            ("arm", *["shoulder"] * 2),
        )
    }
    rest, surface = posed(character, {}), read_surface(characters.skins_of(character))
    if (faces := surface.faces) is None:
        return row
    near = faces[np.linalg.norm(rest[faces].mean(axis=1) - at["left_shoulder"], axis=1) < SHOULDER]
    raised = posed(character, {"left_shoulder": (0, -80, 0), "right_shoulder": (0, 80, 0)})
    volumes = [np.linalg.det(points[near] - at["left_shoulder"]).sum() for points in (rest, raised)]
    row["shoulder"] = 100 * volumes[1] / volumes[0]
    colours = vertex_colours(surface).astype(float)
    hair = np.linalg.norm(colours - colours[rest[:, 2].argmax()], axis=1) < ALIKE
    hair &= (rest[:, 2] < at["neck"][2]) & (rest[:, 2] > at["pelvis"][2])
    lowered = posed(character, {"left_shoulder": (0, 60, 0), "right_shoulder": (0, -60, 0)})
    row["hair"] = 1000 * np.linalg.norm(raised - lowered, axis=1)[hair].max(initial=0)
    middles = rest[faces].mean(axis=1)
    between = faces[(np.abs(middles[:, 0]) < at["left_hip"][0]) & (middles[:, 2] < at["left_hip"][2] - 0.15)]
    rims = [
        np.linalg.norm(points[between] - points[np.roll(between, 1, axis=1)], axis=2).sum(axis=1)
        for points in (rest, *(posed(character, turns) for turns in LEGS))
    ]
    return row | {"cloth": float(np.quantile(np.max(rims[1:], axis=0) / (rims[0] + 1e-9), 0.999))}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("scans", type=Path, nargs="+")
    options, flags = parser.parse_known_args()
    stored_data.register()
    table = {}
    with TemporaryDirectory() as out:
        command = volpose_command([s.absolute() for s in options.scans], Path(out), ["--format", "blend", *flags])
        subprocess.run(command, cwd=ROOT, stdout=subprocess.DEVNULL, check=True)
        for scan in options.scans:
            with silenced():
                bpy.ops.wm.open_mainfile(filepath=str(Path(out, f"{scan.stem}.blend")))
                table[scan.stem] = measures(next(o for o in bpy.data.objects if characters.is_character(o)))
    print(markdown("scan", table))
    keep_exit_status(0)


if __name__ == "__main__":
    main()
