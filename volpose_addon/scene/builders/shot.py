"""A lifted motion as a take: on a character that is rigged already, or on a new mannequin."""

from dataclasses import replace

import bpy
import numpy as np

from ...core.geometry.transforms import moved
from ...core.lifting.mannequin import mannequin
from ...core.model.arrays import Floats
from ...core.model.motion import Motion
from ...core.model.settings import Settings
from ...formats.takes.take_record import Run, TakeRecord
from ...workflows.lift import Shot
from ..animated_objects import fit_scene
from ..capture.rig import from_metres
from ..context import all_or_nothing, set_mode
from ..objects import add_scan
from ..video.cameras import add_camera, key_rotations
from .character import build_character
from .take import add_take, without_actions


def add_shot(
    name: str, shot: Shot, actor: bpy.types.Object | None, settings: Settings, in_the_scene: bool = False
) -> tuple[bpy.types.Object, bpy.types.Object]:
    """The character and a new camera. An actor moves from where it stands, unless the shot is `in_the_scene`."""
    motion, to_world = shot.lifted.motion, np.linalg.inv(shot.lifted.to_camera)
    scene_metres = np.array(from_metres(bpy.context.scene))
    with all_or_nothing():
        set_mode("OBJECT")
        character = actor or _new_character(name, motion, scene_metres, settings)
        to_rig = np.linalg.inv(np.array(character.matrix_world)) @ scene_metres
        if in_the_scene and np.allclose(to_rig[:3, :3] @ to_rig[:3, :3].T, np.eye(3), atol=1e-3):
            motion = replace(motion, root=moved(to_rig, motion.root), rotations=to_rig[:3, :3] @ motion.rotations)
            to_world = to_rig @ to_world
        camera = add_camera(f"{name} Camera", shot.lens, np.array(character.matrix_world) @ to_world, shot.footage)
        bpy.context.collection.objects.link(camera)
        if shot.lifted.camera_rotations is not None:
            key_rotations(camera, motion.frames, shot.lifted.camera_rotations)
        count, span = len(motion.frames), (int(motion.frames[0]), int(motion.frames[-1]))
        run = Run(span, settings, np.eye(4), actor is not None, done=True)
        record = TakeRecord(
            motion, np.full(count, np.nan), shot.lifted.faults, {}, np.eye(4), (run,), np.zeros(count, int)
        )
        add_take(name, character, [], record, settings)
    return character, camera


def _new_character(name: str, motion: Motion, scene_metres: Floats, settings: Settings) -> bpy.types.Object:
    surface, still, proxy = mannequin(motion)
    body = add_scan(name, replace(surface, points=moved(scene_metres, surface.points)))
    bpy.context.view_layer.update()
    character = build_character(name, [body], still, 0, proxy, settings, np.linalg.inv(scene_metres))
    bpy.data.batch_remove([body, body.data])
    return without_actions(character)


def look_through(scene: bpy.types.Scene, camera: bpy.types.Object, shot: Shot) -> None:
    """The scene takes the footage's camera, size, rate and frames, so that the character lines up with it."""
    motion, render = shot.lifted.motion, scene.render
    fit_scene(scene, (int(motion.frames[0]), int(motion.frames[-1])), motion.fps)
    scene.camera, render.resolution_x, render.resolution_y = camera, shot.lens.width, shot.lens.height
    stretch = shot.lens.matrix[0, 0] / shot.lens.matrix[1, 1]
    render.pixel_aspect_x, render.pixel_aspect_y = max(1 / stretch, 1), max(stretch, 1)
