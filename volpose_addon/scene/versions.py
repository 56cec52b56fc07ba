"""Every difference between the supported versions of Blender, 4.2 to 5.2."""

from pathlib import Path

import bpy

# A path property must say that it takes paths relative to the .blend, or Blender shows them in red.
PATH_OPTIONS = {"PATH_SUPPORTS_BLEND_RELATIVE"} if bpy.app.version >= (4, 5) else set()
TURNS_VIDEOS_UPRIGHT = bpy.app.version >= (4, 4)  # by a phone's rotation tag


def shader_tree(material: bpy.types.Material) -> bpy.types.NodeTree | None:
    """The nodes that shade a material, or None where its plain colour does."""
    return material.node_tree if bpy.app.version >= (5, 0) or material.use_nodes else None


def empty_shader_tree(material: bpy.types.Material) -> bpy.types.NodeTree:
    if bpy.app.version < (5, 0):
        material.use_nodes = True
    material.node_tree.nodes.clear()
    return material.node_tree


def is_bone_selected(armature: bpy.types.Object, name: str) -> bool:
    """Outside Edit Mode."""
    return bool((armature.pose if bpy.app.version >= (5, 0) else armature.data).bones[name].select)


def dot_shader_name() -> str:
    """The built-in shader that draws points at the size asked for."""
    return "POINT_UNIFORM_COLOR" if bpy.app.version >= (4, 5) else "UNIFORM_COLOR"


def usd_without_scaling() -> dict[str, bool]:
    """The USD importer's options for keeping the file's own unit."""
    return {"apply_unit_conversion_scale": False} if bpy.app.version >= (4, 4) else {}


def usd_keeping_textures() -> dict[str, object]:
    """The USD exporter's options for naming pictures where they are."""
    return {"export_textures": False} if bpy.app.version < (4, 3) else {"export_textures_mode": "KEEP"}


def expose_usd() -> None:
    """Blender itself can always import `pxr`. The bpy module must be asked, and before 4.4 has none."""
    if bpy.app.version >= (4, 4) and not bpy.app.binary_path:
        bpy.utils.expose_bundled_modules()


def new_curve(owner: bpy.types.Object, path: str, index: int, group: str) -> bpy.types.FCurve:
    """In the owner's active action."""
    action = owner.animation_data.action
    if bpy.app.version < (4, 4):
        return action.fcurves.new(path, index=index, action_group=group)
    curve = action.fcurve_ensure_for_datablock(owner, path, index=index)
    groups = action.layers[0].strips[0].channelbag(owner.animation_data.action_slot).groups
    curve.group = groups.get(group) or groups.new(group)
    return curve


def _curve_holders(action: bpy.types.Action) -> list[bpy.types.bpy_struct]:
    if bpy.app.version < (4, 4):
        return [action]
    return [bag for layer in action.layers for strip in layer.strips for bag in strip.channelbags]


def curves_of(action: bpy.types.Action) -> list[bpy.types.FCurve]:
    return [curve for holder in _curve_holders(action) for curve in holder.fcurves]


def remove_curves(action: bpy.types.Action, curves: list[bpy.types.FCurve]) -> None:
    for holder in _curve_holders(action):
        for curve in [curve for curve in holder.fcurves if curve in curves]:
            holder.fcurves.remove(curve)


def assign_action(owner: bpy.types.Object, action: bpy.types.Action | None) -> None:
    """With its first slot, where Blender finds none by the owner's name."""
    animation = owner.animation_data_create()
    animation.action = action
    if bpy.app.version >= (4, 4) and action and action.slots and animation.action_slot is None:
        animation.action_slot = action.slots[0]


def all_strips(scene: bpy.types.Scene) -> list[bpy.types.bpy_struct]:
    if (editor := scene.sequence_editor) is None:
        return []
    return list(editor.strips_all if bpy.app.version >= (4, 4) else editor.sequences_all)


def add_sound_strip(scene: bpy.types.Scene, path: Path, channel: int, start: int) -> bpy.types.bpy_struct | None:
    """None where Blender cannot play the file. The bpy module of 4.2 has no sound at all."""
    if not bpy.app.build_options.audaspace:
        return None
    editor = scene.sequence_editor or scene.sequence_editor_create()
    strips = editor.strips if bpy.app.version >= (4, 4) else editor.sequences
    try:
        return strips.new_sound(path.stem, str(path.absolute()), channel, start)
    except RuntimeError:
        return None


def detach_context() -> None:
    """Reading `layer_collection`, as Rigify does, leaves the context of Blender 4.2 pointing at that scene for good.

    Once the scene is freed, setting a window's scene writes into freed memory, and the glTF add-on sets it.
    """
    if bpy.app.version < (4, 5):
        with bpy.context.temp_override(scene=None, view_layer=bpy.context.view_layer):
            _ = bpy.context.layer_collection
