"""Leaving Blender as it was found: the mode, the selection and the data."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import bpy

from ..core.model.errors import VolPoseError

_KINDS = (
    "scenes collections objects meshes curves pointclouds armatures cameras lights materials images node_groups actions"
)


def objects_in_layer() -> list[bpy.types.Object]:
    """Until the scene is next updated, the view layer lists a deleted object as None."""
    return [each for each in bpy.context.view_layer.objects if each is not None]


def show_object(shown: bpy.types.Object, is_shown: bool) -> None:
    """In the viewport and in renders alike."""
    shown.hide_set(not is_shown)
    if shown.is_editable:
        shown.hide_render = not is_shown


def select_only(objects: Iterable[bpy.types.Object], active: bpy.types.Object | None) -> None:
    layer = bpy.context.view_layer
    for other in list(layer.objects.selected):
        other.select_set(False)
    for chosen in objects:
        chosen.select_set(True)
    layer.objects.active = active


def set_mode(mode: str) -> None:
    active = bpy.context.view_layer.objects.active
    if active is not None and active.mode != mode:
        bpy.ops.object.mode_set(mode=mode)


@contextmanager
def revealed(objects: Iterable[bpy.types.Object]) -> Iterator[None]:
    """Blender neither evaluates nor edits what is hidden."""
    hidden = [(o, o.hide_get(), o.hide_viewport) for o in objects if o.hide_get() or o.hide_viewport]
    for shown, _, _ in hidden:
        shown.hide_viewport = False
        shown.hide_set(False)
    try:
        yield
    finally:
        for shown, in_layer, everywhere in hidden:
            shown.hide_set(in_layer)
            shown.hide_viewport = everywhere


@contextmanager
def dormant(objects: Iterable[bpy.types.Object]) -> Iterator[None]:
    """Each change of mode would deform a skin again, which takes a second for a million vertices."""
    set_mode("OBJECT")  # a hidden object cannot leave its mode
    awake = {each.session_uid for each in objects if not each.hide_viewport}

    def set_hidden(hidden: bool) -> None:
        for each in [each for each in bpy.data.objects if each.session_uid in awake]:  # some may be gone by the end
            each.hide_viewport = hidden

    set_hidden(True)
    try:
        yield
    finally:
        set_hidden(False)


@contextmanager
def editing(armature: bpy.types.Object) -> Iterator[bpy.types.ArmatureEditBones]:
    """An armature's edit bones. The artist's mode and selection come back afterwards."""
    if armature.mode == "EDIT":
        yield armature.data.edit_bones
        return
    layer = bpy.context.view_layer
    active, selected = layer.objects.active, list(layer.objects.selected)
    mode = active.mode if active else "OBJECT"
    # Without an area, a viewport in Local View hides nothing.
    with bpy.context.temp_override(area=None, region=None), revealed([armature, active] if active else [armature]):
        if not armature.visible_get() or not armature.data.is_editable:
            raise VolPoseError(f"'{armature.name}' is linked or in a hidden collection; show it or make it local.")
        set_mode("OBJECT")
        try:
            select_only([armature], armature)
            set_mode("EDIT")
            yield armature.data.edit_bones
        finally:
            set_mode("OBJECT")
            select_only(selected, active)
            set_mode(mode)


def _all_data() -> set[bpy.types.ID]:
    return {block for kind in _KINDS.split() for block in getattr(bpy.data, kind)}


@contextmanager
def temporary_data() -> Iterator[None]:
    """Whatever is made inside is removed afterwards."""
    before = _all_data()
    try:
        yield
    finally:
        bpy.data.batch_remove(_all_data() - before)


@contextmanager
def all_or_nothing() -> Iterator[None]:
    """On failure, whatever was made inside is removed and the selection comes back."""
    layer = bpy.context.view_layer
    before, active, selected = _all_data(), layer.objects.active, list(layer.objects.selected)
    mode = active.mode if active else "OBJECT"
    try:
        yield
    except BaseException:
        bpy.data.batch_remove(_all_data() - before)
        layer.update()
        select_only(selected, active)
        set_mode(mode)
        raise
