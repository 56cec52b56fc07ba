"""Putting a character back as it was, when binding it again fails or is cancelled."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import bpy

from ...core.skinning.presets import PRESETS
from ..characters import JOINT, RECORD
from ..context import set_mode
from .bones import constrain_fillers


@contextmanager
def restorable(character: bpy.types.Object, skins: Sequence[bpy.types.Object]) -> Iterator[None]:
    """The armature's and the skins' data are copied first. Whatever else was made is `all_or_nothing`'s to remove."""
    record, parts = character[RECORD].to_dict(), [character, *skins]
    names = {bone.name: bone.get(JOINT) for bone in character.data.bones}
    # Binding may remove a skin. The armature stays, and a twin of it would count as a user of its actions.
    twins = [None, *(skin.copy() for skin in skins)]
    saved = [(p.session_uid, p.name, p.data.name, twin, p.data.copy()) for p, twin in zip(parts, twins, strict=True)]
    for *_, twin, data in saved[1:]:
        assert twin is not None
        twin.data = data  # removing a mesh removes every object that has it
    homes = [part.users_collection[:] for part in parts]
    try:
        yield
    except BaseException:
        set_mode("OBJECT")
        _rename_back(character, names)
        for (uid, name, data_name, twin, data), collections in zip(saved, homes, strict=True):
            part = next((each for each in bpy.data.objects if each.session_uid == uid), None)
            if part is None:
                assert twin is not None
                part, twin.name = twin, name
                for collection in collections:
                    collection.objects.link(twin)
            changed, part.data = part.data, data
            if twin not in (None, part):
                bpy.data.objects.remove(twin)
            if changed is not None and changed.users == 0:
                bpy.data.batch_remove([changed])
            data.name = data_name
        character[RECORD] = record
        bpy.context.view_layer.update()  # which gives the bones that are back their place in the pose
        constrain_fillers(character, PRESETS[record["settings"]["preset"]])
        raise
    bpy.data.batch_remove([block for *_, twin, data in saved for block in (twin, data) if block])


def _rename_back(character: bpy.types.Object, joints: dict[str, str | None]) -> None:
    """Renaming a bone renames its curves and constraints' targets too, which no copy of the data would undo."""
    names = {joint: name for name, joint in sorted(joints.items(), key=lambda item: -len(item[0])) if joint}
    ours = {bone.name: bone[JOINT] for bone in character.data.bones if JOINT in bone}
    renamed = {name: joint for name, joint in ours.items() if joints.get(name) != joint}
    for name, joint in renamed.items():  # first out of each other's way
        character.data.bones[name].name = f"VolPose {joint}"
    for joint in set(renamed.values()) & names.keys():
        character.data.bones[f"VolPose {joint}"].name = names[joint]
