"""The .blend of one take, for the command line, where the open file is ours to replace."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import bpy
import numpy as np

from .. import registration
from ..core.errors import VolPoseError
from ..core.estimate import Estimate
from ..core.motion import Motion
from ..core.placement import Placement
from ..core.skin.guide import body_guide
from ..core.surface import Surface
from ..formats.atomic import atomic_path
from ..preview import facing
from .armature import add_rig
from .character import links
from .character.building import build_character
from .character.exporting import export_character
from .character.memory import stored_motion
from .importing import Imported, add_upright
from .timeline import set_rate
from .viewport import frame, show_camera, show_colours


def start_document() -> None:
    if not bpy.app.background:
        raise VolPoseError("The command line would replace the open file; start Blender with -b, or use the panel.")
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    if not registration.is_registered():
        registration.register()


def linked_files() -> list[Path]:
    """Those that the open file's data comes from."""
    return [Path(name) for name in bpy.utils.blend_paths(absolute=True, packed=True)]


def save_document(
    paths: Mapping[str, Path], surface: Surface, imported: Imported | None, estimate: Estimate
) -> list[str]:
    """One scan, upright in metres, as a character. `imported` is what the open file already holds of it."""
    name = next(iter(paths.values())).stem
    placement = estimate.placement
    notes = imported.notes if imported else []
    if imported is None:
        start_document()
        scans = [add_upright(name, surface, placement)]
    else:
        imported.place(placement)
        scans = imported.scans
    for scan in scans:
        scan.volpose.unit, scan.volpose.up = placement.unit, placement.up
    upright = Placement("m", "z", 1.0, np.zeros(3))
    settings = replace(estimate.settings, unit="m", up="z")
    rig = add_rig(name, scans, replace(estimate, placement=upright, settings=settings))
    guide = body_guide(estimate.body) if estimate.body else None
    character = build_character(name, scans, Motion.still(estimate.joints), 0, guide, settings, rig=rig)
    write_character(paths, character)
    return [*links.notes_of(character), *notes]


def write_character(paths: Mapping[str, Path], character: bpy.types.Object, through_camera: bool = False) -> None:
    """Each of "blend", "glb", "fbx" and "bvh" that has a path. The scene takes the motion's rate and range."""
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
        _aim_viewports(links.skins_of(character), float(np.arctan2(front[0], -front[1])))
        show_camera(bpy.data.screens if through_camera else ())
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
