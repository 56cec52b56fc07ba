"""The .blend and the exports of one sequence, for the command line."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

import bpy
import numpy as np
from mathutils import Matrix

from ...core.errors import VolPoseError
from ...reporting import naming
from ...sequences.record import Record, Run
from ..character import links
from ..document import start_document, write_character
from ..importer_process import rehearse
from ..importing import transform
from .adopting import add_take, new_character, source_in_scene
from .frames import fit_scene
from .streaming import add_capture

if TYPE_CHECKING:
    from ...sequences.headless import Tracked


def open_actor(path: Path) -> bpy.types.Object:
    """Its one character, or the active one of several."""
    with naming(path.name):
        rehearse(path)
    start_document()
    try:
        bpy.ops.wm.open_mainfile(filepath=str(path.absolute()), use_scripts=False)
    except RuntimeError as error:
        raise VolPoseError(f"{path} cannot be opened as a .blend; check the path given to --actor.") from error
    return _actor(path)


def _actor(path: Path) -> bpy.types.Object:
    layer = bpy.context.view_layer
    characters = [each for each in layer.objects if links.is_character(each)]
    if not characters:
        raise VolPoseError(f"{path.name} holds no VolPose character; give --actor a .blend that `volpose rig` wrote.")
    if (actor := characters[0] if len(characters) == 1 else links.character_of(layer.objects.active)) is None:
        raise VolPoseError(f"{path.name} holds several characters; save it with the actor's armature active.")
    return actor


def save_take(paths: Mapping[str, Path], tracked: "Tracked", actor: Path | None) -> list[str]:
    """The frames, upright and in metres, with the character that follows them. An actor's file is open already."""
    name = next(iter(paths.values())).stem
    track, numbers = tracked.track, tracked.source.numbers
    span, placement = (numbers[0], numbers[-1]), track.estimate.placement
    if actor is None and tracked.imported is None:
        start_document()
    character = _actor(actor) if actor else None
    to_world = np.array(character.matrix_world) if character else np.eye(4)
    fit_scene(bpy.context.scene, span, track.motion.fps)
    if tracked.imported is None:
        scans = [add_capture(tracked.path, tracked.source, to_world @ placement.matrix, tracked.is_alone)]
        to_tracker = np.eye(4)
    else:
        transform(tracked.imported.objects, Matrix(to_world @ placement.matrix @ tracked.imported.to_file))
        scans, to_tracker = tracked.imported.scans, np.linalg.inv(to_world @ placement.matrix)
    for scan in scans:
        scan.volpose.unit, scan.volpose.up = placement.unit, placement.up
    signature = source_in_scene(scans, span)[0].signature()
    run = Run(span, tracked.settings, to_tracker, actor is not None, signature, tracked.state, done=True)
    character = character or new_character(name, scans, track, np.eye(4), tracked.settings)
    add_take(name, character, scans, Record.of(track, run), tracked.settings)
    write_character(paths, character)
    return [] if actor else links.notes_of(character)
