"""A character in each format that is exported."""

import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import addon_utils
import bpy
import numpy as np

from ..core.model.errors import VolPoseError
from ..core.model.placement import IN_METRES, METRES_PER_UNIT
from ..core.model.settings import Settings
from ..core.model.skeleton import BODY_JOINTS
from ..core.skinning.presets import PRESETS
from ..formats.atomic import atomic_path
from ..formats.glb import Glb
from ..scene import characters
from ..scene.character.storage import played_motion, stored_bound, stored_rest
from ..scene.context import objects_in_layer
from ..scene.materials import normal_map_of
from ..scene.normals import smooth_across_seams, unfacet
from ..scene.sequence import performances
from ..scene.sequence.captures import is_capture
from . import export_scene, lods, vrm
from .bvh import write_bvh
from .caches import CACHES, write_caches
from .captured import write_captured
from .fbx_animation import lay_out_strips
from .fbx_materials import blacken_highlights, simplify_materials
from .gltf_animation import Bones
from .heavy_meshes import is_heavy, put_in_place, stood_in_for
from .materials import copy_materials, fill_slots, make_matte, make_unlit
from .result_json import write_motion
from .sampling import Clip, every_take, first_action, sampled_clips
from .videos import planned_videos, write_video

_ADD_ONS = {"glb": "io_scene_gltf2", "vrm": "io_scene_gltf2", "fbx": "io_scene_fbx"}


def export_character(
    character: bpy.types.Object, paths: Mapping[str, Path], chosen: Sequence[bpy.types.Action] | None = None
) -> None:
    """Write the character to each path, by format: "glb", "vrm", "fbx", "bvh" or one of the CACHES.

    Its animations are the `chosen` takes, or else what its settings ask for. BVH and caches hold the first.
    "json" is the captured motion, whatever the action, in metres with Z up.
    """
    if (needs_bones := "vrm" in paths and vrm.lacks_bones(character)) and len(paths) > 1:
        export_character(character, {kind: path for kind, path in paths.items() if kind != "vrm"}, chosen)
        paths = {"vrm": paths["vrm"]}
    if "json" in paths:
        method = "geometric" if stored_bound(character).proxy is None else "fit"
        write_motion(paths["json"], played_motion(character), IN_METRES, method)
    if paths.keys() <= {"json"}:
        return
    for kind in paths.keys() & _ADD_ONS:
        if not addon_utils.check(_ADD_ONS[kind])[1]:
            needed = "FBX" if kind == "fbx" else "glTF"
            raise VolPoseError(f"Blender's {needed} add-on is turned off; enable it in Preferences.")
    settings, skins = export_scene.export_settings(character), characters.skins_of(character)
    source = characters.deformer(character)
    others = [o for o in objects_in_layer() if o.type == "MESH" and o not in skins and not is_capture(o)]
    worn = [o for o in others if o.find_armature() == source or (o.parent == source and o.parent_type == "BONE")]
    worn += [each for each in characters.furniture_of(character) if each not in worn]
    if chosen is None and settings.all_takes and paths.keys() & _ADD_ONS:
        chosen = every_take(character)
    clips = sampled_clips(character, [*skins, *worn], chosen)
    if "bvh" in paths:
        _bvh(paths["bvh"], character, clips[0], METRES_PER_UNIT[settings.bvh_unit])
    if "ply" in paths and skins and write_captured(paths["ply"], character, clips[0], first_action(character, chosen)):
        paths = {kind: path for kind, path in paths.items() if kind != "ply"}
    if not paths.keys() & {*_ADD_ONS, *CACHES}:
        return
    if not skins:
        raise VolPoseError(f"'{character.name}' has no skin any more; undo its removal, or export BVH.")
    videos = planned_videos([path for kind, path in paths.items() if kind in (*_ADD_ONS, "abc", "usd")], clips)
    with ExitStack() as renamed, export_scene.own_scene(max(clip.fps for clip in clips)) as scene:
        armature = export_scene.copy_armature(character)
        clips = vrm.make_whole(character, armature, clips) if needs_bones else clips
        meshes = export_scene.copy_meshes(character, [*skins, *worn], armature)
        # Unreal takes an armature of any other name for a second root bone.
        renamed.enter_context(export_scene.named(armature, "Armature"))
        scanned = [mesh for mesh, original in meshes if original not in worn or characters.PROP in original]
        body = [mesh for mesh, original in meshes if original not in worn]
        upright = vrm.t_pose(character, armature, body) if "vrm" in paths else {}
        furniture = [original.name for original in characters.furniture_of(character)]
        unlit = _shade(scanned, [mesh for mesh, _ in meshes if mesh not in scanned], settings.unlit, renamed)
        families = {}
        for mesh, original in meshes:
            due = original.name
            coarser = lods.coarser_copies(mesh, settings.lods, stored_rest(character)) if settings.lods else []
            families[due] = [mesh, *coarser]
            for number, level in enumerate(families[due]):
                renamed.enter_context(export_scene.named(level, _level_name(due, number) if settings.lods else due))
                level.data.name = level.name
        write_caches(paths, armature, {due: each[0] for due, each in families.items()}, clips[0], unlit)
        if paths.keys() & {"glb", "vrm"}:
            glb = _glb(paths.get("glb") or paths["vrm"], scene, settings, families, unlit)
            bones, levels = Bones(glb), {due: [level.name for level in each] for due, each in families.items()}
            if "glb" in paths:
                bones.animate(clips, levels)
                _write_glb(paths["glb"], glb)
            if "vrm" in paths:
                bones.pose(upright)
                bones.animate(clips, levels)
                vrm.make_avatar(
                    bones, character, armature, settings, [name for due in furniture for name in levels[due]]
                )
                _write_glb(paths["vrm"], glb)
        if "fbx" in paths:
            preset = PRESETS[settings.preset]
            for mesh in filter(is_heavy, scanned):
                smooth_across_seams(mesh.data)
            for due, each in families.items() if settings.lods else ():
                renamed.enter_context(export_scene.named(lods.group_for_fbx(each), due))
            export_scene.level_root(armature, preset.fbx_axes)
            export_scene.rescale(scene, preset.fbx_unit)
            lay_out_strips(scene, armature, families, clips, preset.fbx_unit)
            _fbx(paths["fbx"], scene, preset.fbx_axes, unlit)
    for path, clip in videos.items():
        write_video(path, clip)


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
        performances.without_video(material)
        make_matte(material)
    return list(matte) if is_unlit else []


def _level_name(name: str, number: int) -> str:
    """Within the 63 bytes that Blender keeps of a name."""
    return f"{name.encode()[:58].decode(errors='ignore')}_LOD{number}"


@contextmanager
def _exported(path: Path) -> Iterator[Path]:
    """Where an exporter writes: under the file's true name, which FBX records, and apart from any user's folder."""
    with TemporaryDirectory() as folder:
        try:
            yield Path(folder, path.name)
        except RuntimeError as error:  # which holds the exporter's traceback
            cause = str(error).partition("\nLocation:")[0].strip().splitlines()[-1]
            raise VolPoseError(f"Blender cannot export {path.name} ({cause}); check that the disk has room.") from error


def _glb(
    path: Path,
    scene: bpy.types.Scene,
    settings: Settings,
    families: Mapping[str, Sequence[bpy.types.Object]],
    unlit: Sequence[bpy.types.Material],
) -> Glb:
    """At rest, and without animations."""
    for material in unlit:
        make_unlit(material)
    performing = [each[0] for each in families.values() if performances.ATLAS in each[0].data]
    with _exported(path) as scratch, stood_in_for(scene.objects[:]) as heavy:
        bpy.ops.export_scene.gltf(
            filepath=str(scratch.with_suffix(".glb")),
            export_format="GLB",
            use_active_scene=True,
            export_tangents=any(map(normal_map_of, _materials(scene))),
            export_animations=False,
            # They would double a performance's size.
            export_morph_normal=not performing,
            export_influence_nb=max(settings.influences, 4),
        )
        glb = Glb(scratch.with_suffix(".glb"))
    for mesh in heavy:
        put_in_place(glb, mesh, settings.influences)
    filmed = {slot.name for each in performing for slot in each.material_slots}
    for material in (material for material in glb.json.get("materials", ()) if material["name"] in filmed):
        material["extras"] = {"volpose_video": True}  # tells a player where the video belongs
    if settings.lods:
        lods.link_in_glb(glb, families.values())
    return glb


def _write_glb(path: Path, glb: Glb) -> None:
    with atomic_path(path) as temporary:
        glb.write(temporary)


def _materials(scene: bpy.types.Scene) -> list[bpy.types.Material]:
    return list(dict.fromkeys(slot.material for each in scene.objects for slot in each.material_slots if slot.material))


def _fbx(path: Path, scene: bpy.types.Scene, axes: tuple[str, str], unlit: Sequence[bpy.types.Material]) -> None:
    with _exported(path) as scratch, atomic_path(path) as temporary:
        temporary.touch()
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
        shutil.copyfile(scratch, temporary)


def _bvh(path: Path, character: bpy.types.Object, clip: Clip, unit: float) -> None:
    """From the pelvis down, or from a bust's lowest bone, since only a BVH's first bone travels."""
    own, moves = characters.joint_bones(character), clip.moves
    first = next(own[joint] for joint in BODY_JOINTS if joint in own)
    bones = [first, *(bone for bone in first.children_recursive if bone.name in moves)]
    names = [bone.name for bone in bones]
    parents = [-1, *(next(names.index(b.name) for b in bone.parent_recursive if b in bones) for bone in bones[1:])]
    ends = np.array([(bone.head_local, bone.tail_local) for bone in bones], float)
    table = np.stack([moves[name] for name in names], axis=1)
    root = table[:, 0, :3] @ np.append(ends[0, 0], 1)
    write_bvh(path, names, parents, ends / unit, root / unit, table[..., :3, :3], clip.fps)
