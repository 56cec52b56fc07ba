"""Every clip in DATA/motion, and copies of each in other conventions, on any body; and artists' rigs as targets.

The truth is what Blender's own importers read.
"""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import redirect_stdout
from dataclasses import replace
from io import StringIO
from itertools import chain, product
from pathlib import Path

import bpy
import numpy as np

from volpose_addon.core.cleanup.cleanup import clean
from volpose_addon.core.model.errors import VolPoseError
from volpose_addon.core.model.motion import Motion
from volpose_addon.core.model.settings import FOR_CLIPS
from volpose_addon.core.retargeting.body import Body
from volpose_addon.core.retargeting.bone_map import map_bones
from volpose_addon.core.retargeting.clip import Clip
from volpose_addon.scene.importer_process import clips_with_blender
from volpose_addon.scene.retargeting.armature_clips import world_matrices
from volpose_addon.scene.retargeting.own_armature import OwnArmature
from volpose_addon.scene.units import set_rate
from volpose_addon.scene.versions import assign_action
from volpose_addon.workflows.retarget import read_clips, retarget_clip

from ..cases.loading import load_character
from . import measures
from .copies import COPIES, FAMILIES, write_copy

CHILD, STYLISED = ("valid_asian_m_1_casual.glb", 1.1), "stylised/m2m_zombie.glb"
Y_UP = np.array([[1.0, 0, 0], [0, 0, -1], [0, 1, 0]])


def write_cases(folder: Path, data: Path, seed: int) -> None:
    """`child.obj`, and the copies of every clip."""
    child = load_character(data / "characters" / CHILD[0]).as_child(CHILD[1])
    rows = [f"v {x} {y} {z}" for x, y, z in child.vertices] + [f"f {a} {b} {c}" for a, b, c in child.faces + 1]
    (folder / "child.obj").write_text("\n".join(rows) + "\n")
    for path in sorted((data / "motion").iterdir()):
        truth_and_copies(path, folder, seed)


def _imported(path: Path, fps: float = 30) -> bpy.types.Object:
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    set_rate(bpy.context.scene, fps)
    with redirect_stdout(StringIO()):
        if path.suffix == ".bvh":
            bpy.ops.import_anim.bvh(filepath=str(path))
        else:
            bpy.ops.import_scene.gltf(filepath=str(path), loglevel=40, disable_bone_shape=True)
    bpy.data.batch_remove(bpy.data.meshes[:])
    return next(each for each in bpy.data.objects if each.type == "ARMATURE")


def _heads(armature: bpy.types.Object, names: dict[str, str], frames: range) -> dict[str, np.ndarray]:
    heads = world_matrices([armature], frames)[:, 1:, :3, 3].astype(float)
    return {joint: heads[:, row] for joint, name in names.items() if (row := armature.pose.bones.find(name)) >= 0}


def truth_and_copies(path: Path, folder: Path, seed: int) -> tuple[dict[str, dict], dict[str, list[Clip]]]:
    """By clip, its joints as Blender plays them; and by convention, the clips as VolPose reads them."""
    clips, truths = read_clips(path, clips_with_blender), {}
    armature, bones = _imported(path, clips[0].fps), map_bones(clips[0])
    for track in armature.animation_data.nla_tracks:
        track.mute = True
    for clip in clips:
        assign_action(armature, bpy.data.actions[clip.name])
        first = round(bpy.data.actions[clip.name].frame_range[0])
        truths[clip.name] = _heads(armature, bones.names(clip), range(first, first + len(clip.frames)))
    if not (fbx := folder / f"{path.stem}.fbx").exists():
        armature.scale *= 0.01
        options = {"axis_forward": "X", "axis_up": "Z", "primary_bone_axis": "X", "secondary_bone_axis": "-Y"}
        with redirect_stdout(StringIO()):
            bpy.ops.export_scene.fbx(
                filepath=str(fbx), bake_anim_use_nla_strips=False, bake_anim_simplify_factor=0, **options
            )
    copies = {"As they are": clips, "FBX from Blender, other axes and rolls": read_clips(fbx, clips_with_blender)}
    for number, (label, convention) in enumerate(COPIES.items()):
        (own := folder / f"copy_{seed}_{number}").mkdir(exist_ok=True)
        for clip in (clip for clip in clips if not (own / f"{clip.name}.bvh").exists()):
            write_copy(own / f"{clip.name}.bvh", clip, bones.bones, convention, seed)
        copies[label] = [read_clips(own / f"{clip.name}.bvh", clips_with_blender)[0] for clip in clips]
    return truths, copies


def _places(motion: Motion) -> dict[str, np.ndarray]:
    return dict(zip(motion.names, motion.positions.swapaxes(0, 1), strict=True))


def _joints(clip: Clip) -> dict[str, np.ndarray]:
    """Of a clip with Y up."""
    return {joint: clip.frames.positions[:, bone] @ Y_UP.T for joint, bone in map_bones(clip).bones.items()}


def scores(truth: measures.Places, clip: Clip, body: Body) -> dict[str, np.ndarray]:
    raw = retarget_clip(clip, body).motion
    result, free = (_places(clean(raw, replace(FOR_CLIPS, plant_feet=plant))) for plant in (True, False))
    assert raw.footholds is not None
    legs = {side: measures.degrees_apart(truth, result, segments) for side, segments in measures.LEGS.items()}
    held = {side: ~np.isnan(raw.footholds[:, raw.names.index(f"{side}_ankle"), 0]) for side in legs}
    standing = dict(zip(raw.names, raw.rest[:, 2] - body.floor, strict=True))
    return {
        "arms": measures.degrees_apart(truth, result, measures.ARMS),
        "free legs": np.concatenate([legs[side][measures.unlocked(held[side], raw.fps)] for side in legs]),
        "locked legs": np.concatenate([legs[side][~measures.unlocked(held[side], raw.fps)] for side in legs]),
        "slide": measures.slides(truth, result, raw.fps),
        "slide, no lock": measures.slides(truth, free, raw.fps),
        "off floor": measures.hovering(truth, result, standing, raw.fps),
    }


def pooled_scores(
    bodies: dict[str, Body], files: Sequence[Path], folder: Path, seed: int
) -> dict[str, dict[str, np.ndarray]]:
    """By body and by measure, the values of every frame of every form of the files' clips."""
    pools: dict[str, dict[str, list]] = {name: defaultdict(list) for name in bodies}
    for path in files:
        truths, copies = truth_and_copies(path, folder, seed)
        truths = dict(zip(truths, measures.with_floor(list(truths.values())), strict=True))
        for clip, (name, body) in product(chain(*copies.values()), bodies.items()):
            for measure, values in scores(truths[clip.name], clip, body).items():
                pools[name][measure].append(values)
    return {name: {measure: np.concatenate(values) for measure, values in own.items()} for name, own in pools.items()}


def mapped_alike(path: Path) -> dict[str, bool]:
    """Whether an artist's rig is recognised as it is by its own names, under each family's and under none."""
    (skeleton,), alike = read_clips(path, clips_with_blender), {}
    joints = {bone: joint for joint, bone in map_bones(skeleton).bones.items()}
    for family, name in (FAMILIES | {"none": None}).items():
        names = tuple(name(joints[b]) if name and b in joints else f"j{b}" for b in range(len(skeleton.bones)))
        try:
            found = {bone: joint for joint, bone in map_bones(replace(skeleton, bones=names)).bones.items()}
        except VolPoseError:
            found = {}
        alike[family] = found == joints
    return alike


def as_target(path: Path, clip: Clip) -> tuple[float, float]:
    """On an artist's rig: the limbs' worst degrees without the foot lock, and the worst slide in mm with it."""
    own, truth, played = OwnArmature.of(_imported(path)), _joints(clip), []
    raw = retarget_clip(clip, own.body).motion
    for plant in (False, True):
        own.add_action("clip", clean(raw, replace(FOR_CLIPS, plant_feet=plant)))
        heads = _heads(own.armature, own.bones.names(own.skeleton), range(1, len(clip.frames) + 1))
        played.append({joint: places @ own.to_body[:3, :3].T for joint, places in _local(own, heads).items()})
    limbs = [*measures.ARMS, *measures.LEGS["left"], *measures.LEGS["right"]]
    slides = measures.slides(measures.with_floor([truth])[0], played[1], clip.fps)
    return measures.degrees_apart(truth, played[0], limbs).max(), slides.max()


def _local(own: OwnArmature, heads: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """On the armature's own axes, but still in metres."""
    return {
        joint: places @ np.array(own.armature.matrix_world.to_quaternion().to_matrix())
        for joint, places in heads.items()
    }
