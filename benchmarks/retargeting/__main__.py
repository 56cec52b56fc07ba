"""Every clip in DATA/motion, and copies of each in other conventions, on liam, a child and a stylised figure.

python -m benchmarks.retargeting FOLDER --data DATA [--only accuracy,speed,rigs] [--seed N] [--worst N]

FOLDER keeps the actors and the copies for the next run. The truth is what Blender's own importers read.
"""

import argparse
import subprocess
import sys
import time
from collections import defaultdict
from contextlib import redirect_stdout
from dataclasses import replace
from io import StringIO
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
from volpose_addon.export.blend_file import open_actor
from volpose_addon.scene.builders.retargeted import add_takes, character_body
from volpose_addon.scene.importer_process import clips_with_blender
from volpose_addon.scene.retargeting.armature_clips import world_matrices
from volpose_addon.scene.retargeting.own_armature import OwnArmature
from volpose_addon.scene.units import set_rate
from volpose_addon.scene.versions import assign_action
from volpose_addon.workflows.retarget import read_clips, retarget_clip

from ..cases.loading import load_character
from ..tables import markdown
from . import measures
from .copies import COPIES, FAMILIES, write_copy

CHILD, STYLISED = ("valid_asian_m_1_casual.glb", 1.1), "stylised/m2m_zombie.glb"
Y_UP = np.array([[1.0, 0, 0], [0, 0, -1], [0, 1, 0]])
COMMAND = [sys.executable, "-m", "volpose_addon"]


def make_actors(folder: Path, data: Path) -> dict[str, Path]:
    scans = {"liam": data / "scans/liam/liam_0120.obj", "child": folder / "child.obj"}
    scans["stylised"] = data / "characters" / STYLISED
    if not scans["child"].exists():
        child = load_character(data / "characters" / CHILD[0]).as_child(CHILD[1])
        rows = [f"v {x} {y} {z}" for x, y, z in child.vertices] + [f"f {a} {b} {c}" for a, b, c in child.faces + 1]
        scans["child"].write_text("\n".join(rows) + "\n")
    for scan in (scan for scan in scans.values() if not (folder / f"{scan.stem}.blend").exists()):
        subprocess.run([*COMMAND, "rig", scan, "--out", folder, "--format", "blend", "--twist-bones"], check=True)
    return {name: folder / f"{scan.stem}.blend" for name, scan in scans.items()}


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
        "legs, no lock": measures.degrees_apart(truth, free, [*measures.LEGS["left"], *measures.LEGS["right"]]),
        "locked legs": np.concatenate([legs[side][~measures.unlocked(held[side], raw.fps)] for side in legs]),
        "slide": measures.slides(truth, result, raw.fps),
        "slide, no lock": measures.slides(truth, free, raw.fps),
        "off floor": measures.hovering(truth, result, standing, raw.fps),
    }


def accuracy(actors: dict[str, Path], folder: Path, data: Path, seed: int, worst: int) -> None:
    bodies = {name: character_body(open_actor(path)) for name, path in actors.items()}
    groups: dict[str, dict[str, list]] = defaultdict(lambda: defaultdict(list))
    cases: dict[str, list] = defaultdict(list)
    for path in sorted((data / "motion").iterdir()):
        truths, copies = truth_and_copies(path, folder, seed)
        truths = dict(zip(truths, measures.with_floor(list(truths.values())), strict=True))
        for label, clip, (actor, body) in ((k, c, b) for k, own in copies.items() for c in own for b in bodies.items()):
            for measure, values in scores(truths[clip.name], clip, body).items():
                for group in (actor, label):
                    groups[group][measure].append(values)
                cases[measure].append((values.max(initial=0), clip.name, label, actor))
    rows = {}
    for group in sorted(groups, key=lambda group: group not in bodies):
        pooled = {measure: np.concatenate(values) for measure, values in groups[group].items()}
        rows[group] = {measure: values.max() for measure, values in pooled.items()}
        rows[group] |= {f"{name}, median": np.median(pooled[name]) for name in ("locked legs", "off floor")}
        rows[group] |= {f"{name}, 95%": np.quantile(pooled[name], 0.95) for name in ("locked legs", "off floor")}
    print(markdown("Worst frame; degrees and mm", rows, 2))
    for measure, own in cases.items() if worst else ():
        print(measure, *(f"{value:.2f} {' / '.join(case)}" for value, *case in sorted(own)[::-1][:worst]), sep="\n  ")


def speed(actor: Path, folder: Path, data: Path) -> None:
    """The first rows are processor time; the command's is the wall clock's."""
    rows = {}
    with_fingers = read_clips(data / "motion/clips.glb", clips_with_blender)[0]
    (long,) = read_clips(data / "motion/cmu_01_01.bvh", clips_with_blender)
    character = open_actor(actor)
    for label, clip in {"31 bones": long, "53 bones": with_fingers}.items():
        clip, start = replace(clip, frames=clip.frames[np.arange(1000) % len(clip.frames)]), time.process_time()
        motion = retarget_clip(clip, character_body(character)).motion
        solved = time.process_time()
        add_takes(character, {label: motion}, FOR_CLIPS)
        rows[f"1,000 frames, {label}"] = {"retargeted": solved - start, "and keyed": time.process_time() - start}
    start, out = time.perf_counter(), ["--out", str(folder / "out"), "--format", "glb", "--overwrite"]
    subprocess.run(
        [*COMMAND, "retarget", data / "motion/clips.glb", "--actor", actor, *out], check=True, capture_output=True
    )
    rows["44 clips to one GLB"] = {"command": time.perf_counter() - start}
    print(markdown("Seconds", rows, 2))
    written = {clip.name: clip for clip in read_clips(folder / "out" / f"{actor.stem}.glb", clips_with_blender)}
    sources = read_clips(data / "motion/clips.glb", clips_with_blender)
    both = [
        (truth, _joints(written[c.name]), c.fps)
        for truth, c in zip(measures.with_floor([*map(_joints, sources)]), sources, strict=True)
    ]
    arms = max(measures.degrees_apart(truth, result, measures.ARMS).max() for truth, result, _ in both)
    slide = max(measures.slides(*case).max(initial=0) for case in both)
    print(
        f"In that GLB: {len(written)} clips, arms within {arms:.2f} degrees, planted feet within {slide:.2f} mm a frame"
    )
    horse = [*COMMAND, "retarget", str(data / "not_people/horse.glb"), "--actor", str(actor), *out]
    print(subprocess.run(horse, capture_output=True, text=True).stderr)


def rigs(data: Path) -> None:
    """Each artist's rig: recognised under each family's names and under none, and as the target of a dance."""
    files = sorted((data / "characters").rglob("*.glb"))
    (dance,), agreed, degrees, slides = (
        read_clips(data / "motion/dance.bvh", clips_with_blender),
        defaultdict[str, int](int),
        [],
        [],
    )
    truth = _joints(dance)
    for path in files:
        (skeleton,) = read_clips(path, clips_with_blender)
        joints = {bone: joint for joint, bone in map_bones(skeleton).bones.items()}
        for family, name in (FAMILIES | {"none": None}).items():
            names = tuple(name(joints[b]) if name and b in joints else f"j{b}" for b in range(len(skeleton.bones)))
            try:
                found = {bone: joint for joint, bone in map_bones(replace(skeleton, bones=names)).bones.items()}
            except VolPoseError:
                found = {}
            agreed[family] += found == joints
            if found != joints:
                print(f"{path.stem}, with names: {family}, is mapped differently")
        own = OwnArmature.of(_imported(path))
        raw = retarget_clip(dance, own.body).motion
        for plant in (False, True):
            own.add_action("dance", clean(raw, replace(FOR_CLIPS, plant_feet=plant)))
            heads = _heads(own.armature, own.bones.names(own.skeleton), range(1, len(dance.frames) + 1))
            heads = {joint: places @ own.to_body[:3, :3].T for joint, places in _local(own, heads).items()}
            if plant:
                slides.append(measures.slides(measures.with_floor([truth])[0], heads, dance.fps).max())
            else:
                degrees.append(
                    measures.degrees_apart(
                        truth, heads, [*measures.ARMS, *measures.LEGS["left"], *measures.LEGS["right"]]
                    ).max()
                )
    print(markdown(f"Of {len(files)} rigs", {family: {"mapped alike": count} for family, count in agreed.items()}))
    print(f"As targets: limbs within {max(degrees):.2f} degrees, planted feet within {max(slides):.2f} mm a frame")


def _local(own: OwnArmature, heads: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """On the armature's own axes, but still in metres."""
    return {
        joint: places @ np.array(own.armature.matrix_world.to_quaternion().to_matrix())
        for joint, places in heads.items()
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--only", default="accuracy,speed,rigs")
    parser.add_argument("--seed", type=int, default=1, help="of the copies' bone rolls")
    parser.add_argument("--worst", type=int, default=0, help="list this many of each measure's worst cases")
    given = parser.parse_args()
    given.folder.mkdir(parents=True, exist_ok=True)
    made = make_actors(given.folder, given.data)
    if "accuracy" in given.only:
        accuracy(made, given.folder, given.data, given.seed, given.worst)
    if "speed" in given.only:
        speed(made["liam"], given.folder, given.data)
    if "rigs" in given.only:
        rigs(given.data)
