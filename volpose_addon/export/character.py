"""A character as GLB, FBX, BVH or JSON."""

import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import addon_utils
import bpy
import numpy as np
from mathutils import Matrix

from ..core.model.arrays import Floats
from ..core.model.errors import VolPoseError
from ..core.model.placement import IN_METRES
from ..core.skinning.presets import PRESETS
from ..formats.atomic import atomic_path
from ..formats.glb import Glb
from ..scene import characters
from ..scene.character.storage import played_motion, stored_bound, stored_rest
from ..scene.context import objects_in_layer
from ..scene.materials import normal_map_of
from ..scene.normals import smooth_across_seams, unfacet
from ..scene.units import set_rate
from ..scene.versions import set_gltf_rate
from . import export_scene, lods
from .bvh import write_bvh
from .fbx_materials import blacken_highlights, simplify_materials
from .heavy_meshes import is_heavy, put_in_place, stood_in_for
from .materials import copy_materials, fill_slots, make_matte, make_unlit
from .result_json import write_motion
from .sampling import sampled_moves, timing

_ADD_ONS = {"glb": "io_scene_gltf2", "fbx": "io_scene_fbx"}


def export_character(character: bpy.types.Object, paths: Mapping[str, Path]) -> None:
    """Write the character and its active action to each path, by format: "glb", "fbx" or "bvh".

    "json" is the captured motion, whatever the action, in metres with Z up.
    """
    if "json" in paths:
        method = "geometric" if stored_bound(character).proxy is None else "fit"
        write_motion(paths["json"], played_motion(character), IN_METRES, method)
    if paths.keys() <= {"json"}:
        return
    for kind in paths.keys() & _ADD_ONS:
        if not addon_utils.check(_ADD_ONS[kind])[1]:
            raise VolPoseError(f"Blender's {kind.upper()} add-on is turned off; enable it in Preferences.")
    frames, fps = timing(character)
    moves, skins = sampled_moves(character, frames), characters.skins_of(character)
    if "bvh" in paths:
        _bvh(paths["bvh"], character, moves, fps)
    if not paths.keys() & _ADD_ONS:
        return
    if not skins:
        raise VolPoseError(f"'{character.name}' has no skin any more; undo its removal, or export BVH.")
    settings = export_scene.export_settings(character)
    preset, name = PRESETS[settings.preset], characters.record_of(character)["name"]
    source = characters.deformer(character)
    others = [o for o in objects_in_layer() if o.type == "MESH" and o not in skins]
    worn = [o for o in others if o.find_armature() == source or (o.parent == source and o.parent_type == "BONE")]
    worn += [each for each in characters.furniture_of(character) if each not in worn]
    with ExitStack() as renamed, export_scene.own_scene(fps) as scene:
        armature = export_scene.copy_armature(character)
        meshes = export_scene.copy_meshes(character, [*skins, *worn], armature)
        # Unreal takes an armature of any other name for a second root bone.
        renamed.enter_context(export_scene.named(armature, "Armature"))
        scanned = [mesh for mesh, original in meshes if original not in worn or characters.PROP in original]
        unlit = _shade(scanned, [mesh for mesh, _ in meshes if mesh not in scanned], settings.unlit, renamed)
        families = {}
        for mesh, original in meshes:
            due, levels = original.name, [mesh]
            if settings.lods:
                levels = families[due] = [mesh, *lods.coarser_copies(mesh, settings.lods, stored_rest(character))]
            for number, level in enumerate(levels):
                renamed.enter_context(export_scene.named(level, _level_name(due, number) if settings.lods else due))
                level.data.name = level.name
        if "glb" in paths:
            export_scene.animate(scene, armature, name, moves)
            _glb(paths["glb"], scene, fps, settings.influences, families, unlit)
        if "fbx" in paths:
            for mesh in filter(is_heavy, scanned):
                smooth_across_seams(mesh.data)
            for due, levels in families.items():
                renamed.enter_context(export_scene.named(lods.group_for_fbx(levels), due))
            export_scene.level_root(armature, preset.fbx_axes)
            export_scene.rescale(scene, preset.fbx_unit)
            scale = np.diag([*[1 / preset.fbx_unit] * 3, 1])
            # Engines refuse a take of no length, so a single pose is held for a second frame.
            held = {
                bone: scale @ move[[0, 0] if len(move) == 1 else slice(None)] @ np.linalg.inv(scale)
                for bone, move in moves.items()
            }
            export_scene.animate(scene, armature, name, held)
            _fbx(paths["fbx"], scene, armature, name, preset.fbx_axes, unlit)


def _shade(
    scanned: Sequence[bpy.types.Object], worn: Sequence[bpy.types.Object], is_unlit: bool, renamed: ExitStack
) -> list[bpy.types.Material]:
    """Give the copies materials of their own, and make the scanned ones smooth and matte. The unlit are returned."""
    for mesh in scanned:
        unfacet(mesh)
        if not is_heavy(mesh):  # whose normals go straight into a GLB, in far less memory
            smooth_across_seams(mesh.data)
        fill_slots(mesh)
    matte = copy_materials(scanned)
    for material, due in (matte | copy_materials(worn)).items():
        renamed.enter_context(export_scene.named(material, due))
    for material in matte:
        make_matte(material)
    return list(matte) if is_unlit else []


def _level_name(name: str, number: int) -> str:
    """Within the 63 bytes that Blender keeps of a name."""
    return f"{name.encode()[:58].decode(errors='ignore')}_LOD{number}"


@contextmanager
def _exported(path: Path) -> Iterator[Path]:
    """Where an exporter writes: under the file's true name, which FBX records, and apart from any user's folder."""
    with TemporaryDirectory() as folder, atomic_path(path) as temporary:
        temporary.touch()
        try:
            yield Path(folder, path.name)
        except RuntimeError as error:  # which holds the exporter's traceback
            cause = str(error).partition("\nLocation:")[0].strip().splitlines()[-1]
            raise VolPoseError(f"Blender cannot export {path.name} ({cause}); check that the disk has room.") from error
        shutil.copyfile(Path(folder, path.name), temporary)


def _glb(
    path: Path,
    scene: bpy.types.Scene,
    fps: float,
    influences: int,
    families: Mapping[str, Sequence[bpy.types.Object]],
    unlit: Sequence[bpy.types.Material],
) -> None:
    set_gltf_rate(scene, fps)
    for material in unlit:
        make_unlit(material)
    with _exported(path) as scratch:
        with stood_in_for(scene.objects[:]) as heavy:
            bpy.ops.export_scene.gltf(
                filepath=str(scratch),
                export_format="GLB",
                use_active_scene=True,
                export_tangents=any(map(normal_map_of, _materials(scene))),
                export_animation_mode="ACTIVE_ACTIONS",
                export_anim_single_armature=False,  # or every other action in the file is laid over this one
                export_nla_strips_merged_animation_name="Take",
                export_optimize_animation_size=False,
                export_influence_nb=max(influences, 4),
            )
        if heavy or families:
            glb = Glb(scratch)
            for mesh in heavy:
                put_in_place(glb, mesh, influences)
            if families:
                lods.link_in_glb(glb, families.values())
            glb.write(scratch)
    set_rate(scene, fps)


def _materials(scene: bpy.types.Scene) -> list[bpy.types.Material]:
    return list(dict.fromkeys(slot.material for each in scene.objects for slot in each.material_slots if slot.material))


def _fbx(
    path: Path,
    scene: bpy.types.Scene,
    armature: bpy.types.Object,
    name: str,
    axes: tuple[str, str],
    unlit: Sequence[bpy.types.Material],
) -> None:
    # Engines take the pose at the current frame for the rest pose. Before its strip, the action has no effect.
    animation = armature.animation_data
    strip = animation.nla_tracks.new().strips.new(name, 0, animation.action)
    strip.name, strip.extrapolation, animation.action = name, "NOTHING", None
    for bone in armature.pose.bones:
        bone.matrix_basis = Matrix()
    scene.frame_set(-10)
    with _exported(path) as scratch:
        simplify_materials(_materials(scene), unlit, scratch.parent)
        bpy.ops.export_scene.fbx(
            filepath=str(scratch),
            apply_scale_options="FBX_SCALE_ALL",
            object_types={"ARMATURE", "MESH", "EMPTY"},
            mesh_smooth_type="FACE",
            add_leaf_bones=False,
            primary_bone_axis=axes[0],
            secondary_bone_axis=axes[1],
            bake_anim_use_all_actions=False,
            bake_anim_use_nla_strips=True,
            bake_anim_simplify_factor=0,
            path_mode="COPY",
            embed_textures=True,
        )
        blacken_highlights(scratch)


def _bvh(path: Path, character: bpy.types.Object, moves: Mapping[str, Floats], fps: float) -> None:
    """From the pelvis down, since only a BVH's first bone travels."""
    pelvis = characters.joint_bones(character)["pelvis"]
    bones = [pelvis, *(bone for bone in pelvis.children_recursive if bone.name in moves)]
    names = [bone.name for bone in bones]
    parents = [-1, *(next(names.index(b.name) for b in bone.parent_recursive if b in bones) for bone in bones[1:])]
    ends = np.array([(bone.head_local, bone.tail_local) for bone in bones], float)
    table = np.stack([moves[name] for name in names], axis=1)
    write_bvh(path, names, parents, ends, table[:, 0, :3] @ np.append(ends[0, 0], 1), table[..., :3, :3], fps)
