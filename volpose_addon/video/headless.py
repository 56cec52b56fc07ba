"""`volpose lift`, from its arguments to its results."""

import argparse
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

from ..capture.destinations import writing_in
from ..core.capture.rigid import moved
from ..core.errors import VolPoseError
from ..core.lifting.keypoints import Person
from ..core.motion import Motion
from ..core.placement import Placement
from ..core.sequence.cleaning import clean
from ..core.settings import Settings
from ..core.skeleton import PAPER_JOINTS
from ..formats.bone_lengths import read_bone_lengths
from ..formats.result import write_motion
from ..takes import FROM_BLENDER, Order, Take
from .lifting import Progress, Shot, lift_file


def lift_take(given: argparse.Namespace, settings: Settings, progress: Progress) -> list[str]:
    started, path = time.perf_counter(), given.input
    take = Take(path.resolve().name if path.is_dir() else path.stem, path)
    order = Order(settings, given.out, given.format, given.overwrite)
    paths = order.paths(take)
    for source in filter(None, (given.camera, given.bones)):
        if source.resolve() in (target.resolve() for target in paths.values()):
            raise VolPoseError(f"The result would replace {source}; choose another --out.")
    order.refuse_existing(take)
    actor = None
    if given.actor:
        from ..scene.sequence.actions import skeleton_of
        from ..scene.sequence.document import open_actor

        actor = open_actor(given.actor)
    person = Person(actor and skeleton_of(actor), read_bone_lengths(given.bones) if given.bones else {}, given.height)
    shot = lift_file(path, given.camera, person, settings.method, given.fps, given.frames, given.sequence, progress)
    progress(1.0, "Writing")
    with writing_in(given.out):
        if from_blender := {kind: target for kind, target in paths.items() if kind in FROM_BLENDER}:
            from ..scene.video.document import save_shot

            save_shot(from_blender, shot, actor, settings)
        if "json" in paths:
            write_json(paths["json"], shot, settings)
    first, *notes = shot.lines
    heading = f"{take.name}: {first} ({time.perf_counter() - started:.1f} s)"
    return [heading, *(f"  {line}" for line in (*notes, order.written(take)))]


def write_json(path: Path, shot: Shot, settings: Settings) -> None:
    """In the first frame's camera. The geometric method's joints are the paper's own, without clean-up."""
    lifted, to_camera = shot.lifted, shot.lifted.to_camera
    more: dict[str, object] = {
        "up": "-y",
        "K": shot.lens.matrix.tolist(),
        "dist": shot.lens.distortion.tolist(),
        "R": to_camera[:3, :3].tolist(),
        "t": to_camera[:3, 3].tolist(),
        "scale_from": lifted.scale_from,
        "doubtful_frames": lifted.doubtful.tolist(),
        "bridged_frames": [{"frame": number, "reason": why} for number, why in lifted.faults.items()],
    }
    if lifted.camera_rotations is not None:
        more["camera_rotations"] = lifted.camera_rotations.tolist()
    if lifted.unknown_camera:
        more["unknown_camera_frames"] = lifted.unknown_camera
    if lifted.paper_joints is None:
        motion = clean(lifted.motion, settings)
    else:
        motion, more["positions"] = _main_joints(lifted.motion), moved(to_camera, lifted.paper_joints).tolist()
    motion = replace(motion, root=moved(to_camera, motion.root), rotations=to_camera[:3, :3] @ motion.rotations)
    write_motion(path, motion, Placement("m", "z", 1.0, np.zeros(3)), settings.method, **more)


def _main_joints(motion: Motion) -> Motion:
    rows = [motion.names.index(name) for name in PAPER_JOINTS]
    rest, tails = motion.rest[rows], motion.rest_tails[rows]
    turns, confidence = motion.rotations[:, rows], motion.confidence[:, rows]
    return replace(motion, names=PAPER_JOINTS, rest=rest, rest_tails=tails, rotations=turns, confidence=confidence)
