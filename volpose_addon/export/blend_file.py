"""The .blend of one take, for the command line, where the open file is ours to replace."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import bpy
import numpy as np
from mathutils import Matrix

from ..core.geometry.transforms import moved
from ..core.model.arrays import Floats
from ..core.model.errors import VolPoseError, naming
from ..core.model.placement import IN_METRES
from ..core.model.surface import Surface
from ..formats.atomic import atomic_path
from ..formats.takes.take_record import TakeRecord
from ..scene import characters, stored_data
from ..scene.animated_objects import fit_scene
from ..scene.armature import add_rig
from ..scene.builders.character import build_character
from ..scene.builders.take import add_take, new_character, other_frames, source_in_scene
from ..scene.character.skin_build import run_here
from ..scene.character.storage import stored_motion
from ..scene.importer_process import rehearse
from ..scene.importing import add_upright, transform
from ..scene.markers import set_markers
from ..scene.mesh_extraction import read_surface
from ..scene.sequence import takes
from ..scene.sequence.playback import add_capture
from ..scene.sequence.sound import add_sound
from ..scene.units import set_rate
from ..scene.viewport import frame, show_camera, show_colours
from ..workflows.result import Result
from .character import export_character
from .document import MESHED, Document
from .export_scene import ask_for
from .performance import capture_performance, make_videos_relative
from .preview import facing

if TYPE_CHECKING:
    from ..workflows.lift import Shot


def start_document() -> None:
    if not bpy.app.background:
        raise VolPoseError("The command line would replace the open file; start Blender with -b, or use the panel.")
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    stored_data.register()


def linked_files() -> list[Path]:
    """Those that the open file's data comes from."""
    return [Path(name) for name in bpy.utils.blend_paths(absolute=True, packed=True)]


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
    found = [each for each in layer.objects if characters.is_character(each)]
    if not found:
        raise VolPoseError(f"{path.name} holds no VolPose character; give --actor a .blend that `volpose rig` wrote.")
    if (actor := found[0] if len(found) == 1 else characters.character_of(layer.objects.active)) is None:
        raise VolPoseError(f"{path.name} holds several characters; save it with the actor's armature active.")
    return actor


def write_document(
    paths: Mapping[str, Path], result: "Result | Shot", document: Document
) -> tuple[bpy.types.Object, list[str]]:
    """The input, upright and in metres, with its character. That is returned, with the notes on its skin."""
    notes = document.imported.notes if document.imported else []
    if document.actor is None and document.imported is None:
        start_document()
    if isinstance(result, Result) and (document.performing or ("blend" not in paths and paths.keys() & MESHED)):
        # Only a .blend without a performance can hold a cloud, so weighting its points would be wasted.
        result = replace(result, settings=replace(result.settings, mesh_clouds=True))
    if actor := _actor(document.actor) if document.actor else None:
        ask_for(actor, document.settings)
    if not isinstance(result, Result):
        from ..scene.builders.shot import add_shot, look_through

        character, camera = add_shot(document.name, result, actor, document.settings)
        look_through(bpy.context.scene, camera, result)
        audio = result.footage.audio if result.footage else None
    else:
        character = _add_take(result, document, actor) if result.run else _add_scan(result, document)
        audio = result.source.audio
    if document.performing and (take := takes.playing(character)):
        notes += capture_performance(take, document.settings, audio, document.performing)
    if "blend" in paths and (take := takes.playing(character)):
        notes += add_sound(audio, [take, *takes.scans_of(take)])
    write_character(paths, character, through_camera=not isinstance(result, Result))
    return character, [*([] if actor else characters.notes_of(character)), *notes]


def skin_at_rest(character: bpy.types.Object) -> Surface:
    """In the character's own space."""
    armature = characters.deformer(character)
    shown, armature.data.pose_position = armature.data.pose_position, "REST"
    surface = read_surface(characters.skins_of(character))
    armature.data.pose_position = shown
    return replace(surface, points=moved(np.linalg.inv(armature.matrix_world), surface.points))


def _placed(result: Result, document: Document, to_world: Floats) -> list[bpy.types.Object]:
    placement, imported = result.raw.estimate.placement, document.imported
    if imported:
        transform(imported.objects, Matrix(to_world @ placement.matrix @ imported.to_file))
        scans = imported.scans
    elif document.path and result.run:
        scans = [add_capture(document.path, result.source, to_world @ placement.matrix, document.is_alone)]
    else:
        scans = [add_upright(document.name, result.surface, placement, file=document.path)]
    for scan in scans:
        scan.volpose.unit, scan.volpose.up = placement.unit, placement.up
    return scans


def _add_scan(result: Result, document: Document) -> bpy.types.Object:
    scans, settings = _placed(result, document, np.eye(4)), replace(result.settings, unit="m", up="z")
    to_metres, markers = result.raw.estimate.placement.to_metres, result.raw.estimate.corrections.markers
    set_markers(scans, {name: tuple(to_metres(np.array(place))) for name, place in markers.items()})
    rig = add_rig(document.name, scans, replace(result.raw.estimate, placement=IN_METRES, settings=settings))
    return build_character(document.name, scans, result.raw.motion, 0, result.raw.estimate.proxy, settings, rig=rig)


def _add_take(result: Result, document: Document, actor: bpy.types.Object | None) -> bpy.types.Object:
    track, run, to_world = result.raw, result.run, np.array(actor.matrix_world) if actor else np.eye(4)
    assert run is not None
    fit_scene(bpy.context.scene, run.span, track.motion.fps)
    scans = _placed(result, document, to_world)
    if document.imported:
        run = replace(run, to_tracker=np.linalg.inv(to_world @ track.estimate.placement.matrix))
    run = replace(run, signature=source_in_scene(scans, run.span)[0].signature())
    others = [] if actor else other_frames(scans, track, np.eye(4))
    character = actor or run_here(new_character(document.name, scans, track, np.eye(4), result.settings, others))
    add_take(document.name, character, scans, TakeRecord.of(track, run), result.settings)
    return character


def write_character(paths: Mapping[str, Path], character: bpy.types.Object, through_camera: bool) -> None:
    """Each format that needs Blender and has a path. The scene takes the motion's rate and range."""
    scene, motion = bpy.context.scene, stored_motion(character)
    set_rate(scene, motion.fps)
    if len(motion.frames) > 1:
        scene.frame_start, scene.frame_end = motion.frames[[0, -1]].tolist()
    scene.frame_set(int(motion.frames[0]))
    for image in bpy.data.images:
        if image.source == "FILE" and not image.packed_file and Path(bpy.path.abspath(image.filepath)).is_file():
            image.pack()
    export_character(character, {kind: path for kind, path in paths.items() if kind != "blend"})
    if "blend" in paths:
        front = facing(motion.at(0))
        _aim_viewports(characters.skins_of(character), float(np.arctan2(front[0], -front[1])))
        show_camera(bpy.data.screens if through_camera else ())
        make_videos_relative(paths["blend"])
        _save(paths["blend"])


def _save(path: Path) -> None:
    with atomic_path(path) as temporary:
        try:
            bpy.ops.wm.save_as_mainfile(filepath=str(temporary.absolute()), copy=True, compress=False)
        except RuntimeError as error:
            raise VolPoseError(f"Blender cannot write {path}; check that the disk has room.") from error


def _aim_viewports(scans: Sequence[bpy.types.Object], yaw: float) -> None:
    for screen in bpy.data.screens:
        for area in screen.areas:
            if area.type == "VIEW_3D":
                frame(area.spaces.active, scans, yaw)
                show_colours(area.spaces.active, scans)
