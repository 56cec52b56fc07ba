"""What is shown while joints are corrected: the joints, in the skin that follows them."""

from collections.abc import Iterator
from contextlib import contextmanager

import bpy

from . import characters
from .context import objects_in_layer, select_only, set_mode

TEST = "volpose_test"  # on the range-of-motion action: the action and the pose that it stands in for


def show_for_correction(rig: bpy.types.Object) -> None:
    """The joints take the place of the character's own bones."""
    if rig.hide_get() and (character := characters.character_of(rig)):
        set_mode("OBJECT")
        characters.deformer(character).hide_set(True)
        rig.hide_set(False)
        select_only([rig], rig)


@contextmanager
def view_kept() -> Iterator[None]:
    """What was shown and selected, and the mode, come back afterwards."""
    layer = bpy.context.view_layer
    active, mode = layer.objects.active, layer.objects.active.mode if layer.objects.active else "OBJECT"
    states = {each.session_uid: (each.hide_get(), each.hide_render, each.select_get()) for each in objects_in_layer()}
    active_uid = active and active.session_uid
    try:
        yield
    finally:
        set_mode("OBJECT")
        known = {each: states[each.session_uid] for each in objects_in_layer() if each.session_uid in states}
        for each, (is_hidden, is_unrendered, _) in known.items():
            each.hide_set(is_hidden)
            if each.hide_render != is_unrendered:
                each.hide_render = is_unrendered
        active = next((each for each in known if each.session_uid == active_uid), None)
        select_only([each for each, (*_, is_selected) in known.items() if is_selected], active)
        set_mode(mode)
