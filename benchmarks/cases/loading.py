"""Rigged characters and recorded motion, read through Blender."""

from contextlib import redirect_stdout
from functools import cache
from io import StringIO
from pathlib import Path

import bpy
import numpy as np
from scipy.ndimage import gaussian_filter1d

from .joints import DRIVEN, JOINTS, bones_of
from .performers import Character, Motion

FPS = 30
SMOOTHING_FRAMES = 1.0  # takes marker noise out of the recordings, as a real body has none


@cache
def load_motion(path: Path, clip: str | None = None) -> Motion:
    """A BVH file, or one named clip of a glTF file, at FPS."""
    armature = _import_armature(path)
    if clip:
        for track in armature.animation_data.nla_tracks:
            track.mute = True
        armature.animation_data.action = bpy.data.actions[clip]
        armature.animation_data.action_slot = bpy.data.actions[clip].slots[0]
    names = [bone.name for bone in armature.data.bones]
    bones = [armature.pose.bones[names[index]] for index in bones_of(DRIVEN, names)]
    rest = np.array([armature.matrix_world @ bone.bone.matrix_local for bone in bones])
    poses = []
    for time in np.arange(*armature.animation_data.action.frame_range):
        bpy.context.scene.frame_set(int(time))
        poses.append([armature.matrix_world @ bone.matrix for bone in bones])
    posed = np.array(poses[1:])  # a BVH may open on a T-pose
    turns = gaussian_filter1d((posed @ np.linalg.inv(rest))[..., :3, :3], SMOOTHING_FRAMES, axis=0)
    left, _, right = np.linalg.svd(turns)
    root = gaussian_filter1d(posed[:, 0, :3, 3], SMOOTHING_FRAMES, axis=0)
    return Motion(rest[:, :3, 3], left @ right, root - [*root[:, :2].mean(axis=0), 0])


@cache
def load_character(path: Path, joints: tuple[str, ...] = tuple(JOINTS)) -> Character:
    armature = _import_armature(path)
    armature.data.pose_position = "REST"
    bones = sorted(armature.data.bones, key=lambda bone: len(bone.parent_recursive))
    names = [bone.name for bone in bones]
    materials = list(bpy.data.materials)
    vertices: list[np.ndarray] = []
    faces, uvs, face_texture, weights = [], [], [], []
    for part in (o for o in bpy.data.objects if o.type == "MESH" and o.vertex_groups):
        mesh, first = part.data, len(vertices)
        for vertex in mesh.vertices:
            vertices.append(part.matrix_world @ vertex.co)
            weights.append(np.zeros(len(bones)))
            for group in vertex.groups:
                weights[-1][names.index(part.vertex_groups[group.group].name)] = group.weight
        for face in mesh.loop_triangles:
            faces.append([first + index for index in face.vertices])
            uvs.append([mesh.uv_layers[0].data[i].uv[:] if mesh.uv_layers else (0, 0) for i in face.loops])
            face_texture.append(materials.index(mesh.materials[face.material_index]))
    return Character(
        vertices=np.array(vertices),
        faces=np.array(faces),
        uvs=np.array(uvs),
        face_texture=np.array(face_texture),
        textures=[_base_colour(material) for material in materials],
        weights=np.array(weights) / np.sum(weights, axis=1, keepdims=True),
        bones=[name.lower() for name in names],
        parents=[names.index(bone.parent.name) if bone.parent else -1 for bone in bones],
        heads=np.array([armature.matrix_world @ bone.head_local for bone in bones]),
        joint_bones=bones_of(list(joints), names),
    )


def _import_armature(path: Path) -> bpy.types.Object:
    bpy.ops.wm.read_factory_settings(use_empty=True)
    bpy.context.scene.render.fps = FPS
    with redirect_stdout(StringIO()):
        if path.suffix == ".bvh":
            bpy.ops.import_anim.bvh(filepath=str(path), use_fps_scale=True)
        else:
            bpy.ops.import_scene.gltf(filepath=str(path), loglevel=40)
    return next(o for o in bpy.data.objects if o.type == "ARMATURE")


def _base_colour(material: bpy.types.Material) -> np.ndarray:
    nodes = material.node_tree.nodes
    image = next((n.image for n in nodes if n.type == "TEX_IMAGE" and n.label == "BASE COLOR"), None)
    if image is None:
        return np.tile(np.array(material.diffuse_color[:3]) ** (1 / 2.2) * 255, (2, 2, 1)).astype(np.uint8)
    pixels = np.empty(len(image.pixels), np.float32)
    image.pixels.foreach_get(pixels)
    return (pixels.reshape(image.size[1], image.size[0], 4)[..., :3] * 255).astype(np.uint8)
