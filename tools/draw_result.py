"""Render the sample with the skeleton found in it, beside its character in another pose.

python tools/draw_result.py [docs/images/result.png]
"""

import math
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import bpy
import cv2
import numpy as np
from mathutils import Matrix, Vector

import volpose_addon
from volpose_addon.cli.terminal import keep_exit_status
from volpose_addon.core.model.skeleton import FINGER_JOINTS
from volpose_addon.scene import characters, rigs

SIZE = (1000, 620)  # pixels
SAMPLES = 24
BACKGROUND = (238, 240, 244)
APART = 0.72  # metres from the middle
SIDE_COLOURS = {"left": (0.02, 0.3, 1, 1), "right": (0.03, 0.75, 0.1, 1)}
TRUNK_COLOUR = (1, 1, 1, 1)
# Where each bone of a runner points. The character faces -Y.
RUNNING = {
    "spine": (0, -0.2, 1),
    "head": (0, -0.05, 1),
    "left_shoulder": (0.3, -0.65, -0.7),
    "left_elbow": (-0.05, -0.65, 0.75),
    "right_shoulder": (-0.35, 0.9, -0.35),
    "right_elbow": (-0.1, 0.2, -1),
    "left_hip": (0.04, 0.42, -1),
    "left_knee": (0.02, 0.95, -0.6),
    "right_hip": (-0.05, -1, -0.4),
    "right_knee": (0, 0.25, -1),
}


def pose(character: bpy.types.Object) -> None:
    character.animation_data.action = None
    for bone in character.pose.bones:
        bone.matrix_basis = Matrix()
    for joint, direction in RUNNING.items():
        bpy.context.view_layer.update()
        bone = character.pose.bones[characters.joint_bones(character)[joint].name]
        turn = bone.vector.rotation_difference(Vector(direction)).to_matrix().to_4x4()
        bone.matrix = Matrix.Translation(bone.head) @ turn @ Matrix.Translation(-bone.head) @ bone.matrix


def add_skeleton(rig: bpy.types.Object) -> list[bpy.types.Object]:
    """Armatures are never rendered, so this is one of balls and sticks."""
    parts = []
    for joint, bone in rigs.joint_bones(rig).items():
        material = bpy.data.materials.new(joint)
        material.use_nodes = True
        colour = SIDE_COLOURS.get(joint.partition("_")[0], TRUNK_COLOUR)
        material.node_tree.nodes["Principled BSDF"].inputs["Base Color"].default_value = colour
        radius, head = 0.006 if joint in FINGER_JOINTS else 0.019, rig.matrix_world @ bone.head_local
        bpy.ops.mesh.primitive_uv_sphere_add(radius=radius, location=head)
        made = [bpy.context.object]
        ends = [rig.matrix_world @ child.head_local for child in bone.children] or [rig.matrix_world @ bone.tail_local]
        for end in ends:
            turn, width = (end - head).to_track_quat("Z").to_euler(), radius * (0.15 if len(ends) > 3 else 0.42)
            bpy.ops.mesh.primitive_cylinder_add(
                radius=width, depth=(end - head).length, location=(head + end) / 2, rotation=turn
            )
            made.append(bpy.context.object)
        for part in made:
            part.data.materials.append(material)
            part.data.shade_smooth()
        parts += made
    return parts


def set_stage(scene: bpy.types.Scene) -> None:
    bpy.ops.object.camera_add(location=(0, -7, 1.5), rotation=(math.radians(84.7), 0, 0))
    scene.camera = bpy.context.object
    scene.camera.data.lens = 80
    bpy.ops.object.light_add(type="SUN", rotation=(math.radians(42), 0, math.radians(-30)))
    bpy.context.object.data.energy, bpy.context.object.data.angle = 2.4, math.radians(30)
    scene.world = bpy.data.worlds.new("Sky")
    scene.world.color = (0.4, 0.4, 0.43)
    scene.render.engine, scene.cycles.samples, scene.render.film_transparent = "CYCLES", SAMPLES, True
    scene.render.resolution_x, scene.render.resolution_y = SIZE
    scene.view_settings.view_transform = "Standard"


def layer(objects: list[bpy.types.Object]) -> np.ndarray:
    """BGRA, of these meshes alone."""
    for each in bpy.data.objects:
        each.hide_render = each.type == "MESH" and each not in objects
    with TemporaryDirectory() as scratch:
        bpy.context.scene.render.filepath = str(Path(scratch, "layer.png"))
        bpy.ops.render.render(write_still=True)
        return np.asarray(cv2.imread(bpy.context.scene.render.filepath, cv2.IMREAD_UNCHANGED), float)


def main(path: Path) -> None:
    volpose_addon.register()
    bpy.ops.wm.read_homefile(use_empty=True)
    bpy.ops.volpose.add_sample()
    scan = bpy.context.object
    bpy.ops.volpose.rig()
    character, rig = bpy.context.object, rigs.rig_in_hand(bpy.context)
    pose(character)
    character.matrix_world = Matrix.Translation((APART, 0, 0)) @ Matrix.Rotation(math.radians(52), 4, "Z")
    for each in {scan, rig} - {*scan.children, *rig.children}:
        each.hide_set(False)
        each.matrix_world = Matrix.Translation((-APART, 0, 0)) @ each.matrix_world
    bpy.context.view_layer.update()
    skeleton, skins = add_skeleton(rig), characters.skins_of(character)
    for mesh in (scan, *skins):
        for material in mesh.data.materials:
            material.node_tree.nodes["Principled BSDF"].inputs["Roughness"].default_value = 0.75
    set_stage(bpy.context.scene)
    bpy.ops.mesh.primitive_plane_add(size=20)
    floor, picture = bpy.context.object, np.full((*SIZE[::-1], 3), BACKGROUND[::-1], float)
    floor.is_shadow_catcher = True
    for drawn in (layer([scan, floor, *skins]), layer(skeleton)):
        picture += (drawn[..., :3] - picture) * drawn[..., 3:] / 255
    even = picture.round().astype(np.uint8) & 0xFE  # a bit that nobody sees, and that does not compress
    cv2.imwrite(str(path), even, [cv2.IMWRITE_PNG_COMPRESSION, 9])


if __name__ == "__main__":
    main(Path(sys.argv[1] if sys.argv[1:] else "docs/images/result.png"))
    keep_exit_status(0)
