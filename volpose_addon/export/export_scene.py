"""A baked copy of a character, in a scene of its own that is removed after the export."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace

import bpy
import numpy as np
from bpy_extras.io_utils import axis_conversion
from mathutils import Matrix

from ..core.model.arrays import Floats
from ..core.model.settings import EXPORTING, Settings
from ..scene import characters
from ..scene.builders.character import proxy_for
from ..scene.builders.skin_stages import build_skin
from ..scene.character import keyframes
from ..scene.character.bones import ROOT
from ..scene.character.skin_build import SkinBuild, run_here
from ..scene.character.storage import stored_bound, stored_rest, stored_settings
from ..scene.character.vertex_groups import group_names
from ..scene.context import editing, temporary_data
from ..scene.rigs import write_settings
from ..scene.units import set_rate
from ..scene.versions import detach_context


@contextmanager
def own_scene(fps: float) -> Iterator[bpy.types.Scene]:
    detach_context()
    with temporary_data():
        scene = bpy.data.scenes.new("VolPose Export")
        set_rate(scene, fps)
        window = bpy.context.window
        shown = window and window.scene
        try:
            if window:
                window.scene = scene
            with bpy.context.temp_override(scene=scene, view_layer=scene.view_layers[0], collection=scene.collection):
                yield scene
        finally:
            if window:
                window.scene = shown


@contextmanager
def named(copy: bpy.types.Object | bpy.types.Material, name: str) -> Iterator[None]:
    """Names are unique in a file, so whatever has this one lends it until the copy is gone."""
    others = bpy.data.objects if isinstance(copy, bpy.types.Object) else bpy.data.materials
    owner = None if copy.name == name else others.get((name, None))
    if owner is not None:
        owner.name = "VolPose lent its name"
    copy.name = name
    try:
        yield
    finally:
        if owner is not None:
            with suppress(ReferenceError):  # it was made for the export too
                owner.name = name


def export_settings(character: bpy.types.Object) -> Settings:
    """As it was bound, but for those that only an export reads, which need no Rebind."""
    shown = (characters.linked(character, "rig") or character).volpose.settings
    return replace(stored_settings(character), **{name: getattr(shown, name) for name in (*EXPORTING, "triangles")})


def ask_for(character: bpy.types.Object, settings: Settings) -> None:
    """A character from a file keeps its own export settings, except for those that are given another value."""
    shown = (characters.linked(character, "rig") or character).volpose.settings
    write_settings(
        shown, settings, [name for name in EXPORTING if getattr(settings, name) != getattr(Settings(), name)]
    )


def copy_armature(character: bpy.types.Object) -> bpy.types.Object:
    """Only the bones: at the origin, without constraints."""
    armature = bpy.data.objects.new("Armature", character.data.copy())
    armature.data.pose_position = "POSE"
    bpy.context.scene.collection.objects.link(armature)
    bpy.context.view_layer.update()
    return armature


def copy_meshes(
    character: bpy.types.Object, originals: Sequence[bpy.types.Object], armature: bpy.types.Object
) -> list[tuple[bpy.types.Object, bpy.types.Object]]:
    """Each copy with its original. Engines need faces, so the clouds become one mesh."""
    bound, settings, source = stored_bound(character), export_settings(character), characters.deformer(character)
    joints, bones = bound.joints, characters.joint_bones(character)
    names = [bones[joint].name if joint in bones else "" for joint in joints.names]
    renames = dict(zip(group_names(character, joints.names), names, strict=True))
    clouds = [o for o in originals if not o.data.polygons and characters.SCANNED in o.data.attributes]
    copies = []
    for original in (o for o in originals if o.data.polygons):
        copy = original.copy()
        copy.data = original.data.copy()
        copy.animation_data_clear()
        if keys := copy.data.shape_keys:  # whose animation is sampled with the bones'
            if keys.animation_data:
                keys.key_blocks.foreach_set("value", np.zeros(len(keys.key_blocks), np.float32))
            keys.animation_data_clear()
        copy.hide_viewport = copy.hide_render = False
        bpy.context.scene.collection.objects.link(copy)
        place = source.matrix_world.inverted() @ original.matrix_world
        if original.parent_type == "BONE":
            bone = source.pose.bones[original.parent_bone]
            place = bone.bone.matrix_local @ bone.matrix.inverted() @ place
            carrier = next((b.name for b in (bone, *bone.parent_recursive) if _twin(b.name) in renames), bone.name)
            copy.vertex_groups.new(name=_twin(carrier)).add(range(len(copy.data.vertices)), 1, "REPLACE")
        copy.parent_type, copy.matrix_parent_inverse, copy.matrix_basis = "OBJECT", Matrix(), Matrix()
        copy.data.transform(place, shape_keys=True)
        for group in copy.vertex_groups:
            group.name = renames.get(group.name, group.name)
        copies.append((copy, original))
    if clouds:
        posed = joints, proxy_for(bound, clouds), stored_rest(character), names
        build = SkinBuild(armature, character.name, clouds, *posed, settings, is_export=True)
        build.props += [copy for copy, _ in copies if characters.PROP in copy]  # which share the budget
        run_here(build_skin(build))
        copies += [(mesh, clouds[0]) for mesh in build.skins]
    for copy, _ in copies:
        bind_copy(copy, armature)
    return copies


def bind_copy(copy: bpy.types.Object, armature: bpy.types.Object) -> None:
    """Furniture has no weights, and glTF's exporter would add a bone to the skeleton for it."""
    if copy.vertex_groups:
        characters.attach(copy, armature)
    else:
        copy.parent = armature


def _twin(bone: str) -> str:
    """The bone that deforms, for one of Rigify's original bones."""
    return bone.replace("ORG-", "DEF-", 1)


@contextmanager
def posed(armature: bpy.types.Object, moves: Mapping[str, Floats]) -> Iterator[None]:
    """In the moves' first frame, and afterwards at rest."""
    keyframes.channels_of(armature, np.zeros(1, int), keyframes.relative(armature, moves))
    bpy.context.view_layer.update()
    yield
    keyframes.clear_pose(armature)
    bpy.context.view_layer.update()


def level_root(armature: bpy.types.Object, axes: tuple[str, str]) -> None:
    """Turn the root so that it has the world's own axes once the exporter has changed those of every bone."""
    if ROOT in characters.joint_bones(armature):
        with editing(armature):
            turn = axis_conversion(from_forward="X", from_up="Y", to_forward=axes[1], to_up=axes[0])
            characters.joint_bones(armature)[ROOT].matrix = turn.to_4x4()


def rescale(scene: bpy.types.Scene, unit: float) -> None:
    scene.unit_settings.scale_length = unit
    for made in (each for each in scene.objects if each.data):
        made.data.transform(Matrix.Scale(1 / unit, 4), **({"shape_keys": True} if made.type == "MESH" else {}))
    bpy.context.view_layer.update()
