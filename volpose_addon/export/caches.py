"""One clip as Alembic, USD or numbered PLY frames, from the copies in an export's own scene."""

import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import bpy
import numpy as np

from ..core.model.arrays import Floats
from ..core.model.errors import VolPoseError
from ..formats.atomic import atomic_path
from ..formats.output_paths import folder_beside
from ..formats.scans.ply_frames import write_mesh_frames
from ..formats.video.video_writing import read_pictures
from ..scene import attributes
from ..scene.character import keyframes
from ..scene.context import select_only
from ..scene.materials import Palette
from ..scene.mesh_extraction import read_meshes
from ..scene.triangles import triangle_slots
from ..scene.units import scene_fps, set_rate
from ..scene.versions import usd_keeping_textures
from . import export_scene
from .fbx_materials import simplify_materials
from .materials import copy_materials
from .sampling import Clip

CACHES = ("abc", "usd", "ply")


def write_caches(
    paths: Mapping[str, Path],
    armature: bpy.types.Object,
    meshes: Mapping[str, bpy.types.Object],
    clip: Clip,
    unlit: Sequence[bpy.types.Material],
) -> None:
    """`meshes` gives the copy of each mesh of the clip. The scene is left at rest."""
    if not paths.keys() & CACHES:
        return
    copies = list(meshes.values())
    with _animated(armature, meshes, clip):
        if "abc" in paths:
            select_only(copies, copies[0])
            _alembic(paths["abc"], clip.length)
        if "usd" in paths:
            select_only([armature, *copies], armature)
            _usd(paths["usd"], copies, unlit)
        if "ply" in paths:
            look = read_meshes(copies, Palette(for_baking=True).paint)
            numbers = range(clip.first, clip.first + clip.length)
            pictures = read_pictures(clip.video, clip.pictures) if clip.video else None
            write_mesh_frames(paths["ply"], look, numbers, clip.fps, _frames(copies, clip.length), pictures)


@contextmanager
def _animated(armature: bpy.types.Object, meshes: Mapping[str, bpy.types.Object], clip: Clip) -> Iterator[None]:
    scene, frames = bpy.context.scene, np.arange(clip.length)
    rate, shapes = scene_fps(scene), {name: meshes[name].data.shape_keys for name in clip.weights.keys() & meshes}
    set_rate(scene, clip.fps)
    scene.frame_start, scene.frame_end = 0, clip.length - 1
    moves = keyframes.relative(armature, clip.moves)
    keyframes.write_action(armature, clip.name, keyframes.channels_of(armature, frames, moves))
    for name, keys in shapes.items():
        paths_of = {block.name: block.path_from_id("value") for block in keys.key_blocks}
        tables = {
            (paths_of[key], "Shape Keys"): np.column_stack([frames, v])
            for key, v in clip.weights[name].items()
            if key in paths_of
        }
        keyframes.write_action(keys, clip.name, tables)
    scene.frame_set(0)
    yield
    armature.animation_data_clear()
    keyframes.clear_pose(armature)
    for keys in shapes.values():
        keys.animation_data_clear()
        keys.key_blocks.foreach_set("value", np.zeros(len(keys.key_blocks), np.float32))
    set_rate(scene, rate)
    bpy.context.view_layer.update()


@contextmanager
def _exported(path: Path, is_built_in: bool) -> Iterator[Path]:
    """Where an exporter writes. The folder beside that file is delivered with it."""
    if not is_built_in:
        raise VolPoseError(f"This Blender was built without {path.suffix} files; use the one from blender.org.")
    with TemporaryDirectory() as folder:
        folder_beside(scratch := Path(folder, path.name)).mkdir()
        try:
            yield scratch
        except RuntimeError as error:
            raise VolPoseError(f"Blender cannot export {path.name}; check that the disk has room.") from error
        for file in (*folder_beside(scratch).iterdir(), scratch):
            target = path.parent / file.relative_to(folder)
            if file != scratch:
                target.parent.mkdir(exist_ok=True)
            with atomic_path(target) as temporary:
                shutil.copyfile(file, temporary)


def _alembic(path: Path, length: int) -> None:
    with _exported(path, bpy.app.build_options.alembic) as scratch:
        bpy.ops.wm.alembic_export(
            filepath=str(scratch),
            start=0,
            end=length - 1,
            selected=True,
            flatten=True,
            normals=False,  # of every corner on every frame, they would make the file seven times as large
            vcolors=True,
            orcos=False,
            face_sets=True,
            export_custom_properties=False,
            init_scene_frame_range=False,
        )


def _usd(path: Path, meshes: Sequence[bpy.types.Object], unlit: Sequence[bpy.types.Material]) -> None:
    """With a skeleton and blend shapes. Its preview surface holds as little as an FBX's material does."""
    slots = [(slot, slot.material) for mesh in meshes for slot in mesh.material_slots]
    with _exported(path, bpy.app.build_options.usd) as scratch, ExitStack() as renamed:
        for mesh in meshes:  # of faces that all have one material, the exporter gives them the first slot's
            if len(used := np.unique(triangle_slots(mesh.data))) == 1 and used[0]:
                mesh.material_slots[0].material = mesh.material_slots[int(used[0])].material
        glowing, copies = {material.name for material in unlit}, copy_materials(meshes)
        simplify_materials(copies, [each for each, name in copies.items() if name in glowing], folder_beside(scratch))
        for material, name in copies.items():
            renamed.enter_context(export_scene.named(material, name))
        bpy.ops.wm.usd_export(
            filepath=str(scratch),
            selected_objects_only=True,
            export_animation=True,
            export_custom_properties=False,
            convert_world_material=False,
            **usd_keeping_textures(),
        )
        for material in copies:
            material.name = "VolPose USD"
    for slot, material in slots:
        slot.material = material


def _frames(meshes: Sequence[bpy.types.Object], length: int) -> Iterator[Floats]:
    """Their own vertices, so without any modifier but the armature."""
    others = [each for mesh in meshes for each in mesh.modifiers if each.type != "ARMATURE" and each.show_viewport]
    for modifier in others:
        modifier.show_viewport = False
    for frame in range(length):
        bpy.context.scene.frame_set(frame)
        graph = bpy.context.evaluated_depsgraph_get()
        yield np.concatenate([attributes.positions(mesh.evaluated_get(graph).data) for mesh in meshes])
    for modifier in others:
        modifier.show_viewport = True
