"""A rigged mesh, driven to other poses, beside the artist's skin.

Each bone of the result turns as the true bone does from the scanned pose to another, about the true pelvis.
Errors are mean distances over vertices and poses, in millimetres:
    volpose       the character in the .blend
    automatic     Blender's automatic weights on the same bones; a vertex that gets none follows the pelvis
    welded        the same, after merging the vertices that UV seams split
    true weights  the artist's weights on VolPose's bones, which leaves the error of the joints
    true joints   VolPose's weights on the artist's bones, which leaves the error of the weights
"""

import json
from dataclasses import replace
from pathlib import Path

import bpy
import numpy as np
from scipy.spatial import KDTree

from volpose_addon.core.geometry.graphs import weld_vertices
from volpose_addon.core.model.placement import Placement
from volpose_addon.core.model.skeleton import Joints
from volpose_addon.core.model.surface import Surface
from volpose_addon.scene import characters
from volpose_addon.scene.character.skinning import scanned_surface
from volpose_addon.scene.character.storage import stored_bound
from volpose_addon.scene.character.vertex_groups import group_names, read_groups
from volpose_addon.scene.context import editing, select_only
from volpose_addon.scene.objects import add_scan

from .cases.joints import JOINTS
from .reposing import Skinned, other_poses, true_skin


def automatic_weights(points: np.ndarray, faces: np.ndarray, joints: Joints) -> np.ndarray:
    """(points, joints), from Blender's bone heat."""
    mesh = add_scan("peer", Surface(points, None, faces))
    armature = bpy.data.objects.new("peer", bpy.data.armatures.new("peer"))
    bpy.context.collection.objects.link(armature)
    bpy.context.view_layer.update()
    with editing(armature) as bones:
        for name, head, tail, parent in zip(joints.names, joints.positions, joints.tails, joints.parents, strict=True):
            bone = bones.new(name)
            bone.head, bone.tail, bone.parent = head, tail, bones[joints.names[parent]] if parent >= 0 else None
    select_only([mesh, armature], armature)
    bpy.ops.object.parent_set(type="ARMATURE_AUTO")
    weights = read_groups(mesh, joints.names).toarray()
    weights[weights.sum(axis=1) == 0, 0] = 1
    return weights / weights.sum(axis=1, keepdims=True)


def errors(blend: Path, truth: dict[str, np.ndarray], data: Path) -> dict[str, float]:
    true, source = true_skin(truth, data)
    poses = list(other_poses(true, source, data, np.random.default_rng(0)))
    bpy.ops.wm.open_mainfile(filepath=str(blend))
    character = next(o for o in bpy.data.objects if characters.is_character(o))
    joints, skins = stored_bound(character).joints, characters.skins_of(character)
    result = json.loads(blend.with_suffix(".json").read_text())
    upright = Placement("m", result["up"], 1.0, np.zeros(3)).rotation
    scale = truth["mm_per_unit"] / 1000 / result["metres_per_unit"]
    points = true.vertices @ upright.T / scale
    weights = np.vstack([read_groups(skin, group_names(character, joints.names)).toarray() for skin in skins])
    weights = weights[KDTree(scanned_surface(skins).points).query(points)[1]]
    heads, turns = joints.positions @ upright * scale, upright.T @ joints.rotations
    ours, twins = Skinned(true.vertices, weights, joints.names, joints.parents, heads, turns), weld_vertices(points)
    used, merged = np.unique(twins, return_inverse=True)
    weights_by = {"automatic": automatic_weights(points, truth["faces"], joints)}
    weights_by["welded"] = automatic_weights(points[used], merged[truth["faces"]], joints)[merged]
    hypotheses = {"volpose": ours} | {name: replace(ours, weights=table) for name, table in weights_by.items()}
    if set(JOINTS) <= set(joints.names):
        same = np.array(JOINTS)[:, None] == np.array(joints.names)
        hypotheses["true weights"] = replace(ours, weights=true.weights @ same)
        hypotheses["true joints"] = replace(ours, heads=np.where(same.any(axis=0)[:, None], same.T @ true.heads, heads))
    wanted = np.array([true.driven(pose, true.heads[0]) for pose in poses])
    return {
        name: 1000 * np.linalg.norm([skin.driven(pose, true.heads[0]) for pose in poses] - wanted, axis=2).mean()
        for name, skin in hypotheses.items()
    }
